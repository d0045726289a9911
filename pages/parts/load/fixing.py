"""Fixing bad rows on the page: edit a cell, replace a value throughout, or leave a row out."""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from etl_core import Choices, Report, Run, Workspace
from etl_core.api.authoring import Overtaken
from etl_core.api.faults import BadRow, BadValue, Faults, SheetFaults
from etl_core.api.fixing import MOST_ROWS, in_rows
from etl_core.tabular.addresses import column_letter
from etl_core.wording import counted
from pages.parts.load.fitting import note_job_update
from pages.parts.progress import in_worker
from pages.parts.text import alert, plain
from pages.parts.visit import kept, key_for

MARK = "⚠\ufe0f "


class _Replacing(NamedTuple):
    value: BadValue
    new: str | None
    """None until it is chosen, even where there is a suggestion."""
    is_remembered: bool
    is_pressed: bool


def offer_fixes(
    workspace: Workspace, run: Run, report: Report, choices: Choices
) -> tuple[Choices, bool]:
    """Return the choices with the edits so far, and whether to check with them now."""
    if not run.has_original or not in_rows(report.errors):
        return choices, False
    find = partial(in_worker, workspace, "Finding the rows", workspace.fixing.faults, run.id)
    faults: Faults = kept("faults", run, find)
    tables, left_out = workspace.history.job(run.id).tables, choices.omissions
    with st.container(border=True):
        st.subheader("Fix it here", anchor=False)
        replacing = [
            _offer_replacement(run, at, value, workspace.is_owner)
            for at, value in enumerate(faults.values)
        ]
        st.caption(
            f"Click a cell marked {MARK}and type the right value, or tick a row to leave it out. "
            "Your file stays as it is, and each fix is kept with the run."
        )
        for position, grid in enumerate(faults.grids):
            if grid.sheet and (len(faults.grids) > 1 or any(table.sheets for table in tables)):
                st.markdown(f"**Sheet {plain(grid.sheet)}**")
            choices = _edit(run, position, grid, choices)
        if faults.row_count > MOST_ROWS:
            st.caption(
                f"These are the first {MOST_ROWS:,} of {faults.row_count:,} rows with errors."
            )
        if choices.omissions != left_out:
            warn_of_removal(workspace, run, report)
        typed = _replaced(choices, replacing)
        editing = typed != run.choices
        pressed = st.button(
            "Apply the edits", key="apply", type="primary" if editing else "secondary"
        )
    if not (editing and (pressed or any(one.is_pressed for one in replacing))):
        return typed, False
    if _remember(workspace, run, replacing):  # the job does it now, so it is no fix of this run
        typed = _replaced(choices, [one for one in replacing if not one.is_remembered])
    return typed, True


def warn_of_removal(workspace: Workspace, run: Run, report: Report) -> None:
    tables = workspace.history.job(run.id).tables
    if any(table.write.removes for table in tables) and not report.details.is_download:
        alert("warning", "This job removes what the file lacks, and so the rows you leave out.")


def _replaced(choices: Choices, replacing: list[_Replacing]) -> Choices:
    for one in replacing:
        choices = choices if one.new is None else one.value.replaced(choices, one.new)
    return choices


def _remember(workspace: Workspace, run: Run, replacing: list[_Replacing]) -> bool:
    """Return whether the job has been changed."""
    wanted = {one.value: one.new for one in replacing if one.is_remembered and one.new is not None}
    if not wanted:
        return False
    try:
        workspace.fixing.remember(run.id, wanted)
    except Overtaken as error:
        note_job_update(run, "warning", f"{error} The value is replaced in this file only.")
        return False
    note_job_update(run, "info", "The job remembers this, and the file has been checked with it.")
    return True


def _offer_replacement(run: Run, position: int, value: BadValue, is_owner: bool) -> _Replacing:
    wrong = "nothing" if value.text is None else f'"{value.text[:60]}"'
    key = key_for(run, "replace", position)
    widths = [3, 3, 2, 2] if is_owner else [2, 2, 1]
    about, field, *memory, action = st.columns(widths, vertical_alignment="center")
    about.text(f"{value.header} has {wrong} in {counted(value.count, 'cell')}")
    label = plain(f"Replace {wrong} in {value.header} with")
    looks: dict[str, Any] = {
        "key": f"{key} new",
        "label_visibility": "collapsed",
        "persist_state": "session",
    }
    if value.allowed:
        offered = value.suggestion if value.suggestion in value.allowed else None
        index = None if offered is None else value.allowed.index(offered)
        new = field.selectbox(label, value.allowed, index, **looks)
    else:
        offered, hint = value.suggestion or "", "The right value, or nothing to empty them"
        new = field.text_input(label, offered, placeholder=hint, **looks)
    is_remembered = bool(memory and value.map_of) and memory[0].checkbox(
        "Remember this",
        key=f"{key} remember",
        help="Adds this spelling to the job, so that everyone's later files need no fix.",
        persist_state="session",
    )
    words = f"Replace all {value.count:,}" if value.count > 1 else "Replace"
    pressed = action.button(words, key=key, width="stretch")
    is_chosen = pressed or is_remembered or new != offered
    return _Replacing(value, new if is_chosen else None, is_remembered, pressed)


def _edit(run: Run, position: int, grid: SheetFaults, choices: Choices) -> Choices:
    """Streamlit colours no cell that can be edited, so a faulty one carries a mark."""

    def named(number: int) -> int | str:
        return column_letter(number - 1) if grid.is_turned else number

    shown = pd.DataFrame(
        {"out": False, "row": named(row.number), "why": "; ".join(row.reasons)}
        | {letter: _marked(row, letter) for letter in grid.headers}
        for row in grid.rows
    )
    # The first column names the row, and the faulty ones come next so as to be in view.
    early = {next(iter(grid.headers)), *(letter for row in grid.rows for letter in row.faulty)}
    columns = {
        "out": st.column_config.CheckboxColumn("Leave out", pinned=True),
        "row": st.column_config.TextColumn("Column", pinned=True)
        if grid.is_turned
        else st.column_config.NumberColumn("Row", format="%d", pinned=True),
        "why": st.column_config.TextColumn("What is wrong", width=300, pinned=True),
    } | {
        letter: st.column_config.TextColumn(header or letter)
        for letter, header in grid.headers.items()
    }
    # Streamlit forgets a grid's edits on another page, so the grid starts again from our copy.
    key, frames = key_for(run, "grid", position), kept("edits", key_for(run), dict[str, Any])
    start, last = frames.get(key, (shown, shown))
    start = start if key in st.session_state else last
    edited = st.data_editor(
        start,  # not styled, since a styled grid goes on showing the text of a cleared cell
        column_config=columns,
        column_order=["out", "row", "why", *sorted(grid.headers, key=lambda c: c not in early)],
        disabled=["row", "why"],
        hide_index=True,
        placeholder="",
        key=key,
    )
    frames[key] = start, edited
    before, after = (frame[list(grid.headers)].fillna("") for frame in (shown, edited))
    cells = {}
    for at, column in zip(*(before != after).to_numpy().nonzero(), strict=True):
        row, letter, text = grid.rows[at], str(after.columns[column]), str(after.iat[at, column])
        cells[row.number, letter] = text.lstrip(MARK) if letter in row.faulty else text
    left_out = [row.number for row, out in zip(grid.rows, edited["out"], strict=True) if out]
    return grid.edited(choices, cells, left_out) if cells or left_out else choices


def _marked(row: BadRow, letter: str) -> str:
    return (MARK if letter in row.faulty else "") + (row.cells[letter] or "")
