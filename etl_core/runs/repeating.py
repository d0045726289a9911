"""Holds a keyless append against the runs that have loaded into its table before."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from etl_core.databases import receipts
from etl_core.ledger import Run
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate import guards
from etl_core.validate.repeats import Hashes, Overlap, is_guarded, overlap, row_hashes
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.table_context import TableContext


@dataclass(frozen=True)
class _Watched:
    target: str
    hashes: Hashes
    """For each of the rows; 0 for one that was rejected by then."""
    earlier: list[str]


@dataclass
class Planned:
    """What the earlier files of a batch are to append to one table."""

    was_empty: bool
    hashes: dict[str, Hashes] = field(default_factory=dict)
    """Sorted, by run."""


@dataclass
class Repeats:
    folder: WorkspaceFolder
    run: Run
    completed: Sequence[str] = ()
    """The runs that loaded other rows of this same file, and so are no repeats."""
    planned: dict[str, Planned] = field(default_factory=dict)
    """By target."""
    halting: str | None = None
    """The earlier run that has loaded most of some table's rows."""
    _watched: dict[str, _Watched] = field(default_factory=dict)

    def watcher(self, context: TableContext) -> Callable[[Rows], Rows]:
        """Make the step that hashes a table's rows, and with `only_new` skips repeats."""

        def watch(rows: Rows) -> Rows:
            if not is_guarded(context.table):
                return rows
            name = f"{context.job.connection}\n{context.target.schema.name}".lower()
            target = hashlib.sha256(name.encode()).hexdigest()
            hashes = np.zeros(len(rows), dtype=np.uint64)
            hashes[~rows.rejected] = context.cached(
                "hashes", lambda: row_hashes(rows, context.table, ~rows.rejected)
            )
            watched = _Watched(target, hashes, self._earlier(context, target))
            if self.run.choices.only_new:
                repeated = self._overlap(watched, hashes).repeated & ~rows.rejected
                rows, watched = rows.skip(repeated), _Watched(target, hashes[~repeated], [])
            self._watched[context.table.table] = watched
            return rows

        return watch

    def _earlier(self, context: TableContext, target: str) -> list[str]:
        planned = self.planned.get(target, Planned(context.is_empty))
        if planned.was_empty:
            return [*planned.hashes]  # whatever was loaded is gone
        return [
            run_id
            for run_id, running in self.folder.ledger.appended(target)
            if run_id not in (self.run.choices.replace_run, *self.completed)
            and (not running or receipts.read(context.database, run_id))
        ] + [*planned.hashes]

    def _overlap(self, watched: _Watched, hashes: Hashes) -> Overlap:
        planned = self.planned.get(watched.target, Planned(False)).hashes
        stored = self.folder.storage.hashes
        known = (
            (run_id, planned[run_id] if run_id in planned else stored(run_id, watched.target))
            for run_id in watched.earlier
        )
        return overlap(hashes, known)

    def judge(self, changes: Sequence[ChangeSet], notices: list[Problem]) -> list[Problem]:
        """Return the guards that halt, and add smaller overlaps to `notices`."""
        stops: list[Problem] = []
        for change in changes:
            if (watched := self._watched.get(change.table.table)) and watched.earlier:
                hashes = watched.hashes[change.where(Action.INSERT)]
                if (shared := self._overlap(watched, hashes)).run_id:
                    problem, halts = guards.repetition(change.table.table, shared, len(hashes))
                    (stops if halts else notices).append(problem)
                    self.halting = shared.run_id if halts else self.halting
        return stops

    def foresee(self, changes: Sequence[ChangeSet]) -> None:
        """Hold the later files of a batch against these rows, as if they had been loaded."""
        for change in changes:
            if watched := self._watched.get(change.table.table):
                planned = self.planned.setdefault(watched.target, Planned(change.was_empty))
                planned.hashes[self.run.id] = np.sort(watched.hashes[change.where(Action.INSERT)])

    def remember(self, changes: Sequence[ChangeSet]) -> None:
        """Store the rows' hashes, before the commit. A run that fails is later passed over."""
        for change in changes:
            if watched := self._watched.get(change.table.table):
                hashes = watched.hashes[change.where(Action.INSERT)]
                self.folder.storage.save_hashes(self.run.id, watched.target, hashes)
                emptied = change.was_empty and not self.run.choices.replace_run
                self.folder.ledger.note_append(watched.target, self.run.id, forget_others=emptied)
