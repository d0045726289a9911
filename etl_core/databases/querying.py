"""Questions to a target database, outside any run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from etl_core.databases import DATABASES, FILE_DATABASES, Database, TableName, connect, reason
from etl_core.errors import DatabaseUnavailable


@contextmanager
def read_only(url: sa.URL, locks: Sequence[TableName] = ()) -> Iterator[Database]:
    """Open a transaction that is rolled back. Raises `DatabaseUnavailable` for any complaint."""
    with connect(url) as database:
        try:
            with database.transaction(locks):
                yield database
        except database.errors as error:
            message = f"The database cannot be asked: {reason(url, error)}."
            raise DatabaseUnavailable(message) from None


def as_seen_from(database: Database, url: sa.URL, name: TableName) -> TableName:
    """Name another connection's table as this one does, supposing that it can reach it."""
    if database.reaches_all_databases:
        name = replace(name, schema=name.schema or url.database)
    return database.catalog.resolve(name)


def may_lead_to(url: sa.URL, database: Database) -> bool:
    """Whether a URL reaches this database, by whichever account and name for its server.

    One that cannot be asked is taken to.
    """
    own = database.connection.engine.url
    if url.get_backend_name() in FILE_DATABASES:
        return Path(str(url.database)).resolve() == Path(str(own.database)).resolve()
    if DATABASES.get(url.get_backend_name(), Database) is not type(database):
        return False
    if url.database != own.database and not database.reaches_all_databases:
        return False
    if _address(url) != _address(own):
        with suppress(DatabaseUnavailable), read_only(url) as other:
            return other.server() == database.server()
    return True


def _address(url: sa.URL) -> tuple[object, ...]:
    return url.host, url.port, *map(url.query.get, ("host", "port", "unix_socket"))
