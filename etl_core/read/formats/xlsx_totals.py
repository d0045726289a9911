"""Finds the cells of a worksheet whose formulas add up the rows above them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.formats.formulas import is_total
from etl_core.read.formats.sheet import Merge
from etl_core.read.formats.xlsx_tags import captured, unescaped
from etl_core.tabular.addresses import column_index
from etl_core.tabular.arrays import Ints, by_value, may_hold, to_ints, to_mask

_NOT_SHARED = -1
_PAST_THE_LAST_COLUMN = 16_384
_ONE_RANGE = r"^\w+\((?:\d+,)?\$?(?P<left>[A-Z]{1,3})\$?\d+:\$?(?P<right>[A-Z]{1,3})\$?\d+\)$"


@dataclass(frozen=True)
class Totals:
    """What one piece tells of totals. A cell is a row, a column and its shared formula's id."""

    written: list[tuple[int, int, int]]
    """The totals whose formula is written in the cell itself."""
    sharing: Ints
    """All cells that share a formula. Only the first has its text, maybe in an earlier piece."""


def find_totals(
    source: pa.Array, rows: Ints, columns: Ints, tables: Mapping[str, Merge | None]
) -> Totals:
    """Look through a piece's formulas. `source` has each <f> tag with its text."""
    ids = np.full(len(source), _NOT_SHARED)
    if may_hold(source, ' si="'):
        ids = to_ints(captured(source, r'^[^>]* si="(?P<it>\d{1,9})"'), _NOT_SHARED)
    cells = np.column_stack([rows, columns, ids])
    sharing = cells[ids != _NOT_SHARED]
    is_sum = to_mask(pc.match_substring_regex(source, r"(?i)>\+?(SUM|SUBTOTAL)\("))
    if not is_sum.any():
        return Totals([], sharing)
    cells, texts = cells[is_sum], unescaped(captured(source.filter(is_sum), "(?s)>(?P<it>.*)"))
    # Sums of another column, or along the row, may be in every row. Rule them out all at once,
    # since `is_total` takes one formula at a time.
    ends = pc.extract_regex(texts, _ONE_RANGE)
    left, right = (
        to_ints(by_value(pc.struct_field(ends, end), column_index, pa.int64()), unknown)
        for end, unknown in (("left", 0), ("right", _PAST_THE_LAST_COLUMN))
    )
    likely = (left <= cells[:, 1]) & (cells[:, 1] <= right)
    likely &= to_ints(captured(texts, r"(?P<it>\d{1,7})\)$")) != cells[:, 0]
    likely &= ~to_mask(pc.match_substring_regex(texts, "@|#This Row"))
    candidates = zip(texts.filter(likely).to_pylist(), cells[likely].tolist(), strict=True)
    written = [
        (row, column, id)
        for text, (row, column, id) in candidates
        if is_total(text, row, column, tables)
    ]
    return Totals(written, sharing)


def total_cells(pieces: Sequence[Totals]) -> frozenset[tuple[int, int]]:
    """Return the row and column of each total, and of each cell that shares a total's formula."""
    cells = [cell for piece in pieces for cell in piece.written]
    if ids := [id for _, _, id in cells if id != _NOT_SHARED]:
        sharing = np.concatenate([piece.sharing for piece in pieces])
        cells += sharing[np.isin(sharing[:, 2], ids)].tolist()
    return frozenset((row, column) for row, column, _ in cells)
