"""What a person's jobs have in their tables: the job's columns, and no others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress

import pyarrow as pa

from etl_core.api.permissions import Permissions
from etl_core.databases.querying import read_only
from etl_core.downloads.contents import Contents
from etl_core.downloads.values import displayed
from etl_core.errors import UsageError
from etl_core.read.types import NUMBER_TYPES


@dataclass(frozen=True)
class TablePage:
    rows: pa.Table
    """As text, under the job's headers."""
    total: int
    exists: bool
    numbers: tuple[str, ...]
    """The headers of the number columns."""


@dataclass(frozen=True)
class Tables:
    permissions: Permissions

    def page(self, job: str, table: str, offset: int = 0, limit: int = 100) -> TablePage:
        with contents_of(self.permissions, job) as tables:
            contents = next(
                (contents for contents in tables if contents.table.table == table), None
            )
            if contents is None:
                raise UsageError(f'The job "{job}" has no table "{table}".')
            cells = contents.cells(max(offset, 0), max(limit, 0))
            headers = [contents.table.header(name) for name in cells]
            # Several columns may be read from under one header.
            names = headers if len(set(headers)) == len(headers) else list(cells)
            columns = [contents.table.columns[name] for name in cells]
            rows = pa.table([*map(displayed, cells.values(), columns)], names)
            numbers = (c.type in NUMBER_TYPES and not c.lookup for c in columns)
            return TablePage(
                rows, contents.count(), bool(contents.schema), tuple(compress(names, numbers))
            )


@contextmanager
def contents_of(permissions: Permissions, name: str) -> Iterator[list[Contents]]:
    """Open all of a job's tables within one transaction."""
    job = permissions.job(name)
    if job.is_wildcard:
        raise UsageError(
            f'The job "{name}" names a table after each file, so it has none of its own.'
        )
    with read_only(permissions.folder.url(job.connection)) as database:
        yield [Contents.of(database, job, table) for table in job.tables]
