"""Applies the analyst's fixes to a sheet, as if they had been typed into it."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from etl_core.config.choices import Fix, Replacement
from etl_core.read.formats import Sheet
from etl_core.tabular.addresses import column_index
from etl_core.tabular.arrays import to_mask
from etl_core.tabular.cells import Cells


def fixed(sheet: Sheet, fixes: Sequence[Fix]) -> Sheet:
    own = [fix for fix in fixes if fix.sheet == sheet.name]
    rows = np.array([fix.row for fix in own], dtype=np.int64)
    columns = np.array([column_index(fix.column) for fix in own], dtype=np.int64)
    return sheet.patched(rows, columns, Cells.of_text(*(fix.value or None for fix in own)))


def replaced(sheet: Sheet, replacements: Sequence[Replacement], header_row: int) -> Sheet:
    for change in (change for change in replacements if change.sheet == sheet.name):
        index = column_index(change.column)
        shown = sheet.column(index).trimmed().shown().fill_null("")
        mask = to_mask(pc.equal(shown, (change.was or "").strip())) & (sheet.row > header_row)
        if not change.was:  # fill the gaps, but make no rows out of blank ones
            mask &= np.logical_or.reduce([c.trimmed().filled() for c in sheet.columns.values()])
        rows = sheet.row[mask]
        cells = Cells.of_text(change.value or None).take(np.zeros(len(rows), dtype=np.int64))
        sheet = sheet.patched(rows, index, cells)
    return sheet
