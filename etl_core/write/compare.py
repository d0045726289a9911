"""Runs a mode's query, which turns a table's good rows into its change set."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from etl_core.config.facts import RunFacts
from etl_core.config.jobs import Job, Table
from etl_core.databases import Database, TargetColumn
from etl_core.databases.target import DIGEST, ROW, Target, everything
from etl_core.read.types import Column
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, flags_at, to_ints
from etl_core.write import history
from etl_core.write.change_set import ChangeSet, compared_columns, marked_gone
from etl_core.write.modes import Scd2
from etl_core.write.modes.diff_query import ACTION, CHANGED, GONE, Action, DiffQuery
from etl_core.write.modes.staging import Staging
from etl_core.write.row_versions import unless_unwritten

T = TypeVar("T")
_LONGEST_KEY = 190  # four such columns fit one of MySQL's indexes


@dataclass(frozen=True)
class TableContext:
    """Everything that work on one table needs."""

    database: Database
    job: Job
    table: Table
    target: Target
    facts: RunFacts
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
            columns[GONE] = self.database.dialect.new_column(GONE, "integer")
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
    return database.dialect.new_column(name, kind, length=length, **sizes)


def label(
    context: TableContext, rows: Rows, staging: Staging, spared: pa.Table
) -> tuple[ChangeSet, DiffQuery | None, list[Problem]]:
    """`staging` has the good rows. There is no scene where the table has no rows to compare."""
    mode, live = context.table.write, context.target.live
    empty = live is None or not context.database.rows.count(everything(live.relation()), 1)
    diff = None if live is None or empty else _diff_query(context, rows, staging, spared)
    action = np.full(len(rows), Action.UNCHANGED if diff and mode.matches else Action.INSERT)
    names = [ACTION, ROW, CHANGED, DIGEST, *(live.stored if live else ())]
    labelled = pa.table(dict.fromkeys(names, pa.array([], pa.string())))
    several = np.zeros(0, dtype=np.int64)
    if diff:
        # Undoing a run first means that the check saw no single snapshot.
        memo: dict[Hashable, Any] = (
            {} if context.facts.choices.replace_run else context.once("labels", dict)
        )
        found, several = unless_unwritten(
            diff, mode, memo, context.loading, lambda: _compare(context, diff)
        )
        labelled = labelled if found is None else found
        at, labels = to_ints(labelled[ROW]), to_ints(labelled[ACTION])
        action[at[at >= 0]] = labels[at >= 0]
        labelled = labelled.filter(np.isin(labels, (Action.UPDATE, Action.DELETE)))
    gone = marked_gone(context.table, rows)
    action[gone] = Action.SKIP
    rows = _refuse_unclear(context.table, rows, action, flags_at(several, len(rows)) & ~gone)
    change = ChangeSet(context.table, context.target, rows, action, labelled, empty)
    if not isinstance(mode, Scd2):
        return change, diff, []
    zone = ZoneInfo(context.job.timezone)
    change, halts = history.with_history(change, mode, staging, context.facts.started_at, zone)
    return change, diff, halts


def _diff_query(context: TableContext, rows: Rows, staging: Staging, spared: pa.Table) -> DiffQuery:
    mode, target = context.table.write, context.target
    assert target.live
    versions = None
    if isinstance(mode, Scd2):
        end = target.columns[mode.valid_to]
        versions = (
            mode.valid_to,
            history.stored(mode.active_until, end, ZoneInfo(context.job.timezone)),
        )
    written = [name for name in target.columns if name in rows]
    compared = compared_columns(context.table, written) if mode.updates else []
    scope = mode.destination_scope
    return DiffQuery(
        staging, target.live, mode.key, mode.merge_key, compared, scope, spared, versions
    )


def _compare(context: TableContext, diff: DiffQuery) -> tuple[pa.Table | None, Ints]:
    """The labelled rows, if the mode has a query, and the file's rows that match several."""
    mode = context.table.write
    queries = list(mode.labels(diff))
    labelled = context.database.rows.fetch(*queries) if queries else None
    if mode.updates and not diff.live.identity(context.target.names(mode.key)):
        return labelled, diff.staging.positions(diff.matching_several())
    return labelled, np.zeros(0, dtype=np.int64)


def _refuse_unclear(table: Table, rows: Rows, action: Ints, several: Mask) -> Rows:
    key = next(iter(table.write.key), None)
    cause = "the row has changed, but its current version is outside the job's destination_scope"
    rows = rows.blame(action == Action.OUT_OF_SCOPE, "refused_row", key, cause)
    cause = (
        f"the table {table.table} has this key more than once, so it is unclear which row to update"
    )
    return rows.blame(several, "refused_row", key, cause)
