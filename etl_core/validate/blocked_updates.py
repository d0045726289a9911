"""Updates that would pull a value from under the rows that refer to it."""

import numpy as np
import sqlalchemy as sa

from etl_core.databases import ROW, Database, equal
from etl_core.databases.table_schema import relation
from etl_core.tabular.arrays import flags_at, to_ints
from etl_core.write.change_set import ChangeSet


def reject_referred(database: Database, change: ChangeSet) -> ChangeSet:
    """Reject updates that the database would refuse, or cascade to rows that no plan shows."""
    schema, rows = change.target.schema, change.rows
    old = change.old(*change.table.write.overwrites)
    changed = change.changed_cells(old)
    fields = dict(zip(change.target.names(changed), changed, strict=True))
    differing = [name for name, field in fields.items() if changed[field].any()]
    for link in database.catalog.referrers(schema.name) if differing else ():
        keys = list(link.parent_columns)
        pinned = database.catalog.pinned_columns(schema, link)
        moving = [fields[name] for name in differing if name in pinned]
        if not moving or not set(keys) <= set(old.column_names):
            continue
        if database.catalog.grants_to_see_children(link, "UPDATE"):
            continue  # `guards.refused_deletes` halts the load
        moved = old.filter(np.logical_or.reduce([changed[field] for field in moving]))
        staged = database.rows.stage([schema[name] for name in keys], moved, keys)
        child = relation(database.catalog.rows_of(link.child), link.columns)
        same = equal(database, schema, staged, child, keys, link.columns)
        at = to_ints(old[ROW])
        held = database.rows.flag(sa.select(staged.c[ROW]).where(same).distinct(), len(rows))[at]
        cause = f"the database cannot change the value while rows of {link.child} refer to this row"
        for field in moving:
            mask = flags_at(at[held & changed[field]], len(rows))
            rows = rows.reject(mask, "refused_row", field, cause, link="but ")
    return change.with_rows(rows)
