"""What the second look at a workbook makes of formulas and number formats."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.formats.sheet import Merge
from etl_core.tabular.addresses import ADDRESS, split_address
from etl_core.tabular.arrays import join
from etl_core.tabular.cells import KINDS, Cells

_CALL = r"(?:SUM\(|(SUBTOTAL)\(\d+[,;])([^()!\[]*|[^()!\[]*\[.*\])\)"
_LITERAL = r'"[^"]*"|\\.|[-+ ()/]'
# A colour, a locale or a gap does not change the digits shown.
_DECOR = r"\[(?:[A-Za-z]{3,}\d*|\$-\w+)\]|_."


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


def padding(format: str) -> list[str] | None:
    """Splits a format such as 000-00 into its digits and literals. None for any other format."""
    tokens = re.findall(rf"0|{_LITERAL}|{_DECOR}|.", format.split(";")[0].lstrip("#"))
    tokens = [token for token in tokens if not re.fullmatch(_DECOR, token)]
    if tokens.count("0") < 2 or not all(re.fullmatch(f"0|{_LITERAL}", t) for t in tokens):
        return None
    return tokens


def padded(numbers: pa.Array, tokens: list[str]) -> Cells:
    """Give whole numbers from 0 up the text that Excel shows for them."""
    left = tokens.count("0")
    digits = pc.ascii_lpad(numbers.cast(pa.int64()).cast(pa.string()), left, "0")
    parts: list[pa.Array | str] = []
    start = 0  # the first 0 takes any digits that the format has no room for
    for token in tokens:
        if token == "0":
            left -= 1
            parts.append(pc.utf8_slice_codeunits(digits, start, -left or None))
            start = -left
        else:
            parts.append(token[1:-1] if token[0] == '"' else token[-1])
    cells = pa.StructArray.from_arrays([numbers, join(*parts)], type=KINDS["padded"])
    return Cells.of("padded", cells)
