"""Holds a run against the others that have loaded versions of its file, inside its transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from etl_core.config.jobs import Table
from etl_core.databases import Database, receipts
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.read.row_pairing import combined, pair_equals, value_codes
from etl_core.read.versions import TrackedRows, places, without
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.runs.corrections.reading import CannotComplete, Versions
from etl_core.runs.corrections.records import CorrectionRecords
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.tabular.arrays import Ints, Mask, flags_at, occurrence
from etl_core.transform.steps import every_step
from etl_core.transform.steps.cube import Cube
from etl_core.wording import counted, listed
from etl_core.write.change_set import ChangeSet
from etl_core.write.table_context import TableContext

_BY_ITSELF = "To load just this workbook's rows, copy them into a new workbook."


@dataclass
class Completion:
    folder: WorkspaceFolder
    run: Run
    reading: Reading
    loads: list[Run] = field(default_factory=list)
    """The runs whose rows of this file are in the tables now, oldest first."""
    unreplaced: list[str] = field(default_factory=list)
    """The loads that the corrected file was to replace, and that this run would leave in place."""
    _readings: dict[str, Reading] = field(default_factory=dict)
    _offered: dict[str, Rows] = field(default_factory=dict)
    _settled: int = 0
    _added: int = 0

    @property
    def records(self) -> CorrectionRecords:
        return CorrectionRecords(self.folder.storage)

    def look_back(self, database: Database) -> list[Problem]:
        """Find the file's other loads, and return why this run must not go on, if it must not."""
        ledger, version = self.folder.ledger, self.reading.version
        first = version.first_run if version else self.records.first_run(self.run.id)
        if not version and not self.records.corrections(first):
            return []
        later = ledger.find(since=ledger.get(first).started_at)[::-1]
        live = [run for run in later if run.id != self.run.id and _is_in_table(database, run)]
        gone = {earlier for run in (self.run, *live) for earlier in run.choices.replaced_runs}
        live = [run for run in live if run.id not in gone]
        if not version:
            copies = self.records.corrections(first)
            return [_overtaken(run) for run in live if run.id in copies][:1]
        relatives = self._relatives(ledger.get(first), later)
        self.loads = [run for run in live if run.id in relatives]
        replaced = set(relatives)
        for run in later:
            replaced |= {run.id} if replaced.intersection(run.choices.replaced_runs) else set()
        if successors := [run for run in live if run.id in replaced - relatives]:
            return [_outdated(successors[-1])]
        if not self.loads:
            meant = (
                ledger.get(run).choices.replaced_runs for run in (first, version.completes) if run
            )
            standing = (run for run in dict.fromkeys(chain(*meant)) if run not in gone)
            self.unreplaced = [run for run in standing if _is_in_table(database, ledger.get(run))]
        versions = Versions(self.folder, self.reading.job, self.run)
        try:
            self._readings = {run.id: versions.reading(run) for run in self.loads}
        except CannotComplete as error:
            return [Problem("outdated_copy", f"{error} {_BY_ITSELF}")]
        whole = len(self.reading.job.tables)
        unread = [run for run in self.loads if len(self._readings[run.id].rows) < whole]
        return [_unreadable(run) for run in unread]

    def _relatives(self, first: Run, later: Sequence[Run]) -> set[str]:
        """Name the runs of this file, with any that took it up again while it was not loaded."""

        def same_file(run: Run) -> bool:
            alike = all(getattr(run, n) == getattr(first, n) for n in ("job", "file_hash"))
            return alike and run.table_name == first.table_name

        again = [
            run.id
            for run in later
            if not first.is_loaded and same_file(run)
            if run.choices.extras == first.choices.extras
            or self.records.first_run(run.id) == first.id
        ]
        return {one for run in (first.id, *again) for one in (run, *self.records.corrections(run))}

    def ahead_of(
        self, step: Callable[[Rows], Rows], context: TableContext
    ) -> Callable[[Rows], Rows]:
        """Make a step that passes on to `step` only the rows that are still to be loaded."""
        return lambda rows: step(self._still_to_load(context, rows))

    def _still_to_load(self, context: TableContext, rows: Rows) -> Rows:
        """Set aside the rows that are loaded already, and reject changes that cannot be made."""
        table, version = context.table, self.reading.version
        if version:
            tracked = version.tables[table.table]
            at = tracked.find(table, rows)
            # A mode that removes what the file lacks needs all of the file.
            if self.loads and not (table.write.removes or context.is_empty):
                done, changed = self._compare(table, tracked, rows)
                rows = without(
                    rows.blame(changed & ~rows.rejected, "loaded_already", None, self._advice), done
                )
                if not _cubes(table):  # after which `read` and `skipped` are not of these rows
                    rows = _recounted(rows, tracked, at, done)
                self._settled += int(done.sum())
                at = at[~done]
            self._added += int(tracked.carried[at].sum())
        self._offered[table.table] = rows
        return rows

    def _compare(self, table: Table, tracked: TrackedRows, rows: Rows) -> tuple[Mask, Mask]:
        """Mark the rows that are in the table, and those that are there with other values."""
        at, count = tracked.find(table, rows), len(rows)
        # Lookups and the table's types have changed `rows`, and not the other runs' readings.
        as_read = self.reading.rows[table.table]
        position = np.zeros(len(tracked.ids), dtype=np.int64)
        position[tracked.find(table, as_read)] = np.arange(len(as_read))
        loaded = [self._loaded(run, table) for run in self.loads]
        codes = value_codes(table, [as_read.take(position[at]), *(rows for rows, _ in loaded)])
        ids = np.concatenate([tracked.ids[at], *(ids for _, ids in loaded)])
        edited = tracked.edited[at]
        if cubes := _cubes(table):
            # A sum stands for its group, and may be another whichever of its rows was edited.
            ids = combined([codes[n] for n in cubes[-1].dimensions if n in codes], len(ids))
            edited = np.ones(count, dtype=bool)
        values = combined(list(codes.values()), len(ids))
        latest = count + np.flatnonzero((occurrence(ids[count:][::-1]) == 0)[::-1])
        itself = np.append(latest, -1)[pair_equals(ids[:count], ids[latest])]
        done = (itself >= 0) & (~edited | ((values[:count] == values[itself]) & ~rows.rejected))
        # Equal rows may have changed places, so any of them can stand for one that was loaded.
        spare, rest = np.setdiff1d(latest, itself[done]), np.flatnonzero(~done & ~rows.rejected)
        twin = pair_equals(values[rest], values[spare])
        done |= flags_at(rest[twin >= 0], count)
        changed = ~done & (itself >= 0) & ~np.isin(itself, spare[twin[twin >= 0]])
        if table.write.updates:
            key = combined([codes[n] for n in table.write.key if n in codes], len(ids))
            changed &= key[:count] != key[itself]
        return done, changed

    def _loaded(self, run: Run, table: Table) -> tuple[Rows, Ints]:
        reading = self._readings[run.id]
        assert reading.version
        rows, tracked = reading.rows[table.table], reading.version.tables[table.table]
        ids, loaded = (
            tracked.ids[tracked.find(table, rows)],
            self.records.loaded(run.id, table.table),
        )
        at = np.flatnonzero(~rows.rejected if loaded is None else np.isin(ids, loaded))
        return rows.take(at), ids[at]

    @property
    def _advice(self) -> str:
        options = " ".join(f"--replace-run {run.id}" for run in self.loads)
        return (
            "it was loaded already with other values, and this job cannot change them. Put them "
            "back, or load the file in place of the earlier load: choose Replace the earlier "
            f"load, or pass {options}"
        )

    def guards(self) -> list[Problem]:
        """Stop a correction that would go in beside the loads that its file was to replace."""
        if not self.unreplaced:
            return []
        runs = f"run{'s' * (len(self.unreplaced) > 1)} {listed([r[:8] for r in self.unreplaced])}"
        brief = f"The file that this one corrects was to replace {runs}, whose rows would stay."
        every = (*self.run.choices.replaced_runs, *self.unreplaced)
        options = " ".join(f"--replace-run {run}" for run in every)
        message = f"{brief} Choose: {options} to replace them, or --force to keep them."
        return [Problem("guard", message, received=" ".join(self.unreplaced), brief=brief)]

    @property
    def summary(self) -> str | None:
        """Say which run this one completes, and what becomes of that file's other rows."""
        if not (self.reading.version and self.reading.version.completes):
            return None
        earlier = self.folder.ledger.get(self.reading.version.completes)
        text = f"This file completes run {earlier.id[:8]} ({earlier.file_name})."
        if self._added:
            text += f" It brings in {counted(self._added, 'other row')} of that file."
        if self._settled:
            runs = listed([run.id[:8] for run in self.loads])
            rows = counted(self._settled, "row is", "rows are")
            text += f" {rows} loaded already, by run{'s' * (len(self.loads) > 1)} {runs}."
        return text

    def remember(self, changes: Sequence[ChangeSet]) -> None:
        """Store which rows this run loads, before the commit. One that fails is passed over."""
        version = self.reading.version
        if version:
            self.records.note_correction(version.first_run, self.run.id)
        is_part = version or any(change.rows.rejected.any() for change in changes)
        for change in changes:
            table, ids = change.table, None
            if is_part:
                rows = self._offered[table.table]
                ids = places(table, rows)
                good = ~np.isin(ids, places(table, change.rows)[change.rows.rejected])
                if version:
                    tracked = version.tables[table.table]
                    ids = tracked.ids[tracked.find(table, rows)]
                ids = ids[good]
            self.records.save_loaded(self.run.id, table.table, ids)


def _cubes(table: Table) -> list[Cube]:
    return [step.cube for step in every_step(table.steps) if step.cube]


def _recounted(rows: Rows, tracked: TrackedRows, at: Ints, done: Mask) -> Rows:
    """Count the upload's loaded rows as skipped. Of earlier uploads, only those to load count."""
    carried = tracked.carried[at]
    passed_over = int(tracked.carried.sum() - carried.sum())
    return replace(
        rows,
        read=rows.read - int((done & carried).sum()) - passed_over,
        skipped=rows.skipped + int((done & ~carried).sum()) - passed_over,
    )


def _is_in_table(database: Database, run: Run) -> bool:
    """Whether a run's rows are there now. The ledger learns of a commit a moment later."""
    if run.task == "load":
        return receipts.LOAD in receipts.read(database, run.id)
    is_undone = run.task == "undo" and receipts.UNDO in receipts.read(database, run.id)
    return run.is_loaded and not is_undone


def _overtaken(copy: Run) -> Problem:
    return Problem(
        "outdated_copy",
        f"A corrected copy of this file has been loaded, as run {copy.id[:8]} ({copy.file_name}). "
        "Go on from that run, or undo it first.",
    )


def _outdated(successor: Run) -> Problem:
    return Problem(
        "outdated_copy",
        f"The load that this workbook corrects has been replaced by run {successor.id[:8]} "
        f"({successor.file_name}). Correct a download of that run. {_BY_ITSELF}",
    )


def _unreadable(load: Run) -> Problem:
    return Problem(
        "outdated_copy",
        f"Run {load.id[:8]} loaded part of this file, and the job can no longer read its upload "
        f"({load.file_name}) to see which part. {_BY_ITSELF}",
    )
