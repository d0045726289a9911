"""One open connection, with its transactions and errors.

Its other jobs each have a class: `Catalog`, `Dialect` and `Transfer`. All four work for any
SQLAlchemy dialect, and an adapter overrides only where its database differs.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.dialect import Dialect, run_sql
from etl_core.databases.table_schema import TableName
from etl_core.databases.transfer import Transfer
from etl_core.errors import CommitInDoubt, DatabaseBusy, DatabaseUnavailable, DiskFull

TURN_SECONDS = 1.2
"""A little longer than PostgreSQL's autovacuum takes to give way to a waiting lock."""
_LOCK_TIMEOUT = re.compile(r"(?i)lock (wait |request )?time ?out|database (table )?is locked")
_NO_ROOM = re.compile(
    r"(?i)no space left|not enough space|disk (is )?full|disk quota|table '[^']*' is full"
)


class Database:
    dialect_class = Dialect
    catalog_class = Catalog
    transfer_class = Transfer
    reaches_all_databases = False
    """The server's databases are its schemas, so a connection to one can write to the others."""

    def __init__(self, connection: sa.Connection, waits_briefly: bool = False) -> None:
        self.connection, self.waits_briefly = connection, waits_briefly
        self._is_committing = False
        self.dialect = self.dialect_class(connection)
        self.catalog = self.catalog_class(self.dialect)
        self.rows = self.transfer_class(self.dialect)
        self.capabilities = self.dialect.capabilities

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        return sa.create_engine(url, poolclass=sa.NullPool)

    @classmethod
    @contextmanager
    def open(cls, engine: sa.Engine, waits_briefly: bool) -> Iterator[sa.Connection]:
        with engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self, locks: Sequence[TableName] = ()) -> Iterator[None]:
        """Begin a transaction, which rolls back unless `commit` is called.

        It waits for any other that locks one of the same tables. An error that is no fault of
        the SQL or the rows is raised as a `DatabaseUnavailable` of the right kind.
        """
        url, self._is_committing = self.connection.engine.url, False
        try:
            self.begin(bool(locks))
            for name in sorted({table.name.lower() for table in locks}):
                self.lock(name)
            if self.waits_briefly:
                self.limit_waiting()
            yield
        except self.errors as error:
            is_lost, is_busy = self._is_lost(error), self.is_busy(error)
            if self._is_committing and not (is_busy or self.is_refusal(error)):
                raise CommitInDoubt(self.unavailable(url, error)) from None
            if is_lost or is_busy or self.is_full(url, error):
                raise self.unavailable(url, error) from None
            raise
        finally:
            with suppress(*self.errors):  # a lost connection has rolled back already
                self.roll_back()
                self.end()
            self.rows.staged = []

    def begin(self, writing: bool) -> None:
        if writing:
            self.connection.execution_options(isolation_level="SERIALIZABLE")
        self.connection.begin()

    def lock(self, name: str) -> None:
        """Wait for a lock by this name, where beginning to write has not locked everything."""

    def limit_waiting(self) -> None:
        """Wait for another client's lock no longer than `TURN_SECONDS` from now on."""

    def server(self) -> Sequence[object]:
        """Return what tells this server from others, whatever name it was reached by."""
        return self.connection.engine.url.host, self.connection.engine.url.port

    def run(self, sql: str) -> sa.CursorResult[Any]:
        return run_sql(self.connection, sql)

    def commit(self) -> None:
        self._is_committing = True
        self.connection.commit()
        self._is_committing = False

    def roll_back(self) -> None:
        self.connection.rollback()

    def end(self) -> None:
        for name in self.rows.staged:
            self.run(f"DROP TABLE IF EXISTS {self.dialect.quote(name)}")
        self.connection.commit()

    def freeze(self) -> None:
        """Make all queries see one snapshot. Call it first in a transaction that only reads."""

    def read_without_locks(self) -> None:
        """Let a table be copied without holding up its writers. Call it first in a transaction."""

    @contextmanager
    def scratch(self, file: Path) -> Iterator[TableName]:
        """Open the place for private tables that outlast a transaction, and give a name in it.

        They are temporary tables, unless the connection cannot be held for long.
        """
        yield TableName("")

    @contextmanager
    def deleting_many(self, name: TableName) -> Iterator[None]:
        """Surrounds a statement that deletes many rows of a table."""
        yield

    def keep_writers_out(self, name: TableName) -> None:
        """Lock a table against other writers, where the isolation level has not done so."""

    def keep_new_children_out(self, name: TableName) -> None:
        """Likewise wait for, and keep out, those who add a row that refers to the table."""

    def grants_to_lock(self, name: TableName) -> list[Grant]:
        """List what the account lacks for `keep_writers_out`."""
        return []

    def check_constraints(self) -> None:
        """Check now what would otherwise wait for the commit."""

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return sa.exc.DBAPIError, self.connection.dialect.loaded_dbapi.Error

    def is_refusal(self, error: Exception) -> bool:
        """Whether the rows are at fault, and not the connection or the account."""
        names = {cls.__name__ for cls in type(driver_error(error)).__mro__}
        return bool(names & {"IntegrityError", "DataError"})

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        """Whether another client holds what was needed, so that a later try may succeed."""
        return False

    @classmethod
    def is_full(cls, url: sa.URL, error: Exception) -> bool:
        return bool(_NO_ROOM.search(cls.complaint(error)))

    def _is_lost(self, error: Exception) -> bool:
        connection = self.connection
        # SQLAlchemy does not see the errors of the bulk paths, which use the driver directly.
        if not connection.invalidated and connection.dialect.is_disconnect(
            driver_error(error), connection.connection, None
        ):
            connection.invalidate()
        return connection.invalidated

    @classmethod
    def complaint(cls, error: Exception) -> str:
        return str(driver_error(error)).strip().partition("\n")[0].rstrip(".")

    @classmethod
    def reason(cls, url: sa.URL, error: Exception) -> str:
        """Return the database's complaint in one line, with no password in it."""
        text = cls.complaint(error)
        for secret in (url.password, url.query.get("password")):
            if secret and isinstance(secret, str):
                text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return text

    @classmethod
    def unavailable(cls, url: sa.URL, error: Exception) -> DatabaseUnavailable:
        why = cls.reason(url, error)
        why = "another program holds a lock" if _LOCK_TIMEOUT.search(why) else why
        advice = f"{why}. Try again later, or tell an owner."
        if cls.is_full(url, error):
            return DiskFull.under(f"the database {PurePath(url.database or '').name}")
        if cls.is_busy(error):
            return DatabaseBusy(f"The database is busy: {advice}")
        return DatabaseUnavailable(f"The database cannot be reached: {advice}")


def driver_error(error: Exception) -> Any:
    """Unwrap the driver's own error from SQLAlchemy's."""
    return getattr(error, "orig", error)
