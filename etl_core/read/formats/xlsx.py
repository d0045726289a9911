"""xlsx and xlsm. One thread unpacks a sheet in pieces, while others turn them into columns."""

import datetime as dt
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl_core.config.limits import Limits
from etl_core.read.formats import xlsx_cells as kind
from etl_core.read.formats.book import Book, damage_explained
from etl_core.read.formats.number_formats import formatted
from etl_core.read.formats.sheet import Sheet, no_rows, stack, to_cells
from etl_core.read.formats.xlsx_cells import Block, Context, last_row, read_block, read_strings
from etl_core.read.formats.xlsx_form import ROWS, STRINGS
from etl_core.read.formats.xlsx_index import WorkbookIndex, area, read_index
from etl_core.read.formats.xlsx_pieces import Pieces, results_in_order
from etl_core.read.formats.xlsx_results import with_missing_results_marked
from etl_core.read.formats.xlsx_totals import total_cells
from etl_core.tabular.arrays import to_ints
from etl_core.tabular.cells import Cells

_MOST_READERS, _PIECES_AHEAD = 4, 8
_SMALL_BYTES = 2 << 20
"""A sheet with no more XML than this is read whole, even where only its top is asked for."""


@dataclass
class Xlsx(Book):
    index: WorkbookIndex = field(kw_only=True)
    sizes: dict[str | None, int] = field(kw_only=True)

    def tops(self, names: Sequence[str | None]) -> list[Sheet]:
        large = [n for n in names if n not in self.cache and self.sizes[n] > _SMALL_BYTES]
        with damage_explained():
            tops = dict(zip(large, self._read(large, most_pieces=1), strict=True)) if large else {}
        self.read([name for name in names if name not in tops])
        return [tops.get(name) or self.cache[name] for name in names]

    def _read(self, names: Sequence[str | None], most_pieces: int | None = None) -> list[Sheet]:
        readers = min(os.cpu_count() or 1, _MOST_READERS)
        # A ZipFile that opened the file itself would keep it open for a part left half read.
        with self.path.open("rb") as file, ThreadPoolExecutor(readers) as pool:
            reading = _Reading(ZipFile(file), self.index, self.limits, pool)
            return [reading.sheet(str(name), most_pieces) for name in names]


def open_xlsx(path: Path, limits: Limits) -> Book:
    with ZipFile(path) as archive:
        index = read_index(archive)
        sizes: dict[str | None, int] = {
            name: archive.getinfo(part).file_size for name, part in index.sheets.items()
        }
    visible = {name: name not in index.hidden for name in sizes}
    book = Xlsx(path, limits, visible, index=index, sizes=sizes)
    return replace(book, tables=index.tables, defined_names=index.defined_names)


class _Reading:
    """Reads sheets with their shared strings, and counts them together against the limits."""

    def __init__(self, archive: ZipFile, index: WorkbookIndex, limits: Limits, pool: Executor):
        self.archive, self.index, self.limits, self.pool = archive, index, limits, pool
        self.cells = self.text_bytes = 0
        parts, struck, size = [pa.array([], pa.large_string())], [np.zeros(0, bool)], 0
        pieces = Pieces(archive, index.strings, STRINGS, pool) if index.strings else ()
        tasks = (partial(read_strings, piece) for piece in pieces)
        for strings, flags in results_in_order(pool, tasks, _PIECES_AHEAD):
            limits.allow_text(size := size + strings.nbytes)
            parts.append(strings.cast(pa.large_string()))
            struck.append(flags)
        self.strings, self.struck = pa.concat_arrays(parts), np.flatnonzero(np.concatenate(struck))
        self.string_sizes = to_ints(pc.binary_length(self.strings))

    def sheet(self, name: str, most_pieces: int | None) -> Sheet:
        pieces = Pieces(self.archive, self.index.sheets[name], ROWS, self.pool)
        blocks = []
        tasks = itertools.islice(self._tasks(name, pieces), most_pieces)
        for block in results_in_order(self.pool, tasks, _PIECES_AHEAD):
            self.cells += block.kinds.size
            self.text_bytes += block.text_bytes
            self.limits.allow_cells(self.cells)
            self.limits.allow_text(self.text_bytes)
            blocks.append(block)
        sheet = replace(
            stack(name, [self._joined(blocks)], self.limits),
            merges=tuple(filter(None, (area(ref) for ref in pieces.merges if ":" in ref))),
            hidden=np.concatenate([no_rows(), *(block.hidden for block in blocks)]),
            outline={row: level for block in blocks for row, level in block.outline.items()},
            sums=total_cells([block.totals for block in blocks if block.totals]),
        )
        formulas = [block.formulas for block in blocks if block.formulas]
        return with_missing_results_marked(sheet, formulas, self.limits)

    def _tasks(self, name: str, pieces: Pieces) -> Iterator[Callable[[], Block]]:
        tables = {
            table.name.upper(): table.cells_above_totals if table.sheet == name else None
            for table in self.index.tables
        }
        context, row = Context(self.index, self.limits, self.string_sizes, self.struck, tables), 0
        for piece in pieces:
            yield partial(read_block, piece, row, context)
            row = last_row(piece, row)

    def _joined(self, blocks: Sequence[Block]) -> Sheet:
        """Lay the blocks out in one grid, and turn each of its columns into cells."""
        row = np.concatenate([no_rows(), *(block.rows for block in blocks)])
        indexes = np.unique(np.concatenate([no_rows(), *(block.columns for block in blocks)]))
        self.limits.allow_cells(len(row) * len(indexes))
        known_styles = self.index.styles
        types = (np.uint8, np.float64, np.min_scalar_type(2 * len(known_styles)))
        kinds, values, styles = (np.zeros((len(indexes), len(row)), type) for type in types)
        top, first_text = 0, len(self.strings)
        for block in blocks:
            if len(block.texts):  # they go after the shared strings and earlier blocks' texts
                block.values += (block.kinds >= kind.TEXT) * first_text
            place = np.searchsorted(indexes, block.columns), slice(top, top + len(block.rows))
            kinds[place], values[place], styles[place] = block.kinds, block.values, block.styles
            top, first_text = top + len(block.rows), first_text + len(block.texts)
        inline = [block.texts.cast(pa.large_string()) for block in blocks if len(block.texts)]
        texts = pa.concat_arrays([self.strings, *inline]) if inline else self.strings
        if styles.max(initial=0) >= len(known_styles):  # see `Block.styles`
            known_styles += tuple(replace(style, struck=True) for style in known_styles)
        column = partial(_column, replace(self.index, styles=known_styles), texts)
        columns = self.pool.map(column, kinds, values, styles)
        style_ids = {i: ids for i, ids in zip(indexes.tolist(), styles, strict=True) if ids.any()}
        by_index = dict(zip(indexes.tolist(), columns, strict=True))
        return Sheet(row=row, columns=by_index, styles=known_styles, style_ids=style_ids)


def _column(
    index: WorkbookIndex,
    texts: pa.Array,
    kinds: NDArray[Any],
    values: NDArray[Any],
    styles: NDArray[Any],
) -> Cells:
    parts = []
    for code in range(max(kinds.min(), kind.NUMBER), kinds.max() + 1):
        if (others := kinds != code).all():
            continue
        array = pa.array(values, mask=others if others.any() else None)
        if code == kind.NUMBER:
            parts.append(formatted(array, styles, index.styles, index.date1904))
        elif code == kind.BOOLEAN:
            parts.append(Cells.of("boolean", array.cast(pa.bool_())))
        else:
            text = texts.take(array.cast(pa.int64())).cast(pa.string())
            name = "error" if code == kind.ERROR else "text"
            parts.append(_iso_dates(text) if code == kind.ISO_DATE else Cells.of(name, text))
    return Cells.overlaid(len(kinds), parts)


def _iso_dates(texts: pa.Array) -> Cells:
    encoded = texts.dictionary_encode()
    return to_cells(list(map(_iso_date, encoded.dictionary.to_pylist()))).take(encoded.indices)


def _iso_date(text: str) -> dt.date | dt.time | str:
    """Read a strict workbook's date or time. One with a time zone stays text, which keeps it."""
    match = re.fullmatch(r"(\d{4}-\d\d-\d\d)?T?(\d\d:\d\d(?::\d\d)?)?(\.\d+)?", text.strip())
    with suppress(ValueError, OverflowError):
        if match and match[2]:
            # Excel writes out its float's error, as in 14:29:59.99999999999680.
            places = 3 if len(match[3] or "") > len(".123456") else 6
            fraction = round(float(match[3] or 0), places)
            moment = dt.datetime.fromisoformat(f"{match[1] or '2000-01-01'}T{match[2]}")
            moment += dt.timedelta(seconds=fraction)
            return moment if match[1] else moment.time()
        if match:
            return dt.date.fromisoformat(match[0])
    return text
