"""Checking: the load is worked out and rolled back, so the target never changes."""

from dataclasses import dataclass, field, replace

from etl_core.databases import connect, reason
from etl_core.errors import DatabaseUnavailable
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.results.report import Report
from etl_core.runs.outcome import Outcome
from etl_core.runs.pipeline import run_stages
from etl_core.runs.rehearsal import Rehearsal
from etl_core.runs.replacing import tables_to_lock
from etl_core.runs.waiting import Progress, in_turns, silently
from etl_core.runs.workspace_folder import WorkspaceFolder


@dataclass(frozen=True)
class Plan(Report):
    """A check's report. It keeps the file's rows, so that loading it need not read them again."""

    reading: Reading | None = field(default=None, repr=False, compare=False)


def check(
    folder: WorkspaceFolder,
    run: Run,
    reading: Reading,
    progress: Progress,
    rehearsal: Rehearsal | None = None,
) -> Plan:
    outcome = dry_run(folder, run, reading, progress, rehearsal)
    fingerprint = None if outcome.halted else outcome.fingerprint(run)
    report = replace(outcome.report(run, "ready"), fingerprint=fingerprint)
    folder.lifecycle.finish_check(run, report)
    return Plan(**vars(report), reading=reading)


def dry_run(
    folder: WorkspaceFolder,
    run: Run,
    reading: Reading,
    progress: Progress = silently,
    rehearsal: Rehearsal | None = None,
) -> Outcome:
    """Run the pipeline in a transaction that is rolled back."""
    if reading.has_nothing_to_check:
        return Outcome(reading)
    try:
        return in_turns(
            folder,
            lambda: _attempt(folder, run, reading, rehearsal),
            progress,
            [table.table for table in reading.job.tables],
        )
    except DatabaseUnavailable as error:
        return Outcome(reading, [Problem(error.code, str(error))])


def _attempt(
    folder: WorkspaceFolder, run: Run, reading: Reading, rehearsal: Rehearsal | None
) -> Outcome:
    url = folder.url(reading.job.connection)
    locks = tables_to_lock(folder, reading.job, run) if run.choices.replace_run else ()
    with connect(url) as database:
        try:
            # Undoing an earlier run takes the real tables, so such a file is planned alone.
            if rehearsal and not locks and rehearsal.concerns(run, reading.job):
                return rehearsal.plan(database, run, reading)
            with database.transaction(locks):
                if not locks:
                    database.freeze()
                return run_stages(folder, database, run, reading, loading=False)
        except database.errors as error:
            return Outcome(reading, [query_failed(reason(url, error))])


def query_failed(why: str) -> Problem:
    return Problem(
        "table_mismatch", f"The database cannot do what the job asks: {why}. Tell an owner."
    )
