"""Finds a sheet's header row and reads it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from etl_core.config.jobs import Table
from etl_core.config.jobs.table import folded
from etl_core.read.formats import Sheet
from etl_core.tabular.cells import show

_SEARCHED_ROWS = 50
_MOST_TITLES = 10
_FIGURE = re.compile(r"\W*\d[\W\d]*$")


@dataclass(frozen=True)
class Header:
    row: int
    """The lower row, where there are two."""
    texts: dict[int, str]
    """By sheet column."""
    matched: int
    """How many of the job's headers are among them."""


def header_count(table: Table) -> Callable[[Iterable[str]], int]:
    wanted = [set(map(folded, table.spellings(name))) for name in table.file_columns]

    def count(texts: Iterable[str]) -> int:
        present = set(map(folded, texts))
        return sum(not present.isdisjoint(spellings) for spellings in wanted)

    return count


def find_header(sheet: Sheet, table: Table) -> Header:
    count = header_count(table)
    if table.header_row:
        *upper, row = table.header_row
        texts = _row(sheet, row)
        if upper:
            texts = _joined(sheet, upper[0], _row(sheet, upper[0]), texts)
        else:
            texts = _with_merged(sheet, {row: texts}, count)[row]
        return Header(row, texts, count(texts.values()))
    first = _rows(sheet, 0, 1)
    if not table.infers and any(
        count(t.values()) == len(table.file_columns) for t in first.values()
    ):
        candidates = first
    else:
        candidates = _with_merged(sheet, _rows(sheet, 0, _SEARCHED_ROWS), count)
    counts = {row: count(texts.values()) for row, texts in candidates.items()}
    row = max(counts, key=counts.__getitem__, default=1)
    if not counts.get(row):
        row = _likeliest(sheet, candidates)
    return Header(row, candidates.get(row, {}), counts.get(row, 0))


def _with_merged(
    sheet: Sheet, rows: dict[int, dict[int, str]], count: Callable[[Iterable[str]], int]
) -> dict[int, dict[int, str]]:
    """Repeat a job's header that is merged downward in each row that it covers."""
    last = max(rows, default=0)
    for merge in (merge for merge in sheet.merges if merge.top < min(last, merge.bottom)):
        text = sheet.cell(merge.top, merge.left).shown()[0].as_py()
        for row in rows if text and count([text]) else ():
            if merge.top < row <= merge.bottom:
                rows[row] = dict(sorted((rows[row] | {merge.left: text}).items()))
    return rows


def _likeliest(sheet: Sheet, rows: dict[int, dict[int, str]]) -> int:
    """Guess the header row where none matches: the first that is about as wide as the table."""
    widths = [len(texts) for texts in rows.values()]
    usual = float(np.median(widths)) if widths else 0
    enough = max(usual * 0.6, min(2, max(widths, default=0) if usual > 1 or len(widths) < 3 else 1))
    wide = [row for row, texts in rows.items() if len(texts) >= enough]
    # Titles may be wide too. A wider row of words, right above the first figures, outranks them.
    figures = [any(map(_FIGURE.match, rows[row].values())) for row in wide]
    for at in range(1, min(len(wide) - 1, _MOST_TITLES)):
        if figures[at] and len(rows[wide[at]]) >= usual:
            break
        widest = len(rows[wide[at]]) > max(len(rows[row]) for row in wide[:at])
        if widest and not figures[at] and figures[at + 1] and len(rows[wide[0]]) < usual:
            return wide[at]
    return wide[0] if wide else 1


def _row(sheet: Sheet, row: int) -> dict[int, str]:
    return _rows(sheet, sheet.position(row), sheet.position(row + 1)).get(row, {})


def _rows(sheet: Sheet, start: int, stop: int) -> dict[int, dict[int, str]]:
    """Return the text of each filled cell, by row and column."""
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    numbers = sheet.row[start:stop].tolist()
    for index in sorted(sheet.columns):
        for kind, values in sheet.columns[index].slice(start, stop).kinds.items():
            for row, text in zip(numbers, show(kind, values).to_pylist(), strict=True):
                if text and not text.isspace():
                    rows[row][index] = text
    return dict(sorted(rows.items()))


def _joined(sheet: Sheet, row: int, upper: dict[int, str], lower: dict[int, str]) -> dict[int, str]:
    """Join two header rows. A band spreads to the end of its merge, or else to the next band."""
    ends = {merge.left: merge.right for merge in sheet.merges if merge.top == row}
    texts: dict[int, str] = {}
    band, end = "", -1.0
    for index in sorted(upper | lower):
        if index in upper:
            band, end = upper[index].strip(), ends.get(index, np.inf if index in lower else index)
        parts = [band if index <= end else "", lower.get(index, "").strip()]
        texts[index] = " ".join(filter(None, parts))
    return texts
