"""The data rows below one sheet's header: which there are, and which are set aside."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.config.jobs.layout import RowMatch
from etl_core.errors import SlowPattern
from etl_core.read.findings import Findings
from etl_core.read.formats import Sheet
from etl_core.read.layout.headers import SheetColumns
from etl_core.read.types import NUMBER_TYPES
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import Ints, Mask, flags_at, may_hold, to_mask
from etl_core.tabular.cells import MERGED, Cells, any_filled
from etl_core.tabular.patterns import searched
from etl_core.wording import listed

_TOTAL = r"(?i)^\s*(totals?|sum|grand total|sub-?total)\s*:?\s*$"


@dataclass(frozen=True)
class SheetLayout(SheetColumns):
    """A table on one sheet: its header and columns, and the rows below that hold anything."""

    row: Ints
    """The rows' numbers. The cells and masks below have one item for each."""
    cells: dict[int, Cells]
    """By sheet column, for those that the table reads."""
    from_merges: dict[int, Mask]
    """By sheet column, the cells that a merge from above has filled."""
    skipped: Mask
    labelled_total: Mask
    surplus: Mask
    """In delimited text: the row has more values than the header."""


def lay_out_sheet(
    located: SheetColumns, table: Table, choices: Choices, findings: Findings
) -> SheetLayout:
    """Find the rows of data below a sheet's header, and note those that are set aside."""
    sheet = located.sheet
    start = sheet.position(located.header.row + 1)
    row = sheet.row[start:]
    used = [*located.columns.values(), *located.grid]
    below = {index: sheet.below(located.header.row, index) for index in {*sheet.columns, *used}}
    filled = any_filled([below[index] for index in used], len(row))
    surplus = _surplus(located, below, start)
    aside = any_filled([below[i].only(~filled) for i in located.unknown], len(row)) & ~surplus
    kept = filled | surplus | aside
    columns, from_merges = {index: below[index].filter(kept) for index in used}, {}
    for index in {merge.left for merge in sheet.merges}.intersection(used):
        cells, covered = _unmerged(located, table, index, below[index], row)
        columns[index], from_merges[index] = cells.filter(kept), covered[kept]
    labelled = np.zeros(len(row), dtype=bool)
    for text in (cells.kinds["text"] for cells in below.values() if "text" in cells.kinds):
        if may_hold(text, "(?i)total|sum"):
            labelled |= to_mask(pc.match_substring_regex(text, _TOTAL))
    row = row[kept]

    def matching(rule: RowMatch | None) -> Mask:
        if rule is None or rule.column not in located.columns:
            return np.zeros(len(row), dtype=bool)
        text = columns[index := located.columns[rule.column]].trimmed().shown().fill_null("")
        try:
            return searched(text, rule.matches)
        except SlowPattern as error:
            number = int(row[pc.index(text, error.text).as_py()])
            error.cell = sheet.name, number, column_letter(index)
            raise

    skipped = matching(table.skip_rows) | np.logical_or.accumulate(matching(table.stop_at))
    skipped |= np.isin(row, choices.omitted_rows(sheet.name))
    reasons = {
        "added up from other rows": _sums(located, below, used, start)[kept],
        "a repeat of the header": _headers_again(located, columns, len(row)),
        "empty in all of the job's columns": aside[kept],
    }
    for reason, mask in reasons.items():
        note_rows(findings, sheet.name, row[mask & ~skipped], f"skipped: {reason}")
        skipped |= mask
    doubts = {
        "hidden, but read like any other": sheet.hidden,
        "struck through, but read like any other": _struck(sheet, used),
        "read as data: only some of the numbers are sums of other rows": np.setdiff1d(
            [number for number, index in sheet.sums if index in columns], row[labelled[kept]]
        ),
    }
    for doubt, numbers in doubts.items():
        note_rows(findings, sheet.name, row[np.isin(row, numbers) & ~skipped], doubt)
    masks = skipped, labelled[kept] & ~skipped, surplus[kept]
    return SheetLayout(
        sheet, located.header, located.columns, located.grid, row, columns, from_merges, *masks
    )


def note_rows(findings: Findings, sheet: str | None, rows: Ints, what: str) -> None:
    """Add one notice for all of the rows, such as "Orders rows 4 and 7 to 9 are hidden"."""
    if len(rows):
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        spans = [
            str(n) for run in runs for n in (run if len(run) < 6 else [f"{run[0]} to {run[-1]}"])
        ]
        noun, verb = ("row", "is") if len(rows) == 1 else ("rows", "are")
        place = f"{sheet} {noun}" if sheet else noun.title()
        findings.note(
            "unusual_rows",
            f"{place} {listed(spans, 30)} {verb} {what}.",
            sheet=sheet,
            row=int(rows[0]),
        )


def _struck(sheet: Sheet, used: list[int]) -> Ints:
    """Return the rows in which any value that the table reads is struck through."""
    struck = np.zeros(len(sheet.row), dtype=bool)
    for index in used if any(style.struck for style in sheet.styles) else ():
        struck |= sheet.styled(index, lambda style: style.struck) & sheet.column(index).filled()
    return sheet.row[struck]


def _surplus(located: SheetColumns, below: dict[int, Cells], start: int) -> Mask:
    widths = located.sheet.widths
    if widths is None or not start:
        return np.zeros(len(located.sheet.row) - start, dtype=bool)
    width, widths = widths[start - 1], widths[start:]
    surplus = any_filled([cells for index, cells in below.items() if index >= width], len(widths))
    # Some programs end every row with a separator. On a few rows, it may be values that slid.
    longer = widths > width
    return (
        surplus
        if longer.sum() * 2 >= len(widths)
        else surplus | (longer & any_filled(below.values(), len(widths)))
    )


def _unmerged(
    located: SheetColumns, table: Table, index: int, cells: Cells, row: Ints
) -> tuple[Cells, Mask]:
    """Fill the rows that a merge covers, and say which. An amount would count twice, so it errs."""
    merges = [
        m for m in located.sheet.merges if m.left == index and located.header.row < m.top < m.bottom
    ]
    if not merges:
        return cells, np.zeros(len(row), dtype=bool)
    source = np.arange(len(row))
    for first, stop in np.searchsorted(row, [(m.top, m.bottom + 1) for m in merges]).tolist():
        source[first:stop] = first
    filled = cells.take(source)
    covered = (source != np.arange(len(row))) & filled.filled()
    if index in _amount_columns(located, table):
        filled = filled.put(covered, Cells.of("error", pa.repeat(MERGED, int(covered.sum()))))
    return filled, covered


def _amount_columns(located: SheetColumns, table: Table) -> list[int]:
    grid = located.grid if table.unpivot and is_amount(table, table.unpivot.value) else ()
    return [*grid, *(index for name, index in located.columns.items() if is_amount(table, name))]


def is_amount(table: Table, name: str) -> bool:
    """Return whether a column holds numbers that can be added up, as a key or an id cannot."""
    column = table.columns[name]
    names_something = column.lookup or column.references or column.source
    keys = (*table.write.key, *table.write.merge_key)
    return column.type in NUMBER_TYPES and not names_something and name not in keys


def _sums(located: SheetColumns, below: dict[int, Cells], used: list[int], start: int) -> Mask:
    """Return the rows in which every number is a SUM of the rows above, or a SUBTOTAL."""
    row = located.sheet.row[start:]
    if not located.sheet.sums:
        return np.zeros(len(row), dtype=bool)
    rows, columns = np.array(list(located.sheet.sums)).T

    def judged(indexes: Iterable[int]) -> tuple[Mask, Mask]:
        summed, other = np.zeros((2, len(row)), dtype=bool)
        for index in indexes:
            is_sum = np.isin(row, rows[columns == index])
            summed |= is_sum
            other |= below[index].filled("number", "padded") & ~is_sum
        return summed, other

    # The job may read only the label of a row whose sums are in other columns.
    (summed, other), (summed_anywhere, other_anywhere) = judged(used), judged(below)
    return (summed & ~other) | (summed_anywhere & ~other_anywhere)


def _headers_again(located: SheetColumns, columns: dict[int, Cells], length: int) -> Mask:
    at = np.arange(length if len(located.columns) > 1 else 0)
    for index in located.columns.values():
        if len(at):
            text = columns[index].get("text")
            text = text if len(at) == length else text.take(at)
            at = at[to_mask(pc.equal(text, located.header.texts[index]))]
    return flags_at(at, length)
