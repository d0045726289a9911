"""Finds in advance the rows that the database would refuse: NOT NULL, CHECK and keys."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import TableName, TableSchema
from etl_core.databases.dialect import Sql
from etl_core.databases.table_schema import Reference, Unique, relation
from etl_core.databases.target import DIGEST, ROW, digest, everything
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import flags_at, present, to_ints, to_mask
from etl_core.tabular.display import as_text
from etl_core.validate import duplicates
from etl_core.validate.blocked_updates import reject_referred
from etl_core.validate.rows_after_write import as_sql, staged_rows_after_write
from etl_core.validate.rules import mentioned
from etl_core.validate.table_fit import unfilled
from etl_core.wording import listed
from etl_core.write.change_set import ChangeSet
from etl_core.write.compare import TableContext
from etl_core.write.modes.diff_query import Action


def reject_refused(context: TableContext, change: ChangeSet) -> ChangeSet:
    schema = change.target.schema
    change = change.with_rows(_not_null(change))
    for check in schema.checks:
        change = change.with_rows(_check(context, change, check))
    for link in schema.references:
        change = change.with_rows(_partly_given(context, change, link))
    for unique in _uniques(change):
        if not (change.was_empty or change.table.write.empties):
            change = change.with_rows(_unique_in_table(context, change, unique))
        change = change.with_rows(_unique_in_file(context, change, unique))
    return reject_referred(context.database, change)


def _not_null(change: ChangeSet) -> Rows:
    rows, table = change.rows, change.table.table
    for name, column in change.target.columns.items():
        if name in rows and not column.nullable and rows[name].null_count:
            empty = ~present(rows[name]) & np.isin(change.action, (Action.INSERT, Action.UPDATE))
            cause = f"expected a value, since {table}.{column.name} may not be empty"
            rows = rows.reject(empty, "refused_row", name, cause, "a value")
        elif name not in rows and name in change.table.columns and unfilled(column):
            cause = (
                f'a new row of {table} needs "{change.table.header(name)}", which the file lacks'
            )
            rows = rows.blame(change.where(Action.INSERT), "refused_row", None, cause)
    return rows


def _field(change: ChangeSet, names: Sequence[str]) -> str | None:
    """The first of these columns that the file has, to point at."""
    fields = (field for name in names for field in change.target.fields([name]) or ())
    return next((field for field in fields if field in change.rows), None)


def _check(context: TableContext, change: ChangeSet, check: str) -> Rows:
    rows = change.rows
    names = mentioned(check, [column.name for column in change.target.schema.columns])
    for staged in staged_rows_after_write(context, change, names) if names else ():
        failed = context.database.rows.fetch(sa.select(staged.c[ROW]).where(sa.not_(as_sql(check))))
        mask = flags_at(to_ints(failed[ROW]), len(rows))
        cause = f"expected a row that passes the table's check: {' '.join(check.split())}"
        rows = rows.reject(mask, "refused_row", _field(change, names), cause, check)
    return rows


def _partly_given(context: TableContext, change: ChangeSet, link: Reference) -> Rows:
    """A foreign key whose other columns come from a default, or from the row that is updated."""
    rows, database = change.rows, context.database
    given = [field for name in link.columns if (field := _field(change, [name]))]
    loaded = [TableName.parse(table.table).name.lower() for table in context.job.tables]
    if len(given) in (0, len(link.columns)) or link.parent.name.lower() in loaded:
        return rows
    if any(change.pending(field).any() for field in given) or database.catalog.missing_grants(
        link.parent, ["SELECT"]
    ):
        return rows
    parent = relation(link.parent, link.parent_columns).alias("sheetdock_parent")
    place = f"{link.parent}.{listed(link.parent_columns)}"
    for staged in staged_rows_after_write(context, change, link.columns):
        own = [staged.c[name] for name in link.columns]
        held = everything(parent).where(*(a == b for a, b in zip(parent.c, own, strict=True)))
        query = sa.select(staged.c[ROW]).where(*(part.is_not(None) for part in own), ~held.exists())
        mask = flags_at(to_ints(database.rows.fetch(query)[ROW]), len(rows))
        cause = f"expected a combination of {listed(link.columns)} that is in {place}"
        rows = rows.reject(mask, "missing_parent", given[0], cause, place)
    return rows


def _uniques(change: ChangeSet) -> list[Unique]:
    """The table's unique keys and the job's, apart from those that the mode itself keeps."""
    mode, schema = change.table.write, change.target.schema
    key = change.target.names(mode.key)
    own = (
        [Unique(tuple(key))]
        if key and not schema.identity(key) and not change.keeps_history
        else []
    )
    kept = bool(key) and (mode.matches or (mode.removes and not mode.destination_scope))

    def is_kept(unique: Unique) -> bool:
        applies = unique.where is not None if change.keeps_history else not unique.expressions
        return kept and applies and set(key) <= set(unique.columns)

    return [unique for unique in (*schema.uniques, *own) if not is_kept(unique)]


def _columns(schema: TableSchema, unique: Unique) -> list[str]:
    sql = " ".join([*unique.expressions, unique.where or ""])
    return list(dict.fromkeys([*unique.columns, *mentioned(sql, [c.name for c in schema.columns])]))


def _keys(rows: sa.FromClause, unique: Unique, *more: Sql) -> sa.Select[*tuple[object, ...]]:
    parts = [*map(as_sql, unique.expressions)] or [rows.c[name] for name in unique.columns]
    query = sa.select(*more, *(part.label(f"k{at}") for at, part in enumerate(parts))).select_from(
        rows
    )
    return query.where(as_sql(unique.where)) if unique.where else query


def _parts(keys: sa.FromClause) -> list[Sql]:
    return [column for column in keys.c if re.fullmatch(r"k\d+", column.name)]


def _unique_in_file(context: TableContext, change: ChangeSet, unique: Unique) -> Rows:
    schema, rows, key = change.target.schema, change.rows, change.table.write.key
    names = _columns(schema, unique)
    fields = [field for field in change.target.fields(names) or () if field in rows]
    folds = any(context.database.dialect.folds(schema[name]) for name in names)
    if key and set(change.target.names(key)) <= set(unique.columns) and not unique.expressions:
        return rows  # the job's key has been checked
    if len(fields) == len(names) and not (folds or unique.expressions or unique.where):
        codes = duplicates.groups(rows, fields, change.where(Action.INSERT, Action.UPDATE))
    elif staged := staged_rows_after_write(context, change, names):
        keys = sa.union_all(*(_keys(part, unique, part.c[ROW]) for part in staged)).subquery()
        codes = duplicates.groups_in_database(context.database, keys, _parts(keys), len(rows))
    else:
        return rows
    return duplicates.reject_shared(
        rows, codes, "refused_duplicate", _field(change, names), duplicates.one_of_each(names)
    )


def _unique_in_table(context: TableContext, change: ChangeSet, unique: Unique) -> Rows:
    database, rows, live = context.database, change.rows, change.target.live
    assert live
    names, table = _columns(live, unique), live.relation()
    hashed = (
        digest(database, table, live.stored) if len(change.labelled) else sa.literal_column("''")
    )
    held = _keys(table, unique, hashed.label(DIGEST)).subquery()
    closing = change.keeps_history and unique.where is not None
    freed = change.old(Action.UPDATE, Action.DELETE) if closing else change.to_delete
    updated = change.old() if change.keeps_history else change.old(Action.UPDATE)
    own = pa.nulls(len(rows), pa.string())
    if len(updated):
        place = np.full(len(rows), -1)
        place[to_ints(updated[ROW])] = np.arange(len(updated))
        own = as_text(updated[DIGEST]).take(pa.array(place, mask=place < 0))
    for staged in staged_rows_after_write(context, change, names):
        keys = _keys(staged, unique, staged.c[ROW]).subquery()
        same = (a == b for a, b in zip(_parts(held), _parts(keys), strict=True))
        found = database.rows.fetch(sa.select(keys.c[ROW], held.c[DIGEST]).where(*same))
        at, holders = to_ints(found[ROW]), as_text(found[DIGEST])
        harmless = to_mask(pc.is_in(holders, as_text(freed[DIGEST]))) | to_mask(
            pc.equal(holders, own.take(at))
        )
        what = "this value" if len(names) == 1 else f"this {listed(names)}"
        cause = f"the table {change.table.table} already has a row with {what}"
        rows = rows.reject(
            flags_at(at[~harmless], len(rows)),
            "refused_row",
            _field(change, names),
            cause,
            "a new value",
            link="but ",
        )
    return rows
