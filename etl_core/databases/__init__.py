"""Connections to the databases that Sheetdock writes to."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from etl_core.databases.database import Database
from etl_core.databases.duckdb import DuckDB
from etl_core.databases.mysql import MySQL
from etl_core.databases.postgresql import PostgreSQL
from etl_core.databases.sqlite import SQLite
from etl_core.databases.sqlserver import SQLServer
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn
from etl_core.errors import DatabaseUnavailable, SettingsError

__all__ = ["Database", "TableName", "TableSchema", "TargetColumn", "connect", "reason"]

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
    """Raises `DatabaseUnavailable`. Nested calls for one purpose share the outer connection."""
    held = _held.open.get((url, purpose))
    if held and not held.connection.invalidated:
        yield held
        return
    kind = _kind(url)
    with ExitStack() as stack:
        try:
            if url.get_backend_name() in FILE_DATABASES and url.database:
                Path(url.database).parent.mkdir(parents=True, exist_ok=True)
            database = kind(stack.enter_context(kind.open(_engine(url))))
        except (sa.exc.DBAPIError, OSError) as error:
            raise DatabaseUnavailable(
                f"The database cannot be reached: {reason(url, error)}. "
                "Try again later, or tell an owner."
            ) from None
        _held.open[url, purpose] = database
        stack.callback(_held.open.pop, (url, purpose), None)
        yield database


def reason(url: sa.URL, error: Exception) -> str:
    """The database's complaint in one line, with no password in it."""
    text = _kind(url).reason(error)
    for secret in (url.password, url.query.get("password")):
        if secret and isinstance(secret, str):
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return text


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
