"""OpenDocument spreadsheets: calamine's cells, and a walk over the XML where it has more to say."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from etl_core.config.limits import Limits
from etl_core.errors import UnreadableFile
from etl_core.read.formats.book import PASSWORD, Book
from etl_core.read.formats.formulas import is_total
from etl_core.read.formats.number_formats import padded, padding
from etl_core.read.formats.sheet import Merge, Sheet
from etl_core.read.formats.xls import opened, read_rows, worksheets
from etl_core.read.types import Spelling, duration
from etl_core.tabular.addresses import full_address
from etl_core.tabular.arrays import has
from etl_core.tabular.cells import NO_RESULT, Cells

_OASIS = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_TABLE, _OFFICE, _STYLE, _NUMBER = (_OASIS % n for n in ("table", "office", "style", "datastyle"))
_MARKERS = "|".join(
    [
        r'-spanned="(?:[2-9]|\d\d)',
        r'visibility="(?:collapse|filter)',
        r'formula="[^"]*(?:SUM|SUBTOTAL)\(',
        r'formula="[^"]*"[^>]*(?:/>|></)',
        r"<text:p>#",
        r'time-value="(?:-|P\d|PT(?:\d{3}|2[4-9]|[3-9]\d))',
        r'<number:number\s[^>]*min-integer-digits="(?:[2-9]|\d\d)',
        # A long gap that something follows: perhaps a stray cell.
        r'rows-repeated="\d{4,}"[^>]*>(?:<[^>]*/>)*</table:table-row><table:table-row',
        r'columns-repeated="\d{3,}"/><table:table-cell\s[^>]*value-type',
    ]
)
_ERROR = re.compile(r"#(?:N/A|[A-Z/_0]+[!?])")
Padding = tuple[str, ...]


@dataclass
class _Corrections:
    cells: dict[str | Padding, list[tuple[int, int, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Cells to replace, by their kind or by the format that pads them."""
    hidden: list[range] = field(default_factory=list)
    sums: set[tuple[int, int]] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    corner: tuple[int, int] = (0, 0)

    def apply(self, sheet: Sheet) -> Sheet:
        for kind, places in self.cells.items():
            rows, columns, texts = zip(*places, strict=True)
            values = pa.array(texts, pa.string())
            if isinstance(kind, tuple):
                cells = padded(values.cast(pa.float64()), list(kind))
            elif kind == "duration":
                cells = Cells.of(kind, duration.from_text(values, Spelling()).values)
            else:
                cells = Cells.of(kind, values)
            sheet = sheet.patched(np.array(rows), np.array(columns), cells)
        hidden = np.array([row for rows in self.hidden for row in rows], dtype=np.int64)
        return replace(sheet, hidden=hidden, sums=frozenset(self.sums), merges=tuple(self.merges))


def open_ods(path: Path, limits: Limits) -> Book:
    """Read all sheets at once, since calamine parses every one on opening."""
    with ZipFile(path) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise UnreadableFile(PASSWORD)
        parts = [name for name in ("styles.xml", "content.xml") if name in archive.namelist()]
        marked = any(has(archive.read(part), _MARKERS) for part in parts)
        marks = _Walk(limits).over(archive, parts) if marked else {}
    with opened(path, ".ods", limits) as workbook:
        book = Book(path, limits, worksheets(workbook))
        for name in map(str, book.visible):
            sheet = read_rows(workbook.get_sheet_by_name(name, load_merged_cells=False), limits)
            book.cache[name] = marks[name].apply(sheet) if name in marks else sheet
    return book


def _repeats(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _spans(elements: Sequence[Element], what: str) -> Iterator[tuple[Element, range]]:
    start = 0
    for element in elements:
        yield element, range(start, start := start + _repeats(element, what))


def _padding(format: Element) -> Padding:
    code = ""
    for part in format:
        if part.tag == f"{_NUMBER}text" and "%" not in (part.text or ""):
            code += f'"{part.text or ""}"'
        elif part.get(f"{_NUMBER}decimal-places") == "0" and not part.get(f"{_NUMBER}grouping"):
            digits = ["0"] * min(int(part.get(f"{_NUMBER}min-integer-digits", 1)), 40)
            inside = {int(text.get(f"{_NUMBER}position", 0)): text.text or "" for text in part}
            for position in sorted(inside, reverse=True):  # counted from the right
                digits.insert(max(len(digits) - position, 0), f'"{inside[position]}"')
            code += "".join(digits)
        elif part.tag != f"{_STYLE}text-properties":
            return ()
    return tuple(padding(code) or ())


class _Walk:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.paddings: dict[str | None, Padding] = {}
        """The digits and literals of each number format, and each cell style, that pads."""
        self.name, self.row = "", 1
        self.marks = _Corrections()
        self.columns: list[Element] = []

    def over(self, archive: ZipFile, parts: Sequence[str]) -> dict[str, _Corrections]:
        by_sheet = {}
        for part in parts:
            with archive.open(part) as stream:
                for event, element in iterparse(stream, ("start", "end")):
                    if event == "end":
                        self._end(element)
                    elif element.tag == f"{_TABLE}table":
                        self.name, self.row = element.get(f"{_TABLE}name", ""), 1
                        self.marks = by_sheet[self.name] = _Corrections()
                        self.columns = []
        return by_sheet

    def _end(self, element: Element) -> None:
        if element.tag == f"{_TABLE}table-row":
            rows = range(self.row, self.row + _repeats(element, "rows-repeated"))
            self.row = rows.stop
            for cell, columns in _spans(element[:], "columns-repeated"):
                if (
                    len(cell)
                    or f"{_TABLE}formula" in cell.attrib
                    or f"{_OFFICE}value-type" in cell.attrib
                ):
                    self._cell(cell, rows, columns, element)
            element.clear()
        elif element.tag == f"{_TABLE}table-column":
            self.columns.append(element)
        elif element.tag == f"{_NUMBER}number-style":
            self.paddings[element.get(f"{_STYLE}name")] = _padding(element)
        elif element.tag == f"{_STYLE}style":
            format = element.get(
                f"{_STYLE}data-style-name", element.get(f"{_STYLE}parent-style-name")
            )
            self.paddings[element.get(f"{_STYLE}name")] = self.paddings.get(format, ())

    def _cell(self, cell: Element, rows: range, columns: range, parent: Element) -> None:
        marks = self.marks
        marks.corner = (rows[-1], max(marks.corner[1], columns[-1]))
        self.limits.allow_cells(
            marks.corner[0] * (marks.corner[1] + 1), full_address(self.name, *marks.corner)
        )
        if (
            parent.get(f"{_TABLE}visibility", "visible") != "visible"
            and rows not in marks.hidden[-1:]
        ):
            marks.hidden.append(rows)
        down, across = _repeats(cell, "rows-spanned"), _repeats(cell, "columns-spanned")
        if down * across > 1:
            marks.merges.append(
                Merge(rows[0], columns[0], rows[0] + down - 1, columns[0] + across - 1)
            )
        formula = re.sub(r"^\w*:?=|\[\.?|\]|(?<=:)\.", "", cell.get(f"{_TABLE}formula", ""))
        if formula and is_total(formula, rows[0], columns[0]):
            marks.sums.add((rows[0], columns[0]))
        if replacement := self._replacement(cell, columns[0], bool(formula)):
            marks.cells[replacement[0]] += [
                (row, column, replacement[1]) for row in rows for column in columns
            ]

    def _replacement(
        self, cell: Element, column: int, formula: bool
    ) -> tuple[str | Padding, str] | None:
        kind, value = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_OFFICE}value", "")
        shown = "".join(cell.itertext())
        if formula and kind is None and not len(cell):
            return "error", NO_RESULT
        if (formula or kind == "float") and _ERROR.fullmatch(shown):
            return "error", shown
        if kind == "time" and not re.match(
            r"PT([01]?\d|2[0-3])H", span := cell.attrib[f"{_OFFICE}time-value"]
        ):
            return "duration", span
        if kind == "float" and re.fullmatch(r"\d{1,15}", value):
            defaults = (c for c, span in _spans(self.columns, "columns-repeated") if column in span)
            style = cell.get(f"{_TABLE}style-name") or next(defaults, cell).get(
                f"{_TABLE}default-cell-style-name"
            )
            if tokens := self.paddings.get(style):
                return tokens, value
        return None
