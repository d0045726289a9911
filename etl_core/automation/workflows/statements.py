"""Finds the quotes, comments and statements in SQL text, without parsing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

Kind = Literal["code", "comment", "string", "escaped", "name", "dollar"]

_STRING = r"'(?:[^']|'')*+'?"
_ESCAPED = r"'(?:[^'\\]|''|\\.)*+'?"
_NAME = r'"(?:[^"]|"")*+"?'
_BACKTICKS = r"`(?:[^`]|``)*+`?"
_BRACKETS = r"\[(?:[^\]]|\]\])*+\]?"
_STANDARD = {"comment": r"--[^\r\n]*|/\*", "string": _STRING, "name": _NAME}
_POSTGRESQL = _STANDARD | {
    "escaped": rf"(?<![\w$])[eE]{_ESCAPED}",
    "dollar": r"(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)",
}
_MYSQL = {
    "comment": r"(?:--(?=\s|\Z)|#)[^\n]*|/\*",
    "escaped": _ESCAPED + "|" + _ESCAPED.replace("'", '"'),
    "name": _BACKTICKS,
}
_SYNTAX = {
    "duckdb": _POSTGRESQL,
    "postgresql": _POSTGRESQL,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sqlite": _STANDARD | {"name": f"{_NAME}|{_BACKTICKS}|{_BRACKETS}"},
    "mssql": _STANDARD | {"name": f"{_NAME}|{_BRACKETS}"},
}
_NESTS_COMMENTS = ("duckdb", "postgresql", "mssql")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ROUTINE = re.compile(r"\s*CREATE\b[^(]*?\b(?:TRIGGER|FUNCTION|PROCEDURE)\b", re.I)
_STRUCTURE = re.compile(r"[;()]|\b(?:BEGIN|CASE|END(?:\s+(?:IF|LOOP|WHILE|REPEAT|CASE))?)\b", re.I)


@dataclass(frozen=True)
class Span:
    kind: Kind
    text: str


@dataclass(frozen=True)
class Statement:
    text: str
    masked: str
    """As long as `text`, with comments blanked and the inside of every quote hidden."""
    is_generated: bool = False
    """Whether a dynamic query returned it."""

    def starts(self, pattern: str) -> bool:
        return bool(re.match(rf"(?:{pattern})\b", self.masked, re.I))


@cache
def _openers(dialect: str) -> re.Pattern[str]:
    syntax = _SYNTAX.get(dialect, _STANDARD)
    return re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in syntax.items()), re.S)


def spans(sql: str, dialect: str) -> Iterator[Span]:
    """Cut SQL into code, comments and quotes, whose texts add up to `sql`."""
    position = 0
    while opener := _openers(dialect).search(sql, position):
        end = _comment_end(sql, opener.end(), dialect) if opener[0] == "/*" else opener.end()
        yield Span("code", sql[position : opener.start()])
        yield Span(opener.lastgroup, sql[opener.start() : end])  # type: ignore[arg-type]
        position = end
    yield Span("code", sql[position:])


def _comment_end(sql: str, start: int, dialect: str) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += -1 if mark[0] == "*/" else dialect in _NESTS_COMMENTS
        if not depth:
            return mark.end()
    return len(sql)


def split(sql: str, dialect: str) -> list[Statement]:
    """Split SQL into statements, each without its semicolon and the comments around it."""
    hidden = masked(sql, dialect)
    statements, start = [], 0
    for end in (*_semicolons(hidden), len(sql)):
        if trimmed := hidden[start:end].strip():
            first = hidden.index(trimmed[0], start)
            statements.append(Statement(sql[first : first + len(trimmed)], trimmed))
        start = end + 1
    return statements


def masked(sql: str, dialect: str) -> str:
    """Blank the comments, and hide the inside of every quote."""
    return "".join(map(_mask, spans(sql, dialect)))


def _mask(span: Span) -> str:
    if span.kind == "code":
        return span.text
    return {"comment": " ", "name": '"'}.get(span.kind, "'") * len(span.text)


def _semicolons(masked: str) -> Iterator[int]:
    """Find the semicolons that end a statement: not those in brackets or in a routine."""
    start = depth = 0
    for mark in _STRUCTURE.finditer(masked):
        word = " ".join(mark[0].upper().split())
        if word == ";" and depth <= 0:
            yield mark.start()
            start, depth = mark.end(), 0
        elif word in ("(", ")") or _ROUTINE.match(masked, start):
            depth += (word in ("(", "BEGIN", "CASE")) - (word in (")", "END", "END CASE"))


def unquoted(text: str) -> str:
    """Return the value of a string, or the name in an identifier."""
    mark = text[:1]
    return text[1:-1].replace(mark * 2, mark) if mark and mark in "'\"`[" else text
