"""Connections, locks and errors of SQLite."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Context, Decimal, InvalidOperation
from hashlib import sha256
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from etl_core.databases.database import TURN_SECONDS, Database, driver_error
from etl_core.databases.sqlite.catalog import SQLiteCatalog
from etl_core.databases.sqlite.dialect import SQLiteDialect
from etl_core.databases.sqlite.transfer import SQLiteTransfer
from etl_core.databases.table_schema import TableName

_WAIT_SECONDS = 600
_LEAST_FREE_BYTES = 1 << 16
_WIDE_DECIMALS = Context(prec=76)


class _ExactSum:
    """A sum for SQL. SQLite's own adds decimals as floats, and fails on large integers."""

    total = Decimal(0)

    def step(self, value: object) -> None:
        with suppress(InvalidOperation):  # a column may hold anything
            self.total = _WIDE_DECIMALS.add(self.total, Decimal(str(value)))

    def finalize(self) -> str:
        return f"{self.total:f}"


def _hash(data: bytes) -> int:
    """Hash to 60 bits, which fit in one of SQLite's signed integers."""
    return int(sha256(data).hexdigest()[:15], 16)


def _add_functions(connection: Any, _: object) -> None:
    connection.create_aggregate("sheetdock_sum", 1, _ExactSum)
    connection.create_function("sheetdock_hash", 1, _hash)


class SQLite(Database):
    dialect_class = SQLiteDialect
    catalog_class = SQLiteCatalog
    transfer_class = SQLiteTransfer

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        # `begin` starts each transaction. The driver would start it late, and never before DDL.
        arguments = {"isolation_level": None, "timeout": _WAIT_SECONDS}
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
        sa.event.listen(engine, "connect", _add_functions)
        return engine

    def begin(self, writing: bool) -> None:
        if self.waits_briefly:
            self.run(f"PRAGMA busy_timeout = {TURN_SECONDS * 1000:.0f}")
        self.run("PRAGMA foreign_keys = ON")
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")

    @contextmanager
    def deleting_many(self, name: TableName) -> Iterator[None]:
        """Index child tables during the delete, or SQLite would scan them for each row."""
        quote, indexes = self.dialect.quote, list[str]()
        for link in self.catalog.referrers(name):
            columns = ", ".join(map(quote, link.columns))
            same = " AND ".join(f"{quote(column)} = 0" for column in link.columns)
            plan = self.run(f"EXPLAIN QUERY PLAN SELECT 1 FROM {quote(link.child)} WHERE {same}")
            if plan.all()[0].detail.startswith("SCAN"):
                indexes.append(f"{self.capabilities.temporary_prefix}children_{len(indexes)}")
                self.run(f"CREATE INDEX {indexes[-1]} ON {quote(link.child)} ({columns})")
        yield
        for index in indexes:  # after a failure, the rollback drops them
            self.run(f"DROP INDEX {index}")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        return _primary_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

    @classmethod
    def is_full(cls, url: sa.URL, error: Exception) -> bool:
        """With no room for its side files, SQLite reports only an I/O error."""
        if _primary_code(error) in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            return shutil.disk_usage(Path(url.database or "").parent).free < _LEAST_FREE_BYTES
        return super().is_full(url, error)


def _primary_code(error: Exception) -> int:
    """Return SQLite's error code, without the detail in its upper bits."""
    return getattr(driver_error(error), "sqlite_errorcode", 0) & 0xFF
