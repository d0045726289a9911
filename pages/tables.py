"""What a job's tables hold now."""

import math

import streamlit as st

from etl_core.config.jobs import Table
from etl_core.downloads.writer import LAST_ROW
from etl_core.wording import counted
from pages.parts.run.downloading import offer_table
from pages.parts.setup import page_path, set_up
from pages.parts.text import alert, distinct, plain
from pages.parts.visit import this_visit

_PAGE_ROWS = 100

workspace = set_up(
    "Tables", "What each job's table holds now. Download it, edit it and load it again."
)


def show_table(job: str, table: Table) -> int:
    """Gives the number of its rows."""
    key = f"page {job} {table.table}"
    number = st.session_state.get(key, 1)
    page = workspace.tables.page(job, table.table, (number - 1) * _PAGE_ROWS, _PAGE_ROWS)
    last = math.ceil(page.total / _PAGE_ROWS)
    if not page.total:
        state = "has no rows yet" if page.exists else "does not exist yet"
        alert("info", f"The table {table.table} {state}.")
        st.page_link(page_path("Load"), label="Load a file", icon=":material/upload_file:")
        return 0
    if number > last:  # rows have gone since the page was chosen
        st.session_state[key] = last
        st.rerun()
    right = st.column_config.Column(alignment="right")
    st.dataframe(
        page.rows.rename_columns(distinct(page.rows.column_names)),
        hide_index=True,
        placeholder="",
        height="content" if len(page.rows) < 15 else 560,
        column_config={
            name: right for field, name in page.headers.items() if page.is_number(field)
        },
    )
    first = (number - 1) * _PAGE_ROWS + 1
    rows = counted(page.total, "row" if table.write.deletes else "current row")
    span = f"{first:,} to {first + len(page.rows) - 1:,} of " if last > 1 else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(f"{span}{rows} in {table.table}"))
        if last > 1:
            st.pagination(last, key=key, width=min(last, 7) * 40 + 90)
    return page.total


jobs = {file.name: file for file in workspace.jobs() if file.job and not file.job.is_wildcard}
if not jobs:
    remedy = "Make one on the Jobs page." if workspace.is_owner else "Ask an owner for access."
    alert("info", f"You have no job with a table to show. {remedy}")
    st.stop()

visit, names = this_visit(), list(jobs)
asked = st.query_params.get("job")
if asked and asked not in jobs:
    alert("warning", f'You have no job "{asked}" with a table to show.')
recent = (run.job for run in workspace.history.runs(jobs, limit=1))
start = next(name for name in (asked, visit.job, *recent, names[0]) if name in jobs)

top = st.container(horizontal=True, vertical_alignment="bottom")
name = top.selectbox(
    "Job",
    names,
    names.index(start),
    format_func=lambda name: f"{jobs[name].title} ({name})" if jobs[name].title != name else name,
    key="tables job",
)
tables = workspace.job(name).tables
holders = st.tabs([plain(table.table) for table in tables]) if len(tables) > 1 else [st.container()]
totals = []
for table, holder in zip(tables, holders, strict=True):
    with holder:
        totals.append(show_table(name, table))
with top:
    if max(totals) >= LAST_ROW:
        st.caption("Too many rows for a workbook.", width="content")
    elif any(totals):
        offer_table(workspace, name)
