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

from etl_core.config.limits import Limits
from etl_core.read.formats.formulas import is_total
from etl_core.read.formats.number_formats import padded
from etl_core.read.formats.sheet import Merge, Sheet, no_rows
from etl_core.read.formats.xlsx_package import WorkbookIndex
from etl_core.tabular.addresses import column_index, column_letter, split_address
from etl_core.tabular.arrays import Ints, by_value, has, join, matches, present, to_ints, to_mask
from etl_core.tabular.cells import NO_RESULT, Cells

_FORMULA_END = r"(?:</f>|<f(?:\s[^>]*)?/>)\s*"
_NO_VALUE = _FORMULA_END + r"(?:</c>|<v\s*/>|<v></v>)"
_ZERO = _FORMULA_END + r"<v>0(?:\.0)?</v>"
_ERROR_AS_TEXT = _FORMULA_END + r"<v>(?P<value>#(?:N/A|[A-Z/_0]+[!?]))</v>"
_SUM = r"<f(?:\s[^>]*)?>(?P<formula>\+?(?i:SUM|SUBTOTAL)\([^<]*)</f>"
_ONE_RANGE = r"^\w+\((?:\d+,)?\$?(?P<left>[A-Z]{1,3})\$?\d+:\$?(?P<right>[A-Z]{1,3})\$?\d+\)$"
_SHARED = r"""<f\s[^>]*si=["'](?P<shared>\d{1,9})"""
_ARRAY = r"""<f\s[^>]*t=["']array"""
_HIDDEN = r"""<row\s[^>]*hidden=["'](?:1|true)[^>]*>"""
_NO_DATE = r"<v>(?P<value>-[^<]+|60(?:\.\d+)?|0)</v>"
_LEAP_DAY = dt.date(1900, 2, 28)


@dataclass(frozen=True)
class CellMatches:
    """The cells whose XML matches a pattern, with the pattern's named groups."""

    rows: Ints
    columns: Ints
    xml: pa.Array
    groups: pa.StructArray


@dataclass
class CellPatches:
    patches: list[tuple[Ints, Ints, Cells]] = field(default_factory=list)
    hidden: Ints = field(default_factory=no_rows)
    sums: set[tuple[int, int]] = field(default_factory=set)

    def mark_errors(self, hits: CellMatches, mask: np.ndarray, text: pa.Array | str) -> None:
        values = pa.repeat(text, len(mask)) if isinstance(text, str) else text
        errors = Cells.of("error", values.filter(mask))
        self.patches.append((hits.rows[mask], hits.columns[mask], errors))

    def apply(self, block: Sheet) -> Sheet:
        for patch in self.patches:
            block = block.patched(*patch)
        return replace(block, hidden=self.hidden, sums=frozenset(self.sums))


@dataclass
class Formulas:
    """What a sheet's formulas say about cells further on, which may be in a later piece."""

    tables: dict[str, Merge | None]
    shared_totals: list[int] = field(default_factory=list)
    """A formula that was filled into other cells is written once, and they give its number."""
    uncalculated: list[Merge] = field(default_factory=list)
    """The cells of each array formula with no saved result. Only the first holds the formula."""

    @classmethod
    def of(cls, sheet: str, package: WorkbookIndex) -> "Formulas":
        return cls({n: cells if on == sheet else None for n, (on, cells) in package.tables.items()})

    def apply(self, sheet: Sheet, limits: Limits) -> Sheet:
        if not self.uncalculated:
            return sheet
        shapes = [(a.bottom - a.top + 1, a.right - a.left + 1) for a in self.uncalculated]
        limits.allow_cells(sum(height * width for height, width in shapes))
        grids = [np.mgrid[a.top : a.bottom + 1, a.left : a.right + 1] for a in self.uncalculated]
        rows, columns = np.concatenate([grid.reshape(2, -1) for grid in grids], axis=1)
        return sheet.patched(rows, columns, Cells.of("error", pa.repeat(NO_RESULT, len(rows))))


def look(piece: bytes, package: WorkbookIndex, formulas: Formulas) -> CellPatches:
    marks = CellPatches()
    if has(piece, "hidden="):
        tags = b"".join(re.findall(_HIDDEN.encode(), piece))
        marks.hidden = np.array(re.findall(rb"""\sr=["'](\d+)""", tags), dtype=np.int64)
    calculated = b"f" in piece and has(piece, r"<f[\s>/]")
    if not (calculated or package.padded_styles):
        return marks
    cells = _Split(piece)
    for style, tokens in package.padded_styles.items():
        pattern = rf"""\ss=["']{style}["'][^>]*>\s*(?:<f.*)?<v>(?P<value>\d{{1,15}})(?:\.0+)?</v>"""
        if hits := cells.find(pattern):
            number = ~to_mask(pc.match_substring_regex(hits.xml, r"""^[^>]*\st=["'][^n]"""))
            values = hits.groups.field("value").filter(number).cast(pa.float64())
            marks.patches.append((hits.rows[number], hits.columns[number], padded(values, tokens)))
    if calculated:
        _results(cells, marks, package.recalculates, formulas)
        _totals(cells, marks, formulas)
    return marks


def _results(cells: "_Split", marks: CellPatches, recalculates: bool, formulas: Formulas) -> None:
    for pattern in (_NO_VALUE, _ZERO) if recalculates else (_NO_VALUE,):
        if hits := cells.find(pattern):
            empty_text = matches(hits.xml, r"""(?s)[^>]*\st=["']str["'].*<v.*""")
            missing = ~empty_text | (pattern is _ZERO)
            marks.mark_errors(hits, missing, NO_RESULT)
            arrays = hits.xml.filter(missing & to_mask(pc.match_substring_regex(hits.xml, _ARRAY)))
            for a, b in re.findall(r"""\sref=["'](\w+):(\w+)""", "".join(arrays.to_pylist())):
                formulas.uncalculated.append(Merge(*split_address(a), *split_address(b)))
    if hits := cells.find(_ERROR_AS_TEXT):
        marks.mark_errors(hits, present(hits.xml), hits.groups.field("value"))


def _totals(cells: "_Split", marks: CellPatches, formulas: Formulas) -> None:
    if hits := cells.find(_SUM):
        texts = hits.groups.field("formula")
        # Sums along the row, or of another column, are ordinary, and may be in every row.
        area = pc.extract_regex(texts, _ONE_RANGE)
        left, right = (
            to_ints(by_value(pc.struct_field(area, end), column_index, pa.int64()), unknown)
            for end, unknown in (("left", 0), ("right", 1 << 14))
        )
        likely = (left <= hits.columns) & (hits.columns <= right)
        last = pc.struct_field(pc.extract_regex(texts, r"(?P<row>\d{1,7})\)$"), "row")
        likely &= to_ints(last) != hits.rows
        likely &= ~to_mask(pc.match_substring_regex(texts, "@|#This Row"))
        for at in np.flatnonzero(likely):
            row, column = int(hits.rows[at]), int(hits.columns[at])
            if is_total(unescape(texts[at].as_py()), row, column, formulas.tables):
                marks.sums.add((row, column))
                formulas.shared_totals += map(int, re.findall(_SHARED, hits.xml[at].as_py()))
    if formulas.shared_totals and (hits := cells.find(_SHARED)):
        is_shared = np.isin(to_ints(hits.groups.field("shared")), formulas.shared_totals)
        marks.sums.update(
            zip(hits.rows[is_shared].tolist(), hits.columns[is_shared].tolist(), strict=True)
        )


def has_doubtful_dates(block: Sheet) -> bool:
    """calamine gives serials up to 0 as times of day, and 29 February 1900 as the 28th."""
    for cells in block.columns.values():
        days = [cells.kinds[k].cast(pa.date32()) for k in ("date", "datetime") if k in cells.kinds]
        if "time" in cells.kinds or any(pc.min(d).as_py() <= _LEAP_DAY for d in days):
            return True
    return False


def refuse_false_dates(block: Sheet, piece: bytes, package: WorkbookIndex) -> Sheet:
    hits = _Split(piece).find(_NO_DATE)
    if not hits:
        return block
    serials = hits.groups.field("value")
    styles = pc.extract_regex(hits.xml, r"""^[^>]*\ss=["'](?P<style>\d+)""")
    as_date = np.isin(to_ints(pc.struct_field(styles, "style"), -1), list(package.date_styles))
    leap = matches(serials, "60.*")
    false = np.zeros(len(serials), dtype=bool)
    for index in np.unique(hits.columns).tolist():
        in_column = np.flatnonzero((hits.columns == index) & np.isin(hits.rows, block.row))
        false[in_column] = block.column(index).filled("date", "datetime", "time")[
            np.searchsorted(block.row, hits.rows[in_column])
        ]
    false &= np.where(leap, not package.date1904, as_date | matches(serials, "-.*"))
    marks = CellPatches()
    marks.mark_errors(hits, false, pc.if_else(leap, "29 February 1900", join("day ", serials)))
    return block.patched(*marks.patches[0])


class _Split:
    """A piece as one string for each cell, made when first needed."""

    def __init__(self, piece: bytes) -> None:
        self.piece = piece
        self.cells: pa.Array | None = None

    def find(self, pattern: str) -> CellMatches | None:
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
        return CellMatches(to_ints(address.field("row")), to_ints(columns), xml, groups)


def _addressed(piece: bytes) -> bytes:
    """Gives each cell its address, where the writer left that to be counted."""
    if piece.count(b"<c ") == piece.count(b'<c r="') and not has(piece, "<c/?>"):
        return piece
    row, column = 0, -1

    def address(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = re.search(rb"""\sr=["']([A-Z]*)(\d+)""", tag[2])
        if tag[1] == b"row":
            row, column = int(given[2]) if given else row + 1, -1
            return tag[0]
        column = column_index(given[1].decode()) if given else column + 1
        return tag[0] if given else b'<c r="%s%d"%s' % (column_letter(column).encode(), row, tag[2])

    return re.sub(rb"<(row|c)\b([^>]*)", address, piece)
