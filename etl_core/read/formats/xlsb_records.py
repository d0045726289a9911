"""The records of an xlsb file: their kinds, and the fields that several kinds have."""

import struct
from array import array
from zipfile import ZipFile

import numpy as np

from etl_core.read.formats.grid import Value
from etl_core.read.formats.records import ERRORS, Records
from etl_core.read.formats.sheet import Merge, Unloadable
from etl_core.read.formats.tokens import SHARED

# The kinds of record, as [MS-XLSB] numbers them.
ROW, BLANK, SHORT_NUMBER, ERROR, BOOLEAN, NUMBER, TEXT, SHARED_TEXT = range(8)
TEXT_FORMULA, NUMBER_FORMULA, BOOLEAN_FORMULA, ERROR_FORMULA = FORMULAS = range(8, 12)
NEXT_CELLS = range(12, 19)
"""The kinds from `BLANK` to `SHARED_TEXT` again, for the cell after the last, with no column."""
LISTED_TEXT, NAME, FONT, FORMAT, STYLE, RICH_TEXT = 19, 39, 43, 44, 47, 62
END_CELLS, PROPERTIES, SHEET, CALCULATION, MERGE, TABLE = 146, 153, 156, 157, 176, 343
SHEET_REFERENCES, SHARED_FORMULA, BEGIN_CELL_STYLES = 362, 427, 617
OWN_BOOK, OTHER_BOOKS = 357, (355, 358, 667)

FORMULA_FLAG_BYTES = 2
"""They stand between a cell's result and its formula."""


def read_records(archive: ZipFile, part: str | None) -> Records:
    """Split a part into records.

    Each starts with its kind and size, in seven bits to the byte. The eighth says that more follow.
    """
    data = archive.read(part) if part else b""
    found, at, end = array("q"), 0, len(data)
    add = found.extend
    while at < end:
        kind = data[at]
        if kind > 127:
            at += 1
            kind += (data[at] << 7) - 128
        size, at, bits = data[at + 1], at + 2, 7
        while size >> bits:
            size, at, bits = size - (1 << bits) + (data[at] << bits), at + 1, bits + 7
        add((kind, at, at := at + size))
    if at > end:
        raise EOFError
    return Records(data, *np.array(found, dtype=np.int64).reshape(-1, 3).T)


def read_value(kind: int, body: bytes) -> tuple[Value, int]:
    """Return a cell's value, and where it ends. `body` starts with the four bytes of its style."""
    if kind == NUMBER_FORMULA:
        return struct.unpack_from("<d", body, 4)[0], 12
    if kind in (BOOLEAN, BOOLEAN_FORMULA):
        return bool(body[4]), 5
    if kind in (ERROR, ERROR_FORMULA):
        return Unloadable(ERRORS.get(body[4], "#N/A")), 5
    return read_text(body, 4)


def read_text(body: bytes, at: int) -> tuple[str, int]:
    """Return a text, and where it ends. A length of -1 stands for no text."""
    end = at + 4 + 2 * max(struct.unpack_from("<i", body, at)[0], 0)
    if end > len(body):
        raise EOFError
    return body[at + 4 : end].decode("utf-16-le"), end


def read_formula(body: bytes, at: int) -> tuple[bytes, bytes]:
    """Return a formula's tokens, and its pointer to a shared formula, which is empty for none."""
    end = at + 4 + struct.unpack_from("<I", body, at)[0]
    code = body[at + 4 : end]
    return code, body[at:] if code[:1] == SHARED else b""


def read_area(body: bytes) -> Merge:
    top, bottom, left, right = struct.unpack_from("<4I", body)
    return Merge(top + 1, left, bottom + 1, right)
