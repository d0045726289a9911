"""Guards that halt a whole load which is sound row by row, but probably not what was meant."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.config.jobs import Job
from etl_core.databases import ROW, Database, Reference
from etl_core.results.codes import Code
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints
from etl_core.tabular.display import as_text
from etl_core.tabular.sql import mentioned
from etl_core.validate.rows_after_write import rows_after_write
from etl_core.wording import counted
from etl_core.write.blocked_deletes import Update, blocked_changes, digests_of, may_reach_others
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action, DiffQuery
from etl_core.write.replaced_rows import ReplacedRows
from etl_core.write.table_context import TableContext

_SMALL_SCOPE = 20


def halt_at_first(
    rows: Rows, at: Ints, code: Code, column: str, cause: str, advice: str
) -> Problem:
    """Make one halt of many rows, at the cell of the first."""
    others = f" The same goes for {counted(len(at) - 1, 'more row')}." * (len(at) > 1)
    found = as_text(rows[column].take(at[:1]))
    (problem,) = rows.problems(
        at[:1], code, column, cause, received=found, detail=others + advice, link="but "
    )
    return problem


def bad_rows(
    job: Job, changes: Sequence[ChangeSet], replaced: Mapping[str, ReplacedRows]
) -> str | None:
    """Say why the rejected rows halt this load, if they do."""
    counts = [change.counts for change in changes]
    if not any(count.rejected for count in counts):
        return None
    if job.on_bad_rows == "halt":
        return "This job loads a file only when every row is good."
    for change, count in zip(changes, counts, strict=True):
        removes = change.table.write.removes and change.is_whole_file
        if count.rejected and (removes or len(replaced[count.table].removed)):
            return (
                f"Every row for {count.table} must be good, "
                "since leaving one out would remove its old version."
            )
    if not any(
        count.inserted + count.updated + count.unchanged + count.deleted for count in counts
    ):
        return "No row is left to load."
    return None


def shrinkage(context: TableContext, change: ChangeSet, diff: DiffQuery | None) -> list[Problem]:
    counts = change.counts
    if diff is None or not counts.deleted:
        return []
    lost = counts.deleted - counts.inserted + _outside(context, change, diff)
    return _shrinkage(context.job, change, lost, diff.scope_size, "where it applies")


def replacement_shrinkage(job: Job, change: ChangeSet, replaced: ReplacedRows) -> list[Problem]:
    """Hold a file against the rows of the runs that it replaces, which are its scope."""
    if not (size := len(replaced.removed)):
        return []
    lost = size - replaced.restored - change.counts.inserted
    return _shrinkage(job, change, lost, lambda _: size, "where it replaces earlier loads")


def _shrinkage(
    job: Job, change: ChangeSet, lost: int, scope_size: Callable[[int | None], int], scope: str
) -> list[Problem]:
    table, most = change.table.table, change.table.write.shrink_limit(job.max_shrink)
    if lost <= 0:
        return []
    if change.is_whole_file and not len(change.rows) and not change.table.write.source_filter:
        brief = (
            f"The file has no rows for {table}, so this load would only remove "
            f"{counted(lost, 'row')} from it."
        )
        message = f"{brief} If that is meant, load it with --force."
        return [Problem("guard", message, table=table, brief=brief)]
    # Counting can stop where the scope is known to be large enough.
    size = scope_size(max(math.ceil(lost / most), _SMALL_SCOPE) + 1 if most else None)
    if size <= _SMALL_SCOPE or lost <= size * most:
        return []
    brief = (
        f"This load would shrink {table} from {size:,} to {counted(size - lost, 'row')} {scope}, "
        f"by more than {most:.0%} (max_shrink)."
    )
    message = f"{brief} Is the file complete? If so, load it with --force."
    before, after = str(size), str(size - lost)
    return [Problem("guard", message, table=table, expected=before, received=after, brief=brief)]


def _outside(context: TableContext, change: ChangeSet, diff: DiffQuery) -> int:
    """Count the new rows outside `destination_scope`, which make up for no deletion."""
    if diff.scope is None:
        return 0
    schema = change.target.schema
    scope = diff.scope.replace("{table}.", f"{context.database.dialect.quote(schema.name.name)}.")
    names = mentioned(scope, [column.name for column in schema.columns])
    count, new = 0, change.where(Action.INSERT)
    for rows in rows_after_write(context, change, names) if names else ():
        inside = sa.case((replace(diff.staging).condition(scope), 1), else_=0)
        outside = context.database.rows.flag(sa.select(rows.c[ROW]).where(inside == 0), len(new))
        count += int((new & outside).sum())
    return count


def refused_deletes(database: Database, changes: Sequence[ChangeSet]) -> list[Problem]:
    """Report deletions and updates that would reach rows which the plan does not show."""

    def leaving(link: Reference) -> tuple[Sequence[str], pa.Array] | None:
        if link in database.catalog.referrers_freed_by_commit(link.parent):
            return None
        for child in changes:
            if child.target.live and child.target.live.name == link.child:
                old, new = child.to_update
                moved = [old] if set(link.columns) & set(new.values.column_names) else []
                return child.target.live.stored, digests_of([child.to_delete, *moved])
        return None

    problems = []
    for change in changes:
        mode, counts, live = change.table.write, change.counts, change.target.live
        deletes = bool(mode.deletes and counts.deleted)
        updates = bool(counts.updated or (counts.deleted and not deletes))
        if live and (deletes or updates) and may_reach_others(database, live):
            deleted = [change.to_delete] if deletes else []
            problems += blocked_changes(database, live, deleted, [_update(change)], leaving)
    return problems


def _update(change: ChangeSet) -> Update:
    mode, (old, new) = change.table.write, change.to_update
    everywhere = np.ones(len(old), dtype=bool)
    if not mode.overwrites:  # old versions are closed
        return Update(old, dict.fromkeys(new.values.column_names, everywhere))
    cells = dict.fromkeys(change.audited, everywhere) | change.changed_cells(old)
    return Update(old, dict(zip(change.target.names(cells), cells.values(), strict=True)))
