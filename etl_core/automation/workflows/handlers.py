"""Decides whether an error handler has done the work of the statement that failed."""

import re
from dataclasses import dataclass, field

from etl_core.automation.workflows.faults import Refused
from etl_core.automation.workflows.session import Session
from etl_core.automation.workflows.statements import Statement, spans, split, unquoted

Write = tuple[str, str]
"""What is done to which table: ("add", "orders")."""

_PART = r'(?:"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|\w+)'
_TABLE = rf"(?:ONLY\s+)?(?:{_PART}\s*\.\s*)*({_PART})"
_WRITES = [
    ("add", rf"\bINTO\s+{_TABLE}"),
    ("add", rf"\bCREATE\s+(?:\w+\s+){{0,3}}?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?{_TABLE}"),
    ("add", rf"\bCOPY\s+{_TABLE}\s*(?:\([^)]*\)\s*)?FROM\b"),
    ("update", rf"\b(?:(?<!DO )(?<!FOR )(?<!THEN )UPDATE|MERGE\s+INTO)\s+{_TABLE}"),
    ("delete", rf"\bDELETE\s+FROM\s+{_TABLE}"),
]
_RENAMED = [("add", rf"\bRENAME\s+TO\s+{_TABLE}")]
_OPAQUE = "CALL|DO|EXEC|EXECUTE|SELECT"
_BLANKS = re.compile(r'[\s()"]')
_FILLS = re.compile(
    rf"(?:INSERT\s+(?:OR\s+\w+\s+)?INTO|CREATE\s+(?:\w+\s+){{0,3}}?TABLE(?:\s+IF\s+NOT\s+EXISTS)?)"
    rf"\s+({_TABLE}).*?\b((?:SELECT|WITH|FROM|VALUES)\b.*)",
    re.I | re.S,
)


@dataclass(frozen=True)
class Fill:
    """A query's rows going into a table. Two that are equal load the same rows."""

    table: str
    query: str
    spelt: str = field(compare=False)

    @classmethod
    def of(cls, statement: Statement, dialect: str) -> "Fill | None":
        own = spans(statement.text, dialect)
        if not (form := _FILLS.match("".join(s.text for s in own if s.kind != "comment").strip())):
            return None
        query = "".join(
            span.text if span.kind not in ("code", "name") else _BLANKS.sub("", span.text).lower()
            for span in spans(form[3], dialect)
        )
        return cls(unquoted(form[2]).lower(), query, form[1])


class Doubled(Exception):
    """A later statement of the step is about to load the rows that the handler has loaded."""

    def __init__(self, fill: Fill) -> None:
        self.fill = fill


@dataclass
class Effects:
    """What a handler has written."""

    writes: set[Write] = field(default_factory=set)
    untraced: bool = False
    """It wrote rows through a function, to a table that its text does not name."""
    fills: set[Fill] = field(default_factory=set)

    def run(self, session: Session, statement: Statement, single: bool, leave: Fill | None) -> None:
        """The rows of `leave` are left to the step."""
        fill = Fill.of(statement, session.dialect)
        if fill and fill == leave:
            if statement.starts("CREATE"):
                session.run(statement, single)
                session.run(split(f"DELETE FROM {fill.spelt}", session.dialect)[0])
            return
        before = session.rows_written()
        count = session.run(statement, single)
        writes = _writes(statement, session.dialect, _WRITES)
        if writes and not count and statement.starts("CREATE") and session.dialect == "sqlite":
            count = _created_rows(session, writes)
        if count and fill:
            self.fills.add(fill)
        if (count and writes) or session.rows_written() > before:
            self.writes |= writes
            self.untraced |= not writes
        if self.writes:
            self.writes |= _writes(statement, session.dialect, _RENAMED)

    def stand_for(self, failed: Statement, dialect: str) -> bool:
        """Whether running the failed statement too might write the same rows twice."""
        own = _writes(failed, dialect, _WRITES)
        if not own and failed.starts(_OPAQUE):
            return self._wrote
        return self.untraced or bool(own & self.writes)

    def replace(self, first: Refused, second: Refused) -> bool:
        """Whether it put the rows elsewhere, as opposed to mending something in vain."""
        same = str(first) == str(second)
        return self._wrote and same and "foreign key" not in str(second).lower()

    @property
    def _wrote(self) -> bool:
        return self.untraced or any(kind != "delete" for kind, _ in self.writes)


def _writes(statement: Statement, dialect: str, forms: list[tuple[str, str]]) -> set[Write]:
    kept = ("code", "name", "dollar")
    text = "".join(s.text if s.kind in kept else " " for s in spans(statement.text, dialect))
    return {
        (kind, unquoted(table).lower())
        for kind, form in forms
        for table in re.findall(form, text, re.I)
    }


def _created_rows(session: Session, writes: set[Write]) -> int:
    """SQLite reports no count for CREATE TABLE AS."""
    tables = {name.lower() for name in session.database.catalog.table_names()}
    names = (session.database.dialect.quote(name) for _, name in writes if name in tables)
    return sum(session.database.run(f"SELECT count(*) FROM {n}").scalar_one() for n in names)
