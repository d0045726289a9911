"""The types and SQL of PostgreSQL."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa

from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql
from etl_core.databases.table_schema import TableName, TargetColumn


class PostgreSQLDialect(Dialect):
    capabilities = Capabilities(
        STANDARD_TYPES,
        special_types={},
        longest_name=63,
        rolls_back_truncate=True,
        returns_inserted=True,
        versions_rows=True,
        sums_rows=True,
        folds_text=False,
        temporary_table="CREATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP",
    )

    def folds(self, column: TargetColumn) -> bool:
        return column.declared == "citext"

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        return replace(column, kind=None, holds=()) if type.endswith("]") else column

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        return sa.cast(value, sa.Text) if column.kind == "boolean" else value

    def exactly(self, text: Sql) -> Sql:
        return sa.cast(text, sa.Text).collate("C")

    def digest(self, values: Sequence[Sql]) -> Sql:
        return sa.func.md5(sa.cast(sa.func.row(*values), sa.Text))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sum(sa.func.hashtextextended(digest, 0))

    def total(self, value: Sql, column: TargetColumn) -> Sql:
        exact = sa.cast(sa.cast(value, sa.Text), sa.Numeric) if column.kind == "float" else value
        return sa.func.sum(sa.func.nullif(exact, sa.literal_column("'NaN'::numeric")))

    def row_version(self, name: TableName) -> Sql:
        table = self.quote(name)
        parts = [sa.literal_column(f"{table}.{p}", sa.Text) for p in ("tableoid", "ctid", "xmin")]
        return sa.func.hashtextextended(sa.func.concat_ws(sa.literal_column("' '"), *parts), 0)

    def encode(self, values: pa.Array) -> pa.Array:
        if pa.types.is_duration(values.type):
            micros = values.cast(pa.int64()).cast(pa.string())
            return pc.binary_join_element_wise(micros, "microseconds", " ")
        return values
