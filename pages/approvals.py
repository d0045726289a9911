"""The loads that wait for a second person, each with the plan that its analyst confirmed."""

import streamlit as st

from etl_core import Report, Run
from etl_core.wording import counted
from pages.parts.errors import plainly
from pages.parts.load.confirming import show_cautions
from pages.parts.progress import wait_for
from pages.parts.run.decisions import show_decisions
from pages.parts.run.downloading import offer_errors
from pages.parts.run.report import show_counts, show_tables, show_verdict
from pages.parts.setup import set_up
from pages.parts.text import alert, grid, plain, when
from pages.parts.visit import key_for, report_of

workspace = set_up("Approvals", "Some jobs write nothing until a second person has seen the plan.")


def show_last_decision(run_id: str) -> None:
    run = wait_for(workspace, run_id)
    report = report_of(workspace, run)
    if report.details.next_run:
        alert("warning", f"{run.file_name}: {report.verdict} A new plan has been made.")
    elif run.status == "halted" and not run.approved_by:
        alert("info", f"You declined {run.file_name}.")
    else:
        show_verdict(report)


def decide(run: Run, report: Report) -> None:
    # The key holds the plan, so that a press never approves one that has changed since.
    with st.form(key_for(run, "decide"), enter_to_submit=False):
        comment = st.text_input(
            "Comment", placeholder="Needed if you decline. It is kept with the run."
        )
        with st.container(horizontal=True):
            approved = st.form_submit_button(plain(f"Approve: {report.action}"), type="primary")
            declined = st.form_submit_button("Decline")
    if approved or declined:
        st.session_state["decided"] = run.id
        with plainly():
            (workspace.background.approve if approved else workspace.decline)(report, comment)
            st.rerun()
        del st.session_state["decided"]


def show_waiting(waiting: dict[str, Run]) -> None:
    titles = {job.name: job.title for job in workspace.jobs()}

    def label(run_id: str) -> str:
        run = waiting[run_id]
        return plain(
            f"{titles[run.job]}: {run.file_name}, from {run.person}, {when(run.started_at)}"
        )

    asked = st.query_params.get("run")
    index = list(waiting).index(asked) if asked in waiting else 0
    title = f"**{counted(len(waiting), 'load is', 'loads are')} waiting for you**"
    run = waiting[st.radio(title, waiting, index, format_func=label, key="waiting")]
    report = report_of(workspace, run)
    st.subheader(plain(run.file_name), anchor=False)
    show_counts(report)
    show_tables(report)
    offer_errors(workspace, run, report.errors)
    show_decisions(run.choices, expanded=True)
    show_cautions(run, report)
    decide(run, report)


if decided := st.session_state.get("decided"):
    with st.bottom:
        show_last_decision(decided)

waiting = {run.id: run for run in workspace.history.waiting()}
if waiting:
    show_waiting(waiting)
elif workspace.person.local:
    alert("info", "Nothing is waiting for you. Only a person who has signed in can approve.")
else:
    alert("info", "Nothing is waiting for you.")

pending = workspace.history.runs(statuses=["awaiting_approval"])
if others := [run for run in pending if run.id not in waiting]:
    st.subheader("Waiting for someone else", anchor=False)
    rows = ([run.job, run.file_name, run.person, when(run.started_at)] for run in others)
    grid(["Job", "File", "From", "Since"], rows)
