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
    """The load stays committed whatever happens here: a failure is a notice in its report."""
    if run.task != "load" or report.status not in LOADED:
        return report
    try:
        if not (name := _due(site, run)):
            return report
        outcome = follow(site, name, run.id, [run])
        failure = outcome.verdict if outcome.status == "failed" else None
    except (SheetdockError, OSError) as error:
        failure = f"Its workflow could not be finished. {error}"
    notices = [Problem("LoadGuard", told(failure), file=run.file_name)] if failure else []
    return replace(report, notices=report.notices + notices)


def told(failure: str) -> str:
    return f"The load is committed. {failure}"


def follow(site: Site, name: str, cause: str, runs: Sequence[Run]) -> WorkflowReport:
    """Runs the workflow once for `cause`, and notes the outcome with each of its loads."""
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
    if not (run.is_loaded and (name := _due(site, run))):
        return None
    from etl_core.workflows import records

    with site.store.if_abandoned(run.id) as at_rest:
        found = stored.find(site.ledger, cause=run.id)
    if found:
        outcome = records.report(site, found[0].id)
        return outcome.status, outcome.verdict
    if at_rest:
        return "failed", f'The workflow "{name}" never started. Ask an owner to run it.'
    return "running", f'The workflow "{name}" is running.'


def _due(site: Site, run: Run) -> str | None:
    """A batch runs it once at its end, but cannot wait for a file that needs approval."""
    if run.batch and (not run.approved_by or stored.made_batch(site.ledger, run.batch)):
        return None
    return site.job_of(run).after
