"""An uploaded file's sheets as the run saw them: with the analyst's fixes and answers in them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from etl_core.config.facts import Facts
from etl_core.config.jobs import Job, Table
from etl_core.databases import TableSchema
from etl_core.downloads.form import Block, Form
from etl_core.downloads.values import UNKNOWN, as_cells, number_format, with_offsets
from etl_core.downloads.writer import Page
from etl_core.read import reader
from etl_core.read.findings import Findings
from etl_core.read.formats import Book, Sheet
from etl_core.read.formats.sheet import to_cells
from etl_core.read.layout.fixes import fixed, replaced
from etl_core.read.layout.header_row import find_header
from etl_core.read.layout.sheets import choose_sheets
from etl_core.read.types import NUMBER_TYPES
from etl_core.results.rows import Rows, instants_of
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import present
from etl_core.tabular.cells import Cells

Name = str | None


@dataclass(frozen=True)
class Upload:
    job: Job
    book: Book
    facts: Facts
    schemas: dict[str, TableSchema | None]
    names_table: bool
    """The file's name chose the table."""

    @property
    def advice(self) -> str:
        sources = (c.source for table in self.job.tables for c in table.columns.values())
        advice = "Correct the coloured cells and upload it"
        if self.names_table or any(source and source.kind == "file_name" for source in sources):
            stem = PurePath(self.facts.file_name).stem
            return f'{advice} as "{stem}.xlsx": this job goes by the name of the file.'
        return f"{advice}."

    def sheet_name(self, name: Name, tables: Collection[str]) -> str:
        """What to call the sheet that these tables were read from."""
        own = [table for table in self.job.tables if table.table in tables]
        form, as_read = Form((Block(tuple(own)),)), name or PurePath(self.facts.file_name).stem
        expects_one = own[0].sheet or (own[0].sheets and name is None)
        return form.name("1") if expects_one and not form.fields("sheet") else as_read

    def header_rows(self) -> dict[Name, dict[str, int]]:
        """For each sheet that is read, the header row of each of its tables."""
        found: dict[Name, dict[str, int]] = {}
        for table in self.job.tables:
            alone = len(self.job.tables) == 1
            names = choose_sheets(self.book, table, self.facts.choices, alone, Findings())
            for sheet in self.book.read(names):
                found.setdefault(sheet.name, {})[table.table] = find_header(sheet, table).row
        return found

    def fixed(self, name: Name, header_row: int) -> Sheet:
        choices = self.facts.choices
        return fixed(
            replaced(self.book.read([name])[0], choices.replacements, header_row), choices.fixes
        )

    def parsed(self) -> list[tuple[Table, Rows]]:
        """Before any step, which an upload of these values would run again."""
        tables = tuple(t.model_copy(update={"steps": ()}) for t in self.job.tables)
        job = self.job.model_copy(update={"tables": tables})
        read = reader.read(job, self.book, self.facts, self.schemas)
        return [(t, read.rows[t.table]) for t in read.job.tables if t.table in read.rows]


def restated(upload: Upload, parsed: list[tuple[Table, Rows]]) -> dict[Name, Page]:
    """The sheets that are read, in a form that needs no question answered again."""
    pages = {}
    for name, headers in upload.header_rows().items():
        sheet = _without_surplus(upload.fixed(name, min(headers.values())), min(headers.values()))
        page = Page(sheet, tuple(headers.values()), formulas=_sums(sheet, min(headers.values())))
        own = [(table, rows) for table, rows in parsed if table.table in headers]
        places = [(t, rows, *place) for t, rows in own for place in _places(rows, name)]
        readers = Counter(index for _, _, _, index in places)
        for table, rows, field, index in places:
            page = _with_header(page, upload, table, field, index, headers[table.table])
            if readers[index] == 1:  # two types may read one text in two ways
                page = _typed(page, upload.job, table, rows, field, index)
        pages[name] = page
    return pages


def _places(rows: Rows, sheet: Name) -> list[tuple[str, int]]:
    """Each field that has a cell in every row, with its column. A grid's value has several."""
    origins = (origin for origin in rows.origins if origin.sheet == sheet)
    places = ((f, i) for o in origins for f, i in o.columns.items() if f not in o.pinned)
    return list(dict.fromkeys(places))


def _with_header(
    page: Page, upload: Upload, table: Table, field: str, index: int, row: int
) -> Page:
    page = replace(page, formats={**page.formats, index: number_format(table.columns[field])})
    if f"column.{table.table}.{field}" not in upload.facts.choices.answers or (
        len(table.header_row or ()) > 1
    ):
        return page
    header = Cells.of_text(table.header(field))
    return replace(page, sheet=page.sheet.patched(np.array([row]), np.array([index]), header))


def _typed(page: Page, job: Job, table: Table, rows: Rows, field: str, index: int) -> Page:
    """Text such as 03/04/2024 or 1.234 becomes what the run took it for.

    The cells that settled this may not be in the new workbook, and no answer travels with it.
    """
    column, sheet = table.columns[field], page.sheet
    matched = [rule.column for rule in (table.skip_rows, table.stop_at) if rule]
    spelt = sheet.column(index).filled("text", "digits", "padded")
    if column.lookup or column.extract or field in matched or not spelt.any():
        return page
    if column.type not in (*NUMBER_TYPES, "date", "datetime"):
        return page
    here = np.array([o.sheet == sheet.name and o.columns.get(field) == index for o in rows.origins])
    at = np.flatnonzero(here[rows.origin] & present(rows[field]))
    at = at[spelt[np.searchsorted(sheet.row, rows.row[at])]]
    mark = getattr(column, "decimal_mark", None) or table.decimal_mark or job.decimal_mark
    cells = as_cells(rows[field].take(at), column, mark or ".")
    if instants_of(field) in rows:
        cells = with_offsets(cells, rows[instants_of(field)].take(at), job.timezone)
    return replace(page, sheet=sheet.patched(rows.row[at], np.full(len(at), index), cells))


def _without_surplus(sheet: Sheet, header_row: int) -> Sheet:
    """A CSV row with more values than headers would pass in a workbook, with its values astray.

    An error takes its last column, and what stood there moves one to the right.
    """
    start = sheet.position(header_row)
    if sheet.widths is None or start >= len(sheet.row):
        return sheet
    width = int(sheet.widths[start])
    beyond = [cells.trimmed().filled() for index, cells in sheet.columns.items() if index >= width]
    surplus = np.logical_or.reduce([np.zeros(len(sheet.row), dtype=bool), *beyond])
    surplus &= sheet.row > header_row
    if not surplus.any():
        return sheet
    columns = dict(sheet.columns)
    for index in range(width, max(columns) + 2):
        columns[index] = sheet.column(index).put(surplus, sheet.column(index - 1).filter(surplus))
    errors = to_cells([UNKNOWN]).take(np.zeros(surplus.sum(), dtype=np.int64))
    columns[width - 1] = sheet.column(width - 1).put(surplus, errors)
    return replace(sheet, columns=columns)


def _sums(sheet: Sheet, header_row: int) -> dict[tuple[int, int], str]:
    """A row of sums is skipped for its formulas, so it needs some. SUBTOTALs do not nest."""
    formulas: dict[tuple[int, int], str] = {}
    for row, index in sorted(sheet.sums):
        earlier = [above for above, own in formulas if own == index]
        grand = not earlier or sheet.position(row) - sheet.position(earlier[-1]) < 2
        first = min((header_row if grand else earlier[-1]) + 1, row - 1)
        letter = column_letter(index)
        formulas[row, index] = f"SUBTOTAL(9,{letter}{first}:{letter}{row - 1})"
    return formulas
