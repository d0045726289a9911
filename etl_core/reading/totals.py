"""Totals in the file: a last row that adds up the others, and `control_total`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.addresses import column_letter, full_address, split_address
from etl_core.arrays import Mask, present
from etl_core.cells import Cells
from etl_core.datatypes import Spelling
from etl_core.datatypes.float import Float
from etl_core.display import as_excel_text
from etl_core.jobs import Table
from etl_core.reading.body import is_amount, note_rows
from etl_core.reading.evidence import mark_evidence
from etl_core.reading.findings import Findings
from etl_core.reading.gather import Gathered
from etl_core.sources import Sheet

_ANY_NUMBER = Float(type="float")


def _numbers(cells: Cells, spelling: Spelling) -> pa.Array:
    """At any size and precision, since a total may not fit its column."""
    return _ANY_NUMBER.parse(cells, spelling).values


def _adds_up(numbers: pa.Array, total: float) -> bool:
    size = pc.sum(pc.abs(numbers)).as_py() or 0
    return bool(abs((pc.sum(numbers).as_py() or 0) - total) <= size * 1e-14 + 1e-12)


def totals_rows(
    gathered: Gathered, table: Table, spellings: Mapping[str, Spelling], findings: Findings
) -> Mask:
    """A sheet's last row, if it is labelled Total and its numbers are the sums of those above."""
    rows, found = gathered.rows, np.zeros(len(gathered.rows), dtype=bool)
    if not gathered.labelled_total.any():
        return found
    amounts = [name for name in gathered.cells if is_amount(table, name)]
    amounts = [name for name in amounts if not table.unpivot or name != table.unpivot.into]
    numbers = [_numbers(gathered.cells[name], spellings[name]) for name in amounts]
    for sheet in dict.fromkeys(origin.sheet for origin in rows.origins):
        here = np.array([origin.sheet == sheet for origin in rows.origins])[rows.origin]
        labelled = here & gathered.labelled_total
        last = labelled & (rows.row == rows.row[here].max(initial=0))
        stated = [
            (column.filter(here & ~labelled & (rows.origin == rows.origin[at])), column[at].as_py())
            for at in np.flatnonzero(last)
            for column in numbers
            if column[at].is_valid
        ]
        if stated and all(len(above) and _adds_up(above, total) for above, total in stated):
            found |= last
            note_rows(
                findings, sheet, np.unique(rows.row[last]), "skipped: the total of the rows above"
            )
        data = np.unique(rows.row[labelled & ~found])
        note_rows(
            findings,
            sheet,
            data,
            "labelled Total, but read as data: only a last row that adds up the others is skipped",
        )
    return found


def check_control_total(
    sheets: Sequence[Sheet],
    gathered: Gathered,
    table: Table,
    spellings: Mapping[str, Spelling],
    findings: Findings,
) -> None:
    if table.control_total is None or table.control_total.column not in gathered.cells:
        return
    name, rows = table.control_total.column, gathered.rows
    row, index = split_address(table.control_total.cell)
    numbers = _numbers(gathered.cells[name], spellings[name])
    for sheet in sheets:
        here = np.array([origin.sheet == sheet.name for origin in rows.origins])[rows.origin]
        cell = sheet.cell(row, index).trimmed()
        lead = mark_evidence(cell.get("text")).lead
        stated = _numbers(
            cell, Spelling(decimal_mark="." if lead > 0 else ",") if lead else spellings[name]
        )
        if not (present(stated)[0] and _adds_up(numbers.filter(here), stated[0].as_py())):
            found = as_excel_text(pa.array([pc.sum(numbers.filter(here)).as_py() or 0.0]))[
                0
            ].as_py()
            shown = cell.shown()[0].as_py()
            findings.halt(
                f"{full_address(sheet.name, row, index)} gives the total of {name} as "
                f"{shown or 'nothing'}, but the rows add up to {found}. "
                "Look for a row that is missing, wrong or unreadable.",
                "LoadGuard",
                sheet=sheet.name,
                row=row,
                column=column_letter(index),
                expected=shown,
                received=found,
                field=name,
            )
