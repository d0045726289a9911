"""Finds, with no job to go by, what on a sheet is not plain data: grids, totals and footnotes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.inference import Settings, numbers_in, to_column
from etl_core.read.types import Spelling
from etl_core.read.types.evidence import order_evidence
from etl_core.tabular.arrays import Ints, Mask, matches, present, to_mask
from etl_core.tabular.cells import Cells
from etl_core.tabular.patterns import searched

TOTAL = r"(?i)\b(sub-?|grand )?totals?\b|^sum\b"
_FEWEST_GRID_COLUMNS = 3
_MOST_NOTES = 20
_MONTH_NAMES = "(?i)^((?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,6}))$"
_MONTH_FORMATS = ("%b-%y", "%b %y", "%b-%Y", "%b %Y", "%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y")
_PERIODS: list[tuple[str, Settings]] = [
    ("date", {"type": "date"}),
    *(("month", {"type": "date", "format": pattern}) for pattern in _MONTH_FORMATS),
    ("year", {"type": "integer", "extract": r"^((?:19|20)\d\d)$"}),
    ("month", {"type": "text", "extract": _MONTH_NAMES}),
]


@dataclass(frozen=True)
class PeriodGrid:
    name: str
    settings: Settings
    columns: list[int]


def find_grid(headers: Mapping[int, Cells]) -> PeriodGrid | None:
    """Find dates, months or years across the top, beside at least one column of labels."""
    cells, indexes = Cells.concat(list(headers.values())).trimmed(), np.array(list(headers))
    best = None
    for name, settings in _PERIODS:
        if settings == {"type": "date"}:
            settings = settings | _date_order(cells.get("text"))
        column = to_column(settings)
        spelling = Spelling(settings.get("date_order", "dmy"))
        values = column.parse(column.extracted(cells)[0], spelling).values
        periods = indexes[present(values)].tolist()
        if (
            max(_FEWEST_GRID_COLUMNS - 1, len(best.columns) if best else 0)
            < len(periods)
            < len(indexes)
        ):
            monthly = column.type == "date" and pc.max(pc.day(values)).as_py() == 1
            best = PeriodGrid("month" if monthly else name, settings, periods)
    return best


def _date_order(text: pa.Array) -> Settings:
    """Settle the headers' day order. 01/02/2024 beside 01/03/2024 is the start of a month."""
    evidence = order_evidence(text)
    if evidence.lead:
        return {"date_order": "dmy" if evidence.lead > 0 else "mdy"}
    doubtful = text.filter(evidence.open)
    for order, shape in (("dmy", r"0?1\D.*"), ("mdy", r"\d+\D0?1\D.*")):
        if len(doubtful) and matches(doubtful, shape).all():
            return {"date_order": order}
    return {}


def find_totals(columns: Mapping[int, Cells], labels: list[int]) -> tuple[int, str] | None:
    """Find a column and a pattern for it that pick the totals which really add up."""
    for index in labels:
        text = columns[index].trimmed().get("text")
        labelled = to_mask(pc.match_substring_regex(text, TOTAL))
        if not labelled.any() or labelled.sum() * 2 > len(labelled):
            continue
        numbers = np.array([numbers_in(cells).to_numpy(False) for cells in columns.values()])
        is_total = _adding_up(numbers, labelled)
        names = text.filter(is_total).unique().to_pylist()
        exact = f"^({'|'.join(map(escaped, names))})$"
        for pattern in ("^Total", TOTAL, exact) if names else ():
            if (searched(text, pattern) == is_total).all():
                return index, pattern
    return None


def escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _adding_up(numbers: np.ndarray, labelled: Mask) -> Mask:
    """Flag the rows in which a number adds up all above it, or those since the last total."""
    is_total, start = np.zeros(len(labelled), dtype=bool), 0
    for at in np.flatnonzero(labelled).tolist():
        spans = (numbers[:, first:at][:, ~is_total[first:at]] for first in (start, 0))
        sums = (np.nansum(span, axis=1) for span in spans if span.size)
        stated = np.where(numbers[:, at] == 0, np.nan, numbers[:, at])
        if any(np.isclose(total, stated, rtol=1e-9, atol=0.005).any() for total in sums):
            is_total[at], start = True, at + 1
    return is_total


def find_notes(columns: Mapping[int, Cells], row: Ints) -> tuple[int, str] | None:
    """Find a column and a pattern for it that pick the first row of notes below the table."""
    start = max(len(row) - _MOST_NOTES - 1, 0)
    tail = {index: cells.slice(start, len(row)).trimmed() for index, cells in columns.items()}
    filled = np.array([cells.filled() for cells in tail.values()])
    words = np.array(
        [matches(cells.get("text"), r"(?s)[*(\[]*\s*\pL.*") for cells in tail.values()]
    )
    figures = filled & ~words
    if not figures.any():
        return None
    first = int(np.flatnonzero(figures.any(axis=0))[-1]) + 1
    # A last row with only a name is data. Notes stand apart, or have words where figures belong.
    figured = figures[:, :first].sum(axis=1) == filled[:, :first].sum(axis=1)
    figured &= figures.any(axis=1)
    widths = filled.sum(axis=0)
    apart = np.flatnonzero(np.diff(row[start + first - 1 :]) > 1)
    stray = words[figured, first:].any() and (widths[first] == 1 or len(widths) - first > 2)
    at = first if stray else first + int(apart[0]) if len(apart) else len(widths)
    usual = np.median(widths[:first])
    if at == len(widths) or widths[at] * 2 > usual or widths[at:].max() >= usual:
        return None
    index = list(columns)[int(filled[:, at].argmax())]
    text = columns[index].trimmed().shown()
    pattern = f"^{escaped(text[start + at].as_py()[:30].partition(chr(10))[0])}"
    return None if searched(text[: start + at], pattern).any() else (index, pattern)
