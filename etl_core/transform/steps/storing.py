"""Puts what a step worked out into a column. What does not fit rejects its row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.types import Column, Decimal, Parsed, Spelling, substitutes
from etl_core.read.types.numerals import ROUNDED_BY_EXCEL
from etl_core.results.codes import Code
from etl_core.results.private_names import MAY_GO, instants_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Mask, join, only, present, to_mask
from etl_core.tabular.cells import Cells
from etl_core.transform.engine.quotients import Quotients
from etl_core.transform.expressions.values import Unevaluable, Value, kind_of, read_as
from etl_core.transform.expressions.variables import StepInputs

# More than any column holds, so that a parser sees that a fraction goes on.
_DIGITS = 80
_NOISE = 1e-9
_BEYOND_FLOATS = "expected a number of at most 1e308 in size"
_ENDLESS = "expected a number that can be written out in full; make this a decimal column"
_INEXACT = "expected at most 15 digits, since a float holds no more exactly"


def admitted(value: Value, name: str, inputs: StepInputs) -> Value:
    """Fit a value to a column's type. Raises `Unevaluable` if no row's result could fit."""
    column = inputs.column(name)
    try:
        if value.kind == "empty" or value.spelling is not None:
            return read_as(value, kind_of(column), inputs.timezone)
        if value.kind in (*column.readers(), "uuid"):
            return value
        raise Unevaluable(f"found {value.noun}, expected {column.wanted}")
    except Unevaluable as fault:
        near = "" if value.spelling is None else " (a bare word that names no column is text)"
        raise Unevaluable(f"{name}: {fault}{near if value.kind == 'text' else ''}") from None


def store(
    rows: Rows, name: str, value: Value, inputs: StepInputs, subject: str, report: Mask
) -> Rows:
    """Set a column. Only the rows in `report` get an error; the others have one already."""
    column = inputs.column(name)
    parsed = _convert(value, column, inputs.timezone)
    if column.computed and column.default is not None:
        empty = ~value.known & ~value.result.failed
        default = substitutes.with_default(column, Cells(len(rows), {}), empty).filter(empty)
        parsed = parsed.otherwise(empty, column.parse(default, Spelling()))
    rows = rows.with_column(name, only(parsed.values, ~rows.is_faulty(name)))
    if instants_of(name) in rows:
        rows = replace(rows, values=rows.values.drop_columns(instants_of(name)))
    if parsed.instants is not None:
        rows = rows.with_column(instants_of(name), parsed.instants)
    failed = value.result.failed
    rows = reject_faults(rows, value, report, "wrong_type", name, subject)
    if parsed.causes is not None:
        unfit = present(parsed.causes)
        failed, shown = failed | unfit, unfit & report
        rows = rows.reject(
            shown,
            "wrong_type",
            name,
            parsed.causes.filter(shown),
            column.type,
            received=value.take(np.flatnonzero(shown), "rows").shown(),
            detail=f" It is the result of {subject}.",
        )
    return with_faulty(rows, name, failed)


def with_faulty(rows: Rows, name: str, cells: Mask) -> Rows:
    """Mark cells as unknown, so that no rule takes them for empty and reports them again."""
    if not cells.any():
        return rows
    return replace(rows, faulty={**rows.faulty, name: rows.is_faulty(name) | cells})


def skipped(rows: Rows, mask: Mask, unsure: Mask | bool = False) -> Rows:
    """Skip rows. Those with an error stay, so no window may count on them, nor on `unsure` ones."""
    return with_faulty(rows, MAY_GO, rows.rejected & (mask | unsure)).skip(mask)


def reject_faults(
    rows: Rows, value: Value, report: Mask, code: Code, name: str | None, subject: str
) -> Rows:
    """Reject the rows in which the calculation itself failed."""
    failed = value.result.failed & report
    if value.failures is None or not failed.any():
        return rows
    causes = join(f"{subject} ", value.failures.filter(failed))
    errors = rows.problems(np.flatnonzero(failed), code, name, causes)
    return replace(rows, rejected=rows.rejected | failed, errors=rows.errors + errors)


def _convert(value: Value, column: Column, timezone: str) -> Parsed:
    if value.is_exact:
        return _from_exact(value.data, column)
    if value.kind in ("text", "uuid"):
        return _from_text(value.data, column, timezone)
    parsed = column.parse(Cells.of(value.kind, value.data), Spelling(timezone=timezone))
    if value.kind == "number" and isinstance(column, Decimal):
        parsed = parsed.refuse(_is_cut(value.data, parsed.values), _INEXACT)
    if parsed.causes is None:
        return parsed
    return replace(parsed, causes=pc.replace_substring(parsed.causes, ROUNDED_BY_EXCEL, _INEXACT))


def _is_cut(floats: pa.Array, decimals: pa.Array) -> Mask:
    """Mark the floats so large that their first 15 digits end before the column's places do."""
    lost = pc.abs(pc.subtract(Quotients.from_arrow(decimals).floats(), floats))
    return to_mask(pc.greater(lost, max(0.51 * 10.0**-decimals.type.scale, _NOISE)))


def _from_exact(numbers: Quotients, column: Column) -> Parsed:
    if column.type == "float":
        floats = numbers.floats()
        return Parsed(floats).refuse(to_mask(pc.is_inf(floats)), _BEYOND_FLOATS)
    cells = pa.nulls(len(numbers), column.arrow_type)
    if isinstance(column, Decimal):
        cells = numbers.decimals(column.arrow_type, round=column.round)
    elif column.type in ("integer", "text"):
        cells = numbers.decimals(pa.decimal128(18, 0)).cast(pa.int64()).cast(column.arrow_type)
    rest = numbers.known & ~present(cells)
    if not rest.any():
        return Parsed(cells)
    # The type's own parser takes the unusual values, and words the refusals.
    digits = numbers.take(np.flatnonzero(rest)).text(_DIGITS)
    part = column.parse(Cells.of("digits", digits), Spelling())
    if column.type == "text":
        part = part.refuse(to_mask(pc.greater_equal(pc.binary_length(digits), _DIGITS)), _ENDLESS)
    return Parsed(cells).otherwise(rest, part)


def _from_text(text: pa.Array, column: Column, timezone: str) -> Parsed:
    """Parse calculated text. Its spelling is unknown, so two readings must not differ."""
    cells = column.cleaned(Cells.of("text", text))
    if column.computed and column.map:  # any other column's map has had its turn, at the cell
        cells, _ = substitutes.mapped(column, cells)
    cells = cells.only(~column.null_words(cells))
    order, mark = getattr(column, "date_order", None), getattr(column, "decimal_mark", None)
    parsed = column.parse(cells, Spelling(order or "dmy", mark or ".", timezone))
    for key in {"date_order", "decimal_mark"} & set(type(column).model_fields):
        other = column.parse(cells, Spelling(order or "mdy", mark or ",", timezone))
        cause = f"expected text that can be read in only one way; set the column's {key}"
        parsed = parsed.refuse(to_mask(pc.not_equal(parsed.values, other.values)), cause)
    return parsed
