"""The parts from which a mode builds its query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import DIGEST, ROW, Sql, TableSchema, digest, everything, images
from etl_core.databases.dialect import any_of, concatenated
from etl_core.databases.transfer import private
from etl_core.tabular.arrays import present, to_ints, whole
from etl_core.write.modes.periods import Periods
from etl_core.write.modes.staging import Staging

ACTION = private("action")
CHANGED = private("changed")
"""One character for each compared column: 1 where the file's value differs."""
GONE = private("gone")
"""1 where `hard_delete` marks the row."""
_RESPELT = private("respelt_{}")
_IN_SCOPE = private("in_scope")
_NEXT = private("next_period")

Labels = sa.Select[*tuple[Any, ...]]


class Action(IntEnum):
    UNCHANGED = 0
    INSERT = 1
    UPDATE = 2
    DELETE = 3
    SKIP = 4
    OUT_OF_SCOPE = 5
    """The row has changed, but `destination_scope` forbids closing its old version."""


def _constant(value: object) -> Sql:
    return sa.literal_column(f"'{value}'", sa.String)


@dataclass
class DiffQuery:
    """`old` is the live table and `new` the file. Columns go by the job's names."""

    staging: Staging
    live: TableSchema
    merge_key: Sequence[str]
    compared: Sequence[str]
    scope: str | None
    spared: pa.Table
    """The keys of rows that `source_filter` set aside."""
    table: sa.TableClause
    current: Sequence[Sql]
    """The conditions that the table's current rows meet."""
    periods: Periods | None = None
    """Those of a collection. Rows of a closed one stay, though the file lacks them."""

    @cached_property
    def _scope(self) -> list[sa.TextClause]:
        # On a copy, which stages the rows anew: a MySQL query can open a temporary table once.
        return [replace(self.staging).condition(self.scope)] if self.scope else []

    # Each is a subquery, so that the scope's bare column names cannot mean the file's.

    @cached_property
    def old(self) -> sa.FromClause:
        """The table's current rows."""
        flag = [sa.case((scope, 1), else_=0).label(_IN_SCOPE) for scope in self._scope]
        keys = [key.label(_RESPELT.format(name)) for name, key in self.respelt_key.items()]
        query = sa.select(self.table, *flag, *keys).where(*self.current)
        if keys:
            # No index serves an expression. The limit makes SQLite copy these rows and index them.
            wanted = (key.in_(sa.select(self.new.c[n])) for n, key in self.respelt_key.items())
            query = query.where(*wanted).limit(-1)
        return query.subquery("old_rows")

    @cached_property
    def respelt_key(self) -> dict[str, Sql]:
        """The parts of the key that the table may spell in several ways, in the file's spelling."""
        spell, file = self.staging.database.dialect.usual_spelling, self.staging.file
        parts = zip(self.staging.key, self._key, strict=True)
        usual = {name: spell(self.table.c[name], file[field].type) for field, name in parts}
        return {name: key for name, key in usual.items() if key is not None}

    def _same(self, held: sa.FromClause, staged: sa.FromClause, field: str) -> Sql:
        column, dialect = self.staging.target.columns[field], self.staging.database.dialect
        if (respelt := _RESPELT.format(column.name)) in held.c:
            # Without the call, the staged column's affinity would rule the index out.
            return held.c[respelt] == sa.func.coalesce(staged.c[column.name], sa.null())
        values = held.c[column.name], staged.c[column.name]
        return dialect.same_key(*values, column, self.staging.file[field].type)

    def same_key(self, held: sa.FromClause, staged: sa.FromClause) -> Sql:
        """Join the table's rows to staged ones on the job's key."""
        return sa.and_(*(self._same(held, staged, field) for field in self.staging.key))

    @cached_property
    def removable(self) -> sa.FromClause:
        """The current rows that may be deleted or closed."""
        return sa.select(self.table).where(*self.current, *self._scope).subquery("removable")

    @cached_property
    def new(self) -> sa.TableClause:
        return self.staging.table

    @cached_property
    def keys(self) -> sa.TableClause:
        """The file's keys. They are staged alone only where a load reuses its check's labels."""
        if "new" in vars(self) or not self.compared:
            return self.new
        return self.staging.stage(self.staging.values.select(self.staging.key), self.staging.key)

    @cached_property
    def _key(self) -> list[str]:
        return self.staging.target.names(self.staging.key)

    # Conditions on a row of the file beside the table's row with the same key

    @property
    def absent(self) -> Sql:
        return self.old.c[self._key[0]].is_(None)

    @property
    def gone(self) -> Sql:
        return self.new.c[GONE] == 1 if GONE in self.new.c else sa.false()

    @property
    def in_scope(self) -> Sql:
        return self.old.c[_IN_SCOPE] == 1 if self.scope else sa.true()

    def _held(self, field: str) -> Sql:
        value = self.old.c[self.staging.columns[field].name]
        return self.staging.database.dialect.respelt(value, self.staging.file[field].type)

    def differs(self, field: str) -> Sql:
        column = self.staging.columns[field]
        new: Sql = self.new.c[column.name]
        if column.name not in self.old.c:  # the load adds it
            return new.is_not(None)
        old = self._held(field)
        if "text" in column.holds:
            old, new = map(self.staging.database.dialect.exactly, (old, new))
        return old.is_distinct_from(new)

    def changed(self, version: str | None) -> Sql:
        if version is None:
            return any_of([self.differs(field) for field in self.compared])
        return sa.and_(self.differs(version), self.not_older(version))

    def not_older(self, version: str | None) -> Sql:
        """Test that the file's version is not older. Text, such as a hash, has no order."""
        if version is None or self.staging.values[version].type == pa.string():
            return sa.true()
        old, new = self._held(version), self.new.c[self.staging.columns[version].name]
        return sa.or_(old.is_(None), new.is_(None), new >= old)

    # Conditions on a removable row of the table

    def _among(self, keys: sa.FromClause) -> Sql:
        return everything(keys).where(self.same_key(self.removable, keys)).exists()

    @property
    def in_file(self) -> Sql:
        return self._among(self.keys)

    @cached_property
    def missing(self) -> Sql:
        spared = self._among(self.staging.distinct(self.spared)) if len(self.spared) else sa.false()
        return sa.and_(~self.in_file, ~spared, self.in_merge_key)

    @cached_property
    def in_merge_key(self) -> Sql:
        """Test that a row is among those that the file stands for."""
        if not self.periods:
            return self._has_files_values
        day = self.removable.c[self.staging.target.columns[self.periods.field].name]
        are_open = self.periods.are_open(self.staging.database.dialect, day)
        return sa.and_(self._has_files_values, *are_open)

    @cached_property
    def _has_files_values(self) -> Sql:
        if not self.merge_key:
            return sa.true()
        values = self.staging.values.select(list(self.merge_key))
        if GONE in self.staging.columns:  # a marker that gives only its key names no period
            filled = np.logical_and.reduce([present(whole(column)) for column in values.columns])
            values = values.filter(filled | (to_ints(self.staging.values[GONE]) == 0))
        if self.periods and self.periods.field in self.merge_key:
            staged, same = self._in_files_periods(values, self.periods)
            values = values.drop_columns(self.periods.field)
        else:
            staged, same = self.staging.distinct(values), []
        fields = values.column_names
        for field, name in zip(fields, self.staging.target.names(fields), strict=True):
            test = self._same(self.removable, staged, field)
            both_empty = self.removable.c[name].is_(None) & staged.c[name].is_(None)
            same.append(test | both_empty if values[field].null_count else test)
        return everything(staged).where(*same).exists()

    def _in_files_periods(
        self, values: pa.Table, periods: Periods
    ) -> tuple[sa.TableClause, list[Sql]]:
        """Stage the values with the bounds of their periods, since a day stands for its period."""
        field, columns = periods.field, self.staging.columns
        starts, nexts = periods.bounds(whole(values[field]))
        values = values.drop_columns(field).append_column(field, starts).append_column(_NEXT, nexts)
        with_next = {**columns, _NEXT: replace(columns[field], name=_NEXT)}
        staged = replace(self.staging, columns=with_next).distinct(values)
        name, next_start = columns[field].name, staged.c[_NEXT]
        day = self.staging.database.dialect.respelt(self.removable.c[name], starts.type)
        return staged, [day >= staged.c[name], next_start.is_(None) | (day < next_start)]

    # Queries

    def file_rows(self, *cases: tuple[Sql, Action]) -> Labels:
        """Label the file's rows by the first case that holds. Unchanged rows are not fetched."""
        action = sa.case(
            *((test, _constant(int(label))) for test, label in cases), else_=_constant(0)
        )
        flags = [
            sa.case((self.differs(f), _constant(1)), else_=_constant(0)) for f in self.compared
        ]
        changed = concatenated([_constant("-"), *flags])
        joined = self.new.outerjoin(self.old, self.same_key(self.old, self.new))
        columns = self._columns(self.old, action, self.new.c[ROW], changed, self.absent)
        return sa.select(*columns).select_from(joined).where(action != _constant(0))

    def table_rows(self, condition: Sql) -> Labels:
        """Label as deleted the removable rows that meet a condition."""
        action, row = _constant(int(Action.DELETE)), sa.literal_column("-1", sa.Integer)
        columns = self._columns(self.removable, action, row, _constant("-"), sa.false())
        return sa.select(*columns).where(condition)

    def _columns(
        self, table: sa.FromClause, action: Sql, row: Sql, changed: Sql, absent: Sql
    ) -> list[Sql]:
        database = self.staging.database
        hashed = sa.case((absent, sa.null()), else_=digest(database, table, self.live.stored))
        labels = {
            ACTION: action,
            ROW: row,
            CHANGED: sa.case((absent, _constant("-")), else_=changed),
            DIGEST: hashed,
        }
        return [*(v.label(name) for name, v in labels.items()), *images(database, table, self.live)]

    def matching_several(self) -> sa.Select[Any]:
        """The file's rows whose key the table holds more than once."""
        joined = self.new.join(self.old, self.same_key(self.old, self.new))
        row = self.new.c[ROW]
        return sa.select(row).select_from(joined).group_by(row).having(sa.func.count() > 1)

    def differing(self, fields: Sequence[str]) -> sa.Select[Any]:
        """The file's rows whose key the table holds with another value in one of these."""
        joined = self.new.join(self.old, self.same_key(self.old, self.new))
        differs = any_of([self.differs(field) for field in fields])
        return sa.select(self.new.c[ROW]).select_from(joined).where(differs)

    def scope_size(self, most: int | None) -> int:
        rows = everything(self.removable).where(self.in_merge_key)
        return self.staging.database.rows.count(rows, most)
