"""Stage 4 for one table, from its parsed rows on, and the change set that results."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import ROW
from etl_core.results.private_names import instants_of
from etl_core.results.problems import Problem
from etl_core.results.rows import BrokenGroups, Rows
from etl_core.tabular.arrays import Mask, overlaid
from etl_core.transform.steps import StepInputs
from etl_core.transform.steps.storing import skipped
from etl_core.validate import duplicates
from etl_core.validate.constraints import reject_refused
from etl_core.validate.dependent_rows import DependentRows
from etl_core.validate.edits import Merge
from etl_core.validate.links import Link
from etl_core.validate.lookups import look_up
from etl_core.validate.missing_parents import follow_parent, reject_orphans
from etl_core.validate.rules import apply_rules
from etl_core.validate.unreadable_keys import unreadable_keys
from etl_core.validate.value_fit import fit_to_column, parse_in_database
from etl_core.write.change_set import ChangeSet, marked_gone
from etl_core.write.compare import label
from etl_core.write.modes import Action, DiffQuery
from etl_core.write.table_context import TableContext


@dataclass(frozen=True)
class ValidatedTable:
    change: ChangeSet
    diff: DiffQuery | None
    halts: list[Problem]
    dependents: DependentRows


def validate_table(
    context: TableContext,
    rows: Rows,
    links: Sequence[Link],
    parents: Mapping[str, ChangeSet],
    by_the_schema: Callable[[Rows], Rows],
    broken_in_schema: Callable[[Rows], BrokenGroups],
    drop_repeats: Callable[[Rows], Rows],
    merge: Merge | None = None,
) -> ValidatedTable:
    table = context.table
    rows = unchecked = rows if rows.before_windows is None else rows.before_windows
    to_parents = [
        link for link in links if link.child == table.table and all(f in rows for f in link.fields)
    ]
    for link in (link for link in to_parents if link.kind == "lookup"):
        itself = link.in_job == table.table
        parent = _as_own_parent(context, rows, link) if itself else parents.get(link.in_job or "")
        look = partial(look_up, context, link, parent)
        rows = merge.looked_up(rows, link, look) if merge else look(rows)
    rows = merge.completed(rows) if merge else rows
    by_the_rules = partial(_by_the_rules, context, rows, unchecked)
    rows, unchecked, spared = context.cached("rules", by_the_rules, before_schema=True)
    dependents = DependentRows(table, context.job.timezone, rows, unchecked, broken_in_schema)
    rows = drop_repeats(by_the_schema(rows))
    change, diff, halts = merge.label(rows) if merge else label(context, rows, spared)
    for link in to_parents:
        parent = {**parents, table.table: change}.get(link.in_job or "")
        if parent and link.kind == "key":
            change = follow_parent(change, link, parent)
        change = reject_orphans(context, change, link, parent)
    change = reject_refused(context, change)
    return ValidatedTable(change, diff, [*halts, *unreadable_keys(context, change)], dependents)


def _as_own_parent(context: TableContext, rows: Rows, link: Link) -> ChangeSet | None:
    """Offer the file's rows to a lookup in their own table, if they have what it takes."""
    taken = context.target.fields([str(link.take)])
    if context.target.live and not (taken and taken[0] in rows):
        return None
    action = np.where(marked_gone(context.table, rows), Action.SKIP, Action.INSERT)
    emptied = context.table.write.empties or not context.target.live
    return ChangeSet(context.table, context.target, rows, action, pa.table({ROW: []}), emptied)


def _by_the_rules(
    context: TableContext, rows: Rows, unchecked: Rows
) -> tuple[Rows, Rows, pa.Table]:
    """Return the rows after the rules and as the formulas saw them, and the filtered-out keys."""
    table, timezone, count = context.table, context.job.timezone, len(rows)
    rows = _ruled_and_fitted(context, rows, after_skipping=False)
    rows, spared = _source_filter(context, duplicates.skip_equal(rows, table))
    rows = duplicates.settle_keys(rows, table)
    if table.formulas_after_skipping:
        rows, unchecked = _with_windows(context, rows, unchecked)
        rows = _ruled_and_fitted(context, rows, after_skipping=True)
    rows = _folded_keys(context, duplicates.reject_not_unique(rows, table))
    if table.checks and len(rows) < count:
        from etl_core.validate.checks import recheck_groups  # it imports sqlglot

        rows = recheck_groups(rows, table, timezone)
    return rows, unchecked, spared


def _ruled_and_fitted(context: TableContext, rows: Rows, after_skipping: bool) -> Rows:
    timezone, waiting = context.job.timezone, context.table.formulas_after_skipping
    rows = apply_rules(rows, context.table, timezone, after_skipping)
    others = {name for name in context.target.columns if (name in waiting) != after_skipping}
    return fitted(context, rows, others)


def _with_windows(context: TableContext, rows: Rows, unchecked: Rows) -> tuple[Rows, Rows]:
    """Work out the formulas that have waited, from the values as they were before any lookup."""
    from etl_core.transform.formulas import apply_formulas  # it imports sqlglot

    names = context.table.formulas_after_skipping
    inputs = StepInputs.of_columns(context.table.columns, context.job.timezone)
    unchecked = apply_formulas(names, rows.with_values_of(unchecked), inputs)
    made = [name for name in (*names, *map(instants_of, names)) if name in unchecked]
    values = overlaid(rows.values, unchecked.values.select(made))
    return replace(unchecked, values=values), unchecked


def fitted(context: TableContext, rows: Rows, except_for: Collection[str] = ()) -> Rows:
    """Give values the form that their columns hold, and reject those that do not fit."""
    for name, column in context.target.columns.items():
        if name in rows and name not in except_for:
            rows = fit_to_column(rows, name, column, context.job.timezone)
            rows = parse_in_database(context.database, rows, name, column)
    return rows


def filtered_out(context: TableContext, rows: Rows) -> Mask:
    """Mark the good rows that the table's `source_filter` sets aside."""
    staging = context.stage_file(rows, ~rows.rejected)
    condition = staging.condition(str(context.table.write.source_filter))
    query = sa.select(staging.table.c[ROW]).where(condition)
    return ~context.database.rows.flag(query, len(rows)) & ~rows.rejected


def _source_filter(context: TableContext, rows: Rows) -> tuple[Rows, pa.Table]:
    """Apply `source_filter`. Also return the keys set aside, which must cause no deletion."""
    mode = context.table.write
    if mode.source_filter is None:
        return rows, pa.table({})
    waiting = [name for name in context.table.formulas_after_skipping if name in rows]
    ready = replace(rows, values=rows.values.drop_columns(waiting)) if waiting else rows
    aside = filtered_out(context, ready)
    spared = rows.values.select(list(mode.key)).filter(aside) if mode.key else pa.table({})
    return skipped(rows, aside, unsure=True), spared


def _folded_keys(context: TableContext, rows: Rows) -> Rows:
    """Reject keys that differ in the file but are one to the database, such as ABC and abc."""
    key = context.table.write.key
    texts = [name for name in key if context.database.dialect.folds(context.target.columns[name])]
    if not texts:
        return rows
    # A rejected row still holds its key, unless dedup has settled which row does.
    among = ~rows.rejected if context.table.write.dedup else ~rows.is_faulty(*key)
    staged = context.stage_file(rows, np.asarray(among)).table
    parts = [staged.c[name] for name in context.target.names(key)]
    codes = duplicates.groups_in_database(context.database, staged, parts, len(rows))
    cause = (
        f"{duplicates.one_of_each(key)}, as the table compares them: it may ignore case and accents"
    )
    return duplicates.reject_shared(rows, codes, "refused_duplicate", texts[0], cause)
