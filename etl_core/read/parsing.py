"""Turns gathered cells into typed rows, and reports each cell that cannot be read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from etl_core.config.jobs import Table
from etl_core.errors import SlowPattern
from etl_core.read.findings import Findings
from etl_core.read.layout.gather import TableCells
from etl_core.read.types import Column, Spelling, Text, substitutes
from etl_core.results.private_names import instants_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Mask, present
from etl_core.tabular.cells import Cells
from etl_core.tabular.footnotes import figures_without_marks
from etl_core.tabular.threads import for_each
from etl_core.wording import counted

_NAME = Text(type="text")


def _reader(column: Column) -> Column:
    """Return the type that parses a column. A lookup's cells are names, whatever its ids are."""
    return _NAME if column.lookup else column


def prepare(
    gathered: TableCells, table: Table, findings: Findings, given: Mapping[str, Mask] | None = None
) -> TableCells:
    """Do all to the cells that comes before their type. `given` marks those that a file sets."""
    gathered = _extract(_clean(gathered, table, findings), table)
    cells = dict(gathered.cells)
    for name, before in gathered.cells.items():
        column = table.columns[name]
        if column.map:
            cells[name], known = substitutes.mapped(column, before)
            _note(gathered, name, known, table, findings, "as the job's map says")
        if column.default is not None:
            empty = ~cells[name].filled() & ~gathered.rows.is_faulty(name)
            empty &= (given or {}).get(name, True)
            cells[name] = substitutes.with_default(column, cells[name], empty)
            _note(gathered, name, empty, table, findings, f'as its default, "{column.default}"')
    return replace(gathered, cells=cells)


def _note(
    gathered: TableCells, name: str, mask: Mask, table: Table, findings: Findings, how: str
) -> None:
    """Say at the first of some cells that they are not read as they stand."""
    if not mask.any():
        return
    at = np.flatnonzero(mask)[:1]
    word = gathered.cells[name].take(at).trimmed().shown()
    others = f", as {counted(mask.sum() - 1, 'other cell is', 'other cells are')}"
    cause = f"it is read {how}" + others * bool(mask.sum() > 1)
    findings.notices += gathered.rows.problems(
        at, "value_adjusted", name, cause, table.columns[name].type, word, link="and "
    )


def _clean(gathered: TableCells, table: Table, findings: Findings) -> TableCells:
    """Trims cells, empties those that say they are empty, and drops figures' footnote marks."""

    def cleaned(name: str) -> tuple[Cells, Mask, Mask]:
        column = table.columns[name]
        cells = _reader(column).cleaned(gathered.cells[name])
        words = (
            column if "null_values" in column.model_fields_set else _reader(column)
        ).null_words(cells)
        known = substitutes.in_map(column, cells)
        words &= ~known
        cells = cells.only(~words)
        if _reader(column).type == "text" or column.extract:
            return cells, words, np.zeros_like(words)
        bare, marked = figures_without_marks(cells.only(~known))
        return bare.put(known, cells.filter(known)) if known.any() else bare, words, marked

    results = for_each(gathered.cells, cleaned, len(gathered.rows))
    for name, (_, words, marked) in results.items():
        _note(gathered, name, words, table, findings, "as an empty cell")
        _note(gathered, name, marked, table, findings, "without its footnote mark")
    return replace(gathered, cells={name: cells for name, (cells, *_) in results.items()})


def _extract(gathered: TableCells, table: Table) -> TableCells:
    rows, cells = gathered.rows, dict(gathered.cells)
    for name, column in table.columns.items():
        if column.extract and name in cells:
            try:
                cells[name], unmatched = column.extracted(cells[name])
            except SlowPattern as error:
                rows.locate(error, name, cells[name].shown())
                raise
            shown = gathered.cells[name].filter(unmatched).shown()
            cause = f"expected text that matches {column.extract}"
            rows = rows.reject(unmatched, "wrong_type", name, cause, column.extract, received=shown)
    return replace(gathered, rows=rows, cells=cells)


def parse(gathered: TableCells, table: Table, spellings: Mapping[str, Spelling]) -> Rows:
    rows, cells = gathered.rows, gathered.cells
    results = for_each(
        cells, lambda n: _reader(table.columns[n]).parse(cells[n], spellings[n]), len(rows)
    )
    values = {}
    for name, column in table.columns.items():
        if column.computed:
            values[name] = pa.nulls(len(rows), _reader(column).arrow_type)
        elif parsed := results.get(name):
            values[name] = parsed.values
            if parsed.instants is not None:
                values[instants_of(name)] = parsed.instants
    rows = replace(rows, values=pa.table(values))
    if gathered.surplus.any():
        cause = (
            "there are more values than headers; put quotes around a value with a separator in it"
        )
        rows = rows.reject(gathered.surplus, "surplus_values", None, cause)
        # Its values have slid, so whatever else looks wrong with them is not.
        rows = replace(
            rows, faulty={name: rows.is_faulty(name) | gathered.surplus for name in cells}
        )
    for name, parsed in results.items():
        if parsed.causes is not None:
            bad, kind = present(parsed.causes), table.columns[name].type
            shown = cells[name].filter(bad).shown()
            rows = rows.reject(
                bad, "wrong_type", name, parsed.causes.drop_null(), kind, received=shown
            )
    return rows
