"""Connections to the databases that Sheetdock writes to."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from etl_core.databases.database import Database
from etl_core.databases.dialect import Sql
from etl_core.databases.duckdb.database import DuckDB
from etl_core.databases.mysql.database import MySQL
from etl_core.databases.postgresql.database import PostgreSQL
from etl_core.databases.sqlite.database import SQLite
from etl_core.databases.sqlserver import SQLServer
from etl_core.databases.table_schema import Reference, TableName, TableSchema, TargetColumn, Unique
from etl_core.databases.target import DIGEST, Target, digest, equal, everything, images
from etl_core.databases.transfer import ROW
from etl_core.errors import SettingsError

__all__ = [
    "DIGEST",
    "ROW",
    "Database",
    "Reference",
    "Sql",
    "TableName",
    "TableSchema",
    "Target",
    "TargetColumn",
    "Unique",
    "connect",
    "digest",
    "equal",
    "everything",
    "images",
    "reason",
]

DATABASES: dict[str, type[Database]] = {
    "duckdb": DuckDB,
    "mariadb": MySQL,
    "mssql": SQLServer,
    "mysql": MySQL,
    "postgres": PostgreSQL,
    "postgresql": PostgreSQL,
    "sqlite": SQLite,
}
FILE_DATABASES = ("duckdb", "sqlite")


class _Held(threading.local):
    def __init__(self) -> None:
        self.open: dict[tuple[sa.URL, str], Database] = {}


_held = _Held()


@contextmanager
def connect(url: sa.URL, purpose: str = "target") -> Iterator[Database]:
    """Connect, or raise `DatabaseUnavailable`. Nested calls for one purpose share a connection.

    A connection to a target waits only briefly for other programs, and then raises `DatabaseBusy`.
    """
    held = _held.open.get((url, purpose))
    if held and not held.connection.invalidated:
        yield held
        return
    kind, briefly = _kind(url), purpose == "target"
    with ExitStack() as stack:
        try:
            if url.get_backend_name() in FILE_DATABASES and url.database:
                Path(url.database).parent.mkdir(parents=True, exist_ok=True)
            database = kind(stack.enter_context(kind.open(_engine(url), briefly)), briefly)
        except (sa.exc.DBAPIError, OSError) as error:
            raise kind.unavailable(url, error) from None
        _held.open[url, purpose] = database
        stack.callback(_held.open.pop, (url, purpose), None)
        yield database


def reason(url: sa.URL, error: Exception) -> str:
    """Return the database's complaint in one line, with no password in it."""
    return _kind(url).reason(url, error)


def _kind(url: sa.URL) -> type[Database]:
    return DATABASES.get(url.get_backend_name(), Database)


@lru_cache(maxsize=32)
def _engine(url: sa.URL) -> sa.Engine:
    try:
        return _kind(url).engine(url)
    except (sa.exc.ArgumentError, ImportError) as error:
        raise SettingsError(
            f'No driver for "{url.drivername}" is installed ({error}). '
            "Install it, or mend the connection in sheetdock.toml."
        ) from None
