"""Stage 2: compares a sheet's headers with the job."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.config.jobs.table import folded
from etl_core.read.findings import Findings, on_sheet
from etl_core.read.formats import Sheet
from etl_core.read.layout.header_row import Header
from etl_core.read.types import Spelling
from etl_core.tabular.addresses import column_letter, full_address
from etl_core.tabular.arrays import present
from etl_core.tabular.cells import Cells
from etl_core.wording import listed, nearest, quoted

ROW_HEADER = "Sheetdock row"
"""Of the hidden column in which a download of a table numbers its rows."""


@dataclass(frozen=True)
class SheetColumns:
    """Where a table's columns are on one sheet."""

    sheet: Sheet
    header: Header
    columns: dict[str, int]
    grid: dict[int, Cells]
    """For `unpivot`: each grid column's header cell."""

    @property
    def row_numbers(self) -> int | None:
        """The sheet column that has `ROW_HEADER`."""
        return next((i for i, text in self.header.texts.items() if text.endswith(ROW_HEADER)), None)

    @property
    def unknown(self) -> dict[int, str]:
        used = {*self.columns.values(), *self.grid, self.row_numbers}
        return {index: text for index, text in self.header.texts.items() if index not in used}

    def place(self, index: int) -> dict[str, Any]:
        """Return a header cell's place and text, as a problem takes them."""
        place = {"sheet": self.sheet.name, "row": self.header.row, "column": column_letter(index)}
        return place | {"received": self.header.texts.get(index)}

    def address(self, index: int) -> str:
        return full_address(self.sheet.name, self.header.row, index)


def candidates(table: Table, header: Header, choices: Choices) -> dict[str, list[int]]:
    """Return, for each of the job's columns, the sheet columns that could be it."""
    spelt = {spelling for name in table.file_columns for spelling in table.spellings(name)}
    by_fold: dict[str, list[int]] = {}
    for index, text in header.texts.items():
        by_fold.setdefault(folded(text), []).append(index)
    indexes = {}
    for name in table.file_columns:
        mapped = choices.answers.get(f"column.{table.table}.{name}")
        accepted = (mapped,) if mapped else table.spellings(name)
        alike = {index for spelling in accepted for index in by_fold.get(folded(spelling), ())}
        # A header that is another column's, to the letter, is not also this one's.
        indexes[name] = [
            i for i in sorted(alike) if header.texts[i] in accepted or header.texts[i] not in spelt
        ]
    return indexes


def locate(
    sheet: Sheet,
    header: Header,
    table: Table,
    choices: Choices,
    findings: Findings,
    siblings: Collection[str] = (),
) -> SheetColumns:
    """Match a sheet's headers to the job's columns. `siblings` are other tables' headers."""
    matching = candidates(table, header, choices)
    taken = {index for indexes in matching.values() for index in indexes}
    others = [index for index in header.texts if index not in taken]
    columns = {name: indexes[0] for name, indexes in matching.items() if indexes}
    located = SheetColumns(sheet, header, columns, _grid(sheet, header, table, others))
    spare = {i: text for i, text in located.unknown.items() if i not in taken}
    if not columns and len(matching) > 1:
        _report_no_header_fits(located, table, findings)
    for name, indexes in matching.items():
        if len(indexes) > 1:
            _report_twice(located, table, name, indexes, findings)
        elif indexes and f"column.{table.table}.{name}" not in choices.answers:
            _report_spelling(located, table, name, findings)
        elif not indexes:
            _report_missing(
                located, table, name, spare, bool(columns) or len(matching) == 1, findings
            )
    if table.headers == "exact" and not findings.halts:
        _report_order(located, table, findings)
    if table.unpivot and not located.grid and columns:
        wanted = table.columns[table.unpivot.into].cause("text")
        message = f"{on_sheet(sheet.name)} has no grid in row {header.row}: {wanted} as a header."
        findings.halt(
            "wrong_layout", message, sheet=sheet.name, row=header.row, field=table.unpivot.into
        )
    if columns or not matching:
        unread = {i: text for i, text in spare.items() if folded(text) not in siblings}
        _report_unknown(located, table, unread, findings)
    return located


def _grid(sheet: Sheet, header: Header, table: Table, others: list[int]) -> dict[int, Cells]:
    if not table.unpivot or not others:
        return {}
    column = table.columns[table.unpivot.into]
    if len(table.header_row or ()) == 2:
        cells = Cells.of_text(*(header.texts[index] for index in others))
    else:
        cells = Cells.concat([sheet.cell(header.row, index) for index in others])
    ready, _ = column.extracted(cells.trimmed())
    parses = np.full(len(others), column.lookup is not None)
    for spelling in (Spelling("dmy", "."), Spelling("mdy", ",")):
        parses |= present(column.parse(ready, spelling).values)
    return {index: cells.slice(at, at + 1) for at, index in enumerate(others) if parses[at]}


def _report_no_header_fits(located: SheetColumns, table: Table, findings: Findings) -> None:
    expected = [table.header(name) for name in table.file_columns]
    received = list(located.header.texts.values())
    findings.halt(
        "wrong_layout",
        f"{on_sheet(located.sheet.name)} has none of this job's headers: expected "
        f"{listed(quoted(expected), 6)}, found {listed(quoted(received), 6) or 'nothing'}. "
        "Is it the right file for this job?",
        sheet=located.sheet.name,
        expected=", ".join(expected),
        received=", ".join(received),
    )


def _report_twice(
    located: SheetColumns, table: Table, name: str, indexes: list[int], findings: Findings
) -> None:
    findings.halt(
        "wrong_layout",
        f"{listed([located.address(index) for index in indexes])} all fit the column "
        f'"{table.header(name)}". Keep one, and rename or remove the rest.',
        **located.place(indexes[1]),
        expected=table.header(name),
        field=name,
    )


def _report_spelling(located: SheetColumns, table: Table, name: str, findings: Findings) -> None:
    index, expected = located.columns[name], table.header(name)
    text = located.header.texts[index]
    place = {**located.place(index), "expected": expected, "field": name}
    if table.headers == "exact" and text not in table.spellings(name):
        findings.halt(
            "header_spelling",
            f'{located.address(index)}: found the header "{text}", expected "{expected}".',
            **place,
        )
    elif table.columns[name].header and text != expected:
        findings.note(
            "header_spelling",
            f'{located.address(index)}: the header "{text}" was read as "{expected}".',
            **place,
        )


def _report_missing(
    located: SheetColumns,
    table: Table,
    name: str,
    spare: dict[int, str],
    halts: bool,
    findings: Findings,
) -> None:
    header, sheet = table.header(name), located.sheet.name
    message = f'{on_sheet(sheet)} has no column "{header}"'
    rewrites = table.write.removes and not table.write.matches
    if table.columns[name].optional and not (rewrites and table.columns[name].load):
        findings.note(
            "missing_column",
            f"{message}, so the load leaves {name} alone.",
            sheet=sheet,
            expected=header,
            field=name,
        )
        return
    if table.columns[name].optional:
        message += f", and {table.write.mode} would lose what the table holds in it"
    near = next(iter(nearest(header, spare.values())), None)
    at = next((index for index, text in spare.items() if text == near), None)
    if halts:
        remedy = "Add it." if at is None else f'Is it "{near}", in column {column_letter(at)}?'
        findings.halt(
            "missing_column",
            f"{message}. {remedy}",
            sheet=sheet,
            expected=header,
            received=near,
            field=name,
            suggestions=[near] if near else (),
        )
    if spare:
        ranked = nearest(header, spare.values(), len(spare), cutoff=0)
        prompt = f'Which of the file\'s columns is "{header}"?'
        findings.ask(f"column.{table.table}.{name}", prompt, {text: text for text in ranked})


def _report_order(located: SheetColumns, table: Table, findings: Findings) -> None:
    for name, index in zip(located.columns, sorted(located.columns.values()), strict=True):
        if located.columns[name] != index:
            text, expected = located.header.texts[index], table.header(name)
            findings.halt(
                "wrong_layout",
                f'{located.address(index)}: found the header "{text}", expected "{expected}". '
                "This job needs its columns in order.",
                **located.place(index),
                expected=expected,
                field=name,
            )


def _report_unknown(
    located: SheetColumns, table: Table, spare: dict[int, str], findings: Findings
) -> None:
    halts = table.extra_columns == "halt"
    report = findings.halt if halts else findings.note
    outcome = "Remove it, or ask an owner to add it." if halts else "It is not loaded."
    for index, text in spare.items():
        message = f'{located.address(index)}: the job has no column "{text}". {outcome}'
        report(
            "unknown_column", message, **located.place(index), cause="the job has no such column"
        )
    sheet, start = located.sheet, located.sheet.position(located.header.row + 1)
    beyond = sheet.widths[start - 1] if sheet.widths is not None and start else np.inf
    for index in sorted(sheet.columns.keys() - located.header.texts.keys()):
        filled = sheet.below(located.header.row, index).trimmed().filled()
        if filled.any() and index < beyond:
            row = int(sheet.row[start + filled.argmax()])
            report(
                "unknown_column",
                f"{full_address(sheet.name, row, index)} is in a column with no header. {outcome}",
                **{**located.place(index), "row": row},
                cause="the column has no header",
            )
