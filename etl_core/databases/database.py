"""The general path, for any SQLAlchemy dialect. A database overrides only where it differs.

Rows that are fetched come back as an *image*: in whatever form lets `stage` and `insert` put
exactly the same values back. Both also take a job's typed values.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import declared, reflection
from etl_core.databases.fetched import to_arrow
from etl_core.databases.reflection import Catalog
from etl_core.databases.table_schema import (
    Reference,
    TableName,
    TableSchema,
    TargetColumn,
    relation,
    spelt_like,
)
from etl_core.tabular.display import as_text

Sql = sa.ColumnElement[Any]
Query = sa.Select[*tuple[Any, ...]] | sa.Insert
Pairs = Sequence[tuple[Sql, Sql]]
"""A table's expressions, each beside the staged column that it must equal."""

_BATCH_ROWS = 5_000
_SCHEMAS: dict[tuple[sa.URL, TableName], tuple[Catalog, TableSchema]] = {}


@dataclass(frozen=True, eq=False)
class Capabilities:
    created_types: Mapping[str, str]
    """By job type. `key_text` is for text that is indexed, and `digest` for `Database.digest`."""
    own_types: Mapping[str, declared.Traits]
    longest_name: int = 128
    rolls_back_ddl: bool = True
    rolls_back_truncate: bool = False
    returns_inserted: bool = False
    versions_rows: bool = False
    """It has `row_version`, and `freeze` gives one snapshot."""
    deletes_parent_with_child: bool = True
    gains_from_indexes: bool = True
    folds_text: bool = True
    """Two different texts may count as one key."""
    temporary_table: str = "CREATE TEMPORARY TABLE {name} ({columns})"
    temporary_prefix: str = "sheetdock_"
    add_column: str = "ADD COLUMN {name} {type}"
    retype_column: str | None = "ALTER COLUMN {name} TYPE {type} USING CAST({name} AS {type})"
    allow_nulls: str | None = "ALTER COLUMN {name} DROP NOT NULL"


@dataclass(frozen=True)
class Grant:
    privilege: str
    statement: str


STANDARD_TYPES = {
    "text": "TEXT",
    "key_text": "TEXT",
    "digest": "TEXT",
    "integer": "BIGINT",
    "decimal": "DECIMAL({precision},{scale})",
    "float": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "time": "TIME",
    "duration": "INTERVAL",
    "uuid": "UUID",
}


class Database:
    """One open connection."""

    capabilities: ClassVar[Capabilities] = Capabilities(STANDARD_TYPES, {})

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.staged: list[str] = []

    # Connecting

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        return sa.create_engine(url, poolclass=sa.NullPool)

    @classmethod
    @contextmanager
    def open(cls, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self, turns: Sequence[TableName] = ()) -> Iterator[None]:
        """Rolls back unless `commit` is called. Those who name the same tables take turns."""
        try:
            self.begin(bool(turns))
            for name in sorted({turn.name.lower() for turn in turns}):
                self.take_turn(name)
            yield
        finally:
            with suppress(*self.errors):  # a lost connection has rolled back already
                self.connection.rollback()
                self.end()
            self.staged = []

    def begin(self, writing: bool) -> None:
        if writing:
            self.connection.execution_options(isolation_level="SERIALIZABLE")
        self.connection.begin()

    def take_turn(self, name: str) -> None:
        """Waits for a lock by this name, where beginning to write has not locked everything."""

    def commit(self) -> None:
        self.connection.commit()

    def end(self) -> None:
        for name in self.staged:
            self.run(f"DROP TABLE IF EXISTS {self.quote(name)}")
        self.connection.commit()

    def freeze(self) -> None:
        """First in a transaction that only looks: all its queries then see the same moment."""

    def keep_writers_out(self, name: TableName) -> None:
        """Until the transaction ends. On the general path, its isolation level does that."""

    def check_constraints(self) -> None:
        """Checks now what would otherwise wait for the commit."""

    # Errors

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return sa.exc.DBAPIError, self.connection.dialect.loaded_dbapi.Error

    def is_refusal(self, error: Exception) -> bool:
        """Whether the rows are at fault, and not the connection or the account."""
        names = {cls.__name__ for cls in type(getattr(error, "orig", error)).__mro__}
        return bool(names & {"IntegrityError", "DataError"})

    @classmethod
    def reason(cls, error: Exception) -> str:
        return str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")

    # Structure

    def table_schema(self, name: TableName) -> TableSchema | None:
        if name.schema == self.connection.dialect.default_schema_name:
            name = TableName(name.name)
        if (catalog := self.catalog(name)) is None:
            other = spelt_like(name.name, self.table_names(name.schema))
            if other not in (None, name.name):
                return self.table_schema(TableName(str(other), name.schema))
            lower = name.schema and name.schema.lower()
            return self.table_schema(TableName(name.name, lower)) if lower != name.schema else None
        key = (self.connection.engine.url, name)
        if catalog.stamp is None or key not in _SCHEMAS or _SCHEMAS[key][0] != catalog:
            _SCHEMAS[key] = catalog, reflection.reflect(self.connection, name, catalog)
        return _SCHEMAS[key][1]

    def catalog(self, name: TableName) -> Catalog | None:
        if name.name not in self.table_names(name.schema):
            return None
        columns = sa.inspect(self.connection).get_columns(name.name, name.schema)
        types = {c["name"]: c["type"].compile(self.connection.dialect) for c in columns}
        return Catalog({n: self.describe(n, declared) for n, declared in types.items()}, True)

    def table_names(self, schema: str | None = None) -> list[str]:
        return reflection.table_names(self.connection, schema)

    def referrers(self, name: TableName) -> list[Reference]:
        return [link for link in reflection.all_references(self.connection) if link.parent == name]

    def hides_rows(self, name: TableName) -> bool:
        """Whether row-level security applies to this account."""
        return False

    def folds(self, column: TargetColumn) -> bool:
        """Whether two different texts may count as one key."""
        return column.kind == "text" and self.capabilities.folds_text

    def describe(self, name: str, type: str) -> TargetColumn:
        return _described(self.capabilities, name, type)

    def new_column(self, name: str, kind: str, **sizes: int | None) -> TargetColumn:
        return self.describe(name, self.capabilities.created_types[kind].format(**sizes))

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        """Besides SQL's privileges: CREATE for a table that is missing, ALTER to add columns."""
        return []

    # SQL

    def run(self, sql: str) -> sa.CursorResult[Any]:
        return self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})

    def quote(self, name: str | TableName) -> str:
        if isinstance(name, TableName):
            return ".".join(self.quote(part) for part in (name.schema, name.name) if part)
        marks = self.connection.dialect.identifier_preparer
        close = marks.final_quote
        return f"{marks.initial_quote}{name.replace(close, close * 2)}{close}"

    def definition(self, column: TargetColumn) -> str:
        return f"{self.quote(column.name)} {column.declared}"

    def bound(self, value: Any) -> Sql:
        """One typed value, as the database stores it."""
        stored = self.encode(pa.array([value]))[0].as_py()
        return sa.bindparam(None, stored, type_=sa.types.NullType())

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        return value

    def exactly(self, text: Sql) -> Sql:
        """Text that compares by its characters, whatever the collation."""
        return text

    def digest(self, values: Sequence[Sql]) -> Sql:
        """Text that is equal for two rows only if all their values are."""
        texts = [sa.cast(value, sa.Unicode) for value in values]
        sized = (sa.cast(sa.func.char_length(text), sa.Unicode) + ":" + text for text in texts)
        return reduce(operator.add, (sa.func.coalesce(text, "-") for text in sized))

    def row_version(self, name: TableName) -> Sql:
        """A number that changes whenever a row is written. Only where `versions_rows`."""
        raise NotImplementedError

    def as_text(self, image: pa.Array, column: TargetColumn) -> pa.Array:
        """An image's values in a spelling that the job's types read."""
        return as_text(image)

    # Rows

    def fetch(self, *queries: Query) -> pa.Table:
        """The rows of one query, or of several with the same columns."""
        rows: list[Any] = []
        for query in queries:
            result = self.connection.execute(query)
            names = list(result.keys())
            rows += result.all()
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        return pa.table([to_arrow(values) for values in columns], names)

    def count(self, rows: sa.Select[Any], most: int | None = None) -> int:
        """Stops at `most`, so that the cost need not follow the size of a table."""
        total = sa.select(sa.func.count().label("n")).select_from(rows.limit(most).subquery())
        return int(self.fetch(total)["n"][0].as_py())

    def stage(
        self, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str] = ()
    ) -> sa.TableClause:
        """A temporary table with these rows, until the transaction ends."""
        name = f"{self.capabilities.temporary_prefix}{len(self.staged)}"
        self.staged.append(name)
        self.fill_staging(name, columns, rows.select([column.name for column in columns]), index)
        return relation(TableName(name), (column.name for column in columns))

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        definitions = ", ".join(map(self.definition, columns))
        self.run(
            self.capabilities.temporary_table.format(name=self.quote(name), columns=definitions)
        )
        self.insert(TableName(name), rows)

    def insert(self, name: TableName, rows: pa.Table) -> None:
        """The bulk path."""
        keys = [f"p{position}" for position in range(rows.num_columns)]
        values: dict[str, Any] = dict(zip(rows.column_names, map(sa.bindparam, keys), strict=True))
        table = relation(name, rows.column_names)
        statement = table.insert().values(values).compile(self.connection)
        for batch in rows.to_batches(_BATCH_ROWS):
            columns = (self.encode(column).to_pylist() for column in batch.columns)
            records: list[Any] = list(zip(*columns, strict=True))
            if not statement.positional:
                records = [dict(zip(keys, record, strict=True)) for record in records]
            if records:
                self.connection.exec_driver_sql(str(statement), records)

    def restore(self, schema: TableSchema, rows: pa.Table) -> None:
        """Inserts whole rows, with the ids that they had."""
        self.insert(schema.name, rows)

    def encode(self, values: pa.Array) -> pa.Array:
        """Typed values in a form that the driver takes."""
        return values

    def delete(self, table: sa.TableClause, pairs: Pairs) -> int:
        """How many rows went, or -1 where the driver does not say."""
        return self.connection.execute(table.delete().where(*matching(pairs))).rowcount


def matching(pairs: Pairs) -> list[Sql]:
    """A digest after a key is kept from the join, or the planner would take that of every row."""
    same = [own == staged for own, staged in pairs]
    if len(pairs) > 1 and not isinstance(pairs[-1][0], sa.ColumnClause):
        same[-1] = sa.case((same[-1], 1), else_=0) == 1
    return list(same)


@lru_cache(maxsize=4096)
def _described(capabilities: Capabilities, name: str, type: str) -> TargetColumn:
    return declared.describe(name, type, capabilities.own_types)
