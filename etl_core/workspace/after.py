"""A job's `after`: the workflow that runs once an upload or a whole batch has committed.

The job's owner chose it, so it runs with an owner's rights whoever loaded.
"""

from collections.abc import Sequence
from dataclasses import replace

from etl_core.access import Person
from etl_core.errors import SheetdockError
from etl_core.ledger import Event, Run
from etl_core.ledger import workflows as stored
from etl_core.ledger.workflows import Journal, WorkflowReport, WorkflowRun
from etl_core.problems import Problem
from etl_core.report import LOADED, Report
from etl_core.runs import plan
from etl_core.runs.site import Site
from etl_core.workspace.gate import Gate


def follow_upload(site: Site, run: Run, report: Report) -> Report:
    """For a run that was loaded by itself, even if a batch checked it."""
    if run.task != "load" or report.status not in LOADED or _by_workflow(site, run):
        return report
    warning = follow(site, run.id, [run])
    notices = [Problem("LoadGuard", warning, file=run.file_name)] if warning else []
    return replace(report, notices=report.notices + notices)


def follow(site: Site, cause: str, runs: Sequence[Run]) -> str | None:
    """Runs the job's workflow once for these loads, which stay. Gives a warning if it fails."""
    try:
        if not (runs and (name := site.job_of(runs[0]).after)):
            return None
        outcome = _run(site, name, cause, runs)
        failure = outcome.verdict if outcome.status == "failed" else None
    except (SheetdockError, OSError) as error:
        failure = f"Its workflow could not be finished. {error}"
    return failure and f"The load is committed. {failure}"


def _run(site: Site, name: str, cause: str, runs: Sequence[Run]) -> WorkflowReport:
    """The outcome is noted with each of the loads."""
    from etl_core.workflows import records, shelf
    from etl_core.workspace.workflows import Loads

    run = WorkflowRun(plan.new_id(), name, runs[0].person, cause=cause)
    with site.store.holding(run.id, "queue"):
        try:
            text = shelf.text_of(site, name)
        except SheetdockError as error:
            outcome = Journal.open(site.ledger, run, "").close(str(error))
        else:
            Journal.open(site.ledger, run, text)
            owner = Gate(site, Person(run.person, local=True))
            outcome = records.carry_on(site, run.id, Loads(owner, run.id))
    for own in runs:
        site.ledger.note(own.id, Event(run.person, "workflow", outcome.verdict))
    return outcome


def outcome_of(gate: Gate, run_id: str) -> tuple[str, str] | None:
    """The status and the verdict. None where the load has no workflow of its own."""
    site, run = gate.site, gate.run(run_id)
    if not (run.is_loaded and (name := site.job_of(run).after)) or _by_workflow(site, run):
        return None
    from etl_core.workflows import records

    with site.store.if_abandoned(run.id) as at_rest:
        found = stored.find(site.ledger, cause=run.id)
    if found:
        outcome = records.report(site, found[0].id)
        return outcome.status, outcome.verdict
    if run.batch and not run.approved_by:  # its batch runs the workflow, once for all files
        return None
    if at_rest:
        return "failed", f'The workflow "{name}" never started. Ask an owner to run it.'
    return "running", f'The workflow "{name}" is running.'


def _by_workflow(site: Site, run: Run) -> bool:
    """A workflow's LOAD never sets another off, also where an approval delayed it."""
    return run.batch is not None and stored.made_batch(site.ledger, run.batch)
