"""The second look at a piece of a worksheet, for what calamine does not show.

Each search is gated by a quick one over the raw bytes, so an ordinary piece costs one scan.
"""

import datetime as dt
import re
from dataclasses import dataclass, field, replace
from html import unescape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.addresses import column_index, column_letter, split_address
from etl_core.arrays import Ints, by_value, has, join, matches, present, to_ints, to_mask
from etl_core.cells import NO_RESULT, Cells
from etl_core.sources.formulas import padded, sums_above
from etl_core.sources.sheet import Sheet, no_rows
from etl_core.sources.xlsx_package import Package

_FORMULA_END = r"(?:</f>|<f(?:\s[^>]*)?/>)\s*"
_NO_VALUE = _FORMULA_END + r"(?:</c>|<v\s*/>|<v></v>)"
_ZERO = _FORMULA_END + r"<v>0(?:\.0)?</v>"
_ERROR_AS_TEXT = _FORMULA_END + r"<v>(?P<value>#(?:N/A|[A-Z/_0]+[!?]))</v>"
_SUM = r"<f(?P<attributes>\s[^>]*)?>(?P<formula>\+?(?i:SUM|SUBTOTAL)\([^<]*)</f>"
_HIDDEN = r"""<row\s[^>]*hidden=["'](?:1|true)[^>]*>"""
_NO_DATE = r"<v>(?P<value>-[^<]+|60(?:\.\d+)?|0)</v>"
_LEAP_DAY = dt.date(1900, 2, 28)


@dataclass(frozen=True)
class Found:
    """The cells whose XML matches a pattern, with the pattern's named groups."""

    rows: Ints
    columns: Ints
    xml: pa.Array
    groups: pa.StructArray


@dataclass
class Marks:
    patches: list[tuple[Ints, Ints, Cells]] = field(default_factory=list)
    hidden: Ints = field(default_factory=no_rows)
    sums: set[tuple[int, int]] = field(default_factory=set)

    def mark_errors(self, found: Found, mask: np.ndarray, text: pa.Array | str) -> None:
        values = pa.repeat(text, len(mask)) if isinstance(text, str) else text
        errors = Cells.of("error", values.filter(mask))
        self.patches.append((found.rows[mask], found.columns[mask], errors))

    def apply(self, block: Sheet) -> Sheet:
        for patch in self.patches:
            block = block.patched(*patch)
        return replace(block, hidden=self.hidden, sums=frozenset(self.sums))


def look(piece: bytes, package: Package) -> Marks:
    marks = Marks()
    if has(piece, "hidden="):
        tags = b"".join(re.findall(_HIDDEN.encode(), piece))
        marks.hidden = np.array(re.findall(rb"""\sr=["'](\d+)""", tags), dtype=np.int64)
    formulas = b"f" in piece and has(piece, r"<f[\s>/]")
    if not (formulas or package.padded_styles):
        return marks
    cells = _Split(piece)
    for style, tokens in package.padded_styles.items():
        pattern = rf"""\ss=["']{style}["'][^>]*>\s*(?:<f.*)?<v>(?P<value>\d{{1,15}})(?:\.0+)?</v>"""
        if found := cells.find(pattern):
            number = ~to_mask(pc.match_substring_regex(found.xml, r"""^[^>]*\st=["'][^n]"""))
            values = found.groups.field("value").filter(number).cast(pa.float64())
            marks.patches.append(
                (found.rows[number], found.columns[number], padded(values, tokens))
            )
    if formulas:
        _formulas(cells, marks, package.recalculates)
    return marks


def _formulas(cells: "_Split", marks: Marks, recalculates: bool) -> None:
    if found := cells.find(_NO_VALUE):
        empty_text = matches(found.xml, r"""(?s)[^>]*\st=["']str["'].*<v.*""")
        marks.mark_errors(found, ~empty_text, NO_RESULT)
    if recalculates and (found := cells.find(_ZERO)):
        marks.mark_errors(found, present(found.xml), NO_RESULT)
    if found := cells.find(_ERROR_AS_TEXT):
        marks.mark_errors(found, present(found.xml), found.groups.field("value"))
    if found := cells.find(_SUM):
        formulas = found.groups.field("formula")
        # Sums along the row are ordinary, and may be in every row.
        last = pc.extract_regex(formulas, r"(?P<row>\d{1,7})\)$")
        above = to_ints(pc.struct_field(last, "row")) < found.rows
        above &= ~to_mask(pc.match_substring_regex(formulas, "@|#This Row"))
        for at in np.flatnonzero(above):
            row, column = int(found.rows[at]), int(found.columns[at])
            if sums_above(unescape(formulas[at].as_py()), row, column):
                marks.sums |= _filled_across(found.groups[at]["attributes"].as_py(), row, column)


def _filled_across(attributes: str, row: int, column: int) -> set[tuple[int, int]]:
    """A formula that was filled to the right is written once, with the range that shares it."""
    shared = re.search(r"""ref=["'][A-Z]+\d+:([A-Z]+\d+)""", attributes)
    last = split_address(shared[1])[1] if shared else column
    return {(row, index) for index in range(column, last + 1)}


def has_doubtful_dates(block: Sheet) -> bool:
    """calamine gives serials up to 0 as times of day, and 29 February 1900 as the 28th."""
    for cells in block.columns.values():
        days = [cells.kinds[k].cast(pa.date32()) for k in ("date", "datetime") if k in cells.kinds]
        if "time" in cells.kinds or any(pc.min(d).as_py() <= _LEAP_DAY for d in days):
            return True
    return False


def refuse_false_dates(block: Sheet, piece: bytes, package: Package) -> Sheet:
    found = _Split(piece).find(_NO_DATE)
    if not found:
        return block
    serials = found.groups.field("value")
    styles = pc.extract_regex(found.xml, r"""^[^>]*\ss=["'](?P<style>\d+)""")
    as_date = np.isin(to_ints(pc.struct_field(styles, "style"), -1), list(package.date_styles))
    leap = matches(serials, "60.*")
    false = np.zeros(len(serials), dtype=bool)
    for index in np.unique(found.columns).tolist():
        own = np.flatnonzero((found.columns == index) & np.isin(found.rows, block.row))
        false[own] = block.column(index).filled("date", "datetime", "time")[
            np.searchsorted(block.row, found.rows[own])
        ]
    false &= np.where(leap, not package.date1904, as_date | matches(serials, "-.*"))
    marks = Marks()
    marks.mark_errors(found, false, pc.if_else(leap, "29 February 1900", join("day ", serials)))
    return block.patched(*marks.patches[0])


class _Split:
    """A piece as one string for each cell, made when first needed."""

    def __init__(self, piece: bytes) -> None:
        self.piece = piece
        self.cells: pa.Array | None = None

    def find(self, pattern: str) -> Found | None:
        if not has(self.piece, pattern.replace(".*", ".*?")):
            return None
        if self.cells is None:
            text = pa.array([_addressed(self.piece)], pa.binary()).cast(pa.string())
            self.cells = pc.split_pattern(text, "<c").values
        xml = self.cells.filter(pc.match_substring_regex(self.cells, pattern))
        address = pc.extract_regex(xml, r"""^[^>]*?\sr=["'](?P<column>[A-Z]+)(?P<row>\d+)""")
        xml, address = xml.filter(address.is_valid()), address.drop_null()
        columns = by_value(address.field("column"), column_index, pa.int64())
        groups = pc.extract_regex(xml, pattern)
        return Found(to_ints(address.field("row")), to_ints(columns), xml, groups)


def _addressed(piece: bytes) -> bytes:
    """Gives each cell its address, where the writer left that to be counted."""
    if piece.count(b"<c ") == piece.count(b'<c r="') and not has(piece, "<c/?>"):
        return piece
    row, column = 0, -1

    def address(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        own = re.search(rb"""\sr=["']([A-Z]*)(\d+)""", tag[2])
        if tag[1] == b"row":
            row, column = int(own[2]) if own else row + 1, -1
            return tag[0]
        column = column_index(own[1].decode()) if own else column + 1
        return tag[0] if own else b'<c r="%s%d"%s' % (column_letter(column).encode(), row, tag[2])

    return re.sub(rb"<(row|c)\b([^>]*)", address, piece)
