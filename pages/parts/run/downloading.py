"""Downloads. Each is built in a worker, and only when its button is pressed."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st

from etl_core import Run, Workspace
from etl_core.api.fixing import in_rows
from etl_core.results.problems import Problems


def offer_template(workspace: Workspace, job: str) -> None:
    _offer(
        workspace, "Template", partial(workspace.downloads.template, job), f"{job}-template.xlsx"
    )


def offer_table(workspace: Workspace, job: str) -> None:
    _offer(workspace, "Download to edit", partial(workspace.downloads.table, job), f"{job}.xlsx")


def offer_errors(workspace: Workspace, run: Run, errors: Problems) -> None:
    if len(errors) == len(errors.of_type("FileError", "LoadGuard")):
        return
    stem, downloads = PurePath(run.file_name).stem, workspace.downloads
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("To work in Excel instead:", width="content")
        if run.has_original and in_rows(errors):
            _offer(
                workspace,
                "Marked-up workbook",
                partial(downloads.marked_up, run.id),
                f"{stem}-marked-up.xlsx",
            )
            _offer(
                workspace,
                "Rejected rows",
                partial(downloads.rejected_rows, run.id),
                f"{stem}-rejected.xlsx",
            )
        _offer(workspace, "All errors", partial(downloads.errors_csv, run.id), f"{stem}-errors.csv")


def _offer(workspace: Workspace, label: str, build: Callable[[], bytes], name: str) -> None:
    st.download_button(
        label,
        lambda: workspace.background.call(build).result(),
        file_name=name,
        on_click="ignore",
        icon=":material/download:",
    )
