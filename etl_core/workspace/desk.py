"""Takes requests: checks the rights, and marks the run with its task so that it is done once."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any

from filelock import Timeout

from etl_core import reading
from etl_core.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import Event, Run, now
from etl_core.ledger.run import Task
from etl_core.problems import Problem
from etl_core.reading import Reading
from etl_core.report import Report
from etl_core.runs import naming, plan, recovery, tasks, undo
from etl_core.runs.plan import Progress, silently
from etl_core.runs.replacing import why_not_undoable
from etl_core.runs.site import Site, version_of
from etl_core.workspace.after import follow_upload
from etl_core.workspace.gate import Gate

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
    site: Site,
    run: Run,
    read: Reading | None = None,
    progress: Progress = silently,
    cached: bool = False,
) -> Report:
    with tasks.working(site, run.id):
        return follow_upload(site, run, tasks.perform(site, run, read, progress, cached))


@dataclass(frozen=True)
class Desk:
    """A request gives a ticket, or the report that answers it where there is nothing to do."""

    gate: Gate

    @property
    def site(self) -> Site:
        return self.gate.site

    @property
    def name(self) -> str:
        return self.gate.person.name

    def new(
        self, job_name: str, file: File, choices: Choices, file_name: str | None, task: Task
    ) -> Ticket:
        text = self.gate.job_text(job_name, "load")
        job = self.site.job(job_name, text)
        self.site.url(job.connection)
        choices = self._verified(choices, job_name, job.connection)
        recovery.settle_all(self.site)
        file = Path(file) if isinstance(file, str) else file
        name = name_of(file, file_name)
        table_name = naming.name_for(self.site, job, name).name
        file_hash, error = plan.keep_file(self.site, file)
        task = "check" if job.access.approve else task
        fields = {
            "person": self.name,
            "file_name": name,
            "file_hash": file_hash,
            "table_name": table_name,
        }
        with ExitStack() as held:
            held.enter_context(self.site.store.holding(run_id := plan.new_id(), "queue"))
            confirmed = self.name if task == "load" else None
            run = plan.open_run(
                self.site,
                run_id,
                job_name,
                text,
                choices,
                task=task,
                confirmed_by=confirmed,
                **fields,
            )
            read = reading.unreadable(self.site.job_of(run, text), error) if error else None
            return Ticket(run, held.pop_all(), read)

    def recheck(self, run_id: str, choices: Choices) -> Ticket:
        """With the job as it is now."""
        run = self._own(run_id)
        text = self.site.job_text(run.job)
        job = self.site.job(run.job, text)
        choices = self._verified(choices, run.job, job.connection)
        fields: dict[str, Any] = {
            "table_name": naming.name_for(self.site, job, run.file_name).name,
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
        recovery.settle_all(self.site)
        run = self._own(run_id)
        if run.status in ("halted", "awaiting_approval"):
            return self.site.ledger.report(run)
        if shown and run.status == "ready" and shown != run.fingerprint:
            return _refused(
                run, f"Run {run.id} has been checked again since. Confirm its new plan."
            )
        event = Event(self.name, "confirmed", run.choices.reason)
        if run.status == "ready" and self._needs_approval(run):
            waiting = self.site.ledger.change(
                run, _as_seen(run), event=event, status="awaiting_approval", confirmed_by=self.name
            )
            return self.site.ledger.report(waiting or self.site.ledger.get(run.id))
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
        run = self.gate.run(run_id)
        own = run.status == "awaiting_approval" and self.gate.person.is_named(run.person)
        run = run if own else self._waiting(run_id)
        if not comment.strip():
            raise UsageError("Say why, so that the file can be put right.")
        old = self.site.ledger.report(run)
        message = f"{'Withdrawn' if own else 'Declined'} by {self.name}: {comment}"
        counts = run.unwritten
        report = replace(
            old,
            status="halted",
            tables=counts,
            errors=old.errors + [Problem("LoadGuard", message, file=run.file_name)],
        )
        if not self.site.ledger.change(
            run, _as_seen(run), report, Event(self.name, "declined", comment), finished_at=now()
        ):
            raise UsageError(f"Someone else has just decided on run {run.id}.")
        return report

    def undo(self, run_id: str) -> Ticket | Report:
        recovery.settle_all(self.site)
        run = self.gate.run(run_id, "undo")
        if reason := why_not_undoable(run):
            return _refused(run, reason)
        return self._claim(run, "undo") or _refused(run, f"Run {run.id} is being undone already.")

    def _own(self, run_id: str) -> Run:
        """Only its maker may change or confirm a plan, so that it is clear whose it is."""
        run = self.gate.run(run_id, "load")
        if not (self.gate.person.local or self.gate.person.is_named(run.person)):
            raise AccessDenied(
                f"Run {run.id} belongs to {run.person}. Upload the file for a run of your own."
            )
        return run

    def _waiting(self, run_id: str) -> Run:
        run = self.gate.run(run_id, "approve")
        if any(self.gate.person.is_named(name or "") for name in (run.person, run.confirmed_by)):
            raise AccessDenied("Nobody approves their own run. Another approver must.")
        if run.status != "awaiting_approval":
            raise UsageError(f"Run {run.id} is not waiting for approval.")
        return run

    def _needs_approval(self, run: Run) -> bool:
        """If the job file has changed since, loading finds the plan stale in any case."""
        return bool(self.site.job_of(run).access.approve)

    def _verified(self, choices: Choices, job_name: str, connection: str) -> Choices:
        choices.verify()
        if not choices.replace_run:
            return choices
        earlier = self.gate.run(choices.replace_run)
        if earlier.job != job_name:  # within one job, any approval covers the undoing too
            self.gate.run(earlier.id, "undo")
        job = self.site.job_of(earlier)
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
                held.enter_context(self.site.store.holding(run.id, "queue", _HANDOVER_SECONDS))
            except Timeout:
                return None
            claimed = self.site.ledger.change(run, _as_seen(run), event=event, **fields)
            return Ticket(claimed, held.pop_all()) if claimed else None


def _as_seen(run: Run) -> dict[str, Any]:
    return {"status": run.status, "task": None, "fingerprint": run.fingerprint}


def _refused(run: Run, message: str) -> Report:
    return undo.refused(run, [Problem("LoadGuard", message)])
