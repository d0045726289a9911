"""Finds in advance the rows that no partition of a table would take."""

import sqlalchemy as sa

from etl_core.databases import ROW
from etl_core.tabular.sql import mentioned
from etl_core.validate.rows_after_write import as_sql, rows_after_write
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.table_context import TableContext


def reject_without_partition(context: TableContext, change: ChangeSet) -> ChangeSet:
    target, database, rows = change.target, context.database, change.rows
    cause = f"expected a row that a partition of {change.table.table} takes. An owner can add one"
    for gap in database.catalog.partition_gaps(target.schema.name):
        # With no partition at all, the condition names no column.
        names = mentioned(gap, [column.name for column in target.schema.columns])
        names = names or target.names(change.written[:1])
        given = (field for field in change.written if target.columns[field].name in names)
        field = next(given, None)
        for staged in rows_after_write(context, change, names):
            mask = database.rows.flag(sa.select(staged.c[ROW]).where(as_sql(gap)), len(rows))
            mask = mask & change.where(Action.INSERT, Action.UPDATE) & ~rows.rejected
            rows = rows.reject(mask, "refused_row", field, cause)
    return change.with_rows(rows)
