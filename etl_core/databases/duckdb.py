"""DuckDB. It reads Arrow in place, and lets one process at a time open a file."""

import re
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa
from filelock import FileLock

from etl_core.databases.database import STANDARD_TYPES, Capabilities, Database, Query, Sql
from etl_core.databases.declared import SINGLE_DIGITS, integer
from etl_core.databases.reflection import Catalog
from etl_core.databases.table_schema import Reference, TableName, TargetColumn
from etl_core.tabular import sql

_TURN_SECONDS = 600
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


class DuckDB(Database):
    capabilities = Capabilities(
        {**STANDARD_TYPES, "text": "VARCHAR", "key_text": "VARCHAR", "float": "DOUBLE"},
        own_types={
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
        deletes_parent_with_child=False,
        gains_from_indexes=False,
        folds_text=False,
    )
    _catalogs: dict[TableName, Catalog | None] | None = None
    _altering = False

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
        turn = (
            FileLock(f"{path}.lock", is_singleton=True)
            if path not in (None, "", ":memory:")
            else None
        )
        with (
            turn.acquire(_TURN_SECONDS, poll_interval=0.01) if turn else nullcontext(),
            _connect_when_free(engine) as connection,
        ):
            yield connection

    @property
    def _raw(self) -> Any:
        return self.connection.connection.dbapi_connection

    @contextmanager
    def steady(self) -> Iterator[None]:
        """Remembers the tables' structure, which no other process can change while the file is
        open. The caller's own DDL must go through `run` meanwhile."""
        self._catalogs = {}
        try:
            yield
        finally:
            self._catalogs = None

    def run(self, sql: str) -> sa.CursorResult[Any]:
        self._altering = True
        if self._catalogs:
            self._catalogs.clear()
        return super().run(sql)

    def begin(self, writing: bool) -> None:
        self._altering = False
        self.connection.begin()

    def end(self) -> None:
        for name in self.staged:
            self._raw.unregister(name)

    def is_refusal(self, error: Exception) -> bool:
        cause = getattr(error, "orig", error)
        return super().is_refusal(error) or isinstance(cause, duckdb.InvalidInputException)

    @classmethod
    def reason(cls, error: Exception) -> str:
        return sql.reason(getattr(error, "orig", error))

    def catalog(self, name: TableName) -> Catalog | None:
        if self._catalogs is None or self._altering:  # which may yet be rolled back
            return self._catalog(name)
        if name not in self._catalogs:
            self._catalogs[name] = self._catalog(name)
        return self._catalogs[name]

    def _catalog(self, name: TableName) -> Catalog | None:
        rows = self._raw.execute(_CATALOG, [name.name, name.schema]).fetchall()
        if not rows:
            return None
        table, indexes, triggers = rows[0][3:]
        columns = {
            name: replace(self.describe(name, type + _collation(name, table)), computed=computed)
            for name, type, computed, *_ in rows
        }
        return Catalog(columns, triggers, None if table else "it is a view", f"{table}{indexes}")

    def folds(self, column: TargetColumn) -> bool:
        return " COLLATE " in column.declared

    def referrers(self, name: TableName) -> list[Reference]:
        rows = self._raw.execute(_REFERRERS, [name.name, name.schema]).fetchall()
        return [Reference(TableName(t, name.schema), tuple(a), name, tuple(b)) for t, a, b in rows]

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        native = column.kind and column.declared.startswith(_NATIVE)
        return value if native or column.declared == "TIMESTAMP" else sa.cast(value, sa.String)

    def exactly(self, text: Sql) -> Sql:
        return sa.func.encode(sa.cast(text, sa.String))

    def digest(self, values: Sequence[Sql]) -> Sql:
        return sa.func.md5(sa.cast(sa.func.row(*values), sa.String))

    def fetch(self, *queries: Query) -> pa.Table:
        return pa.concat_tables(map(self._fetch, queries), promote_options="permissive")

    def _fetch(self, query: Query) -> pa.Table:
        compiled = query.compile(self.connection, compile_kwargs={"render_postcompile": True})
        values = [compiled.params[name] for name in compiled.positiontup or ()]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it advises sql(), which cannot run an INSERT
            return self._raw.execute(str(compiled), values).to_arrow_table()

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        types = (column.declared.partition(" COLLATE ") for column in columns)
        casts = (
            f"CAST(c{at} AS {type}){word}{collation} AS {self.quote(columns[at].name)}"
            for at, (type, word, collation) in enumerate(types)
        )
        numbered = rows.rename_columns([f"c{i}" for i in range(len(columns))])
        self._raw.register(name, self._raw.from_arrow(numbered).project(", ".join(casts)))

    def insert(self, name: TableName, rows: pa.Table) -> None:
        source = f"sheetdock_{len(self.staged)}"
        self.staged.append(source)
        self._raw.register(source, rows.rename_columns([f"c{i}" for i in range(rows.num_columns)]))
        columns = ", ".join(map(self.quote, rows.column_names))
        self._raw.execute(f"INSERT INTO {self.quote(name)} ({columns}) SELECT * FROM {source}")


def _collation(column: str, table_sql: str | None) -> str:
    """Only the CREATE statement tells of it."""
    name = f"{re.escape(column)}|{re.escape(sql.identifier(column))}"
    found = re.search(rf"[(,] ?(?:{name}) VARCHAR( COLLATE [\w.\"]+)", table_sql or "")
    return found[1] if found else ""


def _connect_when_free(engine: sa.Engine) -> sa.Connection:
    """Waits for another program, such as DuckDB's own shell, to close the file."""
    deadline = time.monotonic() + _OTHER_PROGRAM_SECONDS
    while True:
        try:
            return engine.connect()
        except sa.exc.DBAPIError as error:
            busy = "Could not set lock" in str(error) or "used by another process" in str(error)
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
