"""The two ways to a new job."""

from pathlib import PurePath

import streamlit as st

from etl_core import Workspace
from pages.parts.errors import plainly
from pages.parts.jobs.editor import Editing, edit
from pages.parts.progress import result_of

_FILE, _TABLE = "From a file", "From a table"


def offer_drafts(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**New job**", width="content")
        source = st.segmented_control(
            "New job", [_FILE, _TABLE], default=_FILE, required=True, label_visibility="collapsed"
        )
    with plainly():
        (_from_file if source == _FILE else _from_table)(workspace)


def _from_file(workspace: Workspace) -> None:
    file = st.file_uploader(
        "Drop a sample of the files to be loaded. Sheetdock drafts the job, and you check it.",
        max_upload_size=workspace.settings.limits.file_mb,
    )
    if file:
        data = file.getvalue()
        text = result_of(
            workspace.background.call(workspace.authoring.draft, data, file.name),
            "Looking at every row",
        )
        name = workspace.authoring.free_name(PurePath(file.name).stem)
        edit(Editing(name, text, sample=(data, file.name)))


def _from_table(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        connection = st.selectbox("Connection", workspace.settings.connection_names, width=220)
        table = st.selectbox(
            "Table",
            workspace.authoring.table_names(connection),
            index=None,
            placeholder="Choose one, or type schema.table",
            accept_new_options=True,
        )
        drafting = st.button("Draft the job", type="primary", disabled=not table)
    if drafting and table:
        text = workspace.authoring.draft_table(table, connection)
        edit(Editing(workspace.authoring.free_name(table), text))
