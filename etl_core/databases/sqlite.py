"""SQLite. A declared type is only a hint, and dates and times are stored as ISO text."""

import operator
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Context, Decimal, InvalidOperation
from functools import reduce
from hashlib import sha256
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.catalog import Catalog
from etl_core.databases.database import Database, driver_error
from etl_core.databases.declared import integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn, Unique
from etl_core.databases.transfer import Pairs, Transfer
from etl_core.tabular.display import EXCEL_DIGITS, as_text

_WAIT_SECONDS = 600
_WIDE = Context(prec=76)
_AS_TEXT = ("text", "uuid", "date", "datetime", "time", "duration", "decimal")
_NUMBER = {"kind": "decimal", "digits": EXCEL_DIGITS}


class _ExactSum:
    """An aggregate. SQLite's own adds decimals in binary, and fails on large integers."""

    total = Decimal(0)

    def step(self, value: object) -> None:
        with suppress(InvalidOperation):  # a column may hold anything
            self.total = _WIDE.add(self.total, Decimal(str(value)))

    def finalize(self) -> str:
        return f"{self.total:f}"


def _add_functions(connection: Any, _: object) -> None:
    connection.create_aggregate("sheetdock_sum", 1, _ExactSum)
    connection.create_function("sheetdock_hash", 1, lambda b: int(sha256(b).hexdigest()[:15], 16))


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


class SQLiteCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        query = sa.text("SELECT type, sql FROM sqlite_master WHERE tbl_name = :name ORDER BY name")
        entries = self.connection.execute(query, {"name": name.name}).all()
        kinds = {entry.type for entry in entries}
        if name.schema or not kinds & {"table", "view"}:
            return None
        rows = run_sql(self.connection, f"PRAGMA table_xinfo({self.dialect.quote(name)})").all()
        keys = [row for row in rows if row.pk]
        columns = {
            row.name: self.dialect.describe(row.name, row.type) for row in rows if row.hidden != 1
        }
        if len(keys) == 1 and keys[0].type.upper() == "INTEGER":  # the row id
            columns[keys[0].name] = replace(columns[keys[0].name], is_identity=True, nullable=False)
        unfit = "it is a view" if "view" in kinds else None
        return TableFacts(columns, "trigger" in kinds, unfit, str(entries))

    def table_schema(self, name: TableName) -> TableSchema | None:
        """SQLAlchemy misses some unique constraints, and the collations of all."""
        if (schema := super().table_schema(name)) is None:
            return None
        uniques = list(schema.uniques)
        collated: dict[str, str] = {}
        for index in run_sql(
            self.connection, f"PRAGMA index_list({self.dialect.quote(schema.name)})"
        ).all():
            rows = run_sql(self.connection, f"PRAGMA index_xinfo({self.dialect.quote(index.name)})")
            parts = [(row.name, row.coll) for row in rows if row.key]
            if index.unique and not index.partial and all(column for column, _ in parts):
                folded = any(collation.upper() != "BINARY" for _, collation in parts)
                sql = [
                    f"{self.dialect.quote(column)} COLLATE {collation}"
                    for column, collation in parts
                ]
                uniques.append(Unique(tuple(c for c, _ in parts), tuple(sql) if folded else ()))
                collated |= {
                    c: f" COLLATE {name}" for c, name in parts if folded and index.origin != "c"
                }
        columns = [
            replace(c, declared=c.declared + collated.get(c.name, "")) for c in schema.columns
        ]
        return replace(schema, columns=tuple(columns), uniques=tuple(dict.fromkeys(uniques)))


class SQLiteTransfer(Transfer):
    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        super().fill_staging(name, columns, rows, index)
        if index:
            columns_sql = ", ".join(map(self.dialect.quote, index))
            run_sql(self.connection, f"CREATE INDEX {name}_index ON {name} ({columns_sql})")

    def delete(self, table: sa.TableClause, pairs: Pairs) -> int:
        live, staged = zip(*pairs, strict=True)
        statement = table.delete().where(sa.tuple_(*live).in_(sa.select(*staged)))
        return self.connection.execute(statement).rowcount


class SQLite(Database):
    dialect_class = SQLiteDialect
    catalog_class = SQLiteCatalog
    transfer_class = SQLiteTransfer

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        # Left to itself, the driver begins late, and not before DDL.
        arguments = {"isolation_level": None, "timeout": _WAIT_SECONDS}
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
        sa.event.listen(engine, "connect", _add_functions)
        return engine

    def begin(self, writing: bool) -> None:
        self.run("PRAGMA foreign_keys = ON")
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        code = getattr(driver_error(error), "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
