"""Tells the analyst which rows are set aside, and which load though they look unusual."""

import numpy as np

from etl_core.read.findings import Findings
from etl_core.read.layout.sheet_layout import SheetLayout
from etl_core.read.structure.roles import DOUBTS, REASONS, Role
from etl_core.results.codes import Code
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import Ints, Mask
from etl_core.wording import listed

_UNASKED = (Role.TOTAL, Role.BALANCE, Role.UNITS, Role.NOTE, Role.HEADER_AGAIN, Role.NO_VALUE)
"""The rows that are set aside though neither the job nor the analyst says so."""
_SHORTEST_SPAN, _MOST_NAMED = 6, 30


def report_rows(layout: SheetLayout, findings: Findings) -> None:
    is_data, doubts = ~layout.skipped, layout.doubts
    is_hidden = np.isin(layout.row, layout.sheet.hidden)
    unusual = {f"skipped: {REASONS[role]}": layout.roles == role for role in _UNASKED} | {
        "hidden, but read like any other": is_data & is_hidden,
        "struck through, but read like any other": is_data & _struck(layout),
    }
    for what, rows in unusual.items():
        _note(layout, layout.row[rows], "unusual_rows", what, findings)
    for doubt, what in DOUBTS.items() if doubts.any() else ():
        _note(layout, layout.row[doubts == doubt], "doubtful_rows", what, findings)


def _note(layout: SheetLayout, rows: Ints, code: Code, what: str, findings: Findings) -> None:
    """Add one notice for all of the rows, such as "Orders rows 4 and 7 to 9 are hidden"."""
    if not len(rows):
        return
    sheet = layout.sheet.name
    noun, named = ("column", lambda n: column_letter(n - 1)) if layout.is_turned else ("row", str)
    spans: list[str] = []
    for run in np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1):
        is_short = len(run) < _SHORTEST_SPAN
        spans += map(named, run) if is_short else [f"{named(run[0])} to {named(run[-1])}"]
    noun, verb = (noun, "is") if len(rows) == 1 else (f"{noun}s", "are")
    place = f"{sheet} {noun}" if sheet else noun.title()
    row = None if layout.is_turned else int(rows[0])
    message = f"{place} {listed(spans, _MOST_NAMED)} {verb} {what}."
    findings.note(code, message, sheet=sheet, row=row)


def _struck(layout: SheetLayout) -> Mask:
    """Mark the rows in which any value that the table reads is struck through."""
    sheet, body = layout.sheet, layout.found.body
    struck = np.zeros(len(body), dtype=bool)
    for index in layout.read if any(style.struck for style in sheet.styles) else ():
        is_struck = sheet.styled(index, lambda style: style.struck)[body.at]
        struck |= is_struck & body.cells[index].filled()
    return struck
