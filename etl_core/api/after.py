"""A job's `after`: the workflow that runs once an upload or a whole batch has committed.

The job's owner chose it, so it runs with an owner's rights whoever loaded.
"""

from collections.abc import Sequence
from dataclasses import replace

from etl_core.api.access import Person
from etl_core.api.permissions import Permissions
from etl_core.errors import SheetdockError
from etl_core.ledger import Event, Run
from etl_core.ledger import workflows as stored
from etl_core.ledger.workflows import Journal, WorkflowReport, WorkflowRun
from etl_core.results.problems import Problem
from etl_core.results.report import LOADED, Report
from etl_core.runs import plan
from etl_core.runs.workspace_folder import WorkspaceFolder


def follow_upload(folder: WorkspaceFolder, run: Run, report: Report) -> Report:
    """For a run that was loaded by itself, even if a batch checked it."""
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
    """The outcome is noted with each of the loads."""
    from etl_core.api.workflows import Loads
    from etl_core.automation.workflows import records, workflow_files

    run = WorkflowRun(plan.new_id(), name, runs[0].person, cause=cause)
    with folder.storage.holding(run.id, "queue"):
        try:
            text = workflow_files.text_of(folder, name)
        except SheetdockError as error:
            outcome = Journal.open(folder.ledger, run, "").close(str(error))
        else:
            Journal.open(folder.ledger, run, text)
            owner = Permissions(folder, Person(run.person, local=True))
            outcome = records.carry_on(folder, run.id, Loads(owner, run.id))
    for own in runs:
        folder.ledger.note(own.id, Event(run.person, "workflow", outcome.verdict))
    return outcome


def outcome_of(permissions: Permissions, run_id: str) -> tuple[str, str] | None:
    """The status and the verdict. None where the load has no workflow of its own."""
    folder, run = permissions.folder, permissions.run(run_id)
    if not (run.is_loaded and (name := folder.job_of(run).after)) or _by_workflow(folder, run):
        return None
    from etl_core.automation.workflows import records

    with folder.storage.if_abandoned(run.id) as at_rest:
        found = stored.find(folder.ledger, cause=run.id)
    if found:
        outcome = records.report(folder, found[0].id)
        return outcome.status, outcome.verdict
    if run.batch and not run.approved_by:  # its batch runs the workflow, once for all files
        return None
    if at_rest:
        return "failed", f'The workflow "{name}" never started. Ask an owner to run it.'
    return "running", f'The workflow "{name}" is running.'


def _by_workflow(folder: WorkspaceFolder, run: Run) -> bool:
    """A workflow's LOAD never sets another off, also where an approval delayed it."""
    return run.batch is not None and stored.made_batch(folder.ledger, run.batch)
