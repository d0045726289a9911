"""One open connection, on which a workflow's statements run as they are written."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from etl_core.automation.workflows.attachments import Attachments
from etl_core.automation.workflows.copying import Copy
from etl_core.automation.workflows.faults import StatementRefused, StepFailed
from etl_core.automation.workflows.statements import Statement
from etl_core.databases import Database, reason

_BRACKETING = r"BEGIN(?:\s+(?:TRANSACTION|WORK|IMMEDIATE))?$|START\s+TRANSACTION|COMMIT|END"
_ABANDONING = r"ROLLBACK(?!.*\bTO\b)|ABORT"
_NO_TRANSACTION = r"VACUUM|(?:FORCE\s+)?CHECKPOINT|(?:CREATE|DROP|REINDEX)\s[\w\s]*?\bCONCURRENTLY"
_LEAVES_STATE = (
    r"SET|USE|LOAD|PRAGMA|PREPARE|ATTACH|CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP|TEMPORARY|SECRET)"
)


class Session:
    def __init__(self, url: sa.URL, database: Database) -> None:
        self.url, self.database = url, database
        self.dialect = database.connection.dialect.name
        self.has_state = False
        """Closing it would lose something, such as a temporary table."""
        self.driver: Any = database.connection.connection.dbapi_connection
        self._afterwards: list[str] = []
        if self.dialect == "duckdb":
            # Or it looks for a missing table among Python's variables, and draws on the output.
            self.rows("SET python_enable_replacements = false; SET enable_progress_bar = false")
        self._attachments = Attachments(self.rows, self.dialect == "duckdb")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turn a driver's error into `StatementRefused`."""
        try:
            yield
        except self.database.errors as error:
            cause = getattr(error, "orig", error)
            raise StatementRefused(
                reason(self.url, error), type(cause).__name__, str(cause)
            ) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Open a transaction that rolls back unless committed. Raises `StatementRefused`."""
        with self._translating():
            self._attachments.begin()
            self._afterwards = []
            try:
                # Translated within, since a handler's pattern may be for a busy database.
                with self.database.transaction(), self._translating():
                    yield
            except Exception:
                with suppress(*self.database.errors):
                    self._attachments.rolled_back()
                raise
        self._finish()

    def _finish(self) -> None:
        """Run what no transaction can hold. A fault here must not set the handler off."""
        try:
            with self._translating():
                for sql in self._afterwards:
                    self._autocommit(sql)
                self._attachments.committed()
        except StatementRefused as error:
            raise StepFailed(f"The step is committed, but tidying up failed: {error}") from None

    def _autocommit(self, sql: str) -> None:
        if self.dialect != "postgresql":
            self.rows(sql)
            return
        self.driver.autocommit = True
        try:
            self.rows(sql)
        finally:
            self.driver.autocommit = False

    def release_files(self) -> None:
        """Let go of the attached DuckDB files until the next transaction."""
        with suppress(*self.database.errors):
            self._attachments.release_files()

    def run(self, statement: Statement) -> int:
        """Run a statement within `transaction`, and return its count of rows."""
        self.has_state |= statement.starts(_LEAVES_STATE)
        # Generated SQL is made from data, so the database too must see only one statement in it.
        must_check = statement.is_generated and self.dialect == "duckdb"
        if must_check and len(self.driver.extract_statements(statement.text)) != 1:
            raise StepFailed(f"This is not exactly one statement: {statement.text}")
        if statement.starts(_ABANDONING):
            raise StepFailed("A step is one transaction, so it cannot hold a ROLLBACK.")
        if statement.starts(_NO_TRANSACTION):
            self._afterwards.append(statement.text)
        elif not (statement.starts(_BRACKETING) or self._attachments.takes(statement)):
            return self._execute(statement)
        return 0

    def _execute(self, statement: Statement) -> int:
        if copy := Copy.of(statement):
            copy.make_folder()
        if self.dialect == "duckdb":
            return self._execute_on_duckdb(statement)
        with closing(self.driver.cursor()) as cursor:
            if self.dialect != "postgresql":
                cursor.execute(statement.text)
            elif statement.starts(r"COPY\b[\s\S]*\b(?:TO\s+STDOUT|FROM\s+STDIN)"):
                raise StepFailed("A COPY needs a file, as in: COPY orders TO 'orders.csv'.")
            elif copy:
                copy.stream(cursor)
            else:  # the protocol for binary results takes one statement only
                cursor.execute(statement.text, binary=statement.is_generated)
            return max(int(cursor.rowcount), 0)

    def _execute_on_duckdb(self, statement: Statement) -> int:
        if statement.starts("SELECT|FROM"):  # it is lazy: a late row fails only when it is fetched
            return len(self.fetch(statement))
        result = self.driver.execute(statement.text)
        names, rows = [column[0] for column in result.description or ()], result.fetchall()
        return int(rows[0][0]) if names == ["Count"] and len(rows) == 1 else len(rows)

    def fetch(self, statement: Statement) -> pa.Table:
        """Run a query within `transaction`, and return its result."""
        if self.dialect == "duckdb":
            result = self.driver.sql(statement.text)
            return pa.table({}) if result is None else result.to_arrow_table()
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(statement.text)
            names = [column[0] for column in cursor.description or ()]
            rows = cursor.fetchall() if names else []
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        return pa.table([_to_arrow(values) for values in columns], names)

    def rows(self, sql: str) -> list[Any]:
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []


def _to_arrow(values: Sequence[Any]) -> pa.Array:
    """Make a column of the values, as text if Arrow has no one exact type for them."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) < 2 and dict not in kinds:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(values)
    return pa.array([_as_text(value) for value in values], pa.string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
