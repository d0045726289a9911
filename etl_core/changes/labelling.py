"""Runs a mode's query, which turns a table's good rows into its change set."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from etl_core.arrays import Ints, Mask, flags_at, to_ints
from etl_core.changes import history
from etl_core.changes.change_set import ChangeSet, compared_columns, marked_gone
from etl_core.changes.witness import unless_unwritten
from etl_core.databases import Database, TargetColumn
from etl_core.databases.target import DIGEST, ROW, Target, everything
from etl_core.datatypes import Column
from etl_core.facts import Facts
from etl_core.jobs import Job, Table
from etl_core.modes import Scd2
from etl_core.modes.scene import ACTION, CHANGED, GONE, Action, Scene
from etl_core.modes.staging import Staging
from etl_core.problems import Problem
from etl_core.rows import Rows

T = TypeVar("T")
_LONGEST_KEY = 190  # four such columns fit one of MySQL's indexes


@dataclass(frozen=True)
class Bench:
    """Everything that work on one table needs."""

    database: Database
    job: Job
    table: Table
    target: Target
    facts: Facts
    memo: dict[Hashable, Any]
    loading: bool

    def once(self, what: str, work: Callable[[], T]) -> T:
        """For work on the file's rows that no row of the database can alter."""
        columns = self.table.columns.values()
        if self.table.write.source_filter or any(column.lookup for column in columns):
            return work()
        key = (what, self.table.table, *self.target.columns.values())
        if key not in self.memo:
            self.memo[key] = work()
        return cast(T, self.memo[key])

    def staged_as(self, name: str) -> TargetColumn:
        """The table's column, or one that would do for a column that is not written."""
        own = self.target.columns.get(name)
        return own or new_column(self.database, name, self.table.columns[name])

    def staging(self, rows: Rows, mask: Mask) -> Staging:
        columns = {name: self.staged_as(name) for name in self.table.columns if name in rows}
        if self.table.write.hard_delete:
            columns[GONE] = self.database.new_column(GONE, "integer")
            rows = rows.with_column(GONE, pa.array(marked_gone(self.table, rows).astype(np.int64)))
        placeholders = self.facts.placeholders(self.job.timezone)
        return Staging(
            self.database, self.target, columns, rows.values, np.flatnonzero(mask), placeholders
        )


def new_column(
    database: Database, name: str, column: Column, indexed: bool = False
) -> TargetColumn:
    """The column that `create` makes for one of the job's."""
    sizes = {size: getattr(column, size, None) for size in ("precision", "scale")}
    kind = "key_text" if indexed and column.type == "text" else column.type
    length = getattr(column, "max_length", None) or _LONGEST_KEY
    return database.new_column(name, kind, length=length, **sizes)


def label(
    bench: Bench, rows: Rows, staging: Staging, spared: pa.Table
) -> tuple[ChangeSet, Scene | None, list[Problem]]:
    """`staging` has the good rows. There is no scene where the table has no rows to compare."""
    mode, live = bench.table.write, bench.target.live
    empty = live is None or not bench.database.count(everything(live.relation()), 1)
    scene = None if live is None or empty else _scene(bench, rows, staging, spared)
    action = np.full(len(rows), Action.UNCHANGED if scene and mode.matches else Action.INSERT)
    names = [ACTION, ROW, CHANGED, DIGEST, *(live.stored if live else ())]
    labelled = pa.table(dict.fromkeys(names, pa.array([], pa.string())))
    several = np.zeros(0, dtype=np.int64)
    if scene:
        # Undoing a run first means that the check saw no single snapshot.
        memo: dict[Hashable, Any] = (
            {} if bench.facts.choices.replace_run else bench.once("labels", dict)
        )
        found, several = unless_unwritten(
            scene, mode, memo, bench.loading, lambda: _compare(bench, scene)
        )
        labelled = labelled if found is None else found
        at, labels = to_ints(labelled[ROW]), to_ints(labelled[ACTION])
        action[at[at >= 0]] = labels[at >= 0]
        labelled = labelled.filter(np.isin(labels, (Action.UPDATE, Action.DELETE)))
    gone = marked_gone(bench.table, rows)
    action[gone] = Action.SKIP
    rows = _refuse_unclear(bench.table, rows, action, flags_at(several, len(rows)) & ~gone)
    change = ChangeSet(bench.table, bench.target, rows, action, labelled, empty)
    if not isinstance(mode, Scd2):
        return change, scene, []
    zone = ZoneInfo(bench.job.timezone)
    change, halts = history.with_history(change, mode, staging, bench.facts.started_at, zone)
    return change, scene, halts


def _scene(bench: Bench, rows: Rows, staging: Staging, spared: pa.Table) -> Scene:
    mode, target = bench.table.write, bench.target
    assert target.live
    versions = None
    if isinstance(mode, Scd2):
        end = target.columns[mode.valid_to]
        versions = (
            mode.valid_to,
            history.stored(mode.active_until, end, ZoneInfo(bench.job.timezone)),
        )
    written = [name for name in target.columns if name in rows]
    compared = compared_columns(bench.table, written) if mode.updates else []
    scope = mode.destination_scope
    return Scene(staging, target.live, mode.key, mode.merge_key, compared, scope, spared, versions)


def _compare(bench: Bench, scene: Scene) -> tuple[pa.Table | None, Ints]:
    """The labelled rows, if the mode has a query, and the file's rows that match several."""
    mode = bench.table.write
    queries = list(mode.labels(scene))
    labelled = bench.database.fetch(*queries) if queries else None
    if mode.updates and not scene.live.identity(bench.target.names(mode.key)):
        return labelled, scene.staging.positions(scene.matching_several())
    return labelled, np.zeros(0, dtype=np.int64)


def _refuse_unclear(table: Table, rows: Rows, action: Ints, several: Mask) -> Rows:
    key = next(iter(table.write.key), None)
    cause = "the row has changed, but its current version is outside the job's destination_scope"
    rows = rows.blame(action == Action.OUT_OF_SCOPE, "DbInsertError", key, cause)
    cause = f"{table.table} has this key more than once, so it is unclear which row to update"
    return rows.blame(several, "DbInsertError", key, cause)
