"""Loading: the plan is worked out again under the lock, and written once, whole or not at all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from etl_core.databases import Database, connect, reason, receipts
from etl_core.errors import DatabaseUnavailable
from etl_core.ledger import Event, Run, now
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.results.report import Report, Status
from etl_core.runs.plan import AT_REST, Progress, query_failed, silently
from etl_core.runs.planning import Outcome, work_out
from etl_core.runs.replacing import take_back, turns
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate.lookups import resolve
from etl_core.write import undo_image
from etl_core.write.apply import structure, write
from etl_core.write.change_set import ChangeSet
from etl_core.write.refused_rows import reject_refused_rows
from etl_core.write.statements import Swallowed, failures
from etl_core.write.undo_image import TableImage

_SWALLOWED = "it took the rows without an error, but a trigger or a rule dropped or changed some"


class Stale(Exception):
    """The load would not do what its plan showed."""


def load(folder: WorkspaceFolder, run: Run, read: Reading, progress: Progress = silently) -> Report:
    """Raises `Stale`. A run with no fingerprint was never shown, and loads whatever it finds."""
    progress("comparing")
    if read.is_void:
        return _stop(folder, run, Outcome(read), "halted")
    try:
        with connect(folder.url(read.job.connection)) as database:
            attempt = _Attempt(folder, database, run, Outcome(read))
            if report := attempt.carry_out(progress):
                return report
    except DatabaseUnavailable as error:
        if folder.ledger.get(run.id).phase == "writing":
            raise  # it may have committed; the receipt will tell
        return _stop(folder, run, Outcome(read, [Problem(error.code, str(error))]), "halted")
    return _stop(folder, run, attempt.outcome, "failed" if attempt.wrote else "halted")


def _stop(folder: WorkspaceFolder, run: Run, outcome: Outcome, status: Status) -> Report:
    report = outcome.report(run, status)
    folder.storage.discard(folder.storage.undo_image(run.id))
    folder.ledger.change(run, report=report, has_undo=False, finished_at=now(), **AT_REST)
    return report


def conclude(folder: WorkspaceFolder, run: Run) -> Run:
    """Records that a load has committed. All that it found was recorded before."""
    if run.choices.replace_run:
        replaced = folder.ledger.get(run.choices.replace_run)
        event = Event(run.person, "undone", f"Replaced by run {run.id}.")
        folder.ledger.change(replaced, event=event, status="undone", undone_by=run.person)
    fields = {"status": run.loaded_status, "finished_at": now(), **AT_REST}
    return (
        folder.ledger.change(run, event=Event(run.actor or run.person, "loaded", ""), **fields)
        or run
    )


@dataclass
class _Attempt:
    folder: WorkspaceFolder
    database: Database
    run: Run
    outcome: Outcome
    wrote: bool = False
    takebacks: list[str] = field(default_factory=list)
    """For a database whose DDL commits by itself."""

    def carry_out(self, progress: Progress) -> Report | None:
        """None where nothing was written; `outcome` then says why."""
        folder, database, run = self.folder, self.database, self.run
        read, committing = self.outcome.reading, False
        try:
            with database.transaction(turns(folder, read.job, run)):
                self.outcome = work_out(folder, database, run, read, loading=True)
                if run.fingerprint and (
                    self.outcome.halted or self.outcome.fingerprint(run) != run.fingerprint
                ):
                    raise Stale
                if self.outcome.halted:
                    return None
                progress("writing")
                self.wrote = True
                self._alter()
                deltas = self._write(self.outcome.changes, read.job.undo)
                receipts.write(database, run.id, receipts.LOAD)
                report, run = self._record(deltas)
                committing = True
                database.commit()
        except failures(database) as error:
            if committing and not database.is_refusal(error):
                raise DatabaseUnavailable(
                    f"The database failed at the commit: {self._reason(error)}."
                ) from None
            self._explain(error)
            return None
        return replace(report, status=conclude(folder, run).status)

    def _alter(self) -> None:
        receipts.prepare(self.database)
        for statement, takeback in (
            s for c in self.outcome.changes for s in structure(self.database, c)
        ):
            self.database.run(statement)
            if takeback and not self.database.capabilities.rolls_back_ddl:
                self.takebacks.append(takeback)

    def _write(self, changes: Sequence[ChangeSet], keep: bool) -> list[TableImage]:
        by_name, zone = (
            {change.table.table: change for change in changes},
            self.outcome.reading.job.timezone,
        )

        def with_ids(change: ChangeSet) -> ChangeSet:
            for link in self.outcome.links:
                if link.kind == "lookup" and link.child == change.table.table and link.in_job:
                    change = resolve(self.database, change, link, by_name[link.in_job], zone)
            return change

        deltas = write(self.database, changes, with_ids, keep)
        self.database.check_constraints()
        return deltas

    def _record(self, deltas: list[TableImage]) -> tuple[Report, Run]:
        """Everything that a committed load needs is stored first, in case this process dies."""
        folder, run, outcome = self.folder, self.run, self.outcome
        if undo := outcome.reading.job.undo:
            undo_image.save(folder.storage.undo_image(run.id), [*outcome.taken_back, deltas])
        if outcome.repeats:
            outcome.repeats.remember(outcome.changes)
        report = outcome.report(run, "running")
        # A plan that was shown has its errors in the ledger already.
        recorded = folder.ledger.change(
            run, report=None if run.fingerprint else report, has_undo=undo, phase="writing"
        )
        return report, recorded or run

    def _reason(self, error: Exception) -> str:
        return (
            _SWALLOWED
            if isinstance(error, Swallowed)
            else reason(self.database.connection.engine.url, error)
        )

    def _is_refusal(self, error: Exception) -> bool:
        return isinstance(error, Swallowed) or self.database.is_refusal(error)

    def _explain(self, error: Exception) -> None:
        outcome, database = self.outcome, self.database
        if self.wrote and self._is_refusal(error):
            before = sum(len(change.rows.errors) for change in outcome.changes)
            outcome.changes = reject_refused_rows(outcome.changes, self._try)
            if sum(len(change.rows.errors) for change in outcome.changes) == before:
                message = f"The database refused the load: {self._reason(error)}."
                outcome.halts.append(Problem("refused_load", message))
        else:
            outcome.halts.append(query_failed(self._reason(error)))
        with suppress(*database.errors), database.transaction():
            for statement in reversed(self.takebacks):
                database.run(statement)

    def _try(self, changes: Sequence[ChangeSet]) -> str | None:
        database, job = self.database, self.outcome.reading.job
        try:
            with database.transaction(turns(self.folder, job, self.run)):
                if self.run.choices.replace_run:
                    take_back(self.folder, database, self.run, ())
                if database.capabilities.rolls_back_ddl:
                    self._alter()
                self._write(changes, keep=False)
        except failures(database) as error:
            return self._reason(error) if self._is_refusal(error) else None
        return None
