"""The types and SQL of PostgreSQL."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa

from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.parsing import JSON_STRING, Parsed, Stager, drops_digits, has_fewer
from etl_core.databases.table_schema import TableName, TargetColumn
from etl_core.tabular.arrays import Mask, matches, only, to_mask

# An assignment refuses what a cast would cut. The first character says whether it went through.
_TRY = """
DECLARE parsed {type};
BEGIN parsed := $1; RETURN format('+%s', parsed);
EXCEPTION WHEN OTHERS THEN RETURN '-' || SQLERRM; END
"""
_NO_EQUALITY = r"(json|jsonpath|xml|point|polygon|line|lseg|box|path|circle|.*\.(hstore|ltree))"
# These may print other digits than they were given, but they lose nothing.
_RESPELT = r"(.*\.)?(json|xml|inet|cidr|bytea|int[48](multi)?range|geo(metr|graph)y.*)(\[\])?"


class PostgreSQLDialect(Dialect):
    capabilities = Capabilities(
        STANDARD_TYPES,
        special_types={
            r".*\.citext": {"kind": "text"},
            "name": {"kind": "text", "bytes": 63},
            '"char"': {"kind": "text", "bytes": 1},
        },
        longest_name=63,
        rolls_back_truncate=True,
        returns_inserted=True,
        versions_rows=True,
        sums_rows=True,
        folds_text=False,
        temporary_table="CREATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP",
    )

    def folds(self, column: TargetColumn) -> bool:
        is_blind = column.declared.endswith("citext") or " COLLATE " in column.declared
        # Values that print differently may be equal too, as 1.0 and 1 are in jsonb.
        return is_blind or (column.parses_text and self.has_equality(column))

    def has_equality(self, column: TargetColumn) -> bool:
        return not re.fullmatch(_NO_EQUALITY, column.declared.removesuffix("[]"))

    def same_key(self, held: Sql, given: Sql, column: TargetColumn, type: pa.DataType) -> Sql:
        # Off the search path, citext's own = is not found, and that of text would be used.
        if column.declared.endswith(".citext"):
            operator = f"OPERATOR({column.declared.removesuffix('citext')}=)"
            return held.bool_op(operator)(given)
        return held == given

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        is_parsed = column.kind is None or type.partition(" COLLATE ")[0].endswith("]")
        return TargetColumn(name, type, holds=("text",)) if is_parsed else column

    def parse(self, rows: Stager, text: pa.Array, column: TargetColumn) -> Parsed:
        body = _TRY.format(type=column.declared).replace("\\", "\\\\").replace("'", "''")
        run_sql(
            self.connection,
            "CREATE OR REPLACE FUNCTION pg_temp.sheetdock_try(text) RETURNS text "
            f"LANGUAGE plpgsql AS E'{body}'",
        )
        given = self.new_column("given", "text")
        tried = self._select(rows, text, given, sa.func.pg_temp.sheetdock_try)
        passed, rest = to_mask(pc.starts_with(tried, "+")), pc.utf8_slice_codeunits(tried, 1)
        stored = only(rest, passed)
        return Parsed(stored, _lossy(text, stored, column.declared), only(rest, ~passed))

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


def _lossy(given: pa.Array, stored: pa.Array, declared: str) -> Mask:
    if re.fullmatch(_RESPELT, declared):
        return np.zeros(len(given), dtype=bool)
    if declared == "jsonb":  # which keeps only the last of two equal keys
        return has_fewer(given, stored, JSON_STRING)
    if declared in ("daterange", "datemultirange"):  # which drops a time of day
        return matches(given, r"(?s).*\d:\d.*") & ~matches(given, r"([^:]|[ T]00:00(:00)?)*")
    lossy = drops_digits(given, stored)
    if declared == "money":  # which passes over a thousands mark anywhere, so 1,5 would be 15
        for mark in ",.":
            is_decimal_mark = matches(stored, rf".*[{mark}]\d\d?\D*")
            lossy |= matches(given, rf".*\d?[{mark}](\d\d?|\d{{4,}})(\D.*)?") & ~is_decimal_mark
    return lossy
