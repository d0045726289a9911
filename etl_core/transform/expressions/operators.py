"""Comparison, logic and arithmetic on values."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.tabular.arrays import only, to_ints, to_mask
from etl_core.transform.expressions.exact import Exact
from etl_core.transform.expressions.values import (
    BY_ZERO,
    TOO_LARGE,
    Unevaluable,
    Value,
    alike,
    number,
    read_as,
)

_COMPARE = {"==": "equal", ">": "greater", "<": "less", ">=": "greater_equal", "<=": "less_equal"}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999, counted from 1970


def _result(kind: str, data: Any, left: Value, right: Value, faults: Any = 0) -> Value:
    faults = np.maximum(np.maximum(left.faults, right.faults), faults)
    if faults.any():
        sound = np.broadcast_to(faults == 0, len(data))
        data = data.only(sound) if isinstance(data, Exact) else only(data, sound)
    return Value(kind, data, "one" if left.shape == right.shape == "one" else "rows", None, faults)


def _arrays(left: Value, right: Value) -> list[Any]:
    """Give both as Arrow arguments: it repeats a scalar for each row, but no array of one."""
    mixed = left.shape != right.shape
    return [v.array[0] if mixed and v.shape == "one" else v.array for v in (left, right)]


def compare(sign: str, left: Value, right: Value, timezone: str = "UTC") -> Value:
    """Compare two values. An empty cell equals only another, and is not above or below any."""
    if sign == "!=":
        return negate(compare("==", left, right, timezone))
    left, right = (_blank_as_null(value) for value in (left, right))
    left, right = alike(left, right, timezone, ordered=sign != "==")
    if left.is_exact and right.is_exact:
        flags = getattr(np, _COMPARE[sign])((left.data - right.data).top, 0)
    else:
        flags = to_mask(pc.call_function(_COMPARE[sign], _arrays(left, right)))
    known = left.known & right.known
    if sign == "==":
        flags = np.where(known, flags, left.known == right.known)
    return _result("boolean", pa.array(flags, mask=None if sign == "==" else ~known), left, right)


def _blank_as_null(value: Value) -> Value:
    return Value("empty", pa.nulls(1, pa.string())) if value.spelling == "" else value


def negate(value: Value) -> Value:
    value = read_as(value, "boolean")
    return replace(value, data=pc.invert(value.data), spelling=None)


def connect(sign: str, left: Value, right: Value) -> Value:
    """Join by && or ||. Where one side settles it, the other may be empty or have failed."""
    left, right = read_as(left, "boolean"), read_as(right, "boolean")
    flags = (pc.and_kleene if sign == "&&" else pc.or_kleene)(*_arrays(left, right))
    result = _result("boolean", flags, left, right)
    return replace(result, data=flags, faults=result.faults * to_mask(flags.is_null()))


def pick(sign: str, left: Value, right: Value, timezone: str) -> Value:
    """The lesser ("<") or greater (">") of two, row by row. Empty where either is."""
    left, right = alike(left, right, timezone, ordered=True)
    first = compare(sign, left, right).data
    if left.is_exact and right.is_exact:
        return _result("number", left.data.where(to_mask(first), right.data), left, right)
    return _result(left.kind, pc.if_else(first, *_arrays(left, right)), left, right)


def signed(sign: str, value: Value) -> Value:
    result = calculate(sign, number(0), read_as(value, "number"))
    unsigned = value.spelling if (value.spelling or "")[:1].isdigit() else None
    return replace(result, spelling=unsigned and sign + unsigned)


def calculate(sign: str, left: Value, right: Value) -> Value:
    if sign == "+" and "text" in (left.kind, right.kind) and _are_words(left, right):
        left, right = read_as(left, "text"), read_as(right, "text")
        return _result("text", pc.binary_join_element_wise(*_arrays(left, right), ""), left, right)
    if sign in "+-" and "date" in (left.kind, right.kind):
        return _with_dates(sign, left, right)
    left, right = read_as(left, "number"), read_as(right, "number")
    known = left.known & right.known
    if left.is_exact and right.is_exact:
        zero = right.data.top == 0
        data = _ARITHMETIC[sign](left.data, right.data).bounded()
        lost = known & ~data.known
    else:
        first, second = (v.array.to_numpy(zero_copy_only=False) for v in (left, right))
        with np.errstate(all="ignore"):
            floats = _ARITHMETIC[sign](first, second)
        zero, lost = second == 0, known & ~np.isfinite(floats)
        data = pa.array(floats, mask=~known)
    faults = lost * np.where(zero & (sign in "/%"), BY_ZERO, TOO_LARGE) if lost.any() else 0
    return _result("number", data, left, right, faults)


def _are_words(left: Value, right: Value) -> bool:
    return {left.kind, right.kind} <= {"text", "uuid", "empty"}


def _with_dates(sign: str, left: Value, right: Value) -> Value:
    """A date plus or minus days is a date, and one date minus another is days."""
    if sign == "+" and left.kind != "date":
        left, right = right, left
    start = _days(read_as(left, "date"))
    if sign == "-" and right.kind in ("date", "text"):
        return calculate(sign, start, _days(read_as(right, "date")))
    end = calculate(sign, start, right)
    counts = end.array.to_numpy(zero_copy_only=False)
    if (counts[end.known] % 1).any():
        raise Unevaluable("only whole days can be added to a date or taken from it")
    real = (counts >= _FIRST_DAY) & (counts <= _LAST_DAY)
    dates = pa.array(np.where(real, counts, 0).astype(np.int32), mask=~real).cast(pa.date32())
    return _result("date", dates, end, end, (end.known & ~real) * TOO_LARGE)


def _days(dates: Value) -> Value:
    days = Exact.from_arrow(dates.data.cast(pa.int32()))
    return Value("number", days, dates.shape, faults=dates.faults)


def has_text(whole: Value, part: Value) -> Value:
    """Test whether one text holds another. False where either is empty."""
    whole, part = read_as(whole, "text"), read_as(part, "text")
    if part.shape == "one" and part.known.all():
        flags = to_mask(pc.match_substring(whole.data, part.data[0].as_py()))
    else:
        count = len(part.data if whole.shape == "one" else whole.data)
        pairs = zip(*(v.for_rows(count).data.to_pylist() for v in (whole, part)), strict=True)
        flags = np.array([None not in (a, b) and b in a for a, b in pairs], dtype=bool)
    return _result("boolean", pa.array(flags), whole, part)


def is_among(value: Value, choices: Value, timezone: str) -> Value:
    choices, value = alike(choices, value, timezone, ordered=False)
    exact = value.is_exact and choices.is_exact
    wanted, among = (v.data.keys() if exact else v.array for v in (value, choices))
    return _result("boolean", pc.is_in(wanted, among), value, value)


def is_empty(value: Value) -> Value:
    blank = ~value.known
    if value.kind == "text":
        blank = to_ints(pc.binary_length(value.data)) == 0
    return _result("boolean", pa.array(blank), value, value)
