"""Guards that halt a whole load which is sound row by row, but probably not what was meant."""

import math
from collections.abc import Sequence

import pyarrow as pa
import sqlalchemy as sa

from etl_core.changes.change_set import ChangeSet
from etl_core.changes.labelling import Bench
from etl_core.changes.referrers import stranded
from etl_core.checks.prospects import staged_prospects
from etl_core.checks.repeats import Overlap
from etl_core.checks.rules import mentioned
from etl_core.databases import Database
from etl_core.databases.shape import Reference
from etl_core.databases.target import DIGEST, ROW
from etl_core.display import as_text
from etl_core.jobs import Job
from etl_core.modes.scene import Action, Scene
from etl_core.problems import Problem
from etl_core.wording import counted

_SMALL_SCOPE = 20


def bad_rows(job: Job, changes: Sequence[ChangeSet]) -> str | None:
    """Why the rows with errors halt this load, if they do."""
    counts = [change.counts for change in changes]
    if not any(count.rejected for count in counts):
        return None
    if job.on_bad_rows == "halt":
        return "This job loads a file only when every row is good."
    for change, count in zip(changes, counts, strict=True):
        if count.rejected and change.table.write.removes:
            return (
                f"Every row for {count.table} must be good, "
                "since leaving one out would remove its old version."
            )
    if not any(
        count.inserted + count.updated + count.unchanged + count.deleted for count in counts
    ):
        return "No row is left to load."
    return None


def shrinkage(bench: Bench, change: ChangeSet, scene: Scene | None) -> list[Problem]:
    counts, own = change.counts, change.table.write.max_shrink
    most = bench.job.max_shrink if own is None else own
    if scene is None or not counts.deleted:
        return []
    if (lost := counts.deleted - counts.inserted + _outside(bench, change, scene)) <= 0:
        return []
    if not len(change.rows) and not change.table.write.source_filter:
        message = (
            f"The file has no rows for {counts.table}, so this load would only remove "
            f"{counted(lost, 'row')} from it. If that is meant, load it with --force."
        )
        return [Problem("LoadGuard", message, table=counts.table)]
    # Counting can stop where the scope is known to be large enough.
    enough = max(math.ceil(lost / most), _SMALL_SCOPE) + 1 if most else None
    size = scene.scope_size(enough)
    if size <= _SMALL_SCOPE or lost <= size * most:
        return []
    message = (
        f"This load would shrink {counts.table} from {size:,} to "
        f"{counted(size - lost, 'row')} where it applies, "
        f"by more than {most:.0%} (max_shrink). Is the file complete? If so, load it with --force."
    )
    return [
        Problem(
            "LoadGuard", message, table=counts.table, expected=f"{size}", received=f"{size - lost}"
        )
    ]


def _outside(bench: Bench, change: ChangeSet, scene: Scene) -> int:
    """How many new rows land outside `destination_scope`, and so make up for no deletion."""
    if scene.scope is None:
        return 0
    shape = change.target.shape
    scope = scene.scope.replace("{table}.", f"{bench.database.quote(shape.name.name)}.")
    names = mentioned(scope, [column.name for column in shape.columns])
    count, new = 0, change.where(Action.INSERT)
    for rows in staged_prospects(bench, change, names) if names else ():
        inside = sa.case((scene.staging.condition(scope), 1), else_=0)
        count += int(new[scene.staging.positions(sa.select(rows.c[ROW]).where(inside == 0))].sum())
    return count


def repetition(table: str, found: Overlap, total: int) -> tuple[Problem, bool]:
    """With whether it halts."""
    halts = found.count * 2 > total
    message = (
        f"Run {found.run_id} already loaded {found.count:,} of these {counted(total, 'row')} "
        f"into {table}."
    )
    if halts:
        message += (
            f" Choose: --replace-run {found.run_id} to load this file in its place, "
            "--only-new to skip the repeats, or --force to load them again."
        )
    return Problem("LoadGuard", message, table=table, received=found.run_id), halts


def stranding(database: Database, changes: Sequence[ChangeSet]) -> list[Problem]:
    def leaving(link: Reference) -> tuple[Sequence[str], pa.Array] | None:
        for child in changes if database.capabilities.deletes_parent_with_child else ():
            if child.target.live and child.target.live.name == link.child:
                old, new = child.to_update
                moved = [old] if set(link.columns) & set(new.values.column_names) else []
                digests = [as_text(rows[DIGEST]) for rows in (child.to_delete, *moved)]
                return child.target.live.stored, pa.concat_arrays(digests)
        return None

    return [p for c in changes for p in stranded(database, c.target.shape, [c.to_delete], leaving)]
