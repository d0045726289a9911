"""The Undo button of a run that has loaded."""

import streamlit as st

from etl_core import Run, Workspace
from etl_core.wording import counted, listed
from pages.parts.text import alert

_STEPS = {"inserted": "removes {}", "updated": "changes back {}", "deleted": "brings back {}"}


def show_undo_remarks(workspace: Workspace, run: Run) -> None:
    for last in workspace.history.events(run.id)[-1:]:
        if last.action == "undo refused":
            reasons = last.comment.splitlines()
            more = [f"And {len(reasons) - 3:,} more, which History lists."] * (len(reasons) > 3)
            alert("error", "\n".join(["The load was not undone.", *reasons[:3], *more]))
        elif last.action == "undone" and last.comment:
            alert("warning", last.comment)


def offer_undo(workspace: Workspace, run: Run) -> None:
    """The page must `wait_for` the run before it calls this."""
    if not (run.is_loaded and run.has_undo and workspace.rights(run.job).undo):
        return
    attempt = len(workspace.history.events(run.id))  # a new key closes the popover
    steps = [
        step.format(counted(run.total(n), "row")) for n, step in _STEPS.items() if run.total(n)
    ]
    with st.popover("Undo this load", icon=":material/undo:", key=f"undo {run.id} {attempt}"):
        st.text(f"Undoing {listed(steps) or 'changes no rows'}.")
        if run.choices.replace_run:
            st.text("What this load replaced comes back.")
        if st.button("Yes, undo it", type="primary"):
            workspace.background.undo(run.id)
            st.rerun()
