"""What the second look at a workbook makes of formulas and number formats."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from etl_core.addresses import ADDRESS, column_index
from etl_core.arrays import join
from etl_core.cells import KINDS, Cells

_SUM = re.compile(r"\+?(?:SUM\(|SUBTOTAL\(\d+[,;])([^()!]*)\)", re.IGNORECASE)
_LITERAL = r'"[^"]*"|\\.|[-+ ()/]'


def sums_above(formula: str, row: int, column: int) -> bool:
    """Whether a cell's whole formula adds up cells above it in its own column."""
    match = _SUM.fullmatch(formula.replace(" ", ""))
    if not match:
        return False
    if "[" in match[1]:  # an Excel table's column, unless it is this row's part of it
        return "@" not in match[1] and "#ThisRow" not in match[1]
    cells = [(int(number), column_index(name)) for name, number in ADDRESS.findall(match[1])]
    columns = [index for _, index in cells]
    return bool(cells) and max(cells)[0] < row and min(columns) <= column <= max(columns)


def padding(format: str) -> list[str] | None:
    """Splits a format such as 000-00 into its digits and literals. None for any other format."""
    tokens = re.findall(rf"0|{_LITERAL}|.", format.split(";")[0])
    if tokens.count("0") < 2 or not all(re.fullmatch(f"0|{_LITERAL}", t) for t in tokens):
        return None
    return tokens


def padded(numbers: pa.Array, tokens: list[str]) -> Cells:
    """Whole numbers from 0 up, with the text that Excel shows for them."""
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
