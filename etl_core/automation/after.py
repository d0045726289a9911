"""A job's `after`: the workflow that runs once an upload or a whole batch has committed.

The job's owner chose it, so it runs with an owner's rights whoever loaded.
"""

from collections.abc import Sequence
from dataclasses import replace

from etl_core.errors import SheetdockError
from etl_core.ledger import Event, Run, new_id
from etl_core.ledger import workflows as stored
from etl_core.ledger.workflows import WorkflowLog, WorkflowReport, WorkflowRun
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.results.report import LOADED, Report
from etl_core.runs import tasks
from etl_core.runs.waiting import Progress
from etl_core.runs.workspace_folder import WorkspaceFolder


def perform_and_follow(
    folder: WorkspaceFolder, run: Run, reading: Reading | None, progress: Progress, cached: bool
) -> Report:
    """Do the task of a run that goes by itself, and after a load, its job's workflow."""
    with tasks.working(folder, run.id):
        report = tasks.perform(folder, run, reading, progress, cached)
        if run.task != "load" or report.status not in LOADED or _by_workflow(folder, run):
            return report
        warning = follow(folder, run.id, [run])
    notices = [Problem("run_remark", warning, file=run.file_name)] if warning else []
    return replace(report, notices=report.notices + notices)


def follow(folder: WorkspaceFolder, cause: str, runs: Sequence[Run]) -> str | None:
    """Runs the job's workflow once for these loads, which stay. Gives a warning if it fails."""
    try:
        if not (runs and (name := folder.job_of(runs[0]).after)):
            return None
        outcome = _run(folder, name, cause, runs)
        failure = outcome.verdict if outcome.status == "failed" else None
    except (SheetdockError, OSError) as error:
        failure = f"Its workflow could not be finished. {error}"
    return failure and f"The load is committed. {failure}"


def _run(folder: WorkspaceFolder, name: str, cause: str, runs: Sequence[Run]) -> WorkflowReport:
    """Run the workflow, and note its outcome with each of the loads."""
    from etl_core.automation.workflows import records, workflow_files

    run = WorkflowRun(new_id(), name, runs[0].person, cause=cause)
    with folder.storage.holding(run.id, "queue"):
        try:
            text = workflow_files.text_of(folder, name)
        except SheetdockError as error:
            outcome = WorkflowLog.open(folder.ledger, run, "").close(str(error))
        else:
            WorkflowLog.open(folder.ledger, run, text)
            outcome = records.carry_on(folder, run.id)
    for load in runs:
        folder.ledger.note(load.id, Event(run.person, "workflow", outcome.verdict))
    return outcome


def outcome_of(folder: WorkspaceFolder, run: Run) -> tuple[str, str] | None:
    """Return the status and verdict of a load's workflow, or None if it has none of its own."""
    if not (run.is_loaded and (name := folder.job_of(run).after)) or _by_workflow(folder, run):
        return None
    from etl_core.automation.workflows import records

    with folder.storage.if_abandoned(run.id) as at_rest:
        followers = stored.find(folder.ledger, cause=run.id)
    if followers:
        outcome = records.report(folder, followers[0].id)
        return outcome.status, outcome.verdict
    if run.batch and not run.approved_by:  # its batch runs the workflow, once for all files
        return None
    if at_rest:
        return "failed", f'The workflow "{name}" never started. Ask an owner to run it.'
    return "running", f'The workflow "{name}" is running.'


def _by_workflow(folder: WorkspaceFolder, run: Run) -> bool:
    """A workflow's LOAD never sets another off, also where an approval delayed it."""
    return run.batch is not None and stored.made_batch(folder.ledger, run.batch)
