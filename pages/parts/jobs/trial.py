"""Trying a job's unsaved text on a file."""

import streamlit as st

from etl_core import Workspace
from pages.parts.progress import result_of
from pages.parts.run.report import show_report
from pages.parts.text import plain
from pages.parts.visit import kept

Sample = tuple[bytes, str]
"""A file's content and name."""


def offer_trial(
    workspace: Workspace, name: str, text: str, sample: Sample | None, checks: int
) -> Sample | None:
    """The trial follows the text as it is edited. Gives the file that it is on."""
    st.subheader("Try it on a file", anchor=False)
    file = st.file_uploader(
        "Nothing is written or recorded.", max_upload_size=workspace.settings.limits.file_mb
    )
    if file:
        sample = kept("sample", file.file_id, lambda: (file.getvalue(), file.name))
    if sample:
        arguments = (text, name, *sample)
        report = kept(
            "trial",
            (text, sample, checks),
            lambda: result_of(
                workspace.background.call(workspace.authoring.trial, *arguments), "Trying the job"
            ),
        )
        st.caption(plain(f"A check of {sample[1]} would find this:"))
        show_report(report)
    return sample
