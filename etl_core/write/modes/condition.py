"""`source_filter` and `destination_scope`: SQL conditions with placeholders."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from etl_core.wording import suggest

PLACEHOLDERS = ("table", "staging_table", "run_id", "loaded_at", "file_name", "values.COLUMN")
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*|/\*.*?\*/|\{([^{}]*)\}|.""", re.S)
_KNOWN = r"table|staging_table|run_id|loaded_at|file_name|values\..+"
_DIALECTS = ("duckdb", "postgres", "mysql", "sqlite", "tsql")


def pieces(condition: str) -> Iterator[tuple[str, str | None]]:
    """Each token's text, with the placeholder's name if it is one. Comments become spaces."""
    for token in _TOKEN.finditer(condition):
        yield " " if token[0].startswith(("--", "/*")) else token[0], token[1]


def value_columns(condition: str) -> list[str]:
    names = (name for _, name in pieces(condition) if name and name.startswith("values."))
    return [name.removeprefix("values.") for name in names]


def _well_formed(condition: str) -> str:
    import sqlglot

    sql = ""
    for text, name in pieces(condition):
        if name is not None and not re.fullmatch(_KNOWN, name):
            raise ValueError(f"{text} is not a placeholder.{suggest(name, PLACEHOLDERS)}")
        if text[0] == "'" and (quoted := re.search(rf"\{{({_KNOWN})\}}", text)):
            raise ValueError(f"write {quoted[0]} without quotes around it")
        sql += text if name is None else "(1)" if name.startswith("values.") else "placeholder"
    for dialect in _DIALECTS:
        try:
            statements = sqlglot.parse(sql, dialect=dialect)
            whole = sqlglot.parse_one(f"({sql})", dialect=dialect, into=sqlglot.exp.Condition)
        except (sqlglot.errors.SqlglotError, RecursionError):
            continue
        if len(statements) == 1 and whole and isinstance(statements[0], sqlglot.exp.Condition):
            return condition
    raise ValueError(f"\"{condition}\" is not one SQL condition, such as region = 'North'")


Condition = Annotated[str, AfterValidator(_well_formed)]
