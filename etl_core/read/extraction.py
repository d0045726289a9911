"""`extract`: keeps the part of each cell that a regular expression picks."""

import re

import numpy as np

from etl_core.read.types import Column
from etl_core.tabular.arrays import Mask, by_value, present
from etl_core.tabular.cells import Cells


def picked(pattern: str, text: str) -> str | None:
    """Return the pattern's first group, or its whole match where it has no group."""
    match = re.search(pattern, text)
    return match and (match[1] if match.re.groups else match[0])


def extracted(cells: Cells, column: Column) -> tuple[Cells, Mask]:
    """Return the extracted cells, and where nothing matched. Error cells stay as they are."""
    if (pattern := column.extract) is None:
        return cells, np.zeros(cells.length, dtype=bool)
    readable = cells.filled() & ~cells.filled("error")
    parts = by_value(cells.filter(readable).shown(), lambda text: picked(pattern, text))
    unmatched = readable.copy()
    unmatched[readable] = ~present(parts)
    return column.cleaned(cells.put(readable, Cells.of("text", parts))), unmatched
