"""Writes a new workbook. openpyxl makes its frame, and `sheet_xml` fills in the rows."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from zipfile import ZipFile

import numpy as np
import pyarrow.compute as pc
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import quote_sheetname
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from etl_core.downloads.package import XlsxArchive
from etl_core.downloads.sheet_xml import rows_xml
from etl_core.downloads.values import TIME_FORMATS
from etl_core.errors import UsageError
from etl_core.read.formats import Sheet
from etl_core.read.formats.book import NamedRange
from etl_core.read.formats.sheet import Style
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import Ints

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
_HEADER_FILL, _INPUT_FILL = "FFDCE6F2", "FFFFF6D6"
_MEASURED_ROWS = 200
_PLAIN = Style()


@dataclass(frozen=True)
class OutputSheet:
    """One sheet of the workbook."""

    sheet: Sheet
    header_rows: tuple[int, ...] = ()
    formats: Mapping[int, str] = field(default_factory=dict)
    """By column: the number format of its cells, also of those still to be typed."""
    formulas: Mapping[tuple[int, int], str] = field(default_factory=dict)
    validations: Sequence[DataValidation] = ()
    inputs: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """Single cells that are to be filled in, with their number formats."""
    visible: bool = True
    hidden_columns: Sequence[int] = ()
    named_ranges: Sequence[NamedRange] = ()


def write(pages: Sequence[OutputSheet]) -> bytes:
    book = Workbook()
    book.remove(book.worksheets[0])
    book.calculation.fullCalcOnLoad = False  # or a saved result of 0 would count as a placeholder
    rows = []
    for page in pages:
        _require_fit(page.sheet)
        frame = book.create_sheet(page.sheet.name or "Data")
        _set_up(frame, page)
        rows.append(list(rows_xml(page.sheet, partial(_styles, frame, page), page.formulas)))
    book.active = next(at for at, page in enumerate(pages) if page.visible)
    saved = io.BytesIO()
    book.save(saved)
    package = XlsxArchive.read(ZipFile(saved))
    for number, sheet_rows in enumerate(rows, 1):
        part = f"xl/worksheets/sheet{number}.xml"
        frame_xml = re.sub(rb"<dimension [^>]*>", b"", package.parts[part])
        head, tail = re.split(rb"<sheetData\s*/>|<sheetData></sheetData>", frame_xml)
        package.parts[part] = b"".join([head, b"<sheetData>", *sheet_rows, b"</sheetData>", tail])
    return package.save()


def sheet_title(wanted: str, taken: Iterable[str] = ()) -> str:
    """Return the nearest sheet name that Excel allows."""
    base = re.sub(r"[\[\]:*?/\\\x00-\x1f]", "_", wanted)[:31].strip("'") or "Data"
    used = {name.lower() for name in taken}
    names = (base if n == 1 else f"{base[:26]} {n}" for n in range(1, len(used) + 2))
    return next(name for name in names if name.lower() not in used)


def _require_fit(sheet: Sheet) -> None:
    if sheet.row.max(initial=0) > LAST_ROW or max(sheet.columns, default=0) >= LAST_COLUMN:
        raise UsageError(
            f"This does not fit a workbook, whose sheets end at row {LAST_ROW:,} and column XFD."
        )


def _set_up(frame: Worksheet, page: OutputSheet) -> None:
    sheet, header = page.sheet, min(page.header_rows, default=0)
    start = sheet.position(header)
    for index in {*sheet.columns, *page.formats}:
        shown = sheet.column(index).slice(start, start + _MEASURED_ROWS).shown()
        longest = max(pc.max(pc.utf8_length(shown)).as_py() or 0, len(page.formats.get(index, "")))
        column = frame.column_dimensions[column_letter(index)]
        column.width = min(max(longest + 3, 12), 70)
        column.number_format = page.formats.get(index, "General")
        column.hidden = index in page.hidden_columns
    if 0 < header < 10:
        frame.sheet_view.topLeftCell = "A1"
        frame.freeze_panes = f"A{header + 1}"
    for top, left, bottom, right in sheet.merges:
        frame.merged_cells.add(f"{column_letter(left)}{top}:{column_letter(right)}{bottom}")
    for named in page.named_ranges:
        top, left, bottom, right = named.cells_above_totals
        area = f"${column_letter(left)}${top}:${column_letter(right)}${bottom}"
        cells = f"{quote_sheetname(frame.title)}!{area}"
        frame.defined_names.add(DefinedName(named.name, attr_text=cells))
    for validation in page.validations:
        frame.add_data_validation(validation)
    frame.sheet_state = "visible" if page.visible else "hidden"


def _styles(frame: Worksheet, page: OutputSheet, index: int, kind: str, rows: Ints) -> Ints:
    def style(
        wanted: str, fill: str | None = None, right: bool = False, look: Style = _PLAIN
    ) -> int:
        """Register a style. A format that would change the cell's kind gives way."""
        cell, plain = Cell(frame, 1, 1), TIME_FORMATS.get(kind, "General")
        numeric = kind not in TIME_FORMATS and wanted not in ("@", *TIME_FORMATS.values())
        cell.number_format = wanted if kind == "text" or numeric else plain
        cell.quotePrefix = kind == "text"
        if look.bold or look.struck or look.indent:
            cell.font = Font(name="Calibri", size=11, bold=look.bold, strike=look.struck)
            cell.alignment = Alignment(
                horizontal="left" if look.indent else None, indent=look.indent
            )
        if fill:
            cell.font = Font(name="Calibri", size=11, bold=True)
            cell.fill = PatternFill("solid", start_color=fill)
            cell.alignment = Alignment(horizontal="right" if right else "left")
        return cell.style_id

    column_format = page.formats.get(index, "General")
    styles = np.full(len(rows), style(column_format))
    if index in page.sheet.style_ids:  # bold and indent tell headings and totals
        ids = page.sheet.style_ids[index][np.searchsorted(page.sheet.row, rows)]
        used, places = np.unique(ids, return_inverse=True)
        styles = np.take([style(column_format, look=page.sheet.styles[n]) for n in used], places)
    if (header := np.isin(rows, page.header_rows)).any():
        styles[header] = style("General", _HEADER_FILL, right=column_format not in ("@", "General"))
    for (row, column), wanted in page.inputs.items():
        if column == index:
            styles[rows == row] = style(wanted, _INPUT_FILL)
    return styles
