"""Applies the analyst's fixes to a sheet, as if they had been typed into it."""

import numpy as np
import pyarrow.compute as pc

from etl_core.config.choices import Choices
from etl_core.read.formats import Sheet
from etl_core.tabular.addresses import column_index
from etl_core.tabular.arrays import to_mask
from etl_core.tabular.cells import Cells, any_filled


def with_fixes(sheet: Sheet, choices: Choices, header_row: int) -> Sheet:
    """Apply the replacements, and then the fixes of single cells."""
    for change in (change for change in choices.replacements if change.sheet == sheet.name):
        index = column_index(change.column)
        shown = sheet.column(index).trimmed().shown().fill_null("")
        mask = to_mask(pc.equal(shown, (change.was or "").strip())) & (sheet.row > header_row)
        if not change.was:  # fill the gaps, but make no rows out of blank ones
            mask &= any_filled(sheet.columns.values(), len(sheet.row))
        cells = Cells.of_text(change.value or None).repeated(int(mask.sum()))
        sheet = sheet.patched(sheet.row[mask], index, cells)
    fixes = [fix for fix in choices.fixes if fix.sheet == sheet.name]
    rows = np.array([fix.row for fix in fixes], dtype=np.int64)
    columns = np.array([column_index(fix.column) for fix in fixes], dtype=np.int64)
    return sheet.patched(rows, columns, Cells.of_text(*(fix.value or None for fix in fixes)))
