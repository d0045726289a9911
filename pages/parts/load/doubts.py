"""Leaving out the rows that would load, though they look like totals or balances."""

from functools import partial

import streamlit as st

from etl_core import Choices, Report, Run, Workspace
from etl_core.api.doubtful_rows import MOST_DOUBTFUL, DoubtfulRow
from etl_core.api.faults import leaving_out
from pages.parts.load.fixing import warn_of_removal
from pages.parts.progress import in_worker
from pages.parts.text import plain
from pages.parts.visit import kept, key_for


def offer_leaving_out(
    workspace: Workspace, run: Run, report: Report, choices: Choices
) -> tuple[Choices, bool]:
    """Return the choices with the ticked rows left out, and whether to check with them now."""
    if not (run.has_original and report.details.has_doubtful_rows):
        return choices, False
    find = partial(in_worker, workspace, "Finding the rows", workspace.fixing.doubtful_rows, run.id)
    rows: list[DoubtfulRow] = kept("doubts", run, find)
    if not rows:  # they were in the file that this one corrects
        return choices, False
    with st.container(border=True):
        st.markdown("**Rows that may be totals or balances**")
        st.caption(
            "Tick those that are not real data, to leave them out. Your file stays as it is."
        )
        ticked = [row.place for row in rows if _tick(run, row)]
        if len(rows) == MOST_DOUBTFUL:
            st.caption("These are the first. Any others follow once some are left out.")
        if ticked:
            warn_of_removal(workspace, run, report)
        pressed = st.button(
            "Apply the ticks",
            key="leave out",
            type="primary" if ticked else "secondary",
            disabled=not ticked,
        )
    return (leaving_out(choices, ticked), pressed) if ticked else (choices, False)


def _tick(run: Run, row: DoubtfulRow) -> bool:
    place = str(row.place) if row.place.sheet else str(row.place)[0].upper() + str(row.place)[1:]
    return st.checkbox(
        f"**{plain(place)}:** {plain(row.text)} :gray[({plain(row.why)})]",
        key=key_for(run, "doubt", row.place),
        persist_state="session",
    )
