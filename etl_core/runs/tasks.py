"""Carries out whatever task a run is marked with, in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from etl_core.errors import JobError
from etl_core.ledger import Event, Run, now
from etl_core.problems import Problem, Problems
from etl_core.reading import Reading
from etl_core.report import Report
from etl_core.runs import load, plan, recovery, undo
from etl_core.runs.plan import AT_REST, Progress, silently
from etl_core.runs.site import Site, version_of


@contextmanager
def working(site: Site, run_id: str) -> Iterator[None]:
    """Holds a run as alive. If the work breaks off, its record is settled at once."""
    with site.store.holding(run_id):
        try:
            yield
        except Exception:
            recovery.settle(site, run_id)
            raise


def perform(
    site: Site,
    run: Run,
    read: Reading | None = None,
    progress: Progress = silently,
    cached: bool = False,
) -> Report:
    """Call it within `working`. `read` is the run's file, where that has been read already."""
    if run.task == "undo":
        return undo.undo(site, run)
    if run.task == "load" and run.fingerprint and _job_changed(site, run):
        return _replan(site, run, "The job has changed", cached)
    if read is None:
        progress("reading")
        read = plan.read_file(site, run, site.job_of(run), cached)
    if run.task == "check":
        return plan.check(site, run, read, progress)
    try:
        return load.load(site, run, read, progress)
    except load.Stale:
        return _replan(site, run, "The table has changed", cached)


def _job_changed(site: Site, run: Run) -> bool:
    try:
        return version_of(site.job_text(run.job)) != run.job_version
    except JobError:
        return True


def _replan(site: Site, run: Run, why: str, cached: bool) -> Report:
    """Halts a stale run, and checks its file afresh as a new one."""
    message, fresh = f"{why} since this plan was made, so nothing was written.", None
    try:
        text = site.job_text(run.job)
        site.url(site.job(run.job, text).connection)
    except JobError as error:
        message += f" {error}"
    else:
        fresh = _check_again(site, run, text, cached)
        message += f" The new plan is run {fresh.run_id}."
    old = site.ledger.report(run)
    halts = fresh.errors.of_type("LoadGuard", "TargetMismatch") if fresh else Problems()
    report = replace(
        old,
        status="halted",
        tables=run.unwritten,
        errors=Problems.of([Problem("LoadGuard", message, file=run.file_name)]) + halts,
        details=old.details.model_copy(update={"next_run": fresh and fresh.run_id}),
    )
    site.ledger.change(run, report=report, finished_at=now(), **AT_REST)
    return report


def _check_again(site: Site, run: Run, text: str, cached: bool) -> Report:
    # A guard was passed for the old figures, not for these.
    choices = run.choices.model_copy(update={"force": False, "reason": ""})
    same = {
        name: getattr(run, name)
        for name in ("person", "file_name", "file_hash", "table_name", "batch")
    }
    with working(site, run_id := plan.new_id()):
        fresh = plan.open_run(site, run_id, run.job, text, choices, **same)
        report = perform(site, fresh, cached=cached)
        if run.approved_by and report.status == "ready":  # it goes back to the approvers
            event = Event(
                run.confirmed_by or run.person,
                "confirmed",
                f"Carried over from run {run.id}.",
            )
            site.ledger.change(
                fresh, event=event, status="awaiting_approval", confirmed_by=run.confirmed_by
            )
    return report
