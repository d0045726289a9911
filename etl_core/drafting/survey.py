"""Chooses the sheets to draft from, and gathers what stands below their headers."""

from collections import Counter
from dataclasses import dataclass, replace

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.config.jobs.table import folded
from etl_core.drafting.layout import PeriodGrid, find_grid
from etl_core.errors import UnreadableFile, UsageError
from etl_core.read.findings import Findings
from etl_core.read.formats import Book, Sheet
from etl_core.read.layout.body import lay_out_sheet
from etl_core.read.layout.header_row import Header, find_header
from etl_core.read.layout.headers import SheetColumns
from etl_core.read.layout.sheets import data_sheets
from etl_core.tabular.arrays import Ints, Mask
from etl_core.tabular.cells import Cells
from etl_core.wording import suggest


@dataclass(frozen=True)
class Survey:
    sheet: Sheet
    header_rows: tuple[int, ...]
    headers: dict[int, str]
    """Those that a job can name, by sheet column."""
    repeated: list[str]
    grid: PeriodGrid | None
    row: Ints
    columns: dict[int, Cells]
    """Without the rows that any load passes over."""

    @property
    def labels(self) -> dict[int, str]:
        return {i: t for i, t in self.headers.items() if not (self.grid and i in self.grid.columns)}

    @property
    def size(self) -> int:
        return len(self.row) * len(self.headers)

    def only(self, rows: Mask) -> "Survey":
        columns = {index: cells.filter(rows) for index, cells in self.columns.items()}
        return replace(self, row=self.row[rows], columns=columns)


def survey(book: Book, wanted: str | None) -> list[Survey]:
    """Survey the sheet with the largest table and, for a grid, all that are laid out alike."""
    names = data_sheets(book)
    if wanted is not None and None not in book.visible:
        if wanted not in book.visible:
            raise UsageError(f'The file has no sheet "{wanted}".{suggest(wanted, map(str, names))}')
        names = [wanted]
    surveys = [_survey(sheet) for sheet in book.read(names or list(book.visible)) if sheet.columns]
    largest = max(surveys, key=lambda each: each.size, default=None)
    if largest is None or not largest.size:
        raise UnreadableFile(
            "The file has no table to draft from: a row of headers, with rows of data below it."
        )
    if not largest.grid:
        return [largest]
    return [each for each in surveys if _layout(each) == _layout(largest) and each.size]


def _layout(sheet: Survey) -> object:
    return (
        sheet.grid and sheet.grid.settings,
        sheet.labels,
        len(sheet.header_rows) > 1 and sheet.header_rows,
    )


def _table(**settings: object) -> Table:
    return Table.model_validate({"table": "draft", "columns": "infer", **settings})


def _survey(sheet: Sheet) -> Survey:
    header, rows = _header(sheet)
    counts = Counter(header.texts.values())
    headers = {i: text for i, text in header.texts.items() if counts[text] == 1 and folded(text)}
    cells = {index: sheet.cell(header.row, index) for index in headers}
    grid = find_grid(cells) if cells and len(rows) == 1 else None
    named = {f"c{index}": index for index in headers}
    table = _table(columns={name: {"type": "text"} for name in named} or "infer")
    body = lay_out_sheet(SheetColumns(sheet, header, named, {}), table, Choices(), Findings())
    repeated = [text for text, count in counts.items() if count > 1]
    whole = Survey(sheet, rows, headers, repeated, grid, body.row, body.cells)
    return whole.only(~body.skipped & ~body.surplus)


def _header(sheet: Sheet) -> tuple[Header, tuple[int, ...]]:
    """Find the header. It has two rows where only the bands above tell the names apart."""
    header = find_header(sheet, _table())
    for rows in ((header.row - 1, header.row), (header.row, header.row + 1)):
        if rows[0] > 0:
            lower = find_header(sheet, _table(header_row=rows[1])).texts
            joined = find_header(sheet, _table(header_row=rows))
            wordy = not any(text[0].isdigit() for text in lower.values())
            banded = len(find_header(sheet, _table(header_row=rows[0])).texts) < len(joined.texts)
            if wordy and banded and _repeats(lower) and not _repeats(joined.texts):
                return joined, rows
    return header, (header.row,)


def _repeats(texts: dict[int, str]) -> bool:
    return len(set(texts.values())) < len(texts)
