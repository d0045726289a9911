"""The rows of a table that a load deletes although no row of the file is labelled so.

They may be the whole table, so they stay in the database until something needs each of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import Sql, TargetColumn, digest
from etl_core.databases.transfer import concat
from etl_core.errors import DatabaseBusy
from etl_core.write.modes import DiffQuery


@dataclass(frozen=True)
class Summary:
    count: int = 0
    checksums: Sequence[str] = ()
    totals: Mapping[str, list[str | None]] = field(default_factory=dict)
    """For each amount, by the table's name for it: its sum under each condition."""


@dataclass(frozen=True)
class Deletions:
    diff: DiffQuery
    conditions: Sequence[Sql]
    summary: Summary

    def first(self, most: int | None) -> pa.Table:
        queries = (self.diff.table_rows(condition).limit(most) for condition in self.conditions)
        return concat([self.diff.staging.database.rows.fetch(query) for query in queries])

    @cached_property
    def rows(self) -> pa.Table:
        """All of them. Ask in the transaction that counted them, before it writes."""
        rows = self.first(None)
        if len(rows) != self.summary.count:  # a scope may look at a table that is not locked
            raise DatabaseBusy("The database is busy: the rows to delete changed. Try again.")
        return rows


def summarise(
    diff: DiffQuery, conditions: Sequence[Sql], amounts: Sequence[TargetColumn]
) -> Summary:
    """Have the database count and add up the rows to delete."""
    database, rows = diff.staging.database, diff.removable
    sums = [
        sa.func.count(),
        database.dialect.checksum(digest(database, rows, diff.live.stored)),
        *(database.dialect.total(rows.c[column.name], column) for column in amounts),
    ]
    query = sa.select(*(sa.cast(s, sa.Unicode).label(f"sum{at}") for at, s in enumerate(sums)))
    summaries = [database.rows.fetch(query.where(condition)) for condition in conditions]
    counts, checksums, *totals = concat(summaries).to_pydict().values()
    by_name = {column.name: total for column, total in zip(amounts, totals, strict=True)}
    return Summary(sum(map(int, counts)), checksums, by_name)
