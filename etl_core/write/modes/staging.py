"""A file's rows in the target database, sent only when a query needs them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import ROW, Database, Target, TargetColumn
from etl_core.databases.transfer import numbered
from etl_core.tabular.arrays import Mask, occurrence, row_codes
from etl_core.write.modes.condition import pieces


@dataclass(frozen=True, eq=False)
class Staging:
    database: Database
    target: Target
    columns: Mapping[str, TargetColumn]
    """The columns to stage, by the job's names."""
    file: pa.Table
    mask: Mask
    """Which of the file's rows to stage."""
    key: Sequence[str]
    placeholders: Mapping[str, Any]

    @cached_property
    def values(self) -> pa.Table:
        values = numbered(self.file.select(list(self.columns)))
        return values if self.mask.all() else values.filter(self.mask)

    @cached_property
    def table(self) -> sa.TableClause:
        """The staged rows, under the database's names and with `ROW`."""
        return self.stage(self.values, [field for field in self.key if field in self.columns])

    def stage(self, values: pa.Table, index: Sequence[str]) -> sa.TableClause:
        columns = {name: self.columns[name] for name in values.column_names if name != ROW}
        renamed = values.rename_columns({name: column.name for name, column in columns.items()})
        indexed = [columns[name].name for name in index]
        return self.database.rows.stage(list(columns.values()), renamed, indexed)

    def distinct(self, values: pa.Table) -> sa.TableClause:
        first = occurrence(row_codes(values.columns)) == 0
        return self.stage(values.filter(first), values.column_names)

    def condition(self, condition: str) -> sa.TextClause:
        """Turn a job's condition into SQL, with its placeholders filled in."""
        sql, values = "", []
        # To SQLite, a list in two pairs of brackets is only its first value.
        for text, name in pieces(re.sub(r"\(\s*(\{values\.[^{}]*\})\s*\)", r"\1", condition)):
            if name and name in self.placeholders:
                values.append(self.database.dialect.literal(self.placeholders[name], name))
                sql += f"(:{name})"
            else:
                sql += (text if name is None else self._identifier(name)).replace(":", r"\:")
        return sa.text(f"({sql})").bindparams(*values)

    def _identifier(self, placeholder: str) -> str:
        quote = self.database.dialect.quote
        if placeholder == "staging_table":
            return quote(self.table.name)
        if placeholder == "table" and self.target.live:
            return quote(self.target.live.copy or self.target.live.name)
        if placeholder == "table":  # not created yet, so an empty one stands in
            columns = self.target.schema.columns
            empty = pa.table({column.name: pa.array([], pa.string()) for column in columns})
            return quote(self.database.rows.stage(columns, empty).name)
        field = placeholder.removeprefix("values.")
        values = self.values.select([field]).drop_null() if field in self.columns else []
        return f"(SELECT * FROM {quote(self.distinct(values).name)})" if len(values) else "(NULL)"
