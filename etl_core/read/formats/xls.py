"""xls and xlsb, which are binary: what calamine reads is all that is seen."""

import itertools
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from etl_core.config.limits import Limits
from etl_core.read.formats.book import Book
from etl_core.read.formats.sheet import Merge, Sheet, stack, transpose
from etl_core.tabular.addresses import full_address

_BLOCK_CELLS = 50_000


@dataclass
class Xls(Book):
    suffix: str = ".xls"

    def _read(self, names: Sequence[str | None]) -> list[Sheet]:
        with opened(self.path, self.suffix, self.limits) as workbook:
            return [self._sheet(workbook, str(name)) for name in names]

    def _sheet(self, workbook: CalamineWorkbook, name: str) -> Sheet:
        source = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merges = [Merge(a + 1, b, c + 1, d) for (a, b), (c, d) in source.merged_cell_ranges]
        return replace(read_rows(source, self.limits), merges=tuple(merges))


def open_xls(path: Path, limits: Limits, suffix: str = ".xls") -> Book:
    with opened(path, suffix, limits) as workbook:
        return Xls(path, limits, worksheets(workbook), suffix=suffix)


def open_xlsb(path: Path, limits: Limits) -> Book:
    return open_xls(path, limits, ".xlsb")


@contextmanager
def opened(path: Path, suffix: str, limits: Limits) -> Iterator[CalamineWorkbook]:
    """Open a copy with an extension: without one, calamine hides why a file is unreadable."""
    try:
        with tempfile.TemporaryDirectory(prefix="sheetdock-") as folder:
            named = shutil.copyfile(path, Path(folder, f"book{suffix}"))
            with CalamineWorkbook.from_path(named) as workbook:
                yield workbook
    except CalamineError as error:
        if asked := re.search(r"limit exceeded \((\d+) cells", str(error)):
            limits.allow_cells(int(asked[1]), "a cell far from the table (press Ctrl+End)")
        raise


def worksheets(workbook: CalamineWorkbook) -> dict[str | None, bool]:
    sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    return {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}


def read_rows(source: CalamineSheet, limits: Limits) -> Sheet:
    if source.start is None or source.end is None:
        return Sheet(source.name)
    corner = full_address(source.name, source.end[0] + 1, source.end[1])
    limits.allow_cells(source.height * source.width, corner)
    # Empty rows above the first cell are yielded; empty columns to its left are not.
    rows = source.iter_rows(preserve_errors=True, empty_as_none=True)
    rows = itertools.islice(rows, source.start[0], None)
    size = _BLOCK_CELLS // source.width + 1
    blocks = (
        transpose(list(itertools.islice(rows, size)), first + 1, source.start[1])
        for first in range(source.start[0], source.end[0] + 1, size)
    )
    return stack(source.name, [block for block in blocks if block.columns], limits)
