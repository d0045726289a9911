"""A file opened under a job, and where each of the job's tables is in it."""

from dataclasses import dataclass
from pathlib import Path

from etl_core.config.facts import RunFacts
from etl_core.config.jobs import Job, Table
from etl_core.config.jobs.table import folded
from etl_core.databases import TableSchema
from etl_core.read.findings import Findings, on_sheet
from etl_core.read.formats import Book, Limits, open_book
from etl_core.read.layout.body import SheetLayout, lay_out_sheet
from etl_core.read.layout.columns import HeadedSheet, complete_columns
from etl_core.read.layout.fixes import with_fixes
from etl_core.read.layout.header_row import Header, find_header, header_count
from etl_core.read.layout.headers import locate
from etl_core.read.layout.sheets import choose_sheets
from etl_core.read.remembered import Download

Schemas = dict[str, TableSchema | None]
"""The live tables, by the job's names for them. Empty for a job that names all its columns."""


@dataclass(frozen=True)
class OpenFile:
    job: Job
    book: Book
    facts: RunFacts
    download: Download | None = None
    """What it held, if it is a download of the job's tables."""
    tells_edits: bool = False
    """Whether just its differences from that download are loaded."""


@dataclass(frozen=True)
class TableLayout:
    """One table's sheets. It holds their cells, so it is not sent to another process."""

    table: Table
    """With the columns that `columns: infer` and `extra_columns: add` found."""
    sheets: list[SheetLayout]
    findings: Findings


def open_file(job: Job, path: Path, limits: Limits, facts: RunFacts) -> OpenFile:
    """Open a file; the job's headers help to split text. Raises `UnreadableFile`."""
    counts = [header_count(table) for table in job.tables]
    encoding = facts.choices.answer("encoding") or job.text_encoding
    quotes = facts.choices.answer("quotes") or job.quotes
    book = open_book(
        path, limits, encoding, lambda texts: sum(count(texts) for count in counts), quotes
    )
    return OpenFile(job, book, facts)


def headed_sheets(file: OpenFile, table: Table, findings: Findings) -> list[HeadedSheet]:
    """Return the sheets that a table is read from, with the analyst's fixes, and their headers."""
    choices = file.facts.choices
    names = choose_sheets(file.book, table, choices, len(file.job.tables) == 1, findings)
    filled = [sheet for sheet in file.book.read(names) if sheet.columns]
    if names and not filled:
        findings.halt("empty_file", f"{on_sheet(names[0])} is empty.", sheet=names[0])
    headed = ((sheet, find_header(sheet, table)) for sheet in filled)
    return [(with_fixes(sheet, choices, header.row), header) for sheet, header in headed]


def lay_out(file: OpenFile, table: Table, schemas: Schemas) -> TableLayout:
    """Find a table's sheets, columns and rows of data. Raises `UnreadableFile`."""
    choices, findings = file.facts.choices, Findings(table.table)
    headed = headed_sheets(file, table, findings)
    table = complete_columns(table, headed, schemas.get(table.table), choices, findings)
    located = [
        locate(sheet, header, table, choices, findings, _sibling_headers(file.job, table, header))
        for sheet, header in headed
    ]
    # Under the wrong headers, remarks on the rows would only mislead.
    remarks = Findings() if findings.halts else findings
    sheets = [lay_out_sheet(columns, table, choices, remarks) for columns in located]
    return TableLayout(table, sheets, findings)


def _sibling_headers(job: Job, table: Table, header: Header) -> set[str]:
    """Return the headers of the other tables on this sheet, as with orders and their lines."""
    return {
        folded(spelling)
        for other in job.tables
        if other.table != table.table
        and (other.sheet, other.sheets) == (table.sheet, table.sheets)
        and header_count(other)(header.texts.values()) == len(other.file_columns)
        for name in other.file_columns
        for spelling in other.spellings(name)
    }
