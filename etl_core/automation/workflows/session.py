"""One open connection, on which a workflow's statements run as they are written."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from etl_core.automation.workflows.attachments import Attachments
from etl_core.automation.workflows.copying import Copy
from etl_core.automation.workflows.faults import Failed, Refused
from etl_core.automation.workflows.statements import Statement
from etl_core.databases import Database, reason

_BRACKETING = r"BEGIN(?:\s+(?:TRANSACTION|WORK|IMMEDIATE))?$|START\s+TRANSACTION|COMMIT|END"
_ABANDONING = r"ROLLBACK(?!.*\bTO\b)|ABORT"
_NO_TRANSACTION = r"VACUUM|(?:FORCE\s+)?CHECKPOINT|(?:CREATE|DROP|REINDEX)\s[\w\s]*?\bCONCURRENTLY"
_LEAVES_STATE = (
    r"SET|USE|LOAD|PRAGMA|PREPARE|ATTACH|CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP|TEMPORARY|SECRET)"
)
_WRITTEN = """SELECT coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0)
FROM pg_stat_xact_user_tables"""


class Session:
    def __init__(self, url: sa.URL, database: Database) -> None:
        self.url, self.database = url, database
        self.dialect = database.connection.dialect.name
        self.has_state = False
        """Closing it would lose something, such as a temporary table."""
        self._raw: Any = database.connection.connection.dbapi_connection
        self._afterwards: list[str] = []
        if self.dialect == "duckdb":
            # Or it looks for a missing table among Python's variables, and draws on the output.
            self._rows("SET python_enable_replacements = false; SET enable_progress_bar = false")
        self._attachments = Attachments(self._rows, self.dialect == "duckdb")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self.database.errors as error:
            cause = getattr(error, "orig", error)
            raise Refused(reason(self.url, error), type(cause).__name__, str(cause)) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Rolls back unless `commit` is called."""
        with self._translating():
            self._attachments.begin()
            self._afterwards = []
            try:
                with self.database.transaction():
                    yield
            except Exception:
                with suppress(*self.database.errors):
                    self._attachments.rolled_back()
                raise
        self._finish()

    def commit(self) -> None:
        with self._translating():
            self.database.commit()

    def _finish(self) -> None:
        """What no transaction can hold. A fault here must not make a handler repeat the step."""
        try:
            with self._translating():
                for sql in self._afterwards:
                    self._alone(sql)
                self._attachments.committed()
        except Refused as error:
            raise Failed(f"The step is committed, but tidying up failed: {error}") from None

    def _alone(self, sql: str) -> None:
        if self.dialect != "postgresql":
            self._rows(sql)
            return
        self._raw.autocommit = True
        try:
            self._rows(sql)
        finally:
            self._raw.autocommit = False

    def rest(self) -> None:
        with suppress(*self.database.errors):
            self._attachments.park()

    def run(self, statement: Statement, single: bool = False) -> int:
        """Gives its count of rows. With `single`, the database too must see one statement."""
        self.has_state |= statement.starts(_LEAVES_STATE)
        with self._translating():
            if single and self.dialect == "duckdb":
                self._require_single(statement)
            if statement.starts(_ABANDONING):
                raise Failed("A step is one transaction, so it cannot hold a ROLLBACK.")
            if statement.starts(_NO_TRANSACTION):
                self._afterwards.append(statement.text)
            elif not (statement.starts(_BRACKETING) or self._attachments.takes(statement)):
                return self._execute(statement, single)
        return 0

    def _require_single(self, statement: Statement) -> None:
        if len(self._raw.extract_statements(statement.text)) != 1:
            raise Failed(f"This is not exactly one statement: {statement.text}")

    def _execute(self, statement: Statement, single: bool) -> int:
        if copy := Copy.of(statement):
            copy.make_folder()
        if self.dialect == "duckdb":
            return self._execute_on_duckdb(statement)
        with closing(self._raw.cursor()) as cursor:
            if self.dialect != "postgresql":
                cursor.execute(statement.text)
            elif statement.starts(r"COPY\b[\s\S]*\b(?:TO\s+STDOUT|FROM\s+STDIN)"):
                raise Failed("A COPY needs a file, as in: COPY orders TO 'orders.csv'.")
            elif copy:
                copy.stream(cursor)
            else:  # the protocol for binary results takes one statement only
                cursor.execute(statement.text, binary=single)
            return max(int(cursor.rowcount), 0)

    def _execute_on_duckdb(self, statement: Statement) -> int:
        if statement.starts("SELECT|FROM"):  # it is lazy: a late row fails only when it is fetched
            return len(self.fetch(statement))
        result = self._raw.execute(statement.text)
        names, rows = [column[0] for column in result.description or ()], result.fetchall()
        return int(rows[0][0]) if names == ["Count"] and len(rows) == 1 else len(rows)

    def call(self, work: Callable[..., None], *arguments: Any) -> None:
        """Gives `work` the database, for statements of Sheetdock's own."""
        with self._translating():
            work(self.database, *arguments)

    def rows_written(self) -> int:
        """By this transaction, where the database knows. It counts what functions write too."""
        with self._translating():
            return int(self._rows(_WRITTEN)[0][0]) if self.dialect == "postgresql" else 0

    def fetch(self, statement: Statement) -> pa.Table:
        with self._translating():
            if self.dialect == "duckdb":
                result = self._raw.sql(statement.text)
                return pa.table({}) if result is None else result.to_arrow_table()
            with closing(self._raw.cursor()) as cursor:
                cursor.execute(statement.text)
                names = [column[0] for column in cursor.description or ()]
                rows = cursor.fetchall() if names else []
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        return pa.table([_to_arrow(values) for values in columns], names)

    def _rows(self, sql: str) -> list[Any]:
        with closing(self._raw.cursor()) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []


def _to_arrow(values: Sequence[Any]) -> pa.Array:
    """Values that Arrow has no one exact type for become text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) < 2 and dict not in kinds:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(values)
    return pa.array([_as_text(value) for value in values], pa.string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
