"""The types and SQL of DuckDB."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.declared import SINGLE_DIGITS, integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql
from etl_core.databases.parsing import Parsed, Stager, drops_digits
from etl_core.databases.table_schema import TargetColumn

# Arrow carries these exactly; every other type is imaged as text.
_NATIVE = ("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE", "DECIMAL", "VARCHAR", "DATE")


class DuckDBDialect(Dialect):
    capabilities = Capabilities(
        {**STANDARD_TYPES, "text": "VARCHAR", "key_text": "VARCHAR", "float": "DOUBLE"},
        special_types={
            "float": {"kind": "float", "digits": SINGLE_DIGITS},
            "hugeint": integer(128),
            "utinyint": integer(8, signed=False),
            "usmallint": integer(16, signed=False),
            "uinteger": integer(32, signed=False),
            "ubigint|uhugeint": integer(64, signed=False),
            "timestamp_s": {"kind": "datetime", "scale": 0},
            "timestamp_ms": {"kind": "datetime", "scale": 3},
            "timestamp_ns": {"kind": "datetime", "low": -9_223_372_036, "high": 9_223_372_035},
        },
        longest_name=1024,
        rolls_back_truncate=True,
        returns_inserted=True,
        sums_rows=True,
        gains_from_indexes=False,
        folds_text=False,
    )

    def folds(self, column: TargetColumn) -> bool:
        return " COLLATE " in column.declared

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        if type.endswith("]"):
            column = TargetColumn(name, type)
        is_parsed = column.kind is None and self.has_exact_image(column)
        return replace(column, holds=("text",)) if is_parsed else column

    def has_exact_image(self, column: TargetColumn) -> bool:
        # Their text does not say which type each value has.
        unquoted = re.sub("'[^']*'|\"[^\"]*\"", "", column.declared)
        return not re.search(r"\bUNION\(|\bVARIANT(?! \w)\b", unquoted)

    def parse(self, rows: Stager, text: pa.Array, column: TargetColumn) -> Parsed:
        # TRY_CAST would put a null in place of a list's bad item.
        tried = sa.literal_column(
            f"CAST(TRY(CAST(given AS {column.declared})) AS VARCHAR)", sa.String
        )
        stored = self._select(rows, text, self.new_column("given", "text"), lambda _: tried)
        is_exact = column.declared in ("JSON", "BLOB", "INET")
        return Parsed(stored, np.zeros(len(text), bool) if is_exact else drops_digits(text, stored))

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        native = column.kind and column.declared.startswith(_NATIVE)
        return value if native or column.declared == "TIMESTAMP" else sa.cast(value, sa.String)

    def exactly(self, text: Sql) -> Sql:
        return sa.func.encode(sa.cast(text, sa.String))

    def digest(self, values: Sequence[Sql]) -> Sql:
        return sa.func.md5(sa.cast(sa.func.row(*values), sa.String))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sum(sa.func.md5_number_lower(digest))
