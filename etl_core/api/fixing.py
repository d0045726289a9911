"""What an analyst needs to put a run right: its bad rows' cells, and earlier answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.api.authoring import Authoring
from etl_core.api.bad_values import MOST_VALUES, bad_values
from etl_core.api.doubtful_rows import DoubtfulRow, doubtful_rows
from etl_core.api.errors_by_header import HeaderErrors, as_seen, column_texts, errors_by_header
from etl_core.api.faults import BadRow, BadValue, Faults, SheetFaults
from etl_core.api.history import History
from etl_core.api.permissions import Permissions
from etl_core.config.jobs import parse_job
from etl_core.drafting.document import document_text, put_spellings, read_document
from etl_core.errors import JobError, UsageError
from etl_core.read.layout.file import OpenFile, TableLayout
from etl_core.read.layout.located import ROW_HEADER
from etl_core.read.layout.sheet_view import SheetView, sheet_views
from etl_core.read.structure.area import turned
from etl_core.read.types import NUMBER_TYPES
from etl_core.results.codes import ROW_TYPES
from etl_core.results.problems import Problem, Problems
from etl_core.runs.file_reading import laid_out, opened
from etl_core.tabular.addresses import column_index, column_letter
from etl_core.tabular.arrays import Ints, present, to_ints, whole
from etl_core.tabular.cells import Cells

MOST_ROWS, _MOST_COLUMNS, _RUNS_REMEMBERED = 500, 60, 50


@dataclass(frozen=True)
class Fixing:
    permissions: Permissions

    def faults(self, run_id: str) -> Faults:
        """Return a run's bad rows and values. It may read the file, so pages use a worker."""
        run = self.permissions.run(run_id)
        errors = in_rows(self.permissions.folder.ledger.report(run).errors)
        if not errors:
            return Faults()
        job = self.permissions.folder.job_of(run)
        path = History(self.permissions).original(run.id)
        with opened(self.permissions.folder, run, job, path) as file:
            parts = errors_by_header(file, errors)
        grids, count = [], 0
        for part in parts:
            seen = as_seen(part.errors, part.blocks[0])
            numbers = _row_numbers(seen)
            if len(first := numbers[: max(MOST_ROWS - count, 0)]):
                grids.append(_grid(part, seen, first))
            count += len(numbers)
        values = islice(bad_values(job, parts), MOST_VALUES)
        return Faults(tuple(grids), tuple(values), count)

    def remember(self, run_id: str, replacements: Mapping[BadValue, str]) -> None:
        """Add spellings to the job's maps. Raises `Overtaken` if it has changed since the check."""
        authoring, run = Authoring(self.permissions), self.permissions.run(run_id)
        text = based_on = self.permissions.folder.ledger.job_text(run)
        try:
            for value, new in replacements.items():
                text = _with_spelling(text, value, new.strip())
            authoring.save(run.job, text, based_on)
        except JobError as error:
            raise UsageError(f"That cannot be remembered: {error.first_fault}") from None

    def sheets(self, run_id: str) -> list[SheetView]:
        """Return a run's sheets with each cell's role. It reads the file, so pages use a worker."""
        return sheet_views(*self._laid_out(run_id))

    def doubtful_rows(self, run_id: str) -> list[DoubtfulRow]:
        """Return the rows that may be no records. It reads the file too."""
        return doubtful_rows(self._laid_out(run_id)[1])

    def _laid_out(self, run_id: str) -> tuple[OpenFile, list[TableLayout]]:
        run, path = self.permissions.run(run_id), History(self.permissions).original(run_id)
        return laid_out(self.permissions.folder, run, path)

    def earlier_answers(self, job: str) -> dict[str, str]:
        """Return, for each question, the answer that the job's runs were last given."""
        self.permissions.require(job)
        seen = self.permissions.visible_in_ledger()
        runs = self.permissions.folder.ledger.find(None, None, _RUNS_REMEMBERED, seen, job=[job])
        runs.sort(key=lambda run: (run.is_loaded, run.started_at))  # a loaded one has the last word
        return {name: answer for run in runs for name, answer in run.choices.answers.items()}


def _with_spelling(text: str, value: BadValue, new: str) -> str:
    if not (value.map_of and value.text):
        raise UsageError(f"The job cannot remember this value of {value.header}.")
    document, tables = read_document(text), parse_job(text, "the job").tables
    at, name = [table.table for table in tables].index(value.map_of[0]), value.map_of[1]
    column, cells = tables[at].columns[name], Cells.of_text(value.text)
    # In the file, 1,250 may have meant less than two. A job would read it as over a thousand.
    if column.type in NUMBER_TYPES and not column.lookup and "," in new:
        raise UsageError("To have a number remembered, write it with no comma, as in 1250.5.")
    spelling = (cells if column.lookup else column.cleaned(cells)).shown()[0].as_py() or value.text
    settings = document["tables"][at]["columns"][name]
    put_spellings(settings, column.map, column.map | {spelling: new or None})
    return document_text(document)


def in_rows(errors: Problems) -> Problems:
    """Keep the errors that editing a row may mend."""
    errors = errors.of_type(*ROW_TYPES)
    return errors.filter(errors.arrow["row"].is_valid())


def _row_numbers(errors: Problems) -> Ints:
    """List the bad rows, first those with a bad cell: the others mostly go with one of them."""
    rows = to_ints(errors.arrow["row"])
    with_cell = np.unique(rows[present(whole(errors.arrow["column"]))])
    return np.concatenate([with_cell, np.setdiff1d(rows, with_cell)])


def _grid(part: HeaderErrors, errors: Problems, numbers: Ints) -> SheetFaults:
    block, header = part.blocks[0], part.blocks[0].header
    sheet = turned(block.whole) if block.is_turned else block.whole
    by_row: dict[int | None, list[Problem]] = {}
    for problem in errors.filter(pc.is_in(errors.arrow["row"], pa.array(numbers))):
        by_row.setdefault(problem.row, []).append(problem)
    faulty = {column_index(c) for own in by_row.values() for p in own for c in part.letters(p)}
    hidden = {index for index, text in header.texts.items() if text.endswith(ROW_HEADER)}
    indexes = sorted({*sorted({*header.texts, *sheet.columns} - hidden)[:_MOST_COLUMNS], *faulty})
    headers = {column_letter(index): header.texts.get(index, "") for index in indexes}
    lines = zip(
        *(column_texts(sheet, index, numbers).to_pylist() for index in indexes), strict=True
    )
    rows = (
        BadRow(
            number,
            dict(zip(headers, line, strict=True)),
            frozenset(letter for problem in by_row[number] for letter in part.letters(problem)),
            tuple(dict.fromkeys(_reason(problem, headers) for problem in by_row[number])),
            is_data,
        )
        for number, line, is_data in zip(
            numbers.tolist(), lines, part.is_data(numbers).tolist(), strict=True
        )
    )
    return SheetFaults(sheet.name, headers, tuple(rows), block.is_turned)


def _reason(problem: Problem, headers: Mapping[str, str]) -> str:
    cause = problem.cause or problem.message
    if problem.column:
        return f"{headers[problem.column] or problem.column}: {cause}"
    value = f" comes to {problem.received}" if problem.received else ""
    return f"{problem.field}{value}: {cause}" if problem.field else cause
