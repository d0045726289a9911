"""Finds where a job's table starts and ends on a sheet. It may stand there in several blocks."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from etl_core.config.jobs import Table
from etl_core.config.jobs.table import folded
from etl_core.read.formats import Sheet
from etl_core.read.formats.sheet import Merge
from etl_core.read.layout.grid import find_grid
from etl_core.read.layout.header_row import find_header, forms, header_count, rows_with
from etl_core.read.structure.area import END, between, cropped
from etl_core.read.structure.excerpt import excerpt_of
from etl_core.read.structure.header import Header, one_row, row_texts
from etl_core.read.structure.header_lines import Lines
from etl_core.read.structure.notes import first_row_of_notes, last_row_of_units
from etl_core.read.structure.regions import next_table, stacked_regions, title_above, title_text
from etl_core.read.structure.words import Kind, kind_of
from etl_core.read.types import Column
from etl_core.tabular.addresses import column_index
from etl_core.tabular.arrays import Ints
from etl_core.tabular.footnotes import without_marks
from etl_core.tabular.patterns import searched

_MOST_NOTES = 60


@dataclass(frozen=True)
class Block:
    header: Header
    top: int
    """The first row of its title, or else of its header."""
    bottom: int = END
    title: str = ""
    units_end: int = 0
    """The last row of units under the header."""
    notes_start: int = END
    is_tidy: bool = True
    """Nothing in it looks like anything but records."""
    is_download: bool = False
    """It is a download of a table, where each row is a record with all of its labels."""


def find_blocks(
    sheet: Sheet, table: Table, *, is_download: bool = False, has_given_end: bool = False
) -> list[Block]:
    """Return the table's blocks from the top down. Under `below`, there may be none."""
    if table.below is None:
        header = find_header(sheet, table)
        if is_download:
            return [Block(header, header.top, is_download=True)]
        blocks = _like(sheet, table, header)
        if has_given_end:
            blocks[-1] = replace(blocks[-1], bottom=END, notes_start=END)
        return blocks
    blocks, starts = [], _rows_matching(sheet, table.below).tolist()
    for row, stop in pairwise([*starts, END]):
        if len((part := between(sheet, row + 1, stop - 1)).row):
            first, *_ = _like(part, table, find_header(part, table))
            texts = row_texts(sheet, sheet.position(row), sheet.position(row + 1))[row]
            title = " ".join(map(without_marks, texts.values()))
            blocks.append(replace(first, top=row, bottom=min(first.bottom, stop - 1), title=title))
    # The pattern may also fit a line with no table below it, such as a heading or a footer.
    count, wanted = header_count(table), len(table.named_columns)
    return [block for block in blocks if count(block.header.texts.values()) * 2 > wanted] or blocks


def _rows_matching(sheet: Sheet, pattern: str) -> Ints:
    """Return the rows in which the pattern is found, but for records that happen to have it."""
    found, count = np.zeros((2, len(sheet.row)), dtype=np.int64)
    for cells in sheet.columns.values():
        found |= searched(cells.trimmed().shown(), pattern)
        count += cells.filled()
    is_title = (found > 0) & (count <= count[found > 0].min(initial=END))
    return np.asarray(sheet.row[is_title])


def _like(sheet: Sheet, table: Table, header: Header) -> list[Block]:
    """Return the block under a header, and those further down that have the same columns."""
    sheet = _own_columns(sheet, header)
    echoes = rows_with(sheet, list(header.texts)[:2], header.texts.values())
    echoes = echoes[echoes > header.row]
    if not (len(echoes) or table.has_title or table.has_sections) and _is_tidy(
        sheet, table, header
    ):
        return [Block(header, header.top)]
    excerpt = excerpt_of(sheet, np.append(echoes, header.row))
    known = frozenset(text.strip() for text in header.texts.values() if len(header.levels) == 1)
    lines, first = (
        Lines(excerpt, known, None if table.infers else _typed_columns(table, header)),
        excerpt.line(header.row + 1),
    )
    top = excerpt.line(header.top)
    stop = next_table(lines, list(range(top, first)), first)
    title = title_above(lines, top)
    bottom = int(excerpt.row[stop]) - 1 if stop < len(excerpt) else END
    start = int(excerpt.row[title.start]) if title else header.top
    blocks = [Block(header, start, bottom, title_text(excerpt, title))]
    for region in (
        stacked_regions(Lines(excerpt, known), stop, above=header) if header.texts else ()
    ):
        whole = region.header
        last = one_row(whole.row, excerpt.texts(excerpt.line(whole.row)))
        for other in (whole, last) if len(header.levels) == 1 else (whole,):
            has_grid = not table.unpivot or find_grid(sheet, other, table, list(other.texts)).groups
            if _words(other, table) == _words(header, table) and has_grid:
                blocks.append(Block(other, region.area.top, region.area.bottom, region.title))
                break
    if len(blocks) == 1 and not table.has_title:  # it is the report's title, and no section's
        blocks = [replace(blocks[0], title="")]
    return [_with_margins(block, sheet, lines, table) for block in blocks]


def _own_columns(sheet: Sheet, header: Header) -> Sheet:
    """Leave out what stands to the right of the header, beyond a blank column."""
    right = max(header.texts, default=END)
    while right + 1 in sheet.columns:
        right += 1
    return (
        cropped(sheet, Merge(1, 0, END, right)) if right < max(sheet.columns, default=0) else sheet
    )


def _words(header: Header, table: Table) -> set[str]:
    """Return what must be the same in two headers for their blocks to be one table."""
    placed = {column_index(c.position) for c in table.columns.values() if c.position}
    texts = [text for index, text in header.texts.items() if index not in placed]
    if table.unpivot:  # each block has periods of its own
        named = {folded(text) for name in table.named_columns for text in table.spellings(name)}
        return {form for text in texts for form in forms(text) if form in named}
    return {folded(without_marks(text)) for text in texts}


def _with_margins(block: Block, sheet: Sheet, lines: Lines, table: Table) -> Block:
    """Find a block's rows of units, and the notes at its foot."""
    excerpt, header = lines.excerpt.between(block.header.top, block.bottom), block.header
    typed = _typed_columns(table, header)
    own = Lines(excerpt, typed=None if table.infers else typed)
    units_end = last_row_of_units(own, header.row) if header.texts else 0
    start = max(units_end, header.row) + 1
    notes = first_row_of_notes(excerpt, start, typed)
    if notes and len(excerpt) - excerpt.line(notes) > _MOST_NOTES:
        notes = None
    return replace(block, units_end=units_end, notes_start=notes or END, is_tidy=False)


def _typed_columns(table: Table, header: Header) -> dict[int, set[str]]:
    """Return the sheet columns that should hold numbers or dates, with their words for none."""
    by_header = {folded(t): c for n, c in table.file_columns.items() for t in table.spellings(n)}
    columns: dict[int, Column] = {
        column_index(c.position): c for c in table.columns.values() if c.position
    }
    grid = table.columns[table.unpivot.value[0]] if table.unpivot else None
    for place, (index, text) in enumerate(header.texts.items()):
        named = (by_header[form] for form in forms(text) if form in by_header)
        if column := next(named, grid if place else None):
            columns.setdefault(index, column)
    return {
        index: {word.lower() for word in column.null_values}
        for index, column in columns.items()
        if column.type not in ("text", "boolean", "uuid") and not (column.lookup or column.extract)
    }


def _is_tidy(sheet: Sheet, table: Table, header: Header) -> bool:
    """Return quickly whether the rows are unbroken records from the header to the end."""
    start, length = sheet.position(header.row + 1), len(sheet.row)
    if start >= length or not sheet.columns:
        return True
    if sheet.row[-1] - header.row != length - start:
        return False
    count = np.zeros(length - start, dtype=np.int64)
    for cells in sheet.columns.values():
        if count.min() < 2:
            count += cells.filled()[start:]
    if count.min() < 2:
        return False
    typed = set(_typed_columns(table, header))
    texts = {
        i: cells.kinds["text"][start:]
        for i, cells in sheet.columns.items()
        if "text" in cells.kinds
    }
    for index in (i for i in typed & texts.keys() if texts[i].null_count < len(texts[i])):
        ends = (kind_of((texts[index][at].as_py() or "").strip()) for at in (0, -1))
        if len(sheet.columns[index].kinds) > 1 or not {Kind.WORD, Kind.MARK}.isdisjoint(ends):
            return False
    firsts = (sheet.column(index).slice(start, start + 1).trimmed() for index in typed)
    if typed and not any(cell.filled()[0] for cell in firsts):
        return False
    # Lines of units have no label, and a line of column numbers starts with 1 and 2.
    first = (
        sheet.columns[i].slice(start, start + 1).shown()[0].as_py()
        for i in sorted(sheet.columns)[:2]
    )
    label, following = ((text or "").strip("()[] -.") for text in first)
    return bool(label) and not (label.isdecimal() and following == str(int(label) + 1))
