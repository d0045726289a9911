"""Questions to a target database, outside any run."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from etl_core.databases import Database, connect, reason
from etl_core.errors import DatabaseUnavailable


@contextmanager
def asking(url: sa.URL) -> Iterator[Database]:
    """One transaction, which is rolled back. Raises `DatabaseUnavailable` for any complaint."""
    with connect(url) as database:
        try:
            with database.transaction():
                yield database
        except database.errors as error:
            message = f"The database cannot be asked: {reason(url, error)}."
            raise DatabaseUnavailable(message) from None
