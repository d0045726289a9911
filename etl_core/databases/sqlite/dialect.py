"""The types and SQL of SQLite."""

import operator
from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.declared import integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql
from etl_core.databases.table_schema import TargetColumn
from etl_core.tabular.display import EXCEL_DIGITS, as_text

_AS_TEXT = ("text", "uuid", "date", "datetime", "time", "duration", "decimal")
_NUMBER = {"kind": "decimal", "digits": EXCEL_DIGITS}


class SQLiteDialect(Dialect):
    capabilities = Capabilities(
        # Under any other name, SQLite would store the UUID 1e10000000000000... as a number.
        {**STANDARD_TYPES, "uuid": "CHAR(36)", "float": "DOUBLE"},
        special_types={
            "interval": {"kind": "duration"},
            ".*int.*": {**integer(64), "holds": ("integer", "boolean")},
            ".*(char|clob|text).*": {"kind": "text", "holds": _AS_TEXT},
            "decimal|numeric": _NUMBER,
            ".*(real|floa|doub).*": {
                **_NUMBER,
                "kind": "float",
                "holds": ("float", "integer", "decimal"),
            },
            "any|": {"kind": "text", "holds": (*_AS_TEXT, "integer", "float", "boolean")},
        },
        longest_name=1024,
        sums_rows=True,
        retype_column=None,
        allow_nulls=None,
    )

    def exactly(self, text: Sql) -> Sql:
        return text.collate("BINARY")

    def digest(self, values: Sequence[Sql]) -> Sql:
        comma = sa.literal_column("','", sa.String)
        return reduce(operator.add, (sa.func.quote(v, type_=sa.String) + comma for v in values))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sheetdock_sum(sa.func.sheetdock_hash(sa.cast(digest, sa.LargeBinary)))

    def total(self, value: Sql, column: TargetColumn) -> Sql:
        return sa.func.sheetdock_sum(value)

    def encode(self, values: pa.Array) -> pa.Array:
        spelt = pa.types.is_temporal(values.type) or pa.types.is_decimal(values.type)
        return as_text(values) if spelt else values
