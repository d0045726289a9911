"""xlsx and xlsm. Sheets are unpacked once, in pieces, and calamine reads the pieces in parallel."""

import itertools
import os
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from etl_core.config.limits import Limits
from etl_core.read.formats import xlsx_marks, xlsx_package
from etl_core.read.formats.book import Book, damage_explained
from etl_core.read.formats.sheet import Merge, Sheet, stack, transpose
from etl_core.read.formats.xlsx_package import WorkbookIndex
from etl_core.read.formats.xlsx_pieces import Cutter, compact
from etl_core.tabular.addresses import full_address

# Each reader holds its own copy of the shared strings, and they take turns to build columns.
_MOST_READERS = 4
_SMALL_BYTES = 2 << 20
_LEAST_CELL_BYTES = len("<c><v>1</v></c>")


@dataclass
class Xlsx(Book):
    package: WorkbookIndex = field(kw_only=True)
    sizes: dict[str | None, int] = field(kw_only=True)

    def tops(self, names: Sequence[str | None]) -> list[Sheet]:
        large = [n for n in names if n not in self.cache and self.sizes[n] > _SMALL_BYTES]
        with damage_explained():
            tops = dict(zip(large, self._read(large, most_pieces=1), strict=True)) if large else {}
        self.read([name for name in names if name not in tops])
        return [tops.get(name) or self.cache[name] for name in names]

    def _read(self, names: Sequence[str | None], most_pieces: int | None = None) -> list[Sheet]:
        with tempfile.TemporaryDirectory(prefix="sheetdock-") as folder:
            copy = _Copy(Path(folder, "pieces.xlsx"), self.package, self.limits)
            counting = sum(self.sizes[n] for n in names) > self.limits.cells * _LEAST_CELL_BYTES
            merges = copy.write(self.path, [str(name) for name in names], most_pieces, counting)
            blocks = copy.read()
        sheets = []
        for name in names:
            sheet_blocks = [
                block for block, piece in zip(blocks, copy.pieces, strict=True) if piece[0] == name
            ]
            sheet = copy.formulas[str(name)].apply(
                stack(name, sheet_blocks, self.limits), self.limits
            )
            sheets.append(replace(sheet, merges=merges[str(name)]))
        return sheets


def open_xlsx(path: Path, limits: Limits) -> Book:
    with ZipFile(path) as archive:
        package = xlsx_package.read_package(archive)
        sizes: dict[str | None, int] = {
            name: archive.getinfo(part).file_size for name, part in package.sheets.items()
        }
    visible = {name: name not in package.hidden for name in sizes}
    return Xlsx(path, limits, visible, package=package, sizes=sizes)


class _Copy:
    """An uncompressed workbook with one sheet for each piece."""

    def __init__(self, path: Path, package: WorkbookIndex, limits: Limits) -> None:
        self.path, self.package, self.limits = path, package, limits
        self.pieces: list[tuple[str, xlsx_marks.CellPatches]] = []
        self.formulas: dict[str, xlsx_marks.Formulas] = {}
        self._local = threading.local()
        self._areas: list[int] = []

    def write(
        self, original: Path, names: list[str], most_pieces: int | None, counting: bool
    ) -> dict[str, tuple[Merge, ...]]:
        """One thread unpacks while another looks at each piece and writes it."""
        merges, cells = {}, 0
        waiting: deque[Future[None]] = deque()
        with ZipFile(original) as source, ZipFile(self.path, "w") as copy:
            xlsx_package.copy_shared(self.package, source, copy)
            with ThreadPoolExecutor(1) as writer:
                for name in names:
                    self.formulas[name] = xlsx_marks.Formulas.of(name, self.package)
                    with xlsx_package.unpacking(source, self.package.sheets[name]) as stream:
                        cutter = Cutter(stream)
                        for piece in itertools.islice(cutter, most_pieces):
                            cells += piece.count(b"</c>") if counting else 0
                            self.limits.allow_cells(cells)
                            waiting.append(writer.submit(self._add, copy, name, piece))
                            if len(waiting) > 4:
                                waiting.popleft().result()
                    merges[name] = cutter.merges
                for future in waiting:
                    future.result()
            xlsx_package.write_index(self.package, copy, len(self.pieces))
        return merges

    def _add(self, copy: ZipFile, name: str, piece: bytes) -> None:
        for part in compact(piece):
            xlsx_package.write_sheet(copy, len(self.pieces), part)
            self.pieces.append((name, xlsx_marks.look(part, self.package, self.formulas[name])))

    def read(self) -> list[Sheet]:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_READERS)) as readers:
            return list(readers.map(self._block, range(len(self.pieces))))

    def _block(self, number: int) -> Sheet:
        if not hasattr(self._local, "workbook"):
            self._local.workbook = CalamineWorkbook.from_path(self.path)
        name, marks = self.pieces[number]
        source = self._local.workbook.get_sheet_by_index(number, load_merged_cells=False)
        if source.start is None:
            return marks.apply(Sheet())
        self._areas.append(source.height * source.width)
        corner = full_address(name, source.end[0] + 1, source.end[1])
        self.limits.allow_cells(sum(self._areas), corner)
        rows = source.to_python(preserve_errors=True, empty_as_none=True)
        block = transpose(rows, source.start[0] + 1, source.start[1])
        if xlsx_marks.has_doubtful_dates(block):
            with ZipFile(self.path) as copy:
                piece = copy.read(f"xl/worksheets/{number}.xml")
            block = xlsx_marks.refuse_false_dates(block, piece, self.package)
        return marks.apply(block)
