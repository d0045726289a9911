"""Starting a run, reading its file, and checking it. Checking never changes the target."""

import uuid
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from etl_core.config.choices import Choices
from etl_core.databases import connect, reason
from etl_core.errors import DatabaseUnavailable, UnreadableFile
from etl_core.ledger import Event, Run, now
from etl_core.ledger.run import Phase
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.results.report import Report
from etl_core.runs.planning import Outcome, work_out
from etl_core.runs.replacing import turns
from etl_core.runs.workspace_folder import WorkspaceFolder, version_of

Progress = Callable[[Phase], None]
AT_REST: dict[str, Any] = {"task": None, "phase": None, "actor": None}


def silently(phase: Phase) -> None:
    """For callers who show no progress."""


@dataclass(frozen=True)
class Plan(Report):
    """A check's report. Loading it needs only its `run_id`, but the rows save reading again."""

    fingerprint: str | None = None
    reading: Reading | None = field(default=None, repr=False, compare=False)


def new_id() -> str:
    return str(uuid.uuid4())


def keep_file(
    folder: WorkspaceFolder, file: Path | IO[bytes]
) -> tuple[str | None, UnreadableFile | None]:
    """The hash of the kept copy, or why there is none."""
    try:
        with file.open("rb") if isinstance(file, Path) else nullcontext(file) as stream:
            return folder.storage.keep(stream, folder.settings.limits), None
    except UnreadableFile as error:
        return None, error
    except OSError as error:
        return None, UnreadableFile(f"The file cannot be opened: {error.strerror or error}.")


def open_run(
    folder: WorkspaceFolder, run_id: str, job: str, text: str, choices: Choices, **fields: Any
) -> Run:
    """Records a new run as at work. The caller holds its lock."""
    fields = {
        "started_at": now(),
        "task": "check",
        "phase": "queued",
        "actor": fields["person"],
        **fields,
    }
    fields["has_original"] = fields["file_hash"] is not None
    return folder.ledger.add(
        text,
        id=run_id,
        job=job,
        job_version=version_of(text),
        status="running",
        choices=choices,
        **fields,
    )


def check(folder: WorkspaceFolder, run: Run, read: Reading, progress: Progress = silently) -> Plan:
    progress("comparing")
    outcome = rehearse(folder, run, read)
    report = outcome.report(run, "ready")
    fingerprint = None if outcome.halted else outcome.fingerprint(run)
    event = Event(run.actor or run.person, "checked", "")
    folder.ledger.change(
        run, report=report, event=event, fingerprint=fingerprint, finished_at=now(), **AT_REST
    )
    return Plan(**vars(report), fingerprint=fingerprint, reading=read)


def rehearse(folder: WorkspaceFolder, run: Run, read: Reading) -> Outcome:
    """Works out the load, and rolls back."""
    if read.is_void:
        return Outcome(read)
    url = folder.url(read.job.connection)
    try:
        with connect(url) as database:
            try:
                undoes = run.choices.replace_run
                with database.transaction(turns(folder, read.job, run) if undoes else ()):
                    if not undoes:
                        database.freeze()
                    return work_out(folder, database, run, read, loading=False)
            except database.errors as error:
                return Outcome(read, [query_failed(reason(url, error))])
    except DatabaseUnavailable as error:
        return Outcome(read, [Problem(error.code, str(error))])


def query_failed(why: str) -> Problem:
    return Problem(
        "table_mismatch", f"The database cannot do what the job asks: {why}. Tell an owner."
    )
