"""Connections, locks and errors of SQLite."""

import sqlite3
from contextlib import suppress
from decimal import Context, Decimal, InvalidOperation
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from etl_core.databases.database import Database, driver_error
from etl_core.databases.sqlite.catalog import SQLiteCatalog
from etl_core.databases.sqlite.dialect import SQLiteDialect
from etl_core.databases.sqlite.transfer import SQLiteTransfer

_WAIT_SECONDS = 600
_WIDE = Context(prec=76)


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
