"""What the names in an expression stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from etl_core.read.types import Column, Text
from etl_core.results.rows import Rows
from etl_core.transform.expressions import quality, values
from etl_core.transform.expressions.values import Operand, Unevaluable, Unknown, Value
from etl_core.wording import did_you_mean

RESERVED = ("data", "work", "extras")


@dataclass(frozen=True)
class StepInputs:
    """What a table's steps can see besides its rows."""

    columns: Mapping[str, Column]
    extras: Mapping[str, Any]
    answers: Mapping[str, str]
    """The extras that were set for this run, by dotted name. They outrank the job's."""
    work: Mapping[str, Rows]
    """The job's earlier tables."""
    timezone: str

    @classmethod
    def of_columns(cls, columns: Mapping[str, Column], timezone: str = "UTC") -> "StepInputs":
        """Make the inputs with no extras and no other tables, which is all that a formula sees."""
        return cls(columns, {}, {}, {}, timezone)

    def column(self, name: str) -> Column:
        """Return a column as the steps meet it. A lookup comes later, so it still holds text."""
        if name not in self.columns:
            raise Unevaluable(f'"{name}" is not a column.{did_you_mean(name, self.columns)}')
        column = self.columns[name]
        if not column.lookup:
            return column
        return Text(type="text", computed=column.computed, map=column.map, default=column.default)


@dataclass(frozen=True)
class Variables:
    rows: Rows
    inputs: StepInputs
    bound: Mapping[str, "Operand | None"] = field(default_factory=dict)
    """The `forEach` variables. None while a job is only being read."""

    def get(self, path: Sequence[str]) -> Operand:
        first, *rest = path
        if first == "data":
            return self._of_data(rest)
        if first == "work":
            return self._of_work(rest)
        if first == "extras":
            return self._extra(rest, "$extras.")
        if first in self.bound:
            return _follow(self.bound[first], rest, f"${first}.")
        if ".".join(path) in self.inputs.columns:
            return self.column(".".join(path))
        return self._extra(path, "$", *self.inputs.columns, *self.bound)

    def column(self, name: str) -> Value:
        """Return a column's values. One that the file lacks is empty in every row."""
        column = self.inputs.column(name)
        cells = (
            self.rows[name] if name in self.rows else pa.nulls(len(self.rows), column.arrow_type)
        )
        return values.of_column(cells, column)

    def _of_data(self, path: Sequence[str]) -> Operand:
        return good_cells(self.column(".".join(path)), self.rows) if path else self.rows

    def _of_work(self, path: Sequence[str]) -> Operand:
        # A table's name may have a schema before it, and so a dot in it.
        at = next((at for at in range(1, len(path)) if path[at] == "data"), None)
        if at is None:
            raise Unevaluable("an earlier table is written $work.TABLE.data")
        name, column, tables = ".".join(path[:at]), ".".join(path[at + 1 :]), self.inputs.work
        if name not in tables:
            raise Unknown(f'the job has no earlier table "{name}".{did_you_mean(name, tables)}')
        rows = tables[name]
        if column and column not in rows:
            near = did_you_mean(column, rows.values.column_names)
            raise Unknown(f'{name} has no column "{column}".{near}')
        return good_cells(values.of_column(rows[column]), rows) if column else rows

    def _extra(self, path: Sequence[str], prefix: str, *suggestions: str) -> Operand:
        extras = _extras(self.inputs)
        try:
            return _follow(extras, path, prefix, *suggestions)
        except Unknown:
            if path[0] != "data_quality" or len(path) != 2:
                raise
            if path[1] not in quality.MEASURES:
                return _follow({}, path[1:], f"{prefix}data_quality.", *quality.MEASURES)
            return values.number(quality.measure(path[1], self.rows, self.inputs.columns))


def good_cells(column: Value, rows: Rows) -> Value:
    """Return a column as a list, without the rejected rows."""
    cells = column.take(np.flatnonzero(~rows.rejected), "list")
    if len(at := np.flatnonzero(column.result.failed & ~rows.rejected)[:1]):
        assert column.failures
        raise Unevaluable(f"it {column.failures[at[0]]} at {rows.addresses(at, None)[0]}")
    return cells


def typed_list(answer: str) -> list[Operand]:
    """Read a list as it is typed on a command line."""
    return [values.word(item.strip()) for item in answer.split(",") if item.strip()]


def _extras(inputs: StepInputs) -> dict[str, Operand]:
    """Return the job's extras, with the answers given for this run put over them."""
    extras = {str(name): values.from_yaml(given) for name, given in inputs.extras.items()}
    for name, answer in inputs.answers.items():
        *parents, last = name.split(".")
        level = extras
        for parent in parents:
            inner = level.get(parent)
            level[parent] = inner = inner if isinstance(inner, dict) else {}
            level = inner
        level[last] = (
            typed_list(answer) if isinstance(level.get(last), list) else values.word(answer)
        )
    return extras


def _follow(
    operand: "Operand | None", path: Sequence[str], prefix: str, *suggestions: str
) -> Operand:
    """Follow a dotted path into nested extras. `prefix` and `suggestions` are for the error."""
    for part in path:
        keys = operand if isinstance(operand, dict) else {}
        if part not in keys:
            near = did_you_mean(part, [*keys, *suggestions])
            raise Unknown(f"{prefix}{'.'.join(path)} is not set.{near}")
        operand = keys[part]
    if operand is None:
        raise Unknown(f"{prefix.rstrip('.')} is not set")
    return operand
