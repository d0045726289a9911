from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from etl_core.model import Misplaced, Name
from etl_core.read.types import Column
from etl_core.read.types.integer import Integer
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, find_rows, join, only, row_codes
from etl_core.transform.expressions import totals
from etl_core.transform.expressions.values import Unevaluable, kind_of, of_column
from etl_core.transform.steps.step import Context, Step, setting
from etl_core.transform.steps.storing import store
from etl_core.wording import counted


class Cube(Step):
    """Makes one row of all those that share their dimensions. It keeps the first one's address."""

    dimensions: tuple[Name, ...] = ()
    """The columns to group by."""
    measures: tuple[Name, ...] = Field(min_length=1)
    """The columns to sum."""

    @model_validator(mode="after")
    def _has_one_role_each(self) -> Self:
        names = [*self.dimensions, *self.measures]
        if twice := [name for name in names if names.count(name) > 1]:
            raise Misplaced(f'"{twice[0]}" is named twice; name each column once', "measures")
        return self

    def check(self, rows: Rows, context: Context) -> None:
        for key, names in {"dimensions": self.dimensions, "measures": self.measures}.items():
            for position, name in enumerate(names):
                with setting(key, position):
                    self._admit(name, context)

    def _admit(self, name: str, context: Context) -> None:
        column = context.scope.column(name)
        if name in self.measures and kind_of(column) not in ("number", "duration"):
            raise Unevaluable(f'"{name}" holds no numbers or durations, so it cannot be summed')

    def run(self, rows: Rows, context: Context) -> Rows:
        for name in (*self.dimensions, *self.measures):
            self._admit(name, context)
        if not len(rows):
            return rows
        dimensions = [name for name in self.dimensions if name in rows]
        groups = _groups(rows, dimensions)
        firsts = np.unique(groups, return_index=True)[1]
        rows = _reject_short_sums(rows, dimensions)
        cubed = _merged(rows, groups, firsts)
        for name, column in context.scope.columns.items():
            if name in self.measures and name in rows:
                cubed = _summed(name, rows, cubed, groups, context)
            elif name in rows and name not in dimensions and not column.is_audit:
                cubed = _where_agreed(name, column, rows, cubed, groups, firsts)
        summary = f"Summed {counted(len(rows), 'row')} of {rows.table} into {len(cubed):,}."
        return cubed.note("step_remark", summary)


def _groups(rows: Rows, dimensions: list[str]) -> Ints:
    """Numbered as they first occur."""
    columns = [rows[name] for name in dimensions]
    return row_codes(columns) if columns else np.zeros(len(rows), dtype=np.int64)


def _reject_short_sums(rows: Rows, dimensions: list[str]) -> Rows:
    """A rejected row takes its group with it. An unreadable dimension could be any group's."""
    bad = np.flatnonzero(rows.rejected)
    if not len(bad):
        return rows
    unreadable = [rows.is_faulty(name)[bad] for name in dimensions]
    patterns = row_codes([pa.array(mask) for mask in (*unreadable, bad < 0)])
    culprit = np.full(len(rows), -1)
    for first in np.unique(patterns, return_index=True)[1]:
        alike = bad[patterns == patterns[first]][::-1]
        sure = [rows[d] for d, mask in zip(dimensions, unreadable, strict=True) if not mask[first]]
        sure.append(pa.array(np.zeros(len(rows), dtype=bool)))
        found = find_rows(sure, [cells.take(alike) for cells in sure])
        culprit = np.where((culprit < 0) & (found >= 0), alike[found], culprit)
    short = (culprit >= 0) & ~rows.rejected
    detail = join(" Mend ", rows.addresses(culprit[short], None), ".")
    cause = "left out, because its sum would be short of a row that has an error"
    return rows.reject(short, "left_out_together", None, cause, detail=detail)


def _in_any(mask: Mask, groups: Ints) -> Mask:
    return np.asarray(np.bincount(groups, weights=mask) > 0)


def _merged(rows: Rows, groups: Ints, firsts: Ints) -> Rows:
    public = [name for name in rows.values.column_names if not name.startswith("\0")]
    cubed = replace(rows, values=rows.values.select(public)).take(firsts)
    faulty = {name: _in_any(mask, groups) for name, mask in rows.faulty.items()}
    return replace(cubed, rejected=_in_any(rows.rejected, groups), faulty=faulty)


def _summed(name: str, rows: Rows, cubed: Rows, groups: Ints, context: Context) -> Rows:
    cells, scope = rows[name], context.scope
    timed = pa.types.is_duration(cells.type)
    if timed:  # summed as whole microseconds
        cells, scope = (
            cells.cast(pa.int64()),
            replace(scope, columns={name: Integer(type="integer")}),
        )
    sums = totals.sums(of_column(cells), groups, len(cubed))
    cubed = store(cubed, name, sums, scope, "the sum of this row's group", ~cubed.rejected)
    return cubed.with_column(name, cubed[name].cast(rows[name].type)) if timed else cubed


def _where_agreed(
    name: str, column: Column, rows: Rows, cubed: Rows, groups: Ints, firsts: Ints
) -> Rows:
    """Any other column keeps its value only in the groups whose rows all have the same."""
    codes = row_codes([rows[name]])
    mixed = _in_any(codes != codes[firsts][groups], groups)
    cubed = cubed.with_column(name, only(cubed[name], ~mixed))
    if not mixed.any() or not (column.load or column.required):
        return cubed
    where = counted(int(mixed.sum()), "summed row")
    return cubed.note("step_remark", f"{name} is empty in {where}: its values differed.")
