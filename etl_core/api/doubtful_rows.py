"""The rows that load though they may be totals or balances."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from etl_core.config.choices import Omission
from etl_core.read.layout.file import TableLayout
from etl_core.read.structure.roles import DOUBTS, Doubt

MOST_DOUBTFUL = 30
_MOST_CELLS, _LONGEST_CELL = 8, 40


@dataclass(frozen=True)
class DoubtfulRow:
    place: Omission
    text: str
    """Its first cells."""
    why: str


def doubtful_rows(layouts: Iterable[TableLayout]) -> list[DoubtfulRow]:
    """List the first few, each once, though several tables may read it."""
    return list({row.place: row for row in _in_each_table(layouts)}.values())[:MOST_DOUBTFUL]


def _in_each_table(layouts: Iterable[TableLayout]) -> Iterator[DoubtfulRow]:
    for block in (block for layout in layouts for block in layout.sheets):
        at = np.flatnonzero(block.doubts)[:MOST_DOUBTFUL]
        columns = (block.cells[index].take(at).shown().to_pylist() for index in sorted(block.read))
        rows = zip(block.row[at].tolist(), block.doubts[at], *columns, strict=True)
        for row, doubt, *cells in rows if len(at) else ():
            place = Omission(sheet=block.sheet.name, row=row, is_column=block.is_turned)
            yield DoubtfulRow(place, _in_one_line(cells), DOUBTS[Doubt(doubt)])


def _in_one_line(cells: Iterable[str | None]) -> str:
    texts = [" ".join(cell.split()) for cell in cells if cell and cell.strip()]
    shown = [text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL) for text in texts]
    return " · ".join(shown[:_MOST_CELLS] + ["…"] * (len(shown) > _MOST_CELLS))
