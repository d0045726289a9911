"""Halts a load where the table holds values that could not be matched, or put back, exactly."""

from collections.abc import Iterator

import sqlalchemy as sa

from etl_core.results.problems import Problem
from etl_core.validate.table_fit import mismatch
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.table_context import TableContext


def inexact(context: TableContext, change: ChangeSet) -> list[Problem]:
    return [*_unreadable_keys(context, change), *_unrestorable(context, change)]


def _unreadable_keys(context: TableContext, change: ChangeSet) -> Iterator[Problem]:
    """Find a time that might be one of the file's keys, though no comparison would tell."""
    mode, live, database = change.table.write, change.target.live, context.database
    if live is None or change.was_empty or mode.empties:
        return
    for field in dict.fromkeys([*mode.key, *mode.merge_key]):
        column = change.target.columns.get(field)
        if column is None or not live.find(column.name) or field not in change.rows:
            continue
        value = live.relation().c[column.name]
        if (usual := database.dialect.usual_spelling(value, change.rows[field].type)) is None:
            continue
        query = sa.select(value).where(value != "", usual.is_(None)).limit(1)
        for odd in database.rows.fetch(query).column(0).to_pylist():
            message = (
                f'{live.name}.{column.name} holds "{odd}", so the file\'s keys cannot be matched '
                "with the table's. An owner can store such values in ISO form with no offset, or "
                "give the job's column the type text or integer."
            )
            yield mismatch(change.table.table, message, column=column.name).problem


def _unrestorable(context: TableContext, change: ChangeSet) -> Iterator[Problem]:
    live, dialect = change.target.live, context.database.dialect
    for column in live.columns if live else ():
        if column.computed or dialect.has_exact_image(column):
            continue
        old = change.old(Action.UPDATE, Action.DELETE)[column.name]
        is_filled = column.default is not None and change.where(Action.INSERT).any()
        if is_filled or old.null_count < len(old):
            message = (
                f"This load touches rows with a value in {change.table.table}.{column.name}, and "
                f"an undo could not restore a {column.declared} exactly. "
                "An owner can change the column to a type such as JSON."
            )
            yield mismatch(change.table.table, message, column=column.name).problem
