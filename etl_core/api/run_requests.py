"""Takes requests: checks the rights, and marks the run with its task so that it is done once."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any

from filelock import Timeout

from etl_core.api.after import follow_upload
from etl_core.api.permissions import Permissions
from etl_core.config.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import Event, Run, now
from etl_core.ledger.run import Task
from etl_core.read import reader
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.results.report import Report
from etl_core.runs import naming, plan, recovery, tasks, undo
from etl_core.runs.plan import Progress, silently
from etl_core.runs.replacing import why_not_undoable
from etl_core.runs.workspace_folder import WorkspaceFolder, version_of

File = str | Path | IO[bytes]
_HANDOVER_SECONDS = 10


@dataclass(frozen=True)
class Ticket:
    """A run with a task to do. It counts as alive until `held` is closed."""

    run: Run
    held: ExitStack
    read: Reading | None = None


def name_of(file: Path | IO[bytes], given: str | None = None) -> str:
    name = PurePath(given or str(getattr(file, "name", "upload"))).name
    return name.encode(errors="replace").decode().replace("\0", "")


def carry_out(
    folder: WorkspaceFolder,
    run: Run,
    read: Reading | None = None,
    progress: Progress = silently,
    cached: bool = False,
) -> Report:
    with tasks.working(folder, run.id):
        return follow_upload(folder, run, tasks.perform(folder, run, read, progress, cached))


@dataclass(frozen=True)
class RunRequests:
    """A request gives a ticket, or the report that answers it where there is nothing to do."""

    permissions: Permissions

    @property
    def folder(self) -> WorkspaceFolder:
        return self.permissions.folder

    @property
    def name(self) -> str:
        return self.permissions.person.name

    def new(
        self, job_name: str, file: File, choices: Choices, file_name: str | None, task: Task
    ) -> Ticket:
        text = self.permissions.job_text(job_name, "load")
        job = self.folder.job(job_name, text)
        self.folder.url(job.connection)
        choices = self._verified(choices, job_name, job.connection)
        recovery.settle_all(self.folder)
        file = Path(file) if isinstance(file, str) else file
        name = name_of(file, file_name)
        table_name = naming.name_for(self.folder, job, name).name
        file_hash, error = plan.keep_file(self.folder, file)
        task = "check" if job.access.approve else task
        fields = {
            "person": self.name,
            "file_name": name,
            "file_hash": file_hash,
            "table_name": table_name,
        }
        with ExitStack() as held:
            held.enter_context(self.folder.storage.holding(run_id := plan.new_id(), "queue"))
            confirmed = self.name if task == "load" else None
            run = plan.open_run(
                self.folder,
                run_id,
                job_name,
                text,
                choices,
                task=task,
                confirmed_by=confirmed,
                **fields,
            )
            read = reader.unreadable(self.folder.job_of(run, text), error) if error else None
            return Ticket(run, held.pop_all(), read)

    def recheck(self, run_id: str, choices: Choices) -> Ticket:
        """With the job as it is now."""
        run = self._own(run_id)
        text = self.folder.job_text(run.job)
        job = self.folder.job(run.job, text)
        choices = self._verified(choices, run.job, job.connection)
        fields: dict[str, Any] = {
            "table_name": naming.name_for(self.folder, job, run.file_name).name,
            "choices": choices,
            "fingerprint": None,
            "confirmed_by": None,
            "approved_by": None,
        }
        open_to_change = run.status in ("ready", "halted", "failed")
        ticket = open_to_change and self._claim(
            run, "check", job_text=text, job_version=version_of(text), **fields
        )
        if not ticket:
            raise UsageError(
                f"Run {run.id} cannot be changed now. Upload the file again for a new plan."
            )
        return ticket

    def confirm(
        self, run_id: str, read: Reading | None = None, shown: str | None = None
    ) -> Ticket | Report:
        """`shown` is the fingerprint of the plan that the person saw."""
        recovery.settle_all(self.folder)
        run = self._own(run_id)
        if run.status in ("halted", "awaiting_approval"):
            return self.folder.ledger.report(run)
        if shown and run.status == "ready" and shown != run.fingerprint:
            return _refused(
                run, f"Run {run.id} has been checked again since. Confirm its new plan."
            )
        event = Event(self.name, "confirmed", run.choices.reason)
        if run.status == "ready" and self._needs_approval(run):
            waiting = self.folder.ledger.change(
                run, _as_seen(run), event=event, status="awaiting_approval", confirmed_by=self.name
            )
            return self.folder.ledger.report(waiting or self.folder.ledger.get(run.id))
        if run.status == "ready" and (
            ticket := self._claim(run, "load", event, confirmed_by=self.name)
        ):
            return replace(ticket, read=read if shown else None)
        return _refused(run, f"A plan loads once, and run {run.id} has been confirmed already.")

    def approve(self, run_id: str, comment: str, shown: str | None = None) -> Ticket:
        run = self._waiting(run_id)
        if shown and shown != run.fingerprint:
            raise UsageError(f"Run {run.id} has a new plan since you opened it. Look at it again.")
        if not (
            ticket := self._claim(
                run, "load", Event(self.name, "approved", comment), approved_by=self.name
            )
        ):
            raise UsageError(f"Someone else has just decided on run {run.id}.")
        return ticket

    def decline(self, run_id: str, comment: str) -> Report:
        """An approver may decline a run, and the person who asked may withdraw it."""
        run = self.permissions.run(run_id)
        own = run.status == "awaiting_approval" and self.permissions.person.is_named(run.person)
        run = run if own else self._waiting(run_id)
        if not comment.strip():
            raise UsageError("Say why, so that the file can be put right.")
        old = self.folder.ledger.report(run)
        message = f"{'Withdrawn' if own else 'Declined'} by {self.name}: {comment}"
        counts = run.unwritten
        report = replace(
            old,
            status="halted",
            tables=counts,
            errors=old.errors
            + [Problem("withdrawn" if own else "declined", message, file=run.file_name)],
        )
        if not self.folder.ledger.change(
            run, _as_seen(run), report, Event(self.name, "declined", comment), finished_at=now()
        ):
            raise UsageError(f"Someone else has just decided on run {run.id}.")
        return report

    def undo(self, run_id: str) -> Ticket | Report:
        recovery.settle_all(self.folder)
        run = self.permissions.run(run_id, "undo")
        if reason := why_not_undoable(run):
            return _refused(run, reason)
        return self._claim(run, "undo") or _refused(run, f"Run {run.id} is being undone already.")

    def _own(self, run_id: str) -> Run:
        """Only its maker may change or confirm a plan, so that it is clear whose it is."""
        run = self.permissions.run(run_id, "load")
        if not (self.permissions.person.local or self.permissions.person.is_named(run.person)):
            raise AccessDenied(
                f"Run {run.id} belongs to {run.person}. Upload the file for a run of your own."
            )
        return run

    def _waiting(self, run_id: str) -> Run:
        run = self.permissions.run(run_id, "approve")
        if any(
            self.permissions.person.is_named(name or "") for name in (run.person, run.confirmed_by)
        ):
            raise AccessDenied("Nobody approves their own run. Another approver must.")
        if run.status != "awaiting_approval":
            raise UsageError(f"Run {run.id} is not waiting for approval.")
        return run

    def _needs_approval(self, run: Run) -> bool:
        """If the job file has changed since, loading finds the plan stale in any case."""
        return bool(self.folder.job_of(run).access.approve)

    def _verified(self, choices: Choices, job_name: str, connection: str) -> Choices:
        choices.verify()
        if not choices.replace_run:
            return choices
        earlier = self.permissions.run(choices.replace_run)
        if earlier.job != job_name:  # within one job, any approval covers the undoing too
            self.permissions.run(earlier.id, "undo")
        job = self.folder.job_of(earlier)
        if job.connection != connection:
            raise UsageError(
                f"Run {earlier.id} loaded another database, so this run cannot replace it."
            )
        return choices.model_copy(update={"replace_run": earlier.id})

    def _claim(
        self, run: Run, task: Task, event: Event | None = None, **fields: Any
    ) -> Ticket | None:
        """None where someone else got there first."""
        if run.task:
            return None
        fields |= {"task": task, "phase": "queued", "actor": self.name}
        fields |= {} if task == "undo" else {"status": "running"}
        with ExitStack() as held:
            try:
                held.enter_context(self.folder.storage.holding(run.id, "queue", _HANDOVER_SECONDS))
            except Timeout:
                return None
            claimed = self.folder.ledger.change(run, _as_seen(run), event=event, **fields)
            return Ticket(claimed, held.pop_all()) if claimed else None


def _as_seen(run: Run) -> dict[str, Any]:
    return {"status": run.status, "task": None, "fingerprint": run.fingerprint}


def _refused(run: Run, message: str) -> Report:
    return undo.refused(run, [Problem("confirmed_already", message)])
