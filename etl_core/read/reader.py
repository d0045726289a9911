"""From a file to typed rows: stages 1 and 2, and as much of stage 4 as needs no database."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etl_core.config.choices import Choices
from etl_core.config.facts import Facts
from etl_core.config.jobs import Job, Table
from etl_core.config.jobs.table import folded
from etl_core.databases import TableSchema
from etl_core.errors import UnreadableFile
from etl_core.read import parsing
from etl_core.read.findings import Findings, on_sheet
from etl_core.read.formats import Book, Limits, open_book
from etl_core.read.formats.ahead import read_already
from etl_core.read.layout.body import read_body
from etl_core.read.layout.columns import complete_columns
from etl_core.read.layout.fixes import fixed, replaced
from etl_core.read.layout.gather import Gathered, gather
from etl_core.read.layout.header_row import Header, find_header, header_count
from etl_core.read.layout.headers import Located, locate
from etl_core.read.layout.sheets import choose_sheets
from etl_core.read.layout.totals import check_control_total, totals_rows
from etl_core.read.spelling import SpellingResolver
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Branch, Question
from etl_core.results.rows import Rows
from etl_core.transform.steps import Scope, run_steps


@dataclass(frozen=True)
class Reading:
    """It can be pickled, so files can be read in another process or on another machine."""

    job: Job
    """With the columns that `columns: infer` and `extra_columns: add` found."""
    rows: Mapping[str, Rows] = field(default_factory=dict)
    """By table. One that halted has none."""
    added: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By table, the columns that the job file does not name."""
    halts: Problems = field(default_factory=Problems)
    notices: Problems = field(default_factory=Problems)
    questions: tuple[Question, ...] = ()
    branches: tuple[Branch, ...] = ()
    last_row: int | None = None
    memo: dict[Hashable, Any] = field(default_factory=dict, compare=False)
    """What checking worked out from these rows alone, so that loading need not do it again."""

    @property
    def is_void(self) -> bool:
        """There is nothing to compare with the database: no readable file, or no table's name."""
        return not self.rows and (self.job.is_wildcard or bool(self.halts.of_type("FileError")))


def needs_schemas(job: Job) -> bool:
    """Whether `read` must know the live tables."""
    return any(table.infers or table.extra_columns == "add" for table in job.tables)


def open_for(job: Job, path: Path, limits: Limits, facts: Facts) -> Book:
    """Raises `UnreadableFile`."""
    counts = [header_count(table) for table in job.tables]
    encoding = facts.choices.answer("encoding") or job.text_encoding
    return read_already(path, limits) or open_book(
        path, limits, encoding, lambda texts: sum(count(texts) for count in counts)
    )


def unreadable(job: Job, error: UnreadableFile) -> Reading:
    return Reading(job, halts=Problems.of([Problem("unreadable_file", str(error))]))


def read(job: Job, book: Book, facts: Facts, schemas: Mapping[str, TableSchema | None]) -> Reading:
    """Raises `UnreadableFile`. `schemas` is by the job's table names, where `needs_schemas`."""
    tables, added = [], {}
    rows: dict[str, Rows] = {}
    halts, notices = Problems(), [Problem("file_remark", text) for text in book.notices]
    questions: list[Question] = []
    branches: list[Branch] = []
    last_rows: list[int] = []
    for given in job.tables:
        findings = Findings(given.table)
        table, sheets = _locate(job, given, book, facts, schemas.get(given.table), findings)
        tables.append(table)
        added[table.table] = tuple(name for name in table.columns if name not in given.columns)
        saved = _as_saved(job, table, sheets, book, facts)
        parsed = (
            None
            if findings.halts
            else _parse(job, table, sheets, saved, facts, findings, last_rows)
        )
        if parsed is not None:
            scope = Scope(table.columns, job.extras, facts.choices.extras, dict(rows), job.timezone)
            stepped = run_steps(table.steps, parsed, scope)
            rows[table.table] = stepped.rows
            halts += stepped.halts
            branches += stepped.branches
        halts += findings.halts
        notices += findings.notices
        questions += [question for question in findings.questions if question not in questions]
    if rows and not halts and not any(table.read for table in rows.values()):
        halts += [
            Problem("empty_file", "The file has its headers, but no rows of data below them.")
        ]
    job = job.model_copy(update={"tables": tuple(tables)})
    found = (Problems.of(notices), tuple(questions), tuple(branches), max(last_rows, default=None))
    return Reading(job, rows, added, halts, *found)


def _locate(
    job: Job, table: Table, book: Book, facts: Facts, schema: TableSchema | None, findings: Findings
) -> tuple[Table, list[Located]]:
    choices = facts.choices
    names = choose_sheets(book, table, choices, len(job.tables) == 1, findings)
    sheets = book.read(names)
    filled = [sheet for sheet in sheets if sheet.columns]
    if sheets and not filled:
        findings.halt("empty_file", f"{on_sheet(sheets[0].name)} is empty.", sheet=sheets[0].name)
    headed = []
    for sheet in filled:
        header = find_header(sheet, table)
        sheet = fixed(replaced(sheet, choices.replacements, header.row), choices.fixes)
        headed.append((sheet, header))
    table = complete_columns(table, headed, schema, choices, findings)
    return table, [
        locate(sheet, header, table, choices, findings, _shared(job, table, header))
        for sheet, header in headed
    ]


def _shared(job: Job, table: Table, header: Header) -> set[str]:
    """The headers of the other tables that are read from this sheet, as orders and lines are."""
    return {
        folded(spelling)
        for other in job.tables
        if other.table != table.table
        and (other.sheet, other.sheets) == (table.sheet, table.sheets)
        and header_count(other)(header.texts.values()) == len(other.file_columns)
        for name in other.file_columns
        for spelling in other.spellings(name)
    }


def _as_saved(
    job: Job, table: Table, sheets: list[Located], book: Book, facts: Facts
) -> Iterator[Gathered]:
    """The rows that the file's totals were made from: before any fix, then before `skip_rows`."""
    choices = facts.choices
    versions = [table] if choices.fixes or choices.replacements or choices.omissions else []
    versions += [table.model_copy(update={"skip_rows": None})] if table.skip_rows else []
    saved = [replace(located, sheet=book.read([located.sheet.name])[0]) for located in sheets]
    for version in versions:
        bodies = [read_body(located, version, Choices(), Findings()) for located in saved]
        gathered = gather(bodies, job, version, facts, Findings())
        yield parsing.extract(parsing.clean(gathered, version, Findings()), version)


def _parse(
    job: Job,
    table: Table,
    sheets: list[Located],
    as_saved: Iterator[Gathered],
    facts: Facts,
    findings: Findings,
    last_rows: list[int],
) -> Rows | None:
    bodies = [read_body(located, table, facts.choices, findings) for located in sheets]
    last_rows += [int(body.row[-1]) for body in bodies if len(body.row)]
    gathered = gather(bodies, job, table, facts, findings)
    gathered = parsing.extract(parsing.clean(gathered, table, findings), table)
    resolver = SpellingResolver(
        job, table, facts.choices, gathered.rows, gathered.cells, gathered.semicolons, findings
    )
    spellings = resolver.spellings()
    if findings.halts:
        return None
    gathered = gathered.without(totals_rows(gathered, as_saved, table, spellings, findings))
    check_control_total([located.sheet for located in sheets], gathered, table, spellings, findings)
    return parsing.parse(gathered, table, spellings)
