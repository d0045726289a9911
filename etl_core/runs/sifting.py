"""Stage 4 for one table, from its parsed rows on, and the change set that results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.arrays import flags_at
from etl_core.changes.change_set import ChangeSet, marked_gone
from etl_core.changes.labelling import Bench, label
from etl_core.checks import duplicates
from etl_core.checks.fit import fit
from etl_core.checks.links import Link
from etl_core.checks.lookups import look_up
from etl_core.checks.references import follow_parent, reject_orphans
from etl_core.checks.refusals import reject_refused
from etl_core.checks.rules import apply_rules
from etl_core.databases.target import ROW
from etl_core.modes.scene import Action, Scene
from etl_core.problems import Problem
from etl_core.rows import Rows


@dataclass(frozen=True)
class Sifted:
    change: ChangeSet
    scene: Scene | None
    halts: list[Problem]


def sift(
    bench: Bench,
    rows: Rows,
    links: Sequence[Link],
    parents: Mapping[str, ChangeSet],
    drop_repeats: Callable[[Rows], Rows],
) -> Sifted:
    table, database, zone = bench.table, bench.database, bench.job.timezone
    own = [
        link for link in links if link.child == table.table and all(f in rows for f in link.fields)
    ]
    for link in (link for link in own if link.kind == "lookup"):
        itself = link.in_job == table.table
        parent = _as_own_parent(bench, rows, link) if itself else parents.get(link.in_job or "")
        rows = look_up(database, rows, table.columns[link.fields[0]], link, parent, zone)
    rows, spared = bench.once("rules", lambda: _by_the_rules(bench, rows))
    rows = drop_repeats(rows)
    change, scene, halts = label(bench, rows, bench.staging(rows, ~rows.rejected), spared)
    for link in own:
        parent = {**parents, table.table: change}.get(link.in_job or "")
        if parent and link.kind == "key":
            change = follow_parent(change, link, parent)
        change = reject_orphans(bench, change, link, parent)
    return Sifted(reject_refused(bench, change), scene, halts)


def _as_own_parent(bench: Bench, rows: Rows, link: Link) -> ChangeSet | None:
    """A row may name another of the same file, where the file also gives what is taken."""
    taken = bench.target.fields([str(link.take)])
    if bench.target.live and not (taken and taken[0] in rows):
        return None
    action = np.where(marked_gone(bench.table, rows), Action.SKIP, Action.INSERT)
    emptied = bench.table.write.empties or not bench.target.live
    return ChangeSet(bench.table, bench.target, rows, action, pa.table({ROW: []}), emptied)


def _by_the_rules(bench: Bench, rows: Rows) -> tuple[Rows, pa.Table]:
    rows = apply_rules(rows, bench.table)
    for name, column in bench.target.columns.items():
        rows = fit(rows, name, column, bench.job.timezone) if name in rows else rows
    rows, spared = _source_filter(bench, duplicates.skip_equal(rows, bench.table))
    return _folded_keys(bench, duplicates.reject_duplicates(rows, bench.table)), spared


def _source_filter(bench: Bench, rows: Rows) -> tuple[Rows, pa.Table]:
    """With the keys of the rows that it sets aside, which must cause no deletion."""
    mode = bench.table.write
    if mode.source_filter is None:
        return rows, pa.table({})
    staging = bench.staging(rows, ~rows.rejected)
    query = sa.select(staging.table().c[ROW]).where(staging.condition(mode.source_filter))
    aside = ~flags_at(staging.positions(query), len(rows)) & ~rows.rejected
    spared = rows.values.select(list(mode.key)).filter(aside) if mode.key else pa.table({})
    return rows.skip(aside), spared


def _folded_keys(bench: Bench, rows: Rows) -> Rows:
    """Keys that differ in the file may be one key to the database, such as ABC and abc."""
    key = bench.table.write.key
    texts = [name for name in key if bench.database.folds(bench.target.columns[name])]
    if not texts:
        return rows
    # A rejected row still holds its key, unless dedup has settled which row does.
    among = ~rows.rejected if bench.table.write.dedup else ~rows.is_faulty(*key)
    staged = bench.staging(rows, np.asarray(among)).table(key)
    parts = [staged.c[name] for name in bench.target.names(key)]
    codes = duplicates.groups_in_database(bench.database, staged, parts, len(rows))
    cause = (
        f"{duplicates.one_of_each(key)}, as the table compares them: it may ignore case and accents"
    )
    return duplicates.reject_shared(rows, codes, "DbInsertError", texts[0], cause)
