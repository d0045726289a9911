"""The upload field and the sample files. Each file is sent for checking once."""

import io

import streamlit as st

from etl_core import Workspace
from etl_core.workspace import JobFile
from pages.parts.text import plain
from pages.parts.visit import Visit


def take_files(workspace: Workspace, visit: Visit, chosen: JobFile) -> None:
    workspace.background.pool  # noqa: B018 (the workers warm up while the person finds a file)
    top = st.container()
    _offer_samples(workspace, visit, chosen.name)
    file = top.file_uploader(
        "Your file: Excel, OpenDocument, CSV, JSON or Parquet",
        key=f"upload {visit.uploader}",
        on_change=_void,
        args=(visit,),
        max_upload_size=workspace.settings.limits.file_mb,
    )
    with visit.lock:
        if file and visit.files != (file.file_id,):
            visit.files = (file.file_id,)
            content = io.BytesIO(file.getvalue())
            visit.run_id = workspace.background.check(chosen.name, content, name=file.name)


def _void(visit: Visit) -> None:
    visit.run_id, visit.files = None, ()


def _offer_samples(workspace: Workspace, visit: Visit, job: str) -> None:
    if not (samples := workspace.samples(job)):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Or try a sample:", width="content")
        for sample in samples:
            if st.button(plain(sample.label), key=f"sample {sample.path}", size="small"):
                visit.open(workspace.background.check(job, sample.path))
