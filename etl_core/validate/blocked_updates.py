"""Updates that would pull a value from under the rows that refer to it."""

import numpy as np
import sqlalchemy as sa

from etl_core.databases import Database
from etl_core.databases.table_schema import relation
from etl_core.databases.target import ROW
from etl_core.tabular.arrays import flags_at, to_ints
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes.diff_query import Action


def reject_referred(database: Database, change: ChangeSet) -> ChangeSet:
    """The database would refuse such an update, or cascade it to rows that no plan shows."""
    schema, rows = change.target.schema, change.rows
    if change.keeps_history or not schema.indexed(change.target.names(change.compared)):
        return change
    old = change.old(Action.UPDATE)
    changed = change.changed_cells(old)
    fields = dict(zip(change.target.names(changed), changed, strict=True))
    indexed = schema.indexed(fields)
    for link in database.catalog.referrers(schema.name) if indexed else ():
        keys = list(link.parent_columns)
        pinned = database.catalog.pinned_columns(schema, link)
        moving = [fields[name] for name in indexed if name in pinned]
        if not moving or not set(keys) <= set(old.column_names):
            continue
        columns = [*(schema[name] for name in keys), database.dialect.new_column(ROW, "integer")]
        moved = old.filter(np.logical_or.reduce([changed[field] for field in moving]))
        staged, child = (
            database.rows.stage(columns, moved, keys),
            relation(link.child, link.columns),
        )
        same = (child.c[a] == staged.c[b] for a, b in zip(link.columns, keys, strict=True))
        found = database.rows.fetch(sa.select(staged.c[ROW]).where(*same).distinct())
        at = to_ints(old[ROW])
        held = np.isin(at, to_ints(found[ROW]))
        cause = f"the database cannot change the value while rows of {link.child} refer to this row"
        for field in moving:
            mask = flags_at(at[held & changed[field]], len(rows))
            rows = rows.reject(mask, "refused_row", field, cause, link="but ")
    return change.with_rows(rows)
