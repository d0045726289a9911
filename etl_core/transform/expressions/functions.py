"""The functions that an expression can call."""

from collections.abc import Sequence
from functools import partial, reduce

from etl_core.results.rows import Rows
from etl_core.transform.expressions import totals
from etl_core.transform.expressions.operators import Operators
from etl_core.transform.expressions.values import (
    Operand,
    Unevaluable,
    Value,
    empty,
    number,
    single,
    text,
    truth,
)


def call(name: str, arguments: Sequence[Operand], operators: Operators) -> Value:
    first = arguments[0]
    if name == "count":
        return number(_count(first))
    if name == "isEmpty":
        return _is_empty(first, operators)
    if name == "contains":
        return _contains(first, single(arguments[1]), operators)
    values = [part for given in arguments for part in _parts(given)]
    values = [_summary(name, value) if value.shape == "list" else value for value in values]
    if name == "sum":
        return reduce(partial(operators.calculate, "+"), values, number(0))
    pick = partial(operators.pick, "least" if name == "min" else "greatest")
    return reduce(pick, values) if values else empty()


def _parts(operand: Operand) -> list[Value]:
    if isinstance(operand, Rows):
        raise Unevaluable("found a whole table, expected one of its columns, such as $data.amount")
    if isinstance(operand, dict):
        return [text(key) for key in operand]
    if isinstance(operand, list):
        return [single(item) for item in operand]
    return [operand]


def _count(operand: Operand) -> int:
    if isinstance(operand, Rows):
        return int((~operand.rejected).sum())
    return totals.count(operand) if isinstance(operand, Value) else len(operand)


def _is_empty(operand: Operand, operators: Operators) -> Value:
    if not isinstance(operand, Value):
        return truth(_count(operand) == 0)
    if operand.shape == "list":
        return truth(not operand.known.any())
    return operators.is_empty(operand)


def _contains(among: Operand, value: Value, operators: Operators) -> Value:
    if not isinstance(among, Value):
        return operators.is_one_of(value, _parts(among))
    if among.shape == "list":
        return operators.is_among(value, among)
    return operators.has_text(among, value)


def _summary(name: str, values: Value) -> Value:
    if name == "sum":
        return totals.total(values)
    return totals.extreme(values, greatest=name == "max")
