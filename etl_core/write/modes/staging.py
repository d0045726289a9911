"""A file's rows in the target database, sent only when a query needs them."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import Database, TargetColumn
from etl_core.databases.target import ROW, Target
from etl_core.tabular.arrays import Ints, occurrence, row_codes, to_ints
from etl_core.write.modes.condition import pieces


class Staging:
    def __init__(
        self,
        database: Database,
        target: Target,
        columns: Mapping[str, TargetColumn],
        values: pa.Table,
        positions: Ints,
        placeholders: Mapping[str, Any],
    ) -> None:
        """Stages the rows of `values` at `positions`, which the column `ROW` then holds."""
        self.database, self.target, self.placeholders = database, target, placeholders
        self.columns = {**columns, ROW: database.dialect.new_column(ROW, "integer")}
        values = values.select(list(columns))
        values = values if len(positions) == len(values) else values.take(positions)
        self.values = values.append_column(ROW, pa.array(positions))
        self._tables: dict[frozenset[str], sa.TableClause] = {}

    def table(
        self, fields: Sequence[str] | None = None, index: Sequence[str] = ()
    ) -> sa.TableClause:
        """With at least these of the job's columns, under the database's names."""
        wanted = dict.fromkeys([*(self.columns if fields is None else fields), ROW])
        held = next((held for held in self._tables if held >= wanted.keys()), frozenset(wanted))
        if held not in self._tables:
            self._tables[held] = self.stage(self.values.select(list(wanted)), index)
        return self._tables[held]

    def apart(self) -> "Staging":
        """The same rows in tables of their own: a MySQL query can open a temporary table once."""
        other = copy.copy(self)
        other._tables = {}
        return other

    def stage(self, values: pa.Table, index: Sequence[str] = ()) -> sa.TableClause:
        columns = [self.columns[field] for field in values.column_names]
        renamed = values.rename_columns([column.name for column in columns])
        return self.database.rows.stage(columns, renamed, [self.columns[f].name for f in index])

    def distinct(self, values: pa.Table) -> sa.TableClause:
        first = np.flatnonzero(occurrence(row_codes(values.columns)) == 0)
        return self.stage(values.take(first), values.column_names)

    def positions(self, query: sa.Select[Any]) -> Ints:
        """Runs a query for `ROW`."""
        return to_ints(self.database.rows.fetch(query).column(0))

    def condition(self, condition: str) -> sa.TextClause:
        sql, values = "", []
        # To SQLite, a list in two pairs of brackets is only its first value.
        for text, name in pieces(re.sub(r"\(\s*(\{values\.[^{}]*\})\s*\)", r"\1", condition)):
            if name and name in self.placeholders:
                stored = self.database.dialect.encode(pa.array([self.placeholders[name]]))[
                    0
                ].as_py()
                values.append(sa.bindparam(name, stored, type_=sa.types.NullType()))
                sql += f"(:{name})"
            else:
                sql += (text if name is None else self._identifier(name)).replace(":", r"\:")
        return sa.text(f"({sql})").bindparams(*values)

    def _identifier(self, placeholder: str) -> str:
        quote = self.database.dialect.quote
        if placeholder == "staging_table":
            return quote(self.table().name)
        if placeholder == "table" and self.target.live:
            return quote(self.target.live.name)
        if placeholder == "table":  # not created yet, so an empty one stands in
            columns = self.target.schema.columns
            empty = pa.table({column.name: pa.array([], pa.string()) for column in columns})
            return quote(self.database.rows.stage(columns, empty).name)
        field = placeholder.removeprefix("values.")
        values = self.values.select([field]).drop_null() if field in self.columns else []
        return f"(SELECT * FROM {quote(self.distinct(values).name)})" if len(values) else "(NULL)"
