"""Fixing bad rows on the page: edit a cell, replace a value throughout, or leave a row out."""

import pandas as pd
import streamlit as st

from etl_core import Choices, Report, Run, Workspace
from etl_core.api.faults import BadRow, BadValue, Faults, SheetFaults
from etl_core.api.fixing import MOST_ROWS, in_rows
from etl_core.wording import counted
from pages.parts.progress import result_of
from pages.parts.text import alert, plain
from pages.parts.visit import kept, key_for, recheck

MARK = "⚠\ufe0f "


def offer_fixes(workspace: Workspace, run: Run, report: Report) -> bool:
    """Whether there are edits that the plan does not have yet."""
    if not run.has_original or not in_rows(report.errors):
        return False
    faults: Faults = kept(
        "faults",
        run,
        lambda: result_of(
            workspace.background.call(workspace.fixing.faults, run.id), "Finding the rows"
        ),
    )
    tables = workspace.history.job(run.id).tables
    with st.container(border=True):
        st.subheader("Fix it here", anchor=False)
        replacing = [
            (value, _offer_replacement(run, at, value)) for at, value in enumerate(faults.values)
        ]
        st.caption(
            f"Click a cell marked {MARK}and type the right value, or tick a row to leave it out. "
            "Your file stays as it is, and each fix is kept with the run."
        )
        choices = run.choices
        for grid in faults.grids:
            if grid.sheet and (len(faults.grids) > 1 or any(table.sheets for table in tables)):
                st.markdown(f"**Sheet {plain(grid.sheet)}**")
            choices = _edit(run, grid, choices)
        if faults.row_count > MOST_ROWS:
            st.caption(
                f"These are the first {MOST_ROWS:,} of {faults.row_count:,} rows with errors."
            )
        if choices.omissions != run.choices.omissions and any(t.write.removes for t in tables):
            alert("warning", "This job removes what the file lacks, and so the rows you leave out.")
        editing = choices != run.choices
        pressed = st.button(
            "Apply the edits", key="apply", type="primary" if editing else "secondary"
        )
    for value, new in replacing:
        if new is not None:
            recheck(workspace, run, value.replaced(choices, new))
    if pressed and editing:
        recheck(workspace, run, choices)
    return editing


def _offer_replacement(run: Run, position: int, value: BadValue) -> str | None:
    """The new value, once its button is pressed."""
    wrong = "nothing" if value.text is None else f'"{value.text[:60]}"'
    key = key_for(run, "replace", position)
    with st.form(key, border=False):
        about, field, action = st.columns([2, 2, 1], vertical_alignment="center")
        about.text(f"{value.header} has {wrong} in {counted(value.count, 'cell')}")
        label = plain(f"Replace {wrong} in {value.header} with")
        if value.allowed:
            index = (
                value.allowed.index(value.suggestion) if value.suggestion in value.allowed else None
            )
            new = field.selectbox(
                label, value.allowed, index, key=f"{key} new", label_visibility="collapsed"
            )
        else:
            new = field.text_input(
                label,
                value.suggestion or "",
                key=f"{key} new",
                placeholder="The right value, or nothing to empty them",
                label_visibility="collapsed",
            )
        words = f"Replace all {value.count:,}" if value.count > 1 else "Replace"
        return new if action.form_submit_button(words, width="stretch") else None


def _edit(run: Run, grid: SheetFaults, choices: Choices) -> Choices:
    """Streamlit colours no cell that can be edited, so a faulty one carries a mark."""
    shown = pd.DataFrame(
        {"out": False, "row": row.number, "why": "; ".join(row.reasons)}
        | {letter: _marked(row, letter) for letter in grid.headers}
        for row in grid.rows
    )
    # The first column names the row, and the faulty ones come next so as to be in view.
    early = {next(iter(grid.headers)), *(letter for row in grid.rows for letter in row.faulty)}
    columns = {
        "out": st.column_config.CheckboxColumn("Leave out", pinned=True),
        "row": st.column_config.NumberColumn("Row", format="%d", pinned=True),
        "why": st.column_config.TextColumn("What is wrong", width=300, pinned=True),
    } | {
        letter: st.column_config.TextColumn(header or letter)
        for letter, header in grid.headers.items()
    }
    edited = st.data_editor(
        shown.style.set_properties(subset=["why"], color="#8b0000"),
        column_config=columns,
        column_order=["out", "row", "why", *sorted(grid.headers, key=lambda c: c not in early)],
        disabled=["row", "why"],
        hide_index=True,
        placeholder="",
        key=key_for(run, "grid", grid.sheet),
    )
    before, after = (frame[list(grid.headers)].fillna("") for frame in (shown, edited))
    cells = {}
    for at, column in zip(*(before != after).to_numpy().nonzero(), strict=True):
        row, letter, text = grid.rows[at], str(after.columns[column]), str(after.iat[at, column])
        cells[row.number, letter] = text.lstrip(MARK) if letter in row.faulty else text
    left_out = [row.number for row, out in zip(grid.rows, edited["out"], strict=True) if out]
    return grid.edited(choices, cells, left_out) if cells or left_out else choices


def _marked(row: BadRow, letter: str) -> str:
    return (MARK if letter in row.faulty else "") + (row.cells[letter] or "")
