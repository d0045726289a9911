"""Carries out whatever task a run is marked with, in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from etl_core.errors import JobError
from etl_core.ledger import Event, Run, now
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs import load, plan, recovery, undo
from etl_core.runs.file_reading import read_file
from etl_core.runs.plan import AT_REST, Progress, silently
from etl_core.runs.workspace_folder import WorkspaceFolder, version_of


@contextmanager
def working(folder: WorkspaceFolder, run_id: str) -> Iterator[None]:
    """Holds a run as alive. If the work breaks off, its record is settled at once."""
    with folder.storage.holding(run_id):
        try:
            yield
        except Exception:
            recovery.settle(folder, run_id)
            raise


def perform(
    folder: WorkspaceFolder,
    run: Run,
    read: Reading | None = None,
    progress: Progress = silently,
    cached: bool = False,
) -> Report:
    """Call it within `working`. `read` is the run's file, where that has been read already."""
    if run.task == "undo":
        return undo.undo(folder, run)
    if run.task == "load" and run.fingerprint and _job_changed(folder, run):
        return _replan(folder, run, "The job has changed", cached)
    if read is None:
        progress("reading")
        read = read_file(folder, run, folder.job_of(run), cached)
    if run.task == "check":
        return plan.check(folder, run, read, progress)
    try:
        return load.load(folder, run, read, progress)
    except load.Stale:
        return _replan(folder, run, "The table has changed", cached)


def _job_changed(folder: WorkspaceFolder, run: Run) -> bool:
    try:
        return version_of(folder.job_text(run.job)) != run.job_version
    except JobError:
        return True


def _replan(folder: WorkspaceFolder, run: Run, why: str, cached: bool) -> Report:
    """Halts a stale run, and checks its file afresh as a new one."""
    message, fresh = f"{why} since this plan was made, so nothing was written.", None
    try:
        text = folder.job_text(run.job)
        folder.url(folder.job(run.job, text).connection)
    except JobError as error:
        message += f" {error}"
    else:
        fresh = _check_again(folder, run, text, cached)
        message += f" The new plan is run {fresh.run_id}."
    old = folder.ledger.report(run)
    halts = fresh.errors.of_type("LoadGuard", "TargetMismatch") if fresh else Problems()
    report = replace(
        old,
        status="halted",
        tables=run.unwritten,
        errors=Problems.of([Problem("stale_plan", message, file=run.file_name)]) + halts,
        details=old.details.model_copy(update={"next_run": fresh and fresh.run_id}),
    )
    folder.ledger.change(run, report=report, finished_at=now(), **AT_REST)
    return report


def _check_again(folder: WorkspaceFolder, run: Run, text: str, cached: bool) -> Report:
    # A guard was passed for the old figures, not for these.
    choices = run.choices.model_copy(update={"force": False, "reason": ""})
    same = {
        name: getattr(run, name)
        for name in ("person", "file_name", "file_hash", "table_name", "batch")
    }
    with working(folder, run_id := plan.new_id()):
        fresh = plan.open_run(folder, run_id, run.job, text, choices, **same)
        report = perform(folder, fresh, cached=cached)
        if run.approved_by and report.status == "ready":  # it goes back to the approvers
            event = Event(
                run.confirmed_by or run.person,
                "confirmed",
                f"Carried over from run {run.id}.",
            )
            folder.ledger.change(
                fresh, event=event, status="awaiting_approval", confirmed_by=run.confirmed_by
            )
    return report
