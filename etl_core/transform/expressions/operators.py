"""Comparison, logic and arithmetic on values, as SQL for the engine."""

from dataclasses import replace
from functools import reduce

import pyarrow.compute as pc

from etl_core.transform.engine.engine import Engine
from etl_core.transform.engine.syntax import Tree, depth_of, with_operands
from etl_core.transform.expressions.values import (
    Unevaluable,
    Value,
    as_one_kind,
    empty,
    number,
    of_result,
    read_as,
    truth,
)

# An empty cell equals only another, and is not above or below any.
_EQUALITY = {"==": "IS NOT DISTINCT FROM", "!=": "IS DISTINCT FROM"}
# sqlglot walks a tree by recursion, so a deeper one is run before it grows.
_DEEPEST = 40


class Operators:
    """Applies operators to values.

    A result that is the same for all rows is worked out at once. Any other is SQL until `run`.
    """

    def __init__(self, length: int, timezone: str) -> None:
        self._engine, self._timezone = Engine(length), timezone

    def run(self, value: Value) -> Value:
        return _run(value, self._engine)

    def _apply(self, kind: str, template: str, *operands: Value) -> Value:
        is_one = all(operand.shape == "one" for operand in operands)
        engine = Engine(1) if is_one else self._engine
        trees = [
            operand.data if isinstance(operand.data, Tree) else engine.given(operand.result)
            for operand in operands
        ]
        value = Value(kind, with_operands(template, *trees), "one" if is_one else "rows")
        return _run(value, engine) if is_one or depth_of(value.data) > _DEEPEST else value

    def compare(self, sign: str, left: Value, right: Value) -> Value:
        left, right = (empty() if value.spelling == "" else value for value in (left, right))
        left, right = as_one_kind(
            left, right, timezone=self._timezone, ordered=sign not in _EQUALITY
        )
        return self._apply("boolean", f":a {_EQUALITY.get(sign, sign)} :b", left, right)

    def negate(self, value: Value) -> Value:
        return self._apply("boolean", "NOT :a", read_as(value, "boolean"))

    def and_or(self, sign: str, left: Value, right: Value) -> Value:
        template = ":a AND :b" if sign == "&&" else ":a OR :b"
        return self._apply("boolean", template, read_as(left, "boolean"), read_as(right, "boolean"))

    def pick(self, function: str, left: Value, right: Value) -> Value:
        """Take the least or the greatest of two, row by row. Empty where either is."""
        left, right = map(self.run, as_one_kind(left, right, timezone=self._timezone, ordered=True))
        template = (
            f"CASE WHEN :a IS NULL THEN :a WHEN :b IS NULL THEN :b ELSE {function}(:a, :b) END"
        )
        return self._apply(left.kind, template, left, right)

    def with_sign(self, sign: str, value: Value) -> Value:
        """Put + or - before a number. A constant keeps its spelling, as in -007."""
        result = self.calculate(sign, number(0), read_as(value, "number"))
        unsigned = value.spelling if (value.spelling or "")[:1].isdigit() else None
        return replace(result, spelling=unsigned and sign + unsigned)

    def calculate(self, sign: str, left: Value, right: Value) -> Value:
        kinds = {left.kind, right.kind}
        if sign == "+" and "text" in kinds and kinds <= {"text", "uuid", "empty"}:
            return self._apply("text", ":a || :b", read_as(left, "text"), read_as(right, "text"))
        if sign in "+-" and "date" in kinds:
            return self._with_dates(sign, left, right)
        left, right = read_as(left, "number"), read_as(right, "number")
        if sign == "%":  # DuckDB's fmod repeats its operands, so run them first
            return self._apply("number", "fmod(:a, :b)", self.run(left), self.run(right))
        return self._apply("number", f":a {sign} :b", left, right)

    def _with_dates(self, sign: str, left: Value, right: Value) -> Value:
        """A date plus or minus days is a date, and one date minus another is days."""
        if sign == "+" and left.kind != "date":
            left, right = right, left
        start = read_as(left, "date")
        if sign == "-" and right.kind in ("date", "text"):
            return self._apply("number", ":a - :b", start, read_as(right, "date"))
        days = self.run(read_as(right, "number"))
        if (days.array.drop_null().to_numpy() % 1).any():
            raise Unevaluable("only whole days can be added to a date or taken from it")
        return self._apply("date", f":a {sign} CAST(:b AS INTEGER)", start, days)

    def has_text(self, whole: Value, part: Value) -> Value:
        """Test whether one text holds another. False where either is empty."""
        texts = read_as(whole, "text"), read_as(part, "text")
        return self._apply("boolean", "contains(:a, :b) IS TRUE", *texts)

    def is_among(self, value: Value, choices: Value) -> Value:
        """Test whether a value is among the cells of a column, such as $data.code."""
        choices, value = as_one_kind(
            choices, self.run(value), timezone=self._timezone, ordered=False
        )
        exact = value.is_exact and choices.is_exact
        wanted, among = (v.data.keys() if exact else v.array for v in (value, choices))
        return replace(value, kind="boolean", data=pc.is_in(wanted, among), spelling=None)

    def is_one_of(self, value: Value, choices: list[Value]) -> Value:
        """Test whether a value equals an item of a written list, such as [1, 2]."""
        value = self.run(value)
        matches = (self.compare("==", choice, value) for choice in choices)
        return reduce(lambda one, other: self.and_or("||", one, other), matches, truth(False))

    def is_empty(self, value: Value) -> Value:
        blank = "nullif(:a, '')" if value.kind == "text" else ":a"
        return self._apply("boolean", f"{blank} IS NULL", value)


def _run(value: Value, engine: Engine) -> Value:
    if not isinstance(value.data, Tree):
        return value
    result = of_result(engine.evaluate(value.data))
    if value.kind == "datetime":
        result = read_as(result, value.kind)
    return replace(value, data=result.data, failures=result.failures)
