from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from etl_core.model import Name
from etl_core.read.types import Decimal
from etl_core.results.private_names import instants_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, present, row_codes
from etl_core.tabular.display import as_text
from etl_core.transform.expressions import totals
from etl_core.transform.expressions.values import Unevaluable, Value, kind_of
from etl_core.transform.expressions.variables import StepInputs
from etl_core.transform.steps.step import Step, StepContext, setting
from etl_core.transform.steps.storing import store, with_faulty
from etl_core.wording import counted


class Impute(Step):
    """Fills empty cells."""

    method: Literal["mean", "median", "mode", "previous"]
    columns: tuple[Name, ...] = Field(min_length=1)

    @property
    def names(self) -> set[str]:
        return set(self.columns)

    def check(self, rows: Rows, context: StepContext) -> None:
        for position, name in enumerate(self.columns):
            with setting("columns", position):
                self._admit(name, context)

    def run(self, rows: Rows, context: StepContext) -> Rows:
        good = ~rows.rejected
        for name in self.columns:
            self._admit(name, context)
            if name not in rows:
                continue
            empty = ~present(rows[name])
            if (empty & good).any():
                rows = self._fill(name, rows, good, empty & good, context)
            # A rejected row's cell is now unknown rather than empty, which matters to a cube.
            rows = with_faulty(rows, name, empty & ~good)
        return rows

    def _admit(self, name: str, context: StepContext) -> None:
        column = context.inputs.column(name)
        if self.method in ("mean", "median") and kind_of(column) != "number":
            raise Unevaluable(f'"{name}" is no number column; fill it by mode or previous')

    def _fill(self, name: str, rows: Rows, good: Mask, gaps: Mask, context: StepContext) -> Rows:
        at = np.flatnonzero(good)
        cells = context.variables(rows).column(name).take(at, "list")
        if self.method == "previous":
            rows = _from_above(name, rows, gaps)
        elif cells.known.any() and self.method == "mode":
            firsts, counts = totals.first_of_each(cells)
            rows = _copied(name, rows, gaps, at[firsts[counts.argmax()]])
        elif cells.known.any():
            value = (totals.mean if self.method == "mean" else _median)(cells).for_rows(len(rows))
            stored = store(
                rows,
                name,
                value,
                _rounding(context.inputs, name),
                f"filling by {self.method}",
                gaps,
            )
            faulty = {**stored.faulty, name: rows.is_faulty(name) | (stored.is_faulty(name) & gaps)}
            merged = pc.if_else(gaps, stored[name], rows[name])
            rows = replace(stored, faulty=faulty).with_column(name, merged)
        return rows.note("step_remark", self._summary(name, rows[name].filter(gaps)))

    def _summary(self, name: str, cells: pa.Array) -> str:
        filled = cells.drop_null()
        filler = "the value above" if self.method == "previous" else f"the {self.method}"
        if len(filled) and self.method != "previous":
            filler += f", {as_text(filled[:1])[0]}"
        rest = f"; {cells.null_count:,} could not be filled" if cells.null_count else ""
        return f"{name}: filled {counted(len(filled), 'empty cell')} with {filler}{rest}."


def _rounding(inputs: StepInputs, name: str) -> StepInputs:
    """Let a decimal column round, since an average of amounts rarely ends at the cent."""
    column = inputs.columns[name]
    if not isinstance(column, Decimal):
        return inputs
    return replace(
        inputs, columns={**inputs.columns, name: column.model_copy(update={"round": True})}
    )


def _median(cells: Value) -> Value:
    order = totals.in_order(cells)
    return totals.mean(cells.take(order[[(len(order) - 1) // 2, len(order) // 2]], "list"))


def _copied(name: str, rows: Rows, gaps: Mask, source: Ints) -> Rows:
    positions = np.where(gaps, source, np.arange(len(rows)))
    for column in (name, instants_of(name)):
        if column in rows:
            rows = rows.with_column(column, rows[column].take(positions))
    return rows


def _from_above(name: str, rows: Rows, gaps: Mask) -> Rows:
    """Fill each gap from the cell above it on its sheet, even one in a rejected row."""
    sheet = row_codes([pa.array([o.sheet for o in rows.origins], pa.string())])[rows.origin]
    order, faulty = np.lexsort((rows.row, sheet)), rows.is_faulty(name)
    first = np.diff(sheet[order], prepend=-1) != 0
    gives = (present(rows[name]) | faulty)[order] | first
    above = np.empty_like(order)
    above[order] = order[np.maximum.accumulate(np.where(gives, np.arange(len(rows)), 0))]
    unknown = gaps & faulty[above]
    rows = _copied(name, rows, gaps & ~unknown, above)
    cause = "expected a value, since the cell above that would fill it has an error"
    return rows.reject(unknown, "wrong_type", name, cause)
