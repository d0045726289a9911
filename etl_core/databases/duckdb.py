"""DuckDB. It reads Arrow in place, and lets one process at a time open a file."""

import re
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa
from filelock import FileLock, Timeout

from etl_core.databases.catalog import Catalog
from etl_core.databases.database import Database, driver_error
from etl_core.databases.declared import SINGLE_DIGITS, integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, TableSchema, TargetColumn
from etl_core.databases.transfer import Query, Transfer
from etl_core.tabular import sql

_LOCK_SECONDS = 600
_OTHER_PROGRAM_SECONDS = 30
# Arrow carries these exactly; every other type is imaged as text.
_NATIVE = ("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE", "DECIMAL", "VARCHAR", "DATE")
_HERE = "database_name = current_database() AND schema_name = coalesce($2, current_schema())"
_CATALOG = f"""
SELECT column_name, data_type, is_generated,
       (SELECT sql FROM duckdb_tables() WHERE table_name = $1 AND {_HERE}),
       (SELECT string_agg(sql, '') FROM duckdb_indexes() WHERE table_name = $1 AND {_HERE}),
       EXISTS (FROM duckdb_triggers() WHERE table_name = $1 AND {_HERE})
FROM duckdb_columns() WHERE table_name = $1 AND {_HERE} ORDER BY column_index
"""
_REFERRERS = f"""
SELECT table_name, constraint_column_names, referenced_column_names FROM duckdb_constraints()
WHERE constraint_type = 'FOREIGN KEY' AND lower(referenced_table) = lower($1) AND {_HERE}
"""


class DuckDBDialect(Dialect):
    capabilities = Capabilities(
        {**STANDARD_TYPES, "text": "VARCHAR", "key_text": "VARCHAR", "float": "DOUBLE"},
        special_types={
            "float": {"kind": "float", "digits": SINGLE_DIGITS},
            "hugeint": integer(128),
            "utinyint": integer(8, signed=False),
            "usmallint": integer(16, signed=False),
            "uinteger": integer(32, signed=False),
            "ubigint|uhugeint": integer(64, signed=False),
            "timestamp_s": {"kind": "datetime", "scale": 0},
            "timestamp_ms": {"kind": "datetime", "scale": 3},
            "timestamp_ns": {"kind": "datetime", "low": -9_223_372_036, "high": 9_223_372_035},
        },
        longest_name=1024,
        rolls_back_truncate=True,
        returns_inserted=True,
        sums_rows=True,
        gains_from_indexes=False,
        folds_text=False,
    )

    def folds(self, column: TargetColumn) -> bool:
        return " COLLATE " in column.declared

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        native = column.kind and column.declared.startswith(_NATIVE)
        return value if native or column.declared == "TIMESTAMP" else sa.cast(value, sa.String)

    def exactly(self, text: Sql) -> Sql:
        return sa.func.encode(sa.cast(text, sa.String))

    def digest(self, values: Sequence[Sql]) -> Sql:
        return sa.func.md5(sa.cast(sa.func.row(*values), sa.String))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sum(sa.func.md5_number_lower(digest))


class DuckDBCatalog(Catalog):
    remembered: dict[TableName, TableFacts | None] | None = None
    is_altering = False

    def facts(self, name: TableName) -> TableFacts | None:
        if self.remembered is None or self.is_altering:  # which may yet be rolled back
            return self._read_facts(name)
        if name not in self.remembered:
            self.remembered[name] = self._read_facts(name)
        return self.remembered[name]

    def _read_facts(self, name: TableName) -> TableFacts | None:
        rows = _raw(self.connection).execute(_CATALOG, [name.name, name.schema]).fetchall()
        if not rows:
            return None
        table, indexes, triggers = rows[0][3:]
        columns = {
            name: replace(
                self.dialect.describe(name, type + _collation(name, table)), computed=computed
            )
            for name, type, computed, *_ in rows
        }
        return TableFacts(columns, triggers, None if table else "it is a view", f"{table}{indexes}")

    def referrers(self, name: TableName) -> list[Reference]:
        rows = _raw(self.connection).execute(_REFERRERS, [name.name, name.schema]).fetchall()
        return [Reference(TableName(t, name.schema), tuple(a), name, tuple(b)) for t, a, b in rows]

    # DuckDB checks a foreign key against the committed index, and it sets an indexed column by
    # deleting the row and inserting it again.

    def referrers_freed_by_commit(self, name: TableName) -> list[Reference]:
        return self.referrers(name)

    def pinned_columns(self, parent: TableSchema, link: Reference) -> Sequence[str]:
        return parent.indexed(parent.stored)


class DuckDBTransfer(Transfer):
    def update(
        self,
        schema: TableSchema,
        table: sa.TableClause,
        values: Mapping[str, Sql],
        where: Sequence[Sql],
    ) -> int:
        """Set the indexed columns only where they change, since a row's children forbid it."""
        if not (indexed := schema.indexed(values)):
            return super().update(schema, table, values, where)
        digest = self.dialect.digest
        same = digest([table.c[name] for name in indexed]) == digest([values[n] for n in indexed])
        if plain := {name: value for name, value in values.items() if name not in indexed}:
            super().update(schema, table, plain, [*where, same])
        super().update(schema, table, values, [*where, ~same])
        return -1

    def fetch(self, query: Query) -> pa.Table:
        compiled = query.compile(self.connection, compile_kwargs={"render_postcompile": True})
        values = [compiled.params[name] for name in compiled.positiontup or ()]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it advises sql(), which cannot run an INSERT
            return _raw(self.connection).execute(str(compiled), values).to_arrow_table()

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        types = (column.declared.partition(" COLLATE ") for column in columns)
        casts = (
            f"CAST(c{at} AS {type}){word}{collation} AS {self.dialect.quote(columns[at].name)}"
            for at, (type, word, collation) in enumerate(types)
        )
        numbered = rows.rename_columns([f"c{i}" for i in range(len(columns))])
        _raw(self.connection).register(
            name, _raw(self.connection).from_arrow(numbered).project(", ".join(casts))
        )

    def insert(self, name: TableName, rows: pa.Table) -> None:
        source = f"sheetdock_{len(self.staged)}"
        self.staged.append(source)
        _raw(self.connection).register(
            source, rows.rename_columns([f"c{i}" for i in range(rows.num_columns)])
        )
        columns = ", ".join(map(self.dialect.quote, rows.column_names))
        _raw(self.connection).execute(
            f"INSERT INTO {self.dialect.quote(name)} ({columns}) SELECT * FROM {source}"
        )


class DuckDB(Database):
    dialect_class = DuckDBDialect
    catalog_class = DuckDBCatalog
    transfer_class = DuckDBTransfer
    catalog: DuckDBCatalog

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        from duckdb_sqlalchemy import ConnectionWrapper

        # The dialect's own connect adds settings, and DuckDB then refuses to share the file
        # with a plain duckdb.connect() in the same program.
        def connect() -> ConnectionWrapper:
            settings: dict[str, Any] = dict(url.query)
            connection = duckdb.connect(url.database or ":memory:", config=settings)
            connection.execute("SET enable_progress_bar = false")  # it prints to standard output
            return ConnectionWrapper(connection)

        return sa.create_engine(url, poolclass=sa.NullPool, creator=connect)

    @classmethod
    @contextmanager
    def open(cls, engine: sa.Engine) -> Iterator[sa.Connection]:
        path = engine.url.database
        is_file = path not in (None, "", ":memory:")
        lock = FileLock(f"{path}.lock", is_singleton=True) if is_file else None
        with (
            lock.acquire(_LOCK_SECONDS, poll_interval=0.01) if lock else nullcontext(),
            _connect_when_free(engine) as connection,
        ):
            yield connection

    @contextmanager
    def steady(self) -> Iterator[None]:
        """Remember the tables' structure, which no other process can change while the file is
        open. The caller's own DDL must go through `run` meanwhile."""
        self.catalog.remembered = {}
        try:
            yield
        finally:
            self.catalog.remembered = None

    def run(self, sql: str) -> sa.CursorResult[Any]:
        self.catalog.is_altering = True
        if self.catalog.remembered:
            self.catalog.remembered.clear()
        return super().run(sql)

    def begin(self, writing: bool) -> None:
        self.catalog.is_altering = False
        self.connection.begin()

    def end(self) -> None:
        for name in self.rows.staged:
            _raw(self.connection).unregister(name)

    def is_refusal(self, error: Exception) -> bool:
        cause = driver_error(error)
        return super().is_refusal(error) or isinstance(cause, duckdb.InvalidInputException)

    @classmethod
    def complaint(cls, error: Exception) -> str:
        return sql.reason(driver_error(error))

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        held = ("Could not set lock", "used by another process", "Conflict on", "write conflict")
        return isinstance(error, Timeout) or any(words in cls.complaint(error) for words in held)


def _collation(column: str, table_sql: str | None) -> str:
    """Read a column's collation from the CREATE statement, since no catalog has it."""
    name = f"{re.escape(column)}|{re.escape(sql.identifier(column))}"
    match = re.search(rf"[(,] ?(?:{name}) VARCHAR( COLLATE [\w.\"]+)", table_sql or "")
    return match[1] if match else ""


def _raw(connection: sa.Connection) -> Any:
    return connection.connection.dbapi_connection


def _connect_when_free(engine: sa.Engine) -> sa.Connection:
    """Wait for another program, such as DuckDB's own shell, to close the file."""
    deadline = time.monotonic() + _OTHER_PROGRAM_SECONDS
    while True:
        try:
            return engine.connect()
        except sa.exc.DBAPIError as error:
            if not DuckDB.is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
