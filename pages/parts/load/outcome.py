"""One run on the Load page: its report, the ways to put it right, and the next step."""

import streamlit as st

from etl_core import Choices, Report, Run, Workspace
from pages.parts.collections.plan import show_periods_and_parts
from pages.parts.errors import plainly
from pages.parts.load.confirming import load_as_seen, offer_load, offer_withdrawal
from pages.parts.load.doubts import offer_leaving_out
from pages.parts.load.fitting import offer_job_update, offer_other_jobs, show_job_update
from pages.parts.load.fixing import offer_fixes
from pages.parts.load.guards import offer_ways_forward
from pages.parts.load.questions import ask
from pages.parts.progress import wait_for
from pages.parts.run.approving import carry_out_decision, show_past_decisions
from pages.parts.run.choices import show_choices
from pages.parts.run.downloading import offer_errors
from pages.parts.run.report import show_counts, show_tabs, show_verdict
from pages.parts.run.undoing import offer_undo, show_undo_remarks
from pages.parts.tables.drafts import offer_reopening
from pages.parts.text import alert, plain, when
from pages.parts.visit import Visit, recheck, report_of

_RENEWED = (
    "The table or the job changed after the plan was made, so nothing was written. "
    "This is the new plan."
)


def show_run(workspace: Workspace, visit: Visit, run_id: str) -> None:
    """Progress and the next step are at the window's foot, in view wherever the page is."""
    confirmed, visit.confirmed = visit.confirmed, None
    with st.bottom:
        carry_out_decision(workspace)
        run = wait_for(workspace, run_id)
    report = report_of(workspace, run)
    if report.details.next_run:
        visit.run_id = visit.renewed = report.details.next_run
        st.rerun()
    editable = workspace.permissions.may_go_on_with(run)

    editing = _show_plan(workspace, visit, run, report, editable)
    with st.bottom, plainly():
        if visit.renewed == run.id and run.is_open:
            alert("warning", _RENEWED)
        if editable and run.status == "ready":
            if confirmed and not editing:
                with plainly():
                    load_as_seen(workspace, confirmed, run)
            offer_load(workspace, visit, run, report, editing)
        else:
            _offer_next_step(workspace, visit, run, report, editable and not editing)


def _show_plan(
    workspace: Workspace, visit: Visit, run: Run, report: Report, editable: bool
) -> bool:
    """Return whether anything has been typed that the plan lacks. Any button applies all of it."""
    typed, answering, leaving, chosen, fits_another = run.choices, False, False, {}, False
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(plain(run.file_name), anchor=False, width="content")
        st.caption(plain(f"Run {run.id[:8]}, by {run.person}, {when(run.started_at)}"))
    with st.container(), plainly():
        show_verdict(report)
        show_periods_and_parts(workspace, report)
        show_job_update(run)
        _show_workflow(workspace, run)
        show_past_decisions(workspace, run)
        if editable:
            fits_another = offer_other_jobs(workspace, visit, run, report)
            folded = fits_another and report.details.questions
            with (
                st.expander("Or keep this job, and match the file to it")
                if folded
                else st.container()
            ):
                typed, answering = ask(workspace, run, report)
            chosen = offer_ways_forward(workspace, run, report)
            offer_reopening(workspace, run)
            typed, leaving = offer_leaving_out(workspace, run, report, typed)
    with st.container():
        show_counts(report)
        show_tabs(report, workspace)
    with st.container(), plainly():
        if editable:
            offer_job_update(workspace, run, report, typed, is_open=not fits_another)
    with st.container(), plainly():
        typed, fixing = offer_fixes(workspace, run, report, typed) if editable else (typed, False)
        if answering or leaving or fixing or chosen:
            recheck(workspace, run, typed.model_copy(update=chosen))
    offer_errors(workspace, run, report.errors)
    box = show_choices(run.choices)
    if box and editable and box.button("Take all of these back", icon=":material/undo:"):
        recheck(workspace, run, Choices())
    return typed != run.choices


def _show_workflow(workspace: Workspace, run: Run) -> None:
    if run.is_loaded and (after := workspace.workflows.after(run.id)):
        status, verdict = after
        alert("warning" if status in ("failed", "due") else "info", verdict)
        if status == "running":
            st.button("Look again", icon=":material/refresh:")


def _offer_next_step(
    workspace: Workspace, visit: Visit, run: Run, report: Report, editable: bool
) -> None:
    show_undo_remarks(workspace, run)
    with st.container(horizontal=True, vertical_alignment="center"):
        details = report.details
        asks = editable and (details.questions or details.repeats or details.forceable)
        st.text(report.verdict + (" Choose how to go on." if asks else ""), width="stretch")
        offer_withdrawal(workspace, run)
        offer_undo(workspace, run)
        # Worth trying once an owner has mended the job or the table, or the database is back.
        retry = editable and run.has_original and not details.questions
        if retry and st.button("Check again", icon=":material/refresh:"):
            recheck(workspace, run, run.choices)
        if st.button("Load another file", icon=":material/upload_file:"):
            visit.open()
            st.rerun()
