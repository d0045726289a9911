"""Finds the formulas of a worksheet that have no saved result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.limits import Limits
from etl_core.read.formats.sheet import Sheet
from etl_core.read.formats.xlsx_index import area
from etl_core.read.formats.xlsx_tags import captured
from etl_core.tabular.arrays import Ints, Mask, matches, to_mask
from etl_core.tabular.cells import NO_RESULT, Cells

_SHARED_FORMULA_ID = r'(?s)^[^>]* (si="\d+").*'
_TAG_OR_REFERENCE = r"^[^>]*>|\$?\b[A-Z]{1,3}\$?\d+\b|\$?\b[A-Z]{1,3}:\$?[A-Z]{1,3}\b"


@dataclass(frozen=True)
class Formulas:
    """The formulas in one piece of a worksheet. Each array has an item for each formula."""

    rows: Ints
    columns: Ints
    source: pa.Array
    is_missing: Mask
    may_be_placeholder: Mask
    """The result is 0, in a workbook that asks to be calculated when it is opened."""


def with_missing_results_marked(sheet: Sheet, pieces: Sequence[Formulas], limits: Limits) -> Sheet:
    """Put an error in each placeholder, and in all cells of an array formula with no result."""
    if not any(piece.is_missing.any() or piece.may_be_placeholder.any() for piece in pieces):
        return sheet
    source = pa.concat_arrays([piece.source for piece in pieces])
    is_missing = np.concatenate([piece.is_missing for piece in pieces])
    is_zero = np.concatenate([piece.may_be_placeholder for piece in pieces])
    is_placeholder = _placeholders(source, is_zero, ~is_zero & ~is_missing)
    places = np.concatenate([(piece.rows, piece.columns) for piece in pieces], axis=1)
    arrays = _array_cells(source.filter(is_missing | is_placeholder), limits)
    rows, columns = np.concatenate([places[:, is_placeholder], *arrays], axis=1)
    if not len(rows):
        return sheet
    return sheet.patched(rows, columns, Cells.of("error", pa.repeat(NO_RESULT, len(rows))))


def _placeholders(source: pa.Array, is_zero: Mask, has_result: Mask) -> Mask:
    """Mark the zeros that were never calculated.

    A zero was calculated if the same formula, pointed at other cells, has another result.
    """
    if not (is_zero.any() and has_result.any()):
        return is_zero
    shapes = pc.replace_substring_regex(source, _SHARED_FORMULA_ID, r"\1")
    shapes = pc.replace_substring_regex(shapes, _TAG_OR_REFERENCE, "")
    return is_zero & ~to_mask(pc.is_in(shapes, shapes.filter(has_result).unique()))


def _array_cells(source: pa.Array, limits: Limits) -> list[Ints]:
    """Return the rows and columns that each array formula covers. Only the first cell holds it."""
    arrays = source.filter(matches(source, '(?s)[^>]* t="array".*'))
    spans = captured(arrays, r' ref="(?P<it>\w+:\w+)"')
    areas = list(filter(None, map(area, spans.drop_null().to_pylist())))
    limits.allow_cells(sum(abs((a.bottom - a.top + 1) * (a.right - a.left + 1)) for a in areas))
    return [np.mgrid[a.top : a.bottom + 1, a.left : a.right + 1].reshape(2, -1) for a in areas]
