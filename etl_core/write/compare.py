"""Runs a mode's queries, which turn a table's good rows into its change set."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.databases import DIGEST, ROW
from etl_core.databases.transfer import concat
from etl_core.results.private_names import pending_of
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, to_ints, to_mask
from etl_core.tabular.display import as_text
from etl_core.write.change_set import ChangeSet, compared_columns, marked_gone
from etl_core.write.comparison_cache import compare_or_reuse
from etl_core.write.deletions import Deletions, Summary, summarise
from etl_core.write.modes.diff_query import ACTION, CHANGED, Action, DiffQuery
from etl_core.write.modes.periods import Periods
from etl_core.write.table_context import TableContext


def label(
    context: TableContext, rows: Rows, spared: pa.Table
) -> tuple[ChangeSet, DiffQuery | None, list[Problem]]:
    """Label each row. Return the change set, its query unless the table is empty, and any halts."""
    table, mode, live = context.table, context.table.write, context.target.live
    diff = _diff_query(context, rows, spared)
    action = np.full(len(rows), Action.UNCHANGED if diff and mode.matches else Action.INSERT)
    names = [ACTION, ROW, CHANGED, DIGEST, *(live.stored if live else ())]
    labelled = pa.table(dict.fromkeys(names, pa.array([], pa.string())))
    deletions, ambiguous = None, np.zeros(len(rows), dtype=bool)
    if diff:
        compare = partial(_compare, context, diff, rows)
        fetched, ambiguous, summary = compare_or_reuse(context, diff, compare)
        deletions = Deletions(diff, mode.deletions(diff), summary) if summary.count else None
        labelled = concat([labelled, *fetched])
        at, labels = to_ints(labelled[ROW]), to_ints(labelled[ACTION])
        action[at[at >= 0]] = labels[at >= 0]
        labelled = labelled.filter(np.isin(labels, (Action.UPDATE, Action.DELETE)))
    gone = marked_gone(table, rows)
    action[gone] = Action.SKIP
    rows = _refuse_unclear(table, rows, action, ambiguous & ~gone)
    if not context.database.rows.inserts_self_references:
        rows = _refuse_self_references(context, rows, action)
    change = ChangeSet(table, context.target, rows, action, labelled, diff is None, deletions)
    stamps, halts = mode.stamp(change, diff, context.facts.started_at, context.job.timezone)
    return replace(change, stamps=stamps), diff, halts


def _diff_query(context: TableContext, rows: Rows, spared: pa.Table) -> DiffQuery | None:
    mode, live = context.table.write, context.target.live
    staging = context.stage_file(rows, ~rows.rejected)
    if live is None or context.is_empty:
        return None
    compared = compared_columns(context.table, [n for n in context.target.columns if n in rows])
    table, scope = live.relation(), mode.destination_scope
    current = mode.current(context.database, live, table, context.job.timezone)
    collect, zone = context.job.collect, context.job.timezone
    periods = Periods(collect.period, collect.every, zone, context.closed) if collect else None
    return DiffQuery(
        staging, live, mode.removal_key, compared, scope, spared, table, current, periods
    )


def _compare(
    context: TableContext, diff: DiffQuery, rows: Rows
) -> tuple[list[pa.Table], Mask, Summary]:
    """Return the labels, the rows that match several of the table's, and its other deletions."""
    table, database, mode = context.table, context.database, context.table.write
    query, conditions = mode.labels(diff), mode.deletions(diff)
    labels = [] if query is None else [database.rows.fetch(query)]
    ambiguous = np.zeros(len(rows), dtype=bool)
    if mode.updates and (
        diff.respelt_key or not diff.live.identity(context.target.names(mode.key))
    ):
        ambiguous = database.rows.flag(diff.matching_several(), len(rows))
    if not (conditions and database.capabilities.sums_rows):
        labels += [database.rows.fetch(diff.table_rows(condition)) for condition in conditions]
        return labels, ambiguous, Summary()
    amounts = [
        column
        for name, column in context.target.columns.items()
        if name in rows and table.is_amount(name) and column.name in diff.live.stored
    ]
    return labels, ambiguous, summarise(diff, conditions, amounts)


def _refuse_self_references(context: TableContext, rows: Rows, action: Ints) -> Rows:
    schema = context.target.schema
    for link in (link for link in schema.references if link.parent == schema.name):
        fields = context.target.fields([*link.columns, *link.parent_columns])
        if fields and all(field in rows and pending_of(field) not in rows for field in fields):
            mask = np.isin(action, (Action.INSERT, Action.UPDATE))
            for own, parent in zip(fields, fields[len(link.columns) :], strict=False):
                mask &= to_mask(pc.equal(as_text(rows[own]), as_text(rows[parent])))
            cause = "this database cannot hold a row that refers to itself"
            rows = rows.reject(mask, "refused_row", fields[0], cause, link="but ")
    return rows


def _refuse_unclear(table: Table, rows: Rows, action: Ints, ambiguous: Mask) -> Rows:
    key = next(iter(table.write.key), None)
    cause = "the row has changed, but its current version is outside the job's destination_scope"
    rows = rows.blame(action == Action.OUT_OF_SCOPE, "refused_row", key, cause)
    cause = (
        f"the table {table.table} has this key more than once, so it is unclear which row to update"
    )
    return rows.blame(ambiguous, "refused_row", key, cause)
