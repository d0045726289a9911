"""One step: its SQL in one transaction, and once more with the handler if an error matches."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pyarrow as pa

from etl_core.automation.workflows.faults import Failed, Refused
from etl_core.automation.workflows.handlers import Doubled, Effects, Fill
from etl_core.automation.workflows.placeholders import Placeholders
from etl_core.automation.workflows.scripts import Piece, Script
from etl_core.automation.workflows.session import Session
from etl_core.automation.workflows.settings import Frame
from etl_core.automation.workflows.statements import Statement, split
from etl_core.wording import counted

_Result = TypeVar("_Result")
_BUSY_SECONDS = 30
_NO_BOOLEANS = ("sqlite", "mysql", "mariadb")
_DDL = r"(?:CREATE|ALTER|DROP|RENAME|TRUNCATE)(?!\s+TEMPORARY)"
_WRITING = r"INSERT|UPDATE|DELETE|MERGE|COPY|CREATE"


@dataclass(frozen=True)
class Repair:
    """Where the step failed last time, and how its handler is to run."""

    position: int
    error: Refused
    handler: Script
    in_place: bool = False
    leave: Fill | None = None
    """Rows that the handler must not load, since a later statement does."""


@dataclass
class Transaction:
    """One attempt at a step. Its statements are numbered, so that the next finds the same place."""

    session: Session
    values: Placeholders
    repair: Repair | None = None
    position: int = 0
    mendable: bool = True
    effects: Effects = field(default_factory=Effects)
    replaced: bool = False
    partly_committed: bool = False
    """On a database where DDL commits what came before it. The step must not be repeated."""
    generated: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each dynamic query's name, and its statements."""

    def run(self, script: Script) -> str:
        """Gives what it did, in words."""
        statements = self._expand(script)
        rows = sum(self._run(*each) * each[0].starts(_WRITING) for each in statements)
        affecting = f", affecting {counted(rows, 'row')}" if rows else ""
        return f"Ran {counted(len(statements), 'statement')}{affecting}."

    def query(self, script: Script) -> pa.Table:
        """The result of its last statement."""
        return self._query(self._expand(script))

    def holds(self, condition: Script) -> bool:
        with self._unmendable():
            found = self.query(condition)
        value = found[0][0].as_py() if found.shape == (1, 1) else None
        numeric = self.session.dialect in _NO_BOOLEANS and type(value) is int and value in (0, 1)
        if not (isinstance(value, bool) or numeric):
            raise Failed(f"A condition must return one boolean, and this returned {told(found)}.")
        return bool(value)

    def do(self, work: Callable[[], _Result]) -> _Result:
        """For work that a handler may prepare but never stands in for."""
        self._mend()
        return work()

    def _query(self, statements: list[tuple[Statement, bool]]) -> pa.Table:
        if not statements:
            raise Failed("Expected a query, and found no SQL.")
        for each in statements[:-1]:
            self._run(*each)
        return self.do(lambda: self.session.fetch(statements[-1][0]))

    def _run(self, statement: Statement, generated: bool) -> int:
        mended = self._mend()
        if self.effects.fills and (fill := Fill.of(statement, self.session.dialect)):
            if mended and fill in self.effects.fills:
                self.effects.fills.clear()  # if the step loads them once more, it means to
            elif fill in self.effects.fills and self._can_start_again:
                raise Doubled(fill)
        if mended and self.repair:
            done = self.effects.stand_for(statement, self.session.dialect)
            if self.repair.in_place or done:
                self.replaced = True
                return 0
        self._note_commit(statement)
        return self.session.run(statement, generated)

    @property
    def _can_start_again(self) -> bool:
        undoable = self.session.database.capabilities.rolls_back_ddl
        return bool(undoable and self.repair and not self.repair.leave)

    def _note_commit(self, statement: Statement) -> None:
        commits = not self.session.database.capabilities.rolls_back_ddl and statement.starts(_DDL)
        self.partly_committed |= commits and self.position > 1

    def _mend(self) -> bool:
        """Moves on to the next statement. If that is the one that failed, runs the handler."""
        self.position += self.mendable
        if not (self.mendable and self.repair and self.repair.position == self.position):
            return False
        with self._unmendable():
            for statement, generated in self._expand(self.repair.handler):
                self._note_commit(statement)
                self.effects.run(self.session, statement, generated, self.repair.leave)
        return True

    @contextmanager
    def _unmendable(self) -> Iterator[None]:
        """After an error it stays off, which tells that no handler applies."""
        before, self.mendable = self.mendable, False
        yield
        self.mendable = before

    def _expand(self, script: Script) -> list[tuple[Statement, bool]]:
        """Each statement, and whether a dynamic query made it."""
        return [
            (statement, piece.generates)
            for piece in script
            for statement in (self._generate(piece) if piece.generates else self._split(piece))
        ]

    def _split(self, piece: Piece) -> list[Statement]:
        dialect = self.session.dialect
        return split(self.values.sql(piece.sql, dialect, piece.generates), dialect)

    def _generate(self, piece: Piece) -> list[Statement]:
        self.run(piece.before)
        found = self._query([(statement, False) for statement in self._split(piece)])
        self.run(piece.after)
        if (column := column_of(found, "query")) is None:
            raise Failed(f'The block "{piece.name}" must return a column named query.')
        statements = []
        for number, row in enumerate(column, 1):
            own = split(row, self.session.dialect) if isinstance(row, str) else []
            if len(own) != 1:
                raise Failed(
                    f'Row {number} of "{piece.name}" must be exactly one statement, '
                    f"and holds {len(own)}: {'null' if row is None else row}"
                )
            statements += own
        self.generated.append((str(piece.name), [statement.text for statement in statements]))
        return statements


def column_of(found: pa.Table, name: str) -> list[Any] | None:
    names = [own.lower() for own in found.column_names]
    return list(found[names.index(name)].to_pylist()) if name in names else None


def told(found: pa.Table) -> str:
    """A result that is not what was asked for, in words."""
    if found.shape != (1, 1):
        return f"{counted(found.num_rows, 'row')} of {counted(found.num_columns, 'column')}"
    value = found[0][0].as_py()
    return "null" if value is None else f'"{value}"'


Main = Callable[[Transaction], str]


@dataclass
class Step:
    session: Session
    values: Placeholders
    frame: Frame
    free_others: Callable[[], bool]
    """Closes the run's other DuckDB files, and tells whether there were any."""
    last: Transaction | None = None

    def run(self, main: Main) -> str | None:
        """Gives what `main` says, or None where the condition is false."""
        try:
            return self._when_free(main)
        except Refused as error:
            assert self.last
            pattern = self.frame.pattern
            matches = pattern and any(re.search(pattern, text) for text in error.spellings)
            if not (matches and self.last.mendable and self.last.position):
                raise
            if self.last.partly_committed:
                raise Failed(
                    f"{error} The handler was not run: this database commits at each CREATE, "
                    "ALTER or DROP, so the step cannot be repeated. Give those a step of their own."
                ) from None
            return self._repair(main, Repair(self.last.position, error, self.frame.handler))

    def _repair(self, main: Main, repair: Repair) -> str | None:
        try:
            said = self._when_free(main, repair)
        except Doubled as doubled:
            return self._repair(main, replace(repair, leave=doubled.fill, in_place=False))
        except Refused as error:
            assert self.last
            same_place = self.last.mendable and self.last.position == repair.position
            same_place &= not self.last.partly_committed
            if (
                not repair.in_place
                and same_place
                and self.last.effects.replace(repair.error, error)
            ):
                return self._repair(main, replace(repair, in_place=True))
            raise Failed(f"{error} The handler had been run for: {repair.error}") from None
        where = "in place of" if self.last and self.last.replaced else "ahead of"
        cause = self.values.secrets.hide(str(repair.error))
        note = f"The handler ran {where} a statement that had failed: {cause}"
        return None if said is None else f"{said} {note}".strip()

    def _when_free(self, main: Main, repair: Repair | None = None) -> str | None:
        """A file that the SQL attaches may be open in this run, or for a moment in another."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return self._attempt(main, repair)
            except Refused as error:
                if "file handle conflict" in str(error) and self.free_others():
                    continue
                if "Could not set lock" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _attempt(self, main: Main, repair: Repair | None) -> str | None:
        self.last = attempt = Transaction(self.session, self.values, repair)
        with self.session.transaction():
            attempt.run(self.frame.before)
            wanted = not self.frame.condition or attempt.holds(self.frame.condition)
            said = main(attempt) if wanted else None
            attempt.run(self.frame.after)
            attempt.do(self.session.commit)
        return said
