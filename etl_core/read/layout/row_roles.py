"""Gives each row below a header its role: data, a heading, a total, a note and so on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.config.jobs.layout import RowMatch
from etl_core.errors import SlowPattern
from etl_core.read.inference import numbers_in
from etl_core.read.layout.amounts import summed_columns
from etl_core.read.layout.located import SheetColumns
from etl_core.read.layout.row_totals import (
    sum_formulas,
    table_balances,
    table_totals,
    with_totals_over_typos,
)
from etl_core.read.structure.balances import Balances
from etl_core.read.structure.body import Body
from etl_core.read.structure.roles import READ_AS_DATA, Doubt, Role
from etl_core.read.structure.sections import Headings, find_headings
from etl_core.read.structure.totals import Totals
from etl_core.tabular.arrays import Ints, Mask, flags_at, latest, to_mask
from etl_core.tabular.cells import Cells
from etl_core.tabular.patterns import searched

_LABELS_TRIED = 2


@dataclass(frozen=True)
class RowRoles:
    """Each array has one item for each row of the body."""

    body: Body
    roles: Ints
    headings: Mask
    parents: Mask
    """The totals that head the rows that they add up."""
    has_evident_sections: bool
    doubts: Ints
    """For each row that may be no data, its `Doubt`; else 0. It may have been left out by hand."""
    stopped: Mask
    """The row that `stop_at` matches, and all below it."""


def find_roles(
    located: SheetColumns,
    table: Table,
    choices: Choices,
    at: Ints,
    cells: Mapping[int, Cells],
    has_no_value: Mask,
) -> RowRoles:
    """`at` has the rows' positions in the sheet, and `cells` all of their columns."""
    body, block = _body(located, table, at, cells), located.block
    row, roles = body.row, np.full(len(at), Role.DATA)

    def give(role: Role, rows: Mask) -> None:
        roles[rows & (roles == Role.DATA)] = role

    omitted = np.isin(row, choices.omitted_rows(located.sheet.name, located.is_turned))
    stopped = np.logical_or.accumulate(_matching(located, body, table.stop_at))
    skipped = _matching(located, body, table.skip_rows)
    give(Role.SKIPPED, stopped)
    give(Role.UNITS, row <= block.units_end)
    give(Role.HEADER_AGAIN, _headers_again(located, body))
    if not block.is_tidy:
        give(Role.NOTE, body.is_rule)
    give(Role.CONTINUED, _running_on(located, table, body, (roles == Role.DATA) & ~skipped))
    give(Role.NOTE, row >= block.notes_start)
    give(Role.SECTION, _only_filled_down(located, table, body))
    aside = roles != Role.DATA
    nothing = np.zeros(len(at), dtype=bool)
    headings = Headings(nothing, nothing, False) if block.is_tidy else find_headings(body, aside)
    heads = headings.rows & (headings.are_evident or table.has_sections)
    summed, has_sum = sum_formulas(located, body)
    asides = [aside, aside | skipped] if skipped.any() else [aside]
    totals = table_totals(located, table, body, heads, asides, has_sum)
    give(Role.SKIPPED, skipped)
    give(Role.OMITTED, omitted)
    give(Role.TOTAL, totals.rows | summed)
    give(Role.SECTION, heads & table.has_sections)
    give(Role.NOTE, headings.remarks & table.has_sections)
    give(Role.NO_VALUE, has_no_value)
    totals = with_totals_over_typos(located, table, body, totals, roles == Role.DATA)
    give(Role.TOTAL, totals.rows)
    balances = table_balances(located, table, body, roles)
    give(Role.BALANCE, balances.rows)
    return RowRoles(
        body,
        roles,
        headings=heads & (roles == Role.SECTION),
        parents=totals.above_their_rows,
        has_evident_sections=headings.are_evident or _name_sections(body, totals.above_their_rows),
        doubts=_doubts(totals, has_sum, balances) * np.isin(roles, READ_AS_DATA),
        stopped=stopped,
    )


def _doubts(totals: Totals, has_sum_formula: Mask, balances: Balances) -> Ints:
    """Give each row the first of these doubts that applies to it."""
    rows = {
        Doubt.WRONG_TOTAL: totals.plainly_labelled,
        Doubt.PARTLY_SUMMED: has_sum_formula,
        Doubt.BALANCE: balances.doubtful,
        Doubt.SUMMARY: totals.may_sum_up,
        Doubt.UNMARKED_SUM: totals.sums_of_others,
        Doubt.WORDED: totals.worded,
    }
    doubts = np.zeros(len(has_sum_formula), dtype=np.int64)
    for doubt in reversed(rows):
        doubts[rows[doubt]] = doubt
    return doubts


def _name_sections(body: Body, parents: Mask) -> bool:
    """Return whether any total heads rows that do not have its name in a column of their own."""
    if not parents.any():
        return False
    is_repeated = np.diff(body.count(body.words), append=0) > 0
    is_passed_on = (body.group_level > 0) & (is_repeated | (body.count(body.written_once) > 0))
    return bool((parents & ~is_passed_on).any())


def _body(located: SheetColumns, table: Table, at: Ints, cells: Mapping[int, Cells]) -> Body:
    columns = {index: table.columns[name] for name, index in located.columns.items()}
    if not located.block.is_tidy:  # there, a cell of spaces would pass for a value
        cells = {index: own.only(own.trimmed().filled()) for index, own in cells.items()}
    if _numbers_its_rows(located, cells):
        cells = {**cells, min(cells): Cells(len(at), {})}
    merged = {m.left for m in located.sheet.merges if located.header.row < m.top < m.bottom}
    amounts = summed_columns(located, table)
    once = [
        i for i in cells if (i in columns and columns[i].fill) or (i in merged and i not in amounts)
    ]
    dates = [index for index, column in columns.items() if column.type in ("date", "datetime")]
    texts = sorted(i for i, column in columns.items() if column.type == "text" and i not in once)
    labels = [located.staggered] if located.staggered else [[i] for i in texts[:_LABELS_TRIED]]
    bodies = [
        Body(located.sheet, at, cells, amounts, dates, label, once) for label in labels or [[]]
    ]
    # Of a code and a name, the label is the one that is indented.
    return next((body for body in bodies if body.is_indented), bodies[0])


def _numbers_its_rows(located: SheetColumns, cells: Mapping[int, Cells]) -> bool:
    """Return whether the first column has no header, and counts every row whatever its role."""
    if len(cells) < 3 or min(cells) in located.header.texts or not located.header.texts:
        return False
    numbers = numbers_in(cells[min(cells)]).to_numpy(False)
    return len(numbers) > 2 and bool((np.diff(numbers) == 1).all())


def _matching(located: SheetColumns, body: Body, rule: RowMatch | None) -> Mask:
    if rule is None or rule.column not in located.columns:
        return np.zeros(len(body), dtype=bool)
    index = located.columns[rule.column]
    text = body.text(
        located.staggered if index in located.staggered else [index], np.arange(len(body))
    )
    try:
        return searched(text, rule.matches)
    except SlowPattern as error:
        place = located.place(index, int(body.row[pc.index(text, error.text).as_py()]))
        error.cell = place["sheet"], place["row"], place["column"]
        raise


def _headers_again(located: SheetColumns, body: Body) -> Mask:
    texts = {i: located.header.texts[i] for i in located.read if i in located.header.texts}
    named = [index for index in located.columns.values() if index in texts]
    at = np.arange(len(body) if len(texts) > 1 else 0)
    for index in named if len(named) > 1 else texts:
        if len(at):
            cells = body.cells[index] if len(at) == len(body) else body.cells[index].take(at)
            text = cells.get("text") if index in named else cells.shown()
            at = at[to_mask(pc.equal(text, texts[index]))]
    return flags_at(at, len(body))


def _only_filled_down(located: SheetColumns, table: Table, body: Body) -> Mask:
    """Mark the rows that hold nothing but a label for the rows below them."""
    once = [index for name, index in located.columns.items() if table.columns[name].fill]
    if not once:
        return np.zeros(len(body), dtype=bool)
    has_rest = body.count([index for index in located.read if index not in once]) > 0
    count = body.count(once)
    return np.asarray((count > 0) & ~has_rest & np.append((count < len(once))[1:], False))


def _running_on(located: SheetColumns, table: Table, body: Body, is_data: Mask) -> Mask:
    """Mark the rows that hold nothing but more of the text of the record above."""
    continuing = [i for name, i in located.columns.items() if table.columns[name].continues]
    if not continuing:
        return np.zeros(len(body), dtype=bool)
    others = [index for index in located.read if index not in continuing]
    only_text = (body.count(others) == 0) & (body.count(continuing) > 0) & ~body.gap & is_data
    above = latest(~only_text)
    return np.asarray(
        only_text & (above >= 0) & (is_data & (body.row < located.block.notes_start))[above]
    )
