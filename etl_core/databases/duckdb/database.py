"""Connections, locks and errors of DuckDB."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import duckdb
import sqlalchemy as sa
from filelock import FileLock, Timeout

from etl_core.databases.database import TURN_SECONDS, Database, driver_error
from etl_core.databases.duckdb.catalog import DuckDBCatalog, driver_connection
from etl_core.databases.duckdb.dialect import DuckDBDialect
from etl_core.databases.duckdb.transfer import DuckDBTransfer
from etl_core.databases.table_schema import TableName
from etl_core.tabular import sql

_LOCK_SECONDS = 600
_OTHER_PROGRAM_SECONDS = 30


class DuckDB(Database):
    dialect_class = DuckDBDialect
    catalog_class = DuckDBCatalog
    transfer_class = DuckDBTransfer
    catalog: DuckDBCatalog

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        from duckdb_sqlalchemy import ConnectionWrapper

        # The dialect's own connect adds settings, and DuckDB then refuses to share the file
        # with a plain duckdb.connect() in the same program.
        def connect() -> ConnectionWrapper:
            settings: dict[str, Any] = dict(url.query)
            connection = duckdb.connect(url.database or ":memory:", config=settings)
            connection.execute("SET enable_progress_bar = false")  # it prints to standard output
            return ConnectionWrapper(connection)

        return sa.create_engine(url, poolclass=sa.NullPool, creator=connect)

    @classmethod
    @contextmanager
    def open(cls, engine: sa.Engine, waits_briefly: bool) -> Iterator[sa.Connection]:
        path = engine.url.database
        is_file = path not in (None, "", ":memory:")
        lock = FileLock(f"{path}.lock", is_singleton=True) if is_file else None
        with (
            lock.acquire(_LOCK_SECONDS, poll_interval=0.01) if lock else nullcontext(),
            _connect_when_free(
                engine, TURN_SECONDS if waits_briefly else _OTHER_PROGRAM_SECONDS
            ) as connection,
        ):
            yield connection

    @contextmanager
    def steady(self) -> Iterator[None]:
        """Remember the tables' structure, which no other process can change while the file is
        open. The caller's own DDL must go through `run` meanwhile."""
        self.catalog.remembered = {}
        try:
            yield
        finally:
            self.catalog.remembered = None

    @contextmanager
    def scratch(self, file: Path) -> Iterator[TableName]:
        """Attach a file, since a connection keeps every other process out of the database."""
        file.parent.mkdir(parents=True, exist_ok=True)
        name, path = f"{self.capabilities.temporary_prefix}scratch", str(file).replace("'", "''")
        driver_connection(self.connection).execute(f"ATTACH '{path}' AS {name}")
        try:
            yield TableName("", "main", database=name)
        finally:
            driver_connection(self.connection).execute(f"DETACH {name}")

    def run(self, sql: str) -> sa.CursorResult[Any]:
        self.catalog.is_altering = True
        if self.catalog.remembered:
            self.catalog.remembered.clear()
        return super().run(sql)

    def begin(self, writing: bool) -> None:
        self.catalog.is_altering = False
        self.connection.begin()

    def end(self) -> None:
        for name in self.rows.staged:
            driver_connection(self.connection).unregister(name)

    def is_refusal(self, error: Exception) -> bool:
        cause = driver_error(error)
        return super().is_refusal(error) or isinstance(cause, duckdb.InvalidInputException)

    @classmethod
    def complaint(cls, error: Exception) -> str:
        return sql.reason(driver_error(error))

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        held = ("Could not set lock", "used by another process", "Conflict on", "write conflict")
        return isinstance(error, Timeout) or any(words in cls.complaint(error) for words in held)


def _connect_when_free(engine: sa.Engine, seconds: float) -> sa.Connection:
    """Wait for another program, such as DuckDB's own shell, to close the file."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return engine.connect()
        except sa.exc.DBAPIError as error:
            if not DuckDB.is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
