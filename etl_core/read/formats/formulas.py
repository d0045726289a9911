"""Tells the formulas that add up a column from all others."""

import re
from collections.abc import Mapping

from etl_core.read.formats.sheet import Merge
from etl_core.tabular.addresses import ADDRESS, split_address

_CALL = r"(?:SUM\(|(SUBTOTAL)\(\d+[,;])([^()!\[]*|[^()!\[]*\[.*\])\)"


def is_total(
    formula: str, row: int, column: int, tables: Mapping[str, Merge | None] | None = None
) -> bool:
    """Whether a cell's whole formula is SUMs of cells above it in its column, or a SUBTOTAL of it.

    `tables` has the data cells of each Excel table, or None for one on another sheet.
    """
    terms = re.split(r"(?<=\))\+", formula.replace(" ", "").upper().removeprefix("+"))
    calls = [re.fullmatch(_CALL, term) for term in terms]
    for call in calls:
        area = call and _area(call[2], row, column, tables or {})
        if not (call and area and area.left <= column <= area.right):
            return False
        if not (area.bottom < row or (call[1] and area.top > row)):
            return False
    return True


def _area(cells: str, row: int, column: int, tables: Mapping[str, Merge | None]) -> Merge | None:
    if "[" in cells:
        if "@" in cells or "#THISROW" in cells:
            return None
        # A table's own totals row may leave the table's name out.
        return tables.get(cells.partition("[")[0], Merge(0, column, row - 1, column))
    corners = re.split("[,;:]", cells)
    if not all(map(ADDRESS.fullmatch, corners)):
        return None
    rows, columns = zip(*map(split_address, corners), strict=True)
    return Merge(min(rows), min(columns), max(rows), max(columns))
