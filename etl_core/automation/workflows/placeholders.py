"""Fills in placeholders, once, and keeps what came from the environment out of messages."""

import datetime as dt
import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from etl_core.automation.workflows.faults import Failed
from etl_core.automation.workflows.statements import Span, spans

_PLACEHOLDER = re.compile(
    r"<(?:table|fname|tmp|log)>|\{(?:YYYY|MM|DD)(?:[-_/.]?(?:YYYY|MM|DD))*\}|@ENV\.\w+"
)
_PLAIN = re.compile(r"\w+(?:\.\w+)*|-\d+(?:\.\d+)?")
_BODY_FOLLOWS = re.compile(r"\b(?:DO|AS|plpgsql|sql)\s*\Z", re.I)
_INNER_OPEN, _INNER_REST = re.compile(r"""(''|")[\w./-]*\Z"""), r"[\w./-]*"
_PASSWORD = re.compile(r"(?i)://[^:/@]*:(.+)@|password\s*=\s*'?([^\s';&]+)")
_SHORT = 4


@dataclass(frozen=True)
class Secrets:
    """The values that a run has taken from the environment."""

    names: dict[str, str] = field(default_factory=dict)
    """By each spelling in which a database or the system may repeat a value."""

    def take(self, placeholder: str) -> str:
        name = placeholder.removeprefix("@ENV.")
        if name not in os.environ:
            raise Failed(f"{placeholder} needs the environment variable {name}, which is not set.")
        value = os.environ[name]
        passwords = [part for found in _PASSWORD.findall(value) for part in found]
        for part in (value, *value.splitlines(), *passwords, *map(unquote, passwords)):
            doubled = (part.replace(mark, mark * n) for mark in "'\"\\" for n in (2, 4))
            for spelling in (part, repr(part)[1:-1], quote(part, safe=""), *doubled):
                self.names[spelling.strip().lower()] = placeholder
        self.names.pop("", None)
        return value

    def hide(self, text: str) -> str:
        if not self.names:
            return text
        # A value such as "1" or "eu" is hidden only where it stands alone.
        spellings = sorted(self.names, key=len, reverse=True)
        forms = (
            f"({re.escape(s)})" if len(s) >= _SHORT else rf"(?<![^\W_])({re.escape(s)})(?![^\W_])"
            for s in spellings
        )
        return re.sub(
            "|".join(forms),
            lambda found: self.names[spellings[(found.lastindex or 1) - 1]],
            text,
            flags=re.I,
        )


@dataclass(frozen=True)
class Placeholders:
    today: dt.date
    tmp: str
    secrets: Secrets
    table: str = ""
    file: str | None = None

    def text(self, text: str) -> str:
        """For a path, an address or a name."""
        return _PLACEHOLDER.sub(lambda found: self._value(found[0]), text)

    def prose(self, text: str, log: str = "<log>") -> str:
        """For what people read, which never gets a value from the environment."""

        def value(found: re.Match[str]) -> str:
            if found[0] == "<log>":
                return log
            return found[0] if found[0][0] == "@" else self.secrets.hide(self._value(found[0]))

        return _PLACEHOLDER.sub(value, text)

    def sql(self, sql: str, dialect: str, generates: bool = False) -> str:
        """`generates` says that the query's strings are SQL too, with quotes of their own."""
        parts: list[str] = []
        for span in spans(sql, dialect):
            if span.kind == "dollar":
                parts.append(self._dollar(span.text, dialect, parts[-1]))
            elif span.kind == "comment":
                parts.append(span.text)
            else:
                parts.append(self._span(span, dialect, generates))
        return "".join(parts)

    def _span(self, span: Span, dialect: str, generates: bool) -> str:
        def escaped(found: re.Match[str]) -> str:
            value = self._value(found[0])
            if value == found[0]:
                return value
            if span.kind == "code":
                return _bare(value, found[0] == "<table>", dialect)
            if generates and span.kind != "name" and (inner := _inner_quote(found)):
                value = value.replace(inner, inner * 2)
            mark = span.text.lstrip("eE")[0].replace("[", "]")
            value = value.replace("\\", "\\\\") if span.kind == "escaped" else value
            return value.replace(mark, mark * 2)

        return _PLACEHOLDER.sub(escaped, span.text)

    def _dollar(self, text: str, dialect: str, before: str) -> str:
        tag = text[: text.index("$", 1) + 1]
        body, end, _ = text[len(tag) :].partition(tag)
        filled = self.sql(body, dialect) if _BODY_FOLLOWS.search(before) else self.text(body)
        if (filled + tag).index(tag) < len(filled):
            raise Failed(f"A placeholder's value would end the quote {tag}. Use another tag.")
        return tag + filled + end

    def _value(self, placeholder: str) -> str:
        if placeholder[0] == "@":
            return self.secrets.take(placeholder)
        if placeholder[0] == "{":
            form = placeholder[1:-1].replace("YYYY", "%Y").replace("MM", "%m").replace("DD", "%d")
            return self.today.strftime(form)
        if placeholder == "<fname>":
            if self.file is None:
                raise Failed('<fname> needs a file. Give the item a "file", or pass --file.')
            return self.file
        return {"<table>": self.table, "<tmp>": self.tmp}.get(placeholder, placeholder)


def _inner_quote(found: re.Match[str]) -> str | None:
    """The quote around a placeholder within a string, as in 'DROP TABLE "<table>"'."""
    opened = _INNER_OPEN.search(found.string[1 : found.start()])
    closed = opened and re.match(_INNER_REST + opened[1], found.string[found.end() : -1])
    return opened[1][0] if opened and closed else None


def _bare(value: str, is_name: bool, dialect: str) -> str:
    """Outside quotes, a word or a number stands as it is, and anything else gets quotes."""
    if _PLAIN.fullmatch(value):
        return f" {value}" if value[0] == "-" else value  # after a minus, it would start a comment
    mysql = dialect in ("mysql", "mariadb")
    if is_name:
        mark = "`" if mysql else '"'
        return ".".join(mark + part.replace(mark, mark * 2) + mark for part in value.split(".", 1))
    return " '" + (value.replace("\\", "\\\\") if mysql else value).replace("'", "''") + "'"
