"""xlsb. No library gives its styles, hidden rows and formulas, so its records are read here.

The offsets are those of [MS-XLSB], Microsoft's specification of the format.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from etl_core.config.limits import Limits
from etl_core.read.formats import xlsb_records as record
from etl_core.read.formats.book import Book, NamedRange
from etl_core.read.formats.grid import Grid
from etl_core.read.formats.number_formats import BUILT_IN
from etl_core.read.formats.package import Package
from etl_core.read.formats.records import Records, short_numbers
from etl_core.read.formats.sheet import Merge, Sheet, Style, Unloadable
from etl_core.read.formats.superscripts import with_fonts
from etl_core.read.formats.tokens import Tokens
from etl_core.read.formats.xlsb_records import (
    read_area,
    read_formula,
    read_records,
    read_text,
    read_value,
)
from etl_core.tabular.arrays import Ints
from etl_core.tabular.cells import NO_RESULT, Cells

_TOKENS_VERSION = 120
_SUPERSCRIPT, _STRUCK, _LEAST_BOLD_WEIGHT = 1, 0x08, 600
_OUTLINE_LEVEL, _HIDDEN_ROW = 0x07, 0x10
_STYLE_BITS, _COLUMN_BITS, _TOKEN_BITS = 0xFFFFFF, 0x3FFF, 0x1F
_BUILT_IN_NAME = 0x20
_CELL_OR_RECTANGLE = ((0x1A, 9), (0x1B, 15))
"""The token and the length of a formula that is only one cell, or one rectangle, of a sheet."""


@dataclass
class Xlsb(Book):
    parts: dict[str, str] = field(default_factory=dict)
    """The part that holds each worksheet."""
    shared: dict[str, str | None] = field(default_factory=dict)
    """The parts that every sheet needs, by their kind."""
    table_ids: dict[int, NamedRange] = field(default_factory=dict)
    date1904: bool = False
    recalculates: bool = False

    def _read(self, names: Sequence[str | None]) -> list[Sheet]:
        with ZipFile(self.path) as archive:
            strings = read_records(archive, self.shared.get("sharedStrings")).of(record.LISTED_TEXT)
            style_records = read_records(archive, self.shared.get("styles"))
            styles = list(_styles(style_records))
            is_raised = style_records.of(record.FONT).field(6, "u2") == _SUPERSCRIPT
            raised = set(np.flatnonzero(is_raised).tolist())
            texts = pa.array([_rich_text(body, raised) for _, body in strings], pa.string())
            grids = (
                self._grid(n, read_records(archive, self.parts[n]), texts, raised)
                for n in map(str, names)
            )
            return [grid.sheet(styles, self.date1904) for grid in grids]

    def _grid(self, name: str, records: Records, texts: pa.Array, raised_fonts: set[int]) -> Grid:
        if record.END_CELLS not in records.kind:
            raise EOFError
        grid, row_records = Grid(name, self.limits), records.of(record.ROW)
        flags = row_records.field(11, "u1")
        grid.group(row_records.field(0, "u4") + 1, flags & _OUTLINE_LEVEL, flags & _HIDDEN_ROW)
        grid.merges += [read_area(body) for _, body in records.of(record.MERGE)]
        cells, rows, columns = _cells(records)
        styles = cells.field(0, "u4") & _STYLE_BITS

        def of(*kinds: int) -> tuple[Records, tuple[Ints, Ints, Ints]]:
            """Return the cells of these kinds, and their rows, columns and styles."""
            chosen = np.isin(cells.kind, kinds)
            return cells.where(chosen), (rows[chosen], columns[chosen], styles[chosen])

        # Shared texts and numbers are read all at once, and the rarer kinds one by one.
        shared, places = of(record.SHARED_TEXT)
        grid.add_shared(*places, texts, shared.field(4, "u4"))
        short, places = of(record.SHORT_NUMBER)
        grid.add(*places, Cells.of("number", pa.array(short_numbers(short.field(4, "i4")))))
        long, places = of(record.NUMBER)
        grid.add(*places, Cells.of("number", pa.array(long.field(4, "f8"))))
        tables = {
            id: table.cells_above_totals
            for id, table in self.table_ids.items()
            if table.sheet == name
        }
        tokens, shared_formulas = Tokens(_TOKENS_VERSION, tables), dict(_shared_formulas(records))
        rest, places = of(
            record.ERROR, record.BOOLEAN, record.TEXT, record.RICH_TEXT, *record.FORMULAS
        )
        for (kind, body), (row, column, style) in zip(
            rest, np.array(places).T.tolist(), strict=True
        ):
            value, at = (
                (_rich_text(body[4:], raised_fonts), 0)
                if kind == record.RICH_TEXT
                else read_value(kind, body)
            )
            if kind in record.FORMULAS:
                code, pointer = read_formula(body, at + record.FORMULA_FLAG_BYTES)
                if tokens.is_total(shared_formulas.get(pointer, code), row, column):
                    grid.sums.add((row, column))
                if self.recalculates and kind == record.NUMBER_FORMULA and value == 0:
                    value = Unloadable(NO_RESULT)
            if value != "":
                grid.put(row, column, style, value)
        return grid


def open_xlsb(path: Path, limits: Limits) -> Book:
    book, sheets = Xlsb(path, limits, {}), []
    with ZipFile(path) as archive:
        package = Package(archive.namelist(), archive.read)
        [main] = package.linked("", "officeDocument").values()
        records, worksheets = read_records(archive, main), package.linked(main, "worksheet")
        for _, body in records.of(record.SHEET):
            link, at = read_text(body, 8)
            sheets.append(name := read_text(body, at)[0])
            if part := worksheets.get(link):
                book.visible[name], book.parts[name] = body[0] == 0, part
                for table in package.linked(part, "table").values():
                    book.table_ids.update(_tables(name, read_records(archive, package.find(table))))
        for kind in ("styles", "sharedStrings"):
            part = next(iter(package.linked(main, kind).values()), f"xl/{kind}.bin")
            book.shared[kind] = package.find(part)
    book.tables = tuple(book.table_ids.values())
    book.defined_names = tuple(_defined_names(records, sheets))
    book.date1904 = any(body[0] & 1 for _, body in records.of(record.PROPERTIES))
    book.recalculates = any(body[24] & 1 for _, body in records.of(record.CALCULATION) if body[24:])
    return book


def _cells(records: Records) -> tuple[Records, Ints, Ints]:
    """Return the cells, each starting at its style, with their rows and columns."""
    records = records.of(*range(record.NEXT_CELLS.stop), record.RICH_TEXT)
    is_row, follows = records.kind == record.ROW, np.isin(records.kind, record.NEXT_CELLS)
    number, position = records.field(0, "u4"), np.arange(len(is_row))
    # `number` is a row's index or a cell's column. A cell is in the last row that was named, and
    # one with no column is counted on from the last record that has a number.
    rows = number[np.maximum.accumulate(position * is_row)] + 1
    last = np.maximum.accumulate(position * ~follows)
    columns = np.where(is_row, -1, number)[last] + position - last
    kinds = records.kind - follows * (record.NEXT_CELLS.start - record.BLANK)
    cells = Records(records.data, kinds, records.start + 4 * ~follows, records.stop)
    return cells.where(~is_row), rows[~is_row], columns[~is_row]


def _rich_text(body: bytes, raised_fonts: set[int]) -> str:
    text, at = read_text(body, 1)
    has_runs = body[0] & 1
    if not (has_runs and raised_fonts):
        return text
    count = struct.unpack_from("<I", body, at)[0]
    return with_fonts(text, body[at + 4 : at + 4 + 4 * count], raised_fonts)


def _shared_formulas(records: Records) -> Iterator[tuple[bytes, bytes]]:
    """Yield the pointer to each shared formula, and its tokens."""
    # Each follows the first cell that points to it.
    at = np.flatnonzero(records.kind == record.SHARED_FORMULA)
    for (kind, cell), (_, body) in zip(records.where(at - 1), records.where(at), strict=True):
        from_style = cell[4:]  # skips the column
        _, value_end = read_value(kind, from_style)
        _, pointer = read_formula(from_style, value_end + record.FORMULA_FLAG_BYTES)
        if pointer:
            yield pointer, read_formula(body, 16)[0]


def _styles(records: Records) -> Iterator[Style]:
    codes = BUILT_IN | {
        int.from_bytes(body[:2], "little"): read_text(body, 2)[0]
        for _, body in records.of(record.FORMAT)
    }
    fonts = [struct.unpack_from("<2H", body, 2) for _, body in records.of(record.FONT)]
    # The named styles come first, in records of the same kind as those of cells.
    of_cells = np.logical_or.accumulate(records.kind == record.BEGIN_CELL_STYLES)
    for _, body in records.where(of_cells).of(record.STYLE):
        code, font, indent = struct.unpack_from("<2xHH5xB", body)
        flags, weight = fonts[font] if font < len(fonts) else (0, 0)
        is_bold, is_struck = weight >= _LEAST_BOLD_WEIGHT, bool(flags & _STRUCK)
        yield Style(indent, is_bold, is_struck, codes.get(code, "General"))


def _tables(sheet: str, records: Records) -> Iterator[tuple[int, NamedRange]]:
    for _, body in records.of(record.TABLE):
        id, headers, totals = struct.unpack_from("<3I", body, 20)
        name, at = read_text(body, 64)
        yield (
            id,
            NamedRange(read_text(body, at)[0] or name, sheet, read_area(body), headers, totals),
        )


def _defined_names(records: Records, sheets: Sequence[str]) -> Iterator[NamedRange]:
    books = records.of(record.OWN_BOOK, *record.OTHER_BOOKS).kind.tolist()
    references = b"".join(body[4:] for _, body in records.of(record.SHEET_REFERENCES))
    for _, body in records.of(record.NAME):
        name, at = read_text(body, 9)
        code, built_in = read_formula(body, at)[0], body[0] & _BUILT_IN_NAME
        if not built_in and code and (code[0] & _TOKEN_BITS, len(code)) in _CELL_OR_RECTANGLE:
            count = len(code) // 6  # of corners, which have a row of 4 bytes and a column of 2
            reference, *corners = struct.unpack(f"<xH{count}I{count}H", code)
            book, first, last = struct.unpack_from("<3i", references, 12 * reference)
            if books[book] == record.OWN_BOOK and 0 <= first == last:
                left, right = corners[count] & _COLUMN_BITS, corners[-1] & _COLUMN_BITS
                cells = Merge(corners[0] + 1, left, corners[count - 1] + 1, right)
                yield NamedRange(name, sheets[first], cells)
