"""A job's table, matched with the database's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from etl_core.databases.database import Database
from etl_core.databases.dialect import Sql
from etl_core.databases.table_schema import TableSchema, TargetColumn
from etl_core.databases.transfer import private

DIGEST = private("digest")
"""The column that carries `Dialect.digest` of a row beside its image."""


@dataclass(frozen=True)
class Target:
    live: TableSchema | None
    """None where the load creates the table."""
    schema: TableSchema
    """As it is once the load has created the table or added its columns."""
    columns: Mapping[str, TargetColumn]
    """The columns that are written, by the job's names for them."""

    @property
    def added(self) -> list[TargetColumn]:
        return list(self.schema.columns[len(self.live.columns) :]) if self.live else []

    def names(self, fields: Iterable[str]) -> list[str]:
        """The database's names for some of the job's columns."""
        return [self.columns[field].name for field in fields]

    def fields(self, names: Iterable[str]) -> list[str] | None:
        """The reverse of `names`. None if the job does not write them all."""
        by_name = {column.name: field for field, column in self.columns.items()}
        wanted = list(names)
        return [by_name[n] for n in wanted] if by_name.keys() >= set(wanted) else None


def digest(database: Database, table: sa.FromClause, columns: Iterable[str]) -> Sql:
    return database.dialect.digest([table.c[name] for name in columns])


def images(database: Database, table: sa.FromClause, schema: TableSchema) -> list[Sql]:
    return [
        database.dialect.image(table.c[name], schema[name]).label(name) for name in schema.stored
    ]


def everything(table: sa.FromClause) -> sa.Select[int]:
    """Select one row for each of the table's, to count them or test for any."""
    return sa.select(sa.literal_column("1", sa.Integer).label("one")).select_from(table)


def equal(
    database: Database,
    schema: TableSchema,
    table: sa.FromClause,
    other: sa.FromClause,
    columns: Sequence[str],
    other_columns: Sequence[str] = (),
) -> Sql:
    """Join on a key of `schema`, whose rows `table` holds, as that table compares it.

    The columns of `other` have the same names, unless they are given.
    """
    pairs = zip(columns, other_columns or columns, strict=True)
    same_key = database.dialect.same_key
    return sa.and_(*(same_key(table.c[a], other.c[b], schema[a]) for a, b in pairs))
