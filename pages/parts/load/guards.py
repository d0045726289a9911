"""The ways forward when a safety check has stopped a load."""

import streamlit as st

from etl_core import Report, Run, Workspace
from pages.parts.text import alert, plain, when
from pages.parts.visit import key_for, recheck


def offer_ways_forward(workspace: Workspace, run: Run, report: Report) -> None:
    details = report.details
    if run.status != "halted" or not (details.repeats or details.forceable):
        return
    with st.container(border=True):
        st.markdown(
            "**How do you want to go on?** You see the new plan before anything is written."
        )
        if details.repeats:
            _offer_for_repeats(workspace, run, details.repeats)
        if details.forceable:
            _offer_force(workspace, run, bool(details.repeats))


def _offer_for_repeats(workspace: Workspace, run: Run, earlier_id: str) -> None:
    runs = workspace.history.runs(statuses=["succeeded", "completed_with_errors"], jobs=[run.job])
    earlier = next((run_before for run_before in runs if run_before.id == earlier_id), None)
    ways: dict[str, tuple[str, dict[str, object]]] = {}
    if earlier and not earlier.why_not_undoable:
        ways["Replace the earlier load"] = (
            f"For a corrected file. Undoes {earlier.file_name}, which {earlier.person} loaded on "
            f"{when(earlier.started_at)}, and loads this file in its place.",
            {"replace_run": earlier.id, "only_new": False},
        )
    ways["Load only the new rows"] = (
        "For a file that has grown. Rows that were loaded before are set aside.",
        {"replace_run": None, "only_new": True},
    )
    for position, (label, (meaning, choice)) in enumerate(ways.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button(label, type="secondary" if position else "primary", width=230)
            st.caption(plain(meaning), width="stretch")
        if pressed:
            recheck(workspace, run, run.choices.model_copy(update=choice))


def _offer_force(workspace: Workspace, run: Run, repeats: bool) -> None:
    claim = "Load the repeated rows again" if repeats else "The file is complete, and this is meant"
    if not st.checkbox(claim, key=key_for(run, "force")):
        return
    with st.form(key_for(run, "reason"), border=False):
        reason = st.text_input("Why? The reason is kept with the run.").strip()
        pressed = st.form_submit_button("Go on anyway")
    if pressed and not reason:
        alert("error", "Give a reason first.")
    elif pressed:
        recheck(workspace, run, run.choices.model_copy(update={"force": True, "reason": reason}))
