"""Loading: the plan is worked out again under the lock, and written once, whole or not at all."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from etl_core.databases import Database, connect, reason, receipts
from etl_core.errors import CommitInDoubt, DatabaseBusy, DatabaseUnavailable, DiskFull
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs.check import query_failed
from etl_core.runs.outcome import FORESEEN, Outcome
from etl_core.runs.pipeline import run_stages
from etl_core.runs.receipts import receipts_after
from etl_core.runs.rehearsal import foreseen
from etl_core.runs.replacing import tables_to_lock, take_back
from etl_core.runs.waiting import Progress, in_turns
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate.lookups import resolve
from etl_core.write.apply import advance_sequences, structure, write
from etl_core.write.change_set import ChangeSet
from etl_core.write.refused_rows import reject_refused_rows
from etl_core.write.statements import RowsNotWritten, failures
from etl_core.write.undo_image import ImageWriter, TableImage

_NOT_WRITTEN = "it took the rows without an error, but a trigger or a rule dropped or changed some"


class StalePlan(Exception):
    """The load would not do what its plan showed."""


def load(folder: WorkspaceFolder, run: Run, reading: Reading, progress: Progress) -> Report:
    """Write a run's rows. Raises `StalePlan`. A run with no fingerprint loads what it finds."""
    tables = [table.table for table in reading.job.tables]
    try:
        report = in_turns(
            folder, lambda: _attempt(folder, run, reading, progress), progress, tables
        )
    except DatabaseUnavailable as error:
        if isinstance(error, CommitInDoubt) and receipts_after(folder, run, error):
            report = folder.ledger.report(folder.ledger.get(run.id))
        else:
            report = Outcome(reading, [Problem(error.code, str(error))]).report(run, "halted")
    return _conclude(folder, run, report, reading.job.after)


def _attempt(folder: WorkspaceFolder, run: Run, reading: Reading, progress: Progress) -> Report:
    """Try once. A report that is still `running` has committed."""
    if reading.has_nothing_to_check:
        return Outcome(reading).report(run, "halted")
    with connect(folder.url(reading.job.connection)) as database:
        return _Attempt(folder, database, run, Outcome(reading)).carry_out(progress)


def _conclude(folder: WorkspaceFolder, run: Run, report: Report, after: str | None) -> Report:
    """Record the outcome. If the ledger cannot take it, recovery does so later."""
    if report.status != "running":
        folder.storage.discard_undo_image(run.id)
        with suppress(DatabaseUnavailable):
            folder.lifecycle.stop(run, report)
        return report
    run = run.model_copy(update={"tables": report.tables})
    try:
        folder.lifecycle.finish_load(run, after)
    except DatabaseUnavailable as error:
        late = f"The load is committed, and History will show so later. {error}"
        report = replace(report, notices=report.notices + [Problem(error.code, late)])
    return replace(report, status=run.loaded_status)


@dataclass
class _Attempt:
    folder: WorkspaceFolder
    database: Database
    run: Run
    outcome: Outcome
    wrote: bool = False
    takebacks: list[str] = field(default_factory=list)
    """For a database whose DDL commits by itself."""

    def carry_out(self, progress: Progress) -> Report:
        folder, database, run = self.folder, self.database, self.run
        reading = self.outcome.reading
        try:
            with database.transaction(tables_to_lock(folder, reading.job, run)):
                self.outcome = run_stages(folder, database, run, reading, loading=True)
                if run.fingerprint:
                    self._hold_to_plan(run.fingerprint)
                    self.outcome.previews = folder.ledger.details(run).previews
                if self.outcome.halted:
                    return self.outcome.report(run, "halted")
                progress("writing")
                self.wrote = True
                self._alter()
                with closing(ImageWriter(folder.storage.undo_image(run.id))) as writer:
                    undo = writer if reading.job.undo else None
                    images, rewritten = self._write(self.outcome.changes, undo)
                    receipts.write(database, run.id, receipts.LOAD)
                    with folder.storage.needing_room():
                        report = self._record(undo, images, rewritten)
                advance_sequences(database, self.outcome.changes)
                database.commit()
        except failures(database) as error:
            self._explain(error)
            return self.outcome.report(run, "failed" if self.wrote else "halted")
        except (DatabaseBusy, DiskFull):
            self._take_back_ddl()
            raise
        return report

    def _hold_to_plan(self, fingerprint: str) -> None:
        """Raise `StalePlan`, unless these are the changes that the check previewed."""
        outcome = self.outcome
        if fingerprint.startswith(FORESEEN) and not outcome.halted:
            outcome.foreseen = foreseen(self.database, outcome)
        if outcome.halted or outcome.fingerprint(self.run) != fingerprint:
            raise StalePlan

    def _alter(self) -> None:
        receipts.prepare(self.database)
        for statement, takeback in (
            s for c in self.outcome.changes for s in structure(self.database, c)
        ):
            self.database.run(statement)
            if takeback and not self.database.capabilities.rolls_back_ddl:
                self.takebacks.append(takeback)

    def _write(
        self, changes: Sequence[ChangeSet], undo: ImageWriter | None
    ) -> tuple[list[TableImage], Problems]:
        by_name, zone = (
            {change.table.table: change for change in changes},
            self.outcome.reading.job.timezone,
        )

        def with_ids(change: ChangeSet) -> ChangeSet:
            for link in self.outcome.links:
                if link.kind == "lookup" and link.child == change.table.table and link.in_job:
                    change = resolve(self.database, change, link, by_name[link.in_job], zone)
            return change

        written = write(self.database, changes, with_ids, undo)
        self.database.check_constraints()
        return written

    def _record(
        self, undo: ImageWriter | None, images: list[TableImage], rewritten: Problems
    ) -> Report:
        """Store all that a committed load needs, in case this process dies after the commit."""
        folder, run, outcome = self.folder, self.run, self.outcome
        if undo:
            undo.finish([*outcome.taken_back, images])
        if outcome.completion:
            outcome.completion.remember(outcome.changes)
        if outcome.repeats:
            outcome.repeats.remember(outcome.changes)
        if outcome.editing:
            outcome.editing.remember(outcome.changes)
        report = replace(outcome, rewritten=rewritten).report(run, "running")
        # A plan that was shown has its errors in the ledger already.
        unshown = None if run.fingerprint and not rewritten else report
        folder.lifecycle.prepare_commit(run, unshown, has_undo=undo is not None)
        return report

    def _reason(self, error: Exception) -> str:
        return (
            _NOT_WRITTEN
            if isinstance(error, RowsNotWritten)
            else reason(self.database.connection.engine.url, error)
        )

    def _is_refusal(self, error: Exception) -> bool:
        return isinstance(error, RowsNotWritten) or self.database.is_refusal(error)

    def _explain(self, error: Exception) -> None:
        outcome = self.outcome
        if self.wrote and self._is_refusal(error):
            before = sum(len(change.rows.errors) for change in outcome.changes)
            outcome.changes = reject_refused_rows(outcome.changes, self._try)
            if sum(len(change.rows.errors) for change in outcome.changes) == before:
                message = f"The database refused the load: {self._reason(error)}."
                outcome.halts.append(Problem("refused_load", message))
        else:
            outcome.halts.append(query_failed(self._reason(error)))
        self._take_back_ddl()

    def _take_back_ddl(self) -> None:
        with suppress(DatabaseUnavailable, *self.database.errors), self.database.transaction():
            for statement in reversed(self.takebacks):
                self.database.run(statement)

    def _try(self, changes: Sequence[ChangeSet]) -> str | None:
        database, job = self.database, self.outcome.reading.job
        try:
            with database.transaction(tables_to_lock(self.folder, job, self.run)):
                if self.run.choices.replace_run:
                    take_back(self.folder, database, self.run, [c.target for c in changes])
                if database.capabilities.rolls_back_ddl:
                    self._alter()
                self._write(changes, undo=None)
        except failures(database) as error:
            return self._reason(error) if self._is_refusal(error) else None
        return None
