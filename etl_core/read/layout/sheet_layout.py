"""The rows below one header: which are data, and the cells that the job reads from them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.read.layout.amounts import amount_columns
from etl_core.read.layout.labels import RECORDS, complete_labels
from etl_core.read.layout.located import SheetColumns
from etl_core.read.layout.row_roles import RowRoles, find_roles
from etl_core.read.structure.roles import Role
from etl_core.read.structure.sections import Sections, find_sections
from etl_core.results.rows import Elsewhere
from etl_core.tabular.addresses import column_index
from etl_core.tabular.arrays import Ints, Mask
from etl_core.tabular.cells import MERGED, Cells, any_filled


@dataclass(frozen=True)
class SheetLayout(SheetColumns):
    """One block of a table: its header and columns, and the rows below that hold anything."""

    row: Ints
    """The rows' numbers. The cells and masks below have one item for each."""
    cells: dict[int, Cells]
    """By sheet column, for those that the table reads."""
    from_merges: dict[int, Mask]
    """By sheet column, the cells that a merge from above has filled."""
    roles: Ints
    surplus: Mask
    """In delimited text: the row has more values than the header."""
    title: str
    sections: Sections | None
    found: RowRoles
    """What finding the roles turned up besides, with the cells before any was filled in."""
    elsewhere: dict[str, Elsewhere]
    """By the job's column, the values that are written in another cell than their row's own."""

    @property
    def skipped(self) -> Mask:
        return np.asarray(self.roles != Role.DATA)

    @property
    def doubts(self) -> Ints:
        """For each row that loads but may be no record, its `Doubt`; else 0."""
        return self.found.doubts * ~self.skipped

    @property
    def record_positions(self) -> Ints:
        """Where the rows of data are in `sheet`."""
        return np.searchsorted(self.sheet.row, self.row[~self.skipped])

    @property
    def unheaded(self) -> list[int]:
        """The sheet columns that have no header, and that the table does not read."""
        return sorted(self.sheet.columns.keys() - self.header.texts.keys() - {*self.read})


def lay_out_sheet(located: SheetColumns, table: Table, choices: Choices) -> SheetLayout:
    """Find the rows of data below a header."""
    sheet, header = located.sheet, located.header
    start, read = sheet.position(header.row + 1), located.read
    below = {index: sheet.below(header.row, index) for index in {*sheet.columns, *read}}
    count = len(sheet.row) - start
    filled = any_filled([below[index] for index in read], count)
    surplus = _surplus(located, below, start)
    others = below if table.has_sections else [*located.unknown, *located.grid.totals]
    aside = any_filled([below[index].only(~filled) for index in others], count) & ~surplus
    kept = filled | surplus | aside
    cells = {index: column.filter(kept) for index, column in below.items()}
    found = find_roles(located, table, choices, start + np.flatnonzero(kept), cells, aside[kept])
    cells, from_merges = {index: cells[index] for index in read}, {}
    for index in {merge.left for merge in sheet.merges}.intersection(read):
        column, covered = _unmerged(located, table, index, below[index], sheet.row[start:])
        cells[index], from_merges[index] = column.filter(kept), covered[kept]
    cells, elsewhere = complete_labels(located, table, found, cells)
    title = _title(located, table)
    return SheetLayout(
        **vars(located),
        row=found.body.row,
        cells=cells,
        from_merges=from_merges,
        roles=found.roles,
        surplus=surplus[kept],
        title=title,
        found=found,
        elsewhere=elsewhere,
        sections=_sections(found, title) if table.has_sections else None,
    )


def _title(located: SheetColumns, table: Table) -> str:
    """Return a block's title. It may stand in the header's corner, if the job names none there."""
    texts = located.header.texts
    corner = (c.position for c in table.columns.values() if c.position and not c.header)
    own = [texts[index] for index in map(column_index, corner) if index in texts]
    return own[0].strip() if own and not table.below else located.block.title


def _sections(found: RowRoles, title: str) -> Sections:
    headings, totals = found.headings, found.roles == Role.TOTAL
    parents = found.parents | (np.isin(found.roles, RECORDS) & found.body.has_deeper_next)
    if not (headings | parents).any():
        return Sections([(title,) if title else ()], np.zeros(len(headings), dtype=np.int64))
    return find_sections(found.body, headings, totals, parents)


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
    if index in amount_columns(located, table):
        filled = filled.put(covered, Cells.of("error", pa.repeat(MERGED, int(covered.sum()))))
    return filled, covered
