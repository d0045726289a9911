"""An uploaded file's sheets as the run saw them: with the analyst's fixes and answers in them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Job, Table
from etl_core.downloads.sheet_template import SheetTemplate
from etl_core.downloads.values import UNKNOWN, as_cells, number_format, with_offsets
from etl_core.downloads.writer import OutputSheet
from etl_core.read.formats import Sheet
from etl_core.read.formats.sheet import to_cells
from etl_core.read.layout.file import OpenFile, TableLayout
from etl_core.read.layout.row_totals import spelt_rows
from etl_core.read.layout.sheet_layout import SheetLayout
from etl_core.read.layout.stamp import Stamp, read_stamp
from etl_core.read.layout.table_view import ranges_named
from etl_core.read.reader import parse_table
from etl_core.read.remembered import STAMP_KIND
from etl_core.read.row_pairing import WHOLE_ROW
from etl_core.read.structure.area import between, turned
from etl_core.read.structure.roles import Role
from etl_core.read.structure.words import FIGURE_TYPES
from etl_core.read.versions import HandedOut, places
from etl_core.results.private_names import instants_of
from etl_core.results.problems import Problems
from etl_core.results.rows import Rows
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import Ints, Mask, find_rows, present, to_mask
from etl_core.tabular.cells import Cells

_UNKNOWN = to_cells([UNKNOWN])
SheetName = str | None


@dataclass(frozen=True)
class Upload:
    file: OpenFile
    layouts: list[TableLayout]
    names_table: bool
    """The file's name chose the table."""
    hand_out: Callable[[HandedOut], Stamp | None]
    """Stores what a download holds, so that an upload of it can complete the run."""

    def stamp(self, errors: Problems, rows: dict[str, list[int]] | None = None) -> Stamp | None:
        """Return the stamp for a download of these rows, or of all."""
        # The copy of another kind of download is still that download.
        if (own := read_stamp(self.file.book)) and own.kind == STAMP_KIND:
            return own
        faults = {
            table.table: {
                column: places(table, parsed)[mask].tolist()
                for column, mask in faulty_rows(table, parsed, errors).items()
            }
            for table, parsed in self.parsed
        }
        stamp = self.hand_out(HandedOut(choices=self.file.facts.choices, rows=rows, faults=faults))
        plain_for = own.plain_for if own else None
        return stamp and replace(stamp, plain_for=plain_for, totals=self._totals())

    def _totals(self) -> dict[str, bool]:
        """Spell the totals for the stamp, but for any that a row of data could be taken for."""
        blocks = [block for layout in self.layouts for block in layout.sheets]
        # A doubtful row that was left out by hand is a total too.
        totals = [
            (block.roles == Role.TOTAL) | (block.skipped & (block.found.doubts > 0))
            for block in blocks
        ]
        if not any(map(np.any, totals)):
            return {}
        texts = pa.concat_arrays([spelt_rows(block, block.found.body) for block in blocks])
        roles = np.concatenate([block.roles for block in blocks])
        heads = np.concatenate([block.found.parents for block in blocks])
        own = np.concatenate(totals) & ~to_mask(pc.is_in(texts, texts.filter(roles == Role.DATA)))
        return dict(zip(texts.filter(own).to_pylist(), heads[own].tolist(), strict=True))

    @property
    def advice(self) -> str:
        sources = (c.source for table in self.file.job.tables for c in table.columns.values())
        advice = "Correct the coloured cells and upload it"
        if self.names_table or any(source and source.kind == "file_name" for source in sources):
            stem = PurePath(self.file.facts.file_name).stem
            return f'{advice} as "{stem}.xlsx": this job goes by the name of the file.'
        return f"{advice}."

    @cached_property
    def sheets(self) -> dict[SheetName, list[tuple[Table, SheetLayout]]]:
        """For each sheet that is read, its tables with their layouts."""
        sheets: dict[SheetName, list[tuple[Table, SheetLayout]]] = {}
        for layout in self.layouts:
            for sheet in layout.sheets:
                sheets.setdefault(sheet.whole.name, []).append((layout.table, sheet))
        return sheets

    @cached_property
    def parsed(self) -> list[tuple[Table, Rows]]:
        """The typed rows before any step, which an upload of these values would run again."""
        pairs = ((layout.table, parse_table(self.file, layout)) for layout in self.layouts)
        return [(table, rows) for table, rows in pairs if rows is not None]

    def topmost(self, name: SheetName) -> SheetLayout:
        """Return the layout of a sheet's highest table, whose sheet has all of the fixes."""
        layouts = (layout for _, layout in self.sheets[name])
        return min(layouts, key=lambda one: 0 if one.is_turned else one.header.row)

    def sheet_name(self, name: SheetName) -> str:
        """Return the name under which the job finds this sheet again without being told."""
        tables = [table for table, _ in self.sheets[name]]
        template = SheetTemplate([tables])
        as_read = name or PurePath(self.file.facts.file_name).stem
        expects_one = tables[0].sheet or (tables[0].sheets and name is None)
        return template.name("1") if expects_one and not template.fields("sheet") else as_read


def faulty_rows(table: Table, rows: Rows, errors: Problems) -> dict[str, Mask]:
    """Mark, by column, the rows that have an error there."""
    in_table = errors.arrow.filter((pc.field("table") == table.table) & pc.field("row").is_valid())
    masks, everywhere = {}, np.arange(len(rows))
    for field in in_table["field"].unique().to_pylist() if len(rows) else ():
        is_field = pc.field("field") == field if field else pc.field("field").is_null()
        cells = in_table.filter(is_field).select(["sheet", "column", "row"]).columns
        found = (find_rows(one.cells(everywhere, field), cells) for one in (rows, rows.in_own_rows))
        masks[field or WHOLE_ROW] = np.maximum(*found) >= 0
    return masks


def corrected_sheet(upload: Upload, name: SheetName, unmerge: bool = False) -> OutputSheet:
    """Rewrite a sheet so that it reads as the run read it, with no question to answer again.

    `unmerge` gives each row its own copy of a merged cell, so that rows can be taken out.
    """
    blocks = upload.sheets[name]
    top, answers = upload.topmost(name), upload.file.facts.choices.answers
    sheet = _with_merges_filled(top.whole, (one for _, one in blocks)) if unmerge else top.whole
    fields = [(t, rows, *place) for t, rows in upload.parsed for place in fields_on(rows, name)]
    readers, formats = Counter(index for *_, index in fields), dict[int, str]()
    for table, rows, field, index in fields:
        formats |= {} if table.transpose else {index: number_format(table.columns[field])}
        if f"column.{table.table}.{field}" in answers and len(table.header_row or ()) < 2:
            own = (b for t, b in blocks if t is table and b.columns.get(field) == index)
            at = np.array([block.header.row for block in own], dtype=np.int64)
            sheet = _put(
                sheet, table, at, index, Cells.of_text(table.header(field)).repeated(len(at))
            )
        if readers[index] == 1:  # two types may read one text in two ways
            sheet = _typed(sheet, upload.file.job, table, rows, field, index)
    header_rows = tuple(block.header.row for _, block in blocks if not block.is_turned)
    ranges = (one for table, _ in blocks for one in ranges_named(upload.file.book, table) or ())
    formulas = _sums(sheet, top.header.row)
    sheet, named = _with_surplus_marked(sheet, upload), [r for r in ranges if r.sheet == name]
    return OutputSheet(sheet, header_rows, formats, formulas, named_ranges=named)


def _put(sheet: Sheet, table: Table, rows: Ints, index: int, cells: Cells) -> Sheet:
    """Patch one of a table's columns, which under `transpose` is a row of the sheet."""
    if table.transpose:
        return sheet.patched(index + 1, rows - 1, cells)
    return sheet.patched(rows, index, cells)


def _with_merges_filled(sheet: Sheet, layouts: Iterable[SheetLayout]) -> Sheet:
    fills = [
        (layout.row[covered], index, layout.cells[index].filter(covered))
        for layout in layouts
        for index, covered in layout.from_merges.items()
    ]
    # Where two tables read one column, the one that takes it for an amount has the last word.
    for rows, index, cells in sorted(fills, key=lambda fill: "error" in fill[2].kinds):
        errors = cells.filled("error")
        sheet = sheet.patched(rows, index, cells.put(errors, _UNKNOWN.repeated(errors.sum())))
    return sheet


def fields_on(rows: Rows, sheet: SheetName) -> list[tuple[str, int]]:
    """List the fields that have a cell in each row, with their columns. A grid has several."""
    origins = (origin for origin in rows.origins if origin.sheet == sheet)
    fields = ((f, i) for o in origins for f, i in o.columns.items() if f not in o.pinned)
    return list(dict.fromkeys(fields))


def _typed(sheet: Sheet, job: Job, table: Table, rows: Rows, field: str, index: int) -> Sheet:
    """Replace text such as 03/04/2024 or 1.234 with what the run took it for.

    The cells that settled this may not be in the new workbook, and no answer travels with it.
    """
    column = table.columns[field]
    matched = [rule.column for rule in (table.skip_rows, table.stop_at) if rule]
    view = turned(between(sheet, index + 1, index + 1)) if table.transpose else sheet
    spelt = view.column(index).filled("text", "digits", "padded")
    if column.lookup or column.extract or field in matched or not spelt.any():
        return sheet
    if column.type not in FIGURE_TYPES:
        return sheet
    here = np.array([o.sheet == sheet.name and o.columns.get(field) == index for o in rows.origins])
    at = np.flatnonzero(here[rows.origin] & present(rows[field]))
    at = at[spelt[np.searchsorted(view.row, rows.row[at])]]
    mark = getattr(column, "decimal_mark", None) or table.decimal_mark or job.decimal_mark
    cells = as_cells(rows[field].take(at), column, mark or ".")
    if instants_of(field) in rows:
        cells = with_offsets(cells, rows[instants_of(field)].take(at), job.timezone)
    return _put(sheet, table, rows.row[at], index, cells)


def _with_surplus_marked(sheet: Sheet, upload: Upload) -> Sheet:
    """Put an error into each CSV row that has more values than headers.

    In a workbook the row would pass, with its values astray. The error takes the last column
    that a table reads, and the values from there on move one to the right.
    """
    omitted = upload.file.facts.choices.omitted_rows(sheet.name)
    rows_by_column: dict[int, list[int]] = {}
    for table, layout in upload.sheets[sheet.name]:
        # A row that the job skips is left as it is, so that the job skips it again.
        surplus = layout.surplus & (~layout.skipped | np.isin(layout.row, omitted))
        strict = [
            i for n, i in layout.columns.items() if not table.columns[n].null_words(_UNKNOWN)[0]
        ]
        for index in [max(strict)] if strict else layout.cells:
            rows_by_column.setdefault(index, []).extend(layout.row[surplus].tolist())
    for place, rows in sorted(rows_by_column.items()):
        if (mask := np.isin(sheet.row, rows)).any():
            moved = {place: sheet.column(place).put(mask, _UNKNOWN.repeated(mask.sum()))}
            for index in range(place + 1, max(sheet.columns) + 2):
                moved[index] = sheet.column(index).put(mask, sheet.column(index - 1).filter(mask))
            sheet = replace(sheet, columns={**sheet.columns, **moved})
    return sheet


def _sums(sheet: Sheet, header_row: int) -> dict[tuple[int, int], str]:
    """Give the rows of sums formulas again, or they would load. SUBTOTALs do not nest."""
    formulas: dict[tuple[int, int], str] = {}
    for row, index in sorted(sheet.sums):
        earlier = [above for above, column in formulas if column == index]
        grand = not earlier or sheet.position(row) - sheet.position(earlier[-1]) < 2
        first = min((header_row if grand else earlier[-1]) + 1, row - 1)
        letter = column_letter(index)
        formulas[row, index] = f"SUBTOTAL(9,{letter}{first}:{letter}{row - 1})"
    return formulas
