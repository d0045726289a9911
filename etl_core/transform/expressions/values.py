"""What an expression works on, and how a value of one kind is read as another."""

import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from etl_core.read.types import NUMBER_TYPES, Column, Spelling
from etl_core.read.types.boolean import Boolean
from etl_core.read.types.date import Date
from etl_core.read.types.datetime import Datetime
from etl_core.read.types.duration import Duration
from etl_core.read.types.time import Time
from etl_core.read.types.uuid import Uuid
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, present
from etl_core.tabular.cells import KINDS, Cells
from etl_core.tabular.display import EXCEL_DIGITS, as_text
from etl_core.transform.engine.quotients import Quotients
from etl_core.transform.engine.result import Result
from etl_core.transform.expressions.syntax import NUMBER

_READ_AS: dict[str, type[Column]] = {
    "boolean": Boolean,
    "date": Date,
    "datetime": Datetime,
    "time": Time,
    "duration": Duration,
    "uuid": Uuid,
}
_DIGITS_SHOWN = EXCEL_DIGITS + 5
_NOUNS = {"text": "text", "boolean": "true or false", "empty": "an empty value", "uuid": "a UUID"}


class Unevaluable(Exception):
    """An expression has no value. The message says why, and has no full stop."""


class Unknown(Unevaluable):
    """A variable is not set, which only a run can tell."""


@dataclass(frozen=True)
class Value:
    kind: str
    """A column type, but "number" for all numbers, and "empty" for a null of no type."""
    data: Any
    """An Arrow array, or `Quotients` for numbers other than floats. Or SQL that has yet to run."""
    shape: Literal["one", "rows", "list"] = "one"
    """One value for all rows, a value for each row, or a list that is not tied to the rows."""
    spelling: str | None = None
    """How a constant was written, so that 007 can be text to one column and 7 to another."""
    failures: pa.Array | None = None
    """Why a calculation failed, and so left an empty cell."""

    @property
    def result(self) -> Result:
        return Result(self.data, self.failures)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.data, Quotients)

    @property
    def known(self) -> Mask:
        """Marks the cells that are not empty."""
        return self.data.known if isinstance(self.data, Quotients) else present(self.data)

    @property
    def array(self) -> pa.Array:
        return self.data.floats() if self.is_exact else self.data

    @property
    def noun(self) -> str:
        return noun(self.kind) if self.spelling is None else f'"{self.spelling}"'

    def take(self, positions: Ints, shape: Literal["one", "rows", "list"]) -> "Value":
        failures = None if self.failures is None else self.failures.take(positions)
        return Value(self.kind, self.data.take(positions), shape, failures=failures)

    def for_rows(self, count: int) -> "Value":
        """Repeat a single value for each of `count` rows."""
        return self.take(np.zeros(count, dtype=np.int64), "rows") if self.shape == "one" else self

    def shown(self) -> pa.Array:
        return self.data.text(_DIGITS_SHOWN) if self.is_exact else as_text(self.data)

    def __str__(self) -> str:
        """Spell a single value."""
        return str(self.spelling or self.shown()[0].as_py() or "")


Operand: TypeAlias = "Value | Rows | list[Operand] | dict[str, Operand]"


def noun(kind: str) -> str:
    return _NOUNS.get(kind, f"a {kind}")


def kind_of(column: Column) -> str:
    return "number" if column.type in NUMBER_TYPES else column.type


def empty(kind: str = "empty") -> Value:
    if kind == "number":
        return number(None)
    return Value(kind, pa.nulls(1, KINDS.get(kind, pa.string())))


def number(amount: Fraction | int | None) -> Value:
    return Value("number", Quotients.of(None if amount is None else Fraction(amount)))


def truth(flag: bool) -> Value:
    return Value("boolean", pa.array([flag]))


def text(words: str) -> Value:
    words = words.encode(errors="replace").decode()  # a command line may hold any bytes
    return Value("text", pa.array([words], pa.string()), spelling=words)


def word(spelling: str) -> Value:
    """Read an unquoted word: a number or a truth value if it looks like one."""
    if re.fullmatch(f"[+-]?{NUMBER}", spelling):
        return replace(number(Fraction(spelling)), spelling=spelling)
    if spelling.lower() in ("true", "false"):
        return replace(truth(spelling.lower() == "true"), spelling=spelling)
    return text(spelling)


def of_column(cells: pa.Array, column: Column | None = None) -> Value:
    if column is not None and column.type == "uuid" and not column.lookup:
        return Value("uuid", cells, "rows")
    return of_result(Result(cells).storable())


def of_result(result: Result) -> Value:
    data, kind = result.values, "number"
    if not isinstance(data, Quotients):
        kind = next((name for name, type in KINDS.items() if type == data.type), "text")
        data = as_text(data) if kind == "text" else data
    return Value(kind, data, "rows", failures=result.failures)


def from_yaml(given: Any) -> Operand:
    if isinstance(given, Mapping):
        return {str(key): from_yaml(item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [from_yaml(item) for item in given]
    if isinstance(given, bool | int | float | Decimal):
        return word(str(given).lower())
    if isinstance(given, dt.date) and not isinstance(given, dt.datetime):
        return Value("date", pa.array([given]), spelling=str(given))
    return empty() if given is None else text(str(given))


def single(operand: Operand) -> Value:
    """Refuse a list or a table where one value, or one for each row, is needed."""
    if not isinstance(operand, Value) or operand.shape == "list":
        given = "a table" if isinstance(operand, Rows) else "a list"
        raise Unevaluable(f"found {given} where a value is needed; use count, isEmpty or contains")
    return operand


def read_as(value: Value, kind: str, timezone: str = "UTC") -> Value:
    """Read a value as a kind. Only a constant changes kind, and only where there is no doubt."""
    if value.kind == kind:
        return value
    if value.kind == "empty":
        return empty(kind)
    if (value.kind, kind) == ("date", "datetime"):
        has_run = isinstance(value.data, pa.Array)  # SQL that has yet to run casts by itself
        return replace(
            value, kind=kind, data=value.data.cast(KINDS[kind]) if has_run else value.data
        )
    if (value.kind, kind) == ("uuid", "text"):
        return replace(value, kind=kind)
    if value.spelling is not None and (read := _read_spelling(value.spelling, kind, timezone)):
        return read
    if value.spelling == "":
        return empty(kind)
    example = " such as 2023-03-31" if kind in ("date", "datetime") else ""
    raise Unevaluable(f"found {value.noun}, expected {noun(kind)}{example}")


def _read_spelling(spelling: str, kind: str, timezone: str) -> Value | None:
    if kind == "text":
        return text(spelling)
    if kind not in _READ_AS:
        return value if (value := word(spelling.strip())).kind == kind else None
    if kind.startswith("date") and not re.match(r"\d{4}-", spelling):
        return None  # the day and the month could be either way round
    column = _READ_AS[kind].model_construct(type=kind)
    cells = column.parse(Cells.of_text(spelling), Spelling(timezone=timezone)).values
    return None if cells.null_count else Value(kind, cells)


def as_one_kind(left: Value, right: Value, *, timezone: str, ordered: bool) -> tuple[Value, Value]:
    """Read two values as one kind. Text is never ordered with numbers: "10" is before "9"."""
    kinds = {left.kind, right.kind} - {"empty"} or {"text"}
    if "text" in kinds and len(kinds) > 1 and ordered:
        kinds.remove("text")
    elif "text" in kinds and any(_is_padded(value) for value in (left, right)):
        kinds.discard("number")
    # Try text last, since every constant reads as text, and a datetime before a date.
    for kind in sorted(kinds, key=lambda kind: (kind == "text", kind in ("number", "date"))):
        with suppress(Unevaluable):
            return read_as(left, kind, timezone), read_as(right, kind, timezone)
    raise Unevaluable(f"{left.noun} cannot be compared with {right.noun}")


def _is_padded(value: Value) -> bool:
    """Whether a number has leading zeros. Beside text, 007 is a code and not 7."""
    return value.kind == "number" and bool(re.match(r"0\d", value.spelling or ""))
