"""The types and SQL of SQLite."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases.declared import integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, concatenated
from etl_core.databases.parsing import Parsed, Stager
from etl_core.databases.table_schema import TargetColumn
from etl_core.tabular.arrays import to_mask
from etl_core.tabular.display import EXCEL_DIGITS, as_text

_AS_TEXT = ("text", "uuid", "date", "datetime", "time", "duration", "decimal")
_ANYTHING = (*_AS_TEXT, "integer", "float", "boolean")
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
            "": {"kind": "text", "holds": _ANYTHING},
            "any": {"digits": EXCEL_DIGITS, "holds": _ANYTHING},  # outside a STRICT table
        },
        longest_name=1024,
        sums_rows=True,
        retype_column=None,
        allow_nulls=None,
    )

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        return column if column.holds else replace(column, holds=("text",))

    def parse(self, rows: Stager, text: pa.Array, column: TargetColumn) -> Parsed:
        # Under a type name that it does not know, SQLite turns text such as 007 into a number.
        stored = self._select(rows, text, column, lambda given: sa.cast(given, sa.Text))
        return Parsed(stored, to_mask(pc.not_equal(stored, text)))

    def usual_spelling(self, held: Sql, type: pa.DataType) -> Sql | None:
        if pa.types.is_time(type):
            start, to_seconds, width = "[0-9][0-9]:*", sa.func.time, len("HH:MM:SS")
        elif pa.types.is_timestamp(type) or pa.types.is_date(type):
            start, to_seconds = "[0-9][0-9][0-9][0-9]-*", sa.func.datetime
            width = len("YYYY-MM-DD HH:MM:SS")
        else:
            return None
        fraction = sa.func.rtrim(sa.func.rtrim(sa.func.substr(held, width + 1), "0"), ".")
        usual: Sql = to_seconds(sa.func.substr(held, 1, width), type_=sa.String) + fraction
        if pa.types.is_date(type):
            usual = sa.func.replace(usual, " 00:00:00", "")
        # SQLite would convert a time with an offset to UTC, so such a time has no usual spelling.
        clock = sa.func.substr(held, max(width - len("HH:MM:SS"), 1))
        has_offset = clock.bool_op("GLOB")("*[^0-9:. T]*")
        return sa.case((held.bool_op("GLOB")(start) & ~has_offset, usual))

    def sortable(self, held: Sql, type: pa.DataType) -> Sql:
        if pa.types.is_duration(type):  # H:MM:SS, of which a cast reads the hours
            rest = sa.func.substr(held, sa.func.instr(held, ":") + 1)
            seconds = sa.cast(rest, sa.Integer) * 60 + sa.cast(sa.func.substr(rest, 4), sa.Double)
            sign = sa.case((sa.func.substr(held, 1, 1) == "-", -1), else_=1)
            return sa.cast(held, sa.Integer) * 3600 + sign * seconds
        return sa.cast(held, sa.Numeric) if pa.types.is_decimal(type) else self.respelt(held, type)

    def exactly(self, text: Sql) -> Sql:
        return text.collate("BINARY")

    def digest(self, values: Sequence[Sql]) -> Sql:
        comma = sa.literal_column("','", sa.String)
        return concatenated([sa.func.quote(v, type_=sa.String) + comma for v in values])

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sheetdock_sum(sa.func.sheetdock_hash(sa.cast(digest, sa.LargeBinary)))

    def total(self, value: Sql, column: TargetColumn) -> Sql:
        return sa.func.sheetdock_sum(value)

    def encode(self, values: pa.Array) -> pa.Array:
        is_stored_as_text = pa.types.is_temporal(values.type) or pa.types.is_decimal(values.type)
        return as_text(values) if is_stored_as_text else values
