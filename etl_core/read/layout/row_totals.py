"""Finds a table's totals and balances, also where fixes and typos keep them from adding up."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.read.layout.amounts import amounts_at, fields_of, numbers_of
from etl_core.read.layout.located import SheetColumns
from etl_core.read.structure.balances import Balances, find_balances
from etl_core.read.structure.body import Body
from etl_core.read.structure.roles import Role
from etl_core.read.structure.totals import Totals, find_totals
from etl_core.tabular.arrays import Ints, Mask, join, present, to_mask


def table_totals(
    located: SheetColumns,
    table: Table,
    body: Body,
    headings: Mask,
    asides: list[Mask],
    formulas: Mask,
) -> Totals:
    """Find the totals. One stays a total when the rows above it are fixed or left out.

    So each is looked for with and without the fixes, and with each of `asides` out of the sums.
    """
    versions = [body]
    if (saved := located.saved) is not None:
        at = pc.index_in(body.row, pa.array(saved.row))
        versions.append(replace(body, cells={i: saved.column(i).take(at) for i in body.cells}))
    found = [
        find_totals(one, partial(amounts_at, located, table, one), headings, aside, formulas)
        for one in versions
        if one.amounts
        for aside in asides
    ]
    found.append(_known_totals(located, body))
    rows, above = np.logical_or.reduce([(one.rows, one.above_their_rows) for one in found])
    return replace(found[0], rows=rows, above_their_rows=above)


def with_totals_over_typos(
    located: SheetColumns, table: Table, body: Body, totals: Totals, is_data: Mask
) -> Totals:
    """Add the totals that a typo keeps from adding up. Once loaded, they would outlast its fix."""
    below = totals.plainly_labelled & is_data
    above = body.has_deeper_next & is_data & totals.above_their_rows.any()
    if not (below | above).any():
        return totals
    typos = np.cumsum(_has_typo(located, table, body) & is_data)
    below &= np.append(0, typos[:-1]) > 0
    above &= typos[body.group_ends - 1] > typos
    rows, parents = totals.rows | below | above, totals.above_their_rows | above
    return replace(totals, rows=rows, above_their_rows=parents)


def table_balances(located: SheetColumns, table: Table, body: Body, roles: Ints) -> Balances:
    """Find a statement's balance lines, also those that a typo keeps from agreeing."""
    is_data = (roles == Role.DATA) & (not located.block.is_download)
    is_footer = (roles == Role.TOTAL) | (roles == Role.NOTE)
    found = find_balances(body, partial(amounts_at, located, table, body), is_data, is_footer)
    if found.doubtful.sum() > 1 and (_has_typo(located, table, body) & is_data).any():
        return replace(found, rows=found.rows | found.doubtful)
    return found


def _has_typo(located: SheetColumns, table: Table, body: Body) -> Mask:
    """Mark the rows with an amount that is neither a number nor a word for none."""
    typos = np.zeros(len(body), dtype=bool)
    for name, index in fields_of(located):
        if table.is_amount(name):
            cells = body.cells[index].trimmed()
            is_no_number = np.isnan(numbers_of(located, table, {index: cells})[:, 0])
            typos |= is_no_number & cells.filled() & ~table.columns[name].null_words(cells)
    return typos


def _known_totals(located: SheetColumns, body: Body) -> Totals:
    """Find the totals of the original in a corrected copy, where they may add up no longer."""
    known, (rows, above, nothing) = located.known_totals, np.zeros((3, len(body)), dtype=bool)
    if known:
        at = pc.index_in(spelt_rows(located, body), pa.array(list(known)))
        rows, above = present(at), to_mask(pa.array(list(known.values())).take(at))
    return Totals(
        rows,
        above,
        plainly_labelled=nothing,
        worded=nothing,
        may_sum_up=nothing,
        sums_of_others=nothing,
    )


def spelt_rows(located: SheetColumns, body: Body) -> pa.Array:
    """Spell each row, so that it is known again wherever it stands in a copy of the file."""
    depth = pa.array(body.depth).cast(pa.string())
    return join(depth, " ", body.text(located.read, np.arange(len(body))))


def sum_formulas(located: SheetColumns, body: Body) -> tuple[Mask, Mask]:
    """Mark the rows in which every number is a SUM or a SUBTOTAL, and those in which any is."""
    if not located.sheet.sums:
        return np.zeros(len(body), dtype=bool), np.zeros(len(body), dtype=bool)
    rows, columns = np.array(list(located.sheet.sums)).T

    def judged(indexes: Iterable[int]) -> tuple[Mask, Mask]:
        summed, other = np.zeros((2, len(body)), dtype=bool)
        for index in indexes:
            is_sum = np.isin(body.row, rows[columns == index])
            summed |= is_sum
            other |= body.cells[index].filled("number", "padded") & ~is_sum
        return summed, other

    # The job may read only the label of a row whose sums are in other columns.
    (summed, other), (summed_anywhere, other_anywhere) = judged(located.read), judged(body.cells)
    return (summed & ~other) | (summed_anywhere & ~other_anywhere), summed
