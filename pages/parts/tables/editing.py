"""Editing a page of rows in place. The edits are checked, confirmed and undone like any file."""

import io
from dataclasses import replace

import pyarrow as pa
import streamlit as st

from etl_core import Workspace
from etl_core.api.page_edits import PageEdits, edits_between
from etl_core.api.tables import TablePage
from pages.parts.errors import plainly
from pages.parts.progress import wait_for
from pages.parts.setup import page_path
from pages.parts.tables.address import Address
from pages.parts.tables.browsing import grid_frame, grid_height, show_rows
from pages.parts.tables.drafts import Draft, drop, keep, latest_run, with_new_id
from pages.parts.text import alert, plain

# The grid's other columns are named 0, 1, 2..., so that no header can clash with this one.
_DELETE = "delete"


def offer_editing(workspace: Workspace, address: Address, page: TablePage) -> None:
    if not (page.cells and workspace.rights(address.job).load):
        return
    changing = page.allowed.changing and page.total
    # A callback gets the page that was drawn beside the button, and not one fetched after it.
    st.button(
        "Edit these rows" if changing else "Add rows",
        icon=":material/edit:" if changing else ":material/add:",
        on_click=_begin,
        args=(workspace, address, page),
        disabled=not page.allowed.adding,
        help=plain(page.allowed.reason) or None,
    )


def _begin(workspace: Workspace, address: Address, page: TablePage) -> None:
    rows = _editable_rows(page)
    columns = {
        str(at): rows[at] if len(rows) else pa.nulls(1, pa.string())
        for at in range(len(page.cells))
    }
    grid = pa.table({_DELETE: [False] * max(len(rows), 1), **columns})
    address = with_new_id(address)
    keep(workspace, Draft(address, page, grid))
    address.go()


def _editable_rows(page: TablePage) -> pa.Table:
    rows = page.rows.rename_columns(list(page.cells))
    return rows if page.allowed.changing else rows.slice(0, 0)


def _edits(page: TablePage, grid: pa.Table) -> PageEdits:
    ticked = frozenset(at for at, tick in enumerate(grid[_DELETE].to_pylist()) if tick)
    typed = grid.drop_columns(_DELETE).rename_columns(list(page.cells))
    return edits_between(_editable_rows(page), typed, ticked)


def show_editor(workspace: Workspace, draft: Draft) -> None:
    workspace.background.warm_up()  # while the person types
    page, allowed = draft.page, draft.page.allowed
    hints = ["Double-click a cell to type in it, or press Add row."]
    if allowed.removing:
        hints.append("Tick Delete to remove a row.")
    waiting = "These edits have a plan. Open it to confirm them, or go on editing for a new one."
    alert("info", waiting if draft.run_id else " ".join([*hints, allowed.reason]))
    draft = _show_grid(workspace, draft)
    if not allowed.changing and page.total:
        st.caption("In the table already:")
        show_rows(draft.address, page, sorts=False)
    with st.bottom, plainly():
        _offer_next_step(workspace, draft)


def _show_grid(workspace: Workspace, draft: Draft) -> Draft:
    """Show the editable grid, and return the draft with the edits made so far."""
    page, key = draft.page, f"grid {draft.address.edits} {draft.run_id}"
    # Streamlit forgets a grid's edits once it is off the page, or is given other rows. So its
    # rows stay the same while it is drawn, and take in the edits so far when it comes back.
    if key not in st.session_state or st.session_state.get("grid rows", [None])[0] != key:
        st.session_state["grid rows"] = key, draft.grid
    rows = st.session_state["grid rows"][1]

    def take_edits() -> Draft:
        state, cells = st.session_state[key], rows.to_pylist()
        for at, changed in state["edited_rows"].items():
            cells[at] |= changed
        grid = pa.Table.from_pylist([*cells, *state["added_rows"]], rows.schema)
        edited = replace(draft, grid=grid, has_edits=bool(_edits(page, grid)))
        if not grid.equals(draft.grid):
            keep(workspace, edited)
        return edited

    def take_at_once() -> None:
        """Keep an edit before the page is drawn, which a click on a link may cut short."""
        take_edits()

    columns = {
        str(at): st.column_config.TextColumn(
            header,
            alignment="right" if page.is_number(field) else None,
            disabled=field not in page.allowed.fields,
        )
        for at, (field, header) in enumerate(page.headers.items())
    }
    tick = st.column_config.CheckboxColumn("Delete", default=False, pinned=True, width=70)
    grid_frame("edited").data_editor(
        rows.to_pandas().astype({_DELETE: "boolean"}),  # a new row may leave the tick empty
        column_config=columns | {_DELETE: tick},
        column_order=[_DELETE, *columns] if page.allowed.removing else list(columns),
        num_rows="add",
        disabled=bool(draft.run_id),
        hide_index=True,
        placeholder="",
        height=grid_height(len(rows)),
        key=key,
        on_change=take_at_once,
    )
    return take_edits()


def _offer_next_step(workspace: Workspace, draft: Draft) -> None:
    edits = _edits(draft.page, draft.grid)
    with st.container(horizontal=True, vertical_alignment="center"):
        if draft.run_id:
            st.text(f"{edits}: checked, but not loaded.", width="stretch")
        elif edits:
            st.text(f"{edits}. Review or discard them to see other rows.", width="stretch")
        else:
            st.text("No edits yet.", width="stretch")
        if _asks_to_discard(edits):
            _void_plan(workspace, draft)
            drop(workspace, draft)
            replace(draft.address, edits="").go()
            st.rerun()
        if draft.run_id:
            if st.button("Go on editing", icon=":material/edit:"):
                _void_plan(workspace, draft)
                keep(workspace, replace(draft, run_id=None))
                st.rerun()
            if st.button("Open the plan", type="primary"):
                _open_plan(latest_run(workspace, draft.run_id))
        # Never disabled, since the first edit may still be open in its cell.
        elif st.button("Review the changes", type="primary") and edits:
            address, name = draft.address, f"Edits to {draft.page.table.table}.xlsx"
            workbook = workspace.tables.edited(address.job, draft.page, edits)
            run_id = workspace.background.check(address.job, io.BytesIO(workbook), name=name)
            keep(workspace, replace(draft, run_id=run_id))
            _open_plan(run_id)


def _asks_to_discard(edits: PageEdits) -> bool:
    if not edits:
        return st.button("Stop editing")
    with st.popover("Discard"):
        return st.button(plain(f"Yes, discard {edits}"))


def _void_plan(workspace: Workspace, draft: Draft) -> None:
    """Cancel the draft's plan, so that two plans never hold the same edits."""
    if draft.run_id:
        workspace.void(wait_for(workspace, latest_run(workspace, draft.run_id)).id)


def _open_plan(run_id: str) -> None:
    st.switch_page(page_path("Load"), query_params={"run": run_id})
