"""What a job's tables hold now: to search, to edit in place, or to download."""

import math
from dataclasses import replace

import streamlit as st

from etl_core.downloads.writer import LAST_ROW
from etl_core.errors import UsageError
from pages.parts.run.downloading import offer_table
from pages.parts.setup import page_path, set_up
from pages.parts.tables.address import Address, following
from pages.parts.tables.browsing import PAGE_ROWS, offer_pages, offer_view, show_rows
from pages.parts.tables.drafts import current_draft
from pages.parts.tables.editing import offer_editing, show_editor
from pages.parts.text import alert
from pages.parts.visit import this_visit

workspace = set_up("Tables", "What each job's table holds now. Search it, edit it or download it.")

jobs = {file.name: file for file in workspace.jobs() if file.job and not file.job.is_wildcard}
if not jobs:
    remedy = "Make one on the Jobs page." if workspace.is_owner else "Ask an owner for access."
    alert("info", f"You have no job with a table to show. {remedy}")
    st.stop()

address, notices = Address.read(), st.container()
with notices:
    if address.job and address.job not in jobs:
        alert("warning", f'You have no job "{address.job}" with a table to show.')
    draft = current_draft(workspace, address, jobs)
if draft:
    address = draft.address
elif address.job not in jobs:
    recent = (run.job for run in workspace.history.runs(jobs, limit=1))
    address = Address(next(name for name in (this_visit().job, *recent, *jobs) if name in jobs))
else:
    address = replace(address, edits="")
if address != Address.read():
    address.go()

job, tables = address.job, [table.table for table in workspace.job(address.job).tables]
table = address.table if address.table in tables else tables[0]
top = st.container(horizontal=True, vertical_alignment="bottom")
top.selectbox(
    "Job",
    list(jobs),
    format_func=lambda name: f"{jobs[name].title} ({name})" if jobs[name].title != name else name,
    disabled=bool(draft),
    **following("tables job", job, Address),
)
if len(tables) > 1:
    choice = following("table", table, lambda name: Address(job, name))
    top.selectbox("Table", tables, disabled=bool(draft), width=280, **choice)
if draft:
    show_editor(workspace, draft)
    st.stop()

controls = st.container()
try:
    page = workspace.tables.page(
        job, table, (address.page - 1) * PAGE_ROWS, PAGE_ROWS, address.view
    )
except UsageError as error:  # the filter at fault must stay in reach, to be taken off
    with controls:
        offer_view(address, workspace.tables.page(job, table, limit=0).headers)
    alert("error", error)
    st.stop()
if address.page > (last := max(math.ceil(page.total / PAGE_ROWS), 1)):  # rows have gone since
    replace(address, page=last).go()
    st.rerun()

if page.total or address.view.narrows:
    with controls:
        offer_view(address, page.headers)
if page.total:
    show_rows(address, page)
    offer_pages(address, page)
elif address.view.narrows:
    alert("info", f"No row of {table} matches.")
else:
    alert(
        "info", f"The table {table} {'has no rows yet' if page.exists else 'does not exist yet'}."
    )
    st.page_link(page_path("Load"), label="Load a file", icon=":material/upload_file:")
with top:
    offer_editing(workspace, address, page)
    if page.total >= LAST_ROW:
        st.caption("Too many rows for a workbook.", width="content")
    elif page.total or address.view.narrows or len(tables) > 1:
        offer_table(workspace, job)
