"""What an xlsx file says outside its cells: its sheets, styles, tables and names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from etl_core.read.formats.book import NamedRange
from etl_core.read.formats.number_formats import BUILT_IN
from etl_core.read.formats.package import Package
from etl_core.read.formats.sheet import Merge, Style
from etl_core.tabular.addresses import column_index

_TRUE = ("1", "true")
_LAST_ROW, _LAST_COLUMN = 1_048_576, "XFD"
_LETTERS, _ROW = "[A-Z]{1,3}", "[1-9][0-9]{0,6}"
_RANGE = f"{_LETTERS}{_ROW}(:{_LETTERS}{_ROW})?|{_LETTERS}:{_LETTERS}|{_ROW}:{_ROW}"
_ON_A_SHEET = r"(?:'((?:[^']|'')+)'|([^'!]+))!(.+)"


@dataclass(frozen=True)
class WorkbookIndex:
    sheets: dict[str, str]
    """The part that holds each worksheet."""
    hidden: frozenset[str]
    strings: str | None
    """The part that holds the shared strings."""
    styles: tuple[Style, ...]
    """The last is for cells whose style the workbook lacks."""
    date1904: bool
    recalculates: bool
    """The writer did not calculate its formulas, and asks Excel to."""
    tables: tuple[NamedRange, ...]
    defined_names: tuple[NamedRange, ...]


def read_index(archive: ZipFile) -> WorkbookIndex:
    package = Package(archive.namelist(), archive.read)
    # A file with no workbook raises IndexError here, and so is reported as damaged.
    main = list(package.linked("", "officeDocument").values())[0]  # noqa: RUF015
    workbook, parts = package.xml(main), package.linked(main, "worksheet")
    sheets, hidden = {}, set()
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if part := parts.get(link):
            sheets[sheet.attrib["name"]] = part
            if sheet.get("state", "visible") != "visible":
                hidden.add(sheet.attrib["name"])
    styles, strings = (
        package.find(next(iter(package.linked(main, kind).values()), f"xl/{kind}.xml"))
        for kind in ("styles", "sharedStrings")
    )
    return WorkbookIndex(
        sheets,
        frozenset(hidden),
        strings,
        (*_styles(package.xml(styles)), Style()),
        date1904=any(e.get("date1904") in _TRUE for e in workbook.iterfind("{*}workbookPr")),
        recalculates=any(e.get("fullCalcOnLoad") in _TRUE for e in workbook.iterfind("{*}calcPr")),
        tables=tuple(_tables(package, sheets)),
        defined_names=tuple(name for name in _defined_names(workbook) if name.sheet in sheets),
    )


def area(cells: str) -> Merge | None:
    """Read a range such as B2, $B$2:$C$9, B:C or 2:9."""
    cells = cells.replace("$", "").upper()
    if not re.fullmatch(_RANGE, cells):
        return None
    corners = cells.split(":")
    (left, top), (right, bottom) = (re.findall(r"(\D*)(\d*)", corners[at])[0] for at in (0, -1))
    return Merge(
        int(top or 1),
        column_index(left or "A"),
        int(bottom or _LAST_ROW),
        column_index(right or _LAST_COLUMN),
    )


def _tables(package: Package, sheets: dict[str, str]) -> Iterator[NamedRange]:
    for sheet, part in sheets.items():
        for table in map(package.xml, package.linked(part, "table").values()):
            if cells := area(table.get("ref", "")):
                rows = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
                yield NamedRange(table.get("displayName", ""), sheet, cells, *rows)


def _defined_names(workbook: Element) -> Iterator[NamedRange]:
    for name in workbook.iterfind("{*}definedNames/{*}definedName"):
        if (match := re.fullmatch(_ON_A_SHEET, name.text or "")) and (cells := area(match[3])):
            yield NamedRange(name.get("name", ""), match[2] or match[1].replace("''", "'"), cells)


def _styles(styles: Element) -> Iterator[Style]:
    codes = {str(number): code for number, code in BUILT_IN.items()} | {
        code.attrib["numFmtId"]: code.get("formatCode", "")
        for code in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    # The settings that each font switches on, such as "b" and "strike".
    fonts = {
        str(number): {e.tag.rpartition("}")[2] for e in font if e.get("val", "1") in _TRUE}
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
    }
    for style in styles.iterfind("{*}cellXfs/{*}xf"):
        font = fonts.get(style.get("fontId", "0"), set())
        indent = sum(int(n) for part in style if (n := part.get("indent", "")).isdecimal())
        code = codes.get(style.get("numFmtId", ""), "General")
        yield Style(indent, "b" in font, "strike" in font, code)
