"""Questions to a target database, outside any run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from etl_core.databases import Database, TableName, connect, reason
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
