"""Halts a load where the table holds keys that the file's cannot be matched with."""

from collections.abc import Iterator

import sqlalchemy as sa

from etl_core.databases.table_schema import relation
from etl_core.results.problems import Problem
from etl_core.validate.table_fit import mismatch
from etl_core.write.change_set import ChangeSet
from etl_core.write.table_context import TableContext


def unreadable_keys(context: TableContext, change: ChangeSet) -> Iterator[Problem]:
    """Find a time that might be one of the file's keys, though no comparison would tell."""
    mode, live, database = change.table.write, change.target.live, context.database
    if live is None or change.was_empty or mode.empties:
        return
    for field in dict.fromkeys([*mode.key, *mode.merge_key]):
        column = change.target.columns.get(field)
        if column is None or not live.find(column.name) or field not in change.rows:
            continue
        value = relation(live.copy or live.name, [column.name]).c[column.name]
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
