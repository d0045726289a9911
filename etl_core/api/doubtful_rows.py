"""The rows that load though they may be totals or balances."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from etl_core.config.choices import Omission
from etl_core.read.layout.file import TableLayout
from etl_core.read.structure.roles import DOUBTS, Doubt

MOST_DOUBTFUL = 30
_LONGEST_TEXT = 80


@dataclass(frozen=True)
class DoubtfulRow:
    place: Omission
    text: str
    """The start of its cells."""
    why: str


def doubtful_rows(layouts: Iterable[TableLayout]) -> list[DoubtfulRow]:
    """List the first few, each once, though several tables may read it."""
    return list({row.place: row for row in _in_each_table(layouts)}.values())[:MOST_DOUBTFUL]


def _in_each_table(layouts: Iterable[TableLayout]) -> Iterator[DoubtfulRow]:
    for block in (block for layout in layouts for block in layout.sheets):
        at = np.flatnonzero(block.doubts)[:MOST_DOUBTFUL]
        texts = block.found.body.text(sorted(block.read), at).to_pylist()
        for row, doubt, text in zip(block.row[at].tolist(), block.doubts[at], texts, strict=True):
            place = Omission(sheet=block.sheet.name, row=row, is_column=block.is_turned)
            yield DoubtfulRow(place, text[:_LONGEST_TEXT], DOUBTS[Doubt(doubt)])
