"""Totals in the file: a last row that adds up the others, and `control_total`."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.read.layout.body import is_amount, note_rows
from etl_core.read.layout.file import TableLayout
from etl_core.read.layout.gather import TableCells
from etl_core.read.types import Spelling
from etl_core.read.types.evidence import mark_evidence
from etl_core.read.types.float import Float
from etl_core.results.rows import Rows
from etl_core.tabular.addresses import column_letter, full_address, split_address
from etl_core.tabular.arrays import Ints, Mask, present
from etl_core.tabular.cells import Cells
from etl_core.tabular.display import as_excel_text

Spellings = Mapping[str, Spelling]
_ANY_NUMBER = Float(type="float")


def _numbers(cells: Cells, spelling: Spelling) -> pa.Array:
    """Parse numbers at any size and precision, since a total may not fit its column."""
    return _ANY_NUMBER.parse(cells, spelling).values


def _adds_up(numbers: pa.Array, total: float) -> bool:
    size = pc.sum(pc.abs(numbers)).as_py() or 0
    return bool(abs((pc.sum(numbers).as_py() or 0) - total) <= size * 1e-14 + 1e-12)


def totals_rows(
    layout: TableLayout, gathered: TableCells, as_saved: Iterable[TableCells], spellings: Spellings
) -> Mask:
    """Flag each sheet's last row, if it is labelled Total and adds up the rows above.

    `as_saved` are the same sheets before cells were fixed or rows set aside.
    """
    table, findings = layout.table, layout.findings
    rows, labelled = gathered.rows, gathered.labelled_total
    is_total = np.zeros(len(rows), dtype=bool)
    if not labelled.any():
        return is_total
    candidates = {
        sheet: at[labelled[at]] for sheet, at in _by_sheet(rows).items() if labelled[at].any()
    }
    totals = _last_totals(gathered, table, spellings)
    for other in as_saved if candidates.keys() - totals.keys() else ():
        totals = _last_totals(other, table, spellings) | totals
    for sheet, at in candidates.items():
        is_total[at] = last = rows.row[at] == totals.get(sheet)
        skipped, data = np.unique(rows.row[at[last]]), np.unique(rows.row[at[~last]])
        note_rows(findings, sheet, skipped, "skipped: the total of the rows above")
        note_rows(
            findings,
            sheet,
            data,
            "labelled Total, but read as data: only a last row that adds up the others is skipped",
        )
    return is_total


def _by_sheet(rows: Rows) -> dict[str | None, Ints]:
    """Return the positions of each sheet's rows, which are consecutive."""
    sheets = list(dict.fromkeys(origin.sheet for origin in rows.origins))
    numbers = {sheet: number for number, sheet in enumerate(sheets)}
    sheet_of_row = np.array([numbers[origin.sheet] for origin in rows.origins])[rows.origin]
    starts = np.searchsorted(sheet_of_row, np.arange(1, len(sheets)))
    return dict(zip(sheets, np.split(np.arange(len(rows)), starts), strict=True))


def _last_totals(gathered: TableCells, table: Table, spellings: Spellings) -> dict[str | None, int]:
    rows, labelled, total_rows = gathered.rows, gathered.labelled_total, {}
    amounts = _amounts(gathered, table, spellings)
    for sheet, here in _by_sheet(rows).items():
        row = int(rows.row[here].max(initial=0))
        above = here[~labelled[here]]
        stated = [
            (column.take(above[rows.origin[above] == rows.origin[at]]), column[at].as_py())
            for at in here[labelled[here] & (rows.row[here] == row)]
            for column in amounts
            if column[at].is_valid
        ]
        if stated and len(above) and all(_adds_up(*pair) for pair in stated):
            total_rows[sheet] = row
    return total_rows


def _amounts(gathered: TableCells, table: Table, spellings: Spellings) -> list[pa.Array]:
    amounts = []
    for name, cells in gathered.cells.items():
        column = table.columns[name]
        if table.unpivot and name == table.unpivot.into:
            continue
        if is_amount(table, name):
            amounts.append(_numbers(cells, spellings[name]))
        elif column.type == "duration" and column.in_file:
            micros = column.parse(cells, spellings[name]).values.cast(pa.int64())
            amounts.append(micros.cast(pa.float64(), safe=False))
    return amounts


def check_control_total(layout: TableLayout, gathered: TableCells, spellings: Spellings) -> None:
    """Halt where a sheet's `control_total` cell is not the sum of its rows."""
    table, sheets = layout.table, [one.sheet for one in layout.sheets]
    if table.control_total is None or table.control_total.column not in gathered.cells:
        return
    name, rows = table.control_total.column, gathered.rows
    row, index = split_address(table.control_total.cell)
    numbers = _numbers(gathered.cells[name], spellings[name])
    for sheet, here in zip(sheets, _by_sheet(rows).values(), strict=True):
        cell = sheet.cell(row, index).trimmed()
        lead = mark_evidence(cell.get("text")).lead
        stated = _numbers(
            cell, Spelling(decimal_mark="." if lead > 0 else ",") if lead else spellings[name]
        )
        if not (present(stated)[0] and _adds_up(numbers.take(here), stated[0].as_py())):
            total = pc.sum(numbers.take(here)).as_py() or 0.0
            actual = as_excel_text(pa.array([total]))[0].as_py()
            shown = cell.shown()[0].as_py()
            layout.findings.halt(
                "guard",
                f"{full_address(sheet.name, row, index)} gives the total of {name} as "
                f"{shown or 'nothing'}, but the rows add up to {actual}. "
                "Look for a row that is missing, wrong or unreadable.",
                sheet=sheet.name,
                row=row,
                column=column_letter(index),
                expected=shown,
                received=actual,
                field=name,
            )
