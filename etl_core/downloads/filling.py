"""Fills a job's forms with rows: none for a template, or all that its tables hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Job, Table
from etl_core.downloads.form import Block, Form, Slot, blank_grid, choices_of, forms, slot_of
from etl_core.downloads.guide import Guide
from etl_core.downloads.records import Records, block_records
from etl_core.downloads.values import UNKNOWN, number_format, sum_of
from etl_core.downloads.writer import Page, sheet_title, write
from etl_core.errors import UsageError
from etl_core.read.formats import Sheet
from etl_core.read.formats.sheet import to_cells
from etl_core.read.types import Column
from etl_core.tabular.addresses import split_address
from etl_core.tabular.arrays import Ints, occurrence, row_codes, to_ints
from etl_core.tabular.cells import Cells

Held = Mapping[str, Mapping[str, Cells]]
"""By table and field."""


def fill(job: Job, title: str, held: Held | None = None) -> bytes:
    guide, pages = Guide(job, title), list[Page]()
    if held is not None:
        guide.warn_of_modes()
    for form in forms(job):
        records = [block_records(block, held or {}, guide) for block in form.blocks]
        for name, own in _by_sheet(form, records):
            name = sheet_title(name, (str(page.sheet.name) for page in pages))
            pages.append(_Canvas(form, guide, Sheet(name)).draw(own))
    return write([*pages, guide.page()])


def _by_sheet(form: Form, records: list[Records]) -> Iterator[tuple[str, list[Records]]]:
    """One sheet for each name that the rows came from, or else for each title, where they may."""
    named = form.fields("sheet").get(Slot("sheet"))
    titles = list(form.fields("cell")) if form.tables[0].sheets else []
    slots = [Slot("sheet")] if named else titles
    if not any(own.length for own in records) or not slots:
        allowed = named and choices_of(named.column)
        names = (
            allowed.shown().to_pylist() if allowed else [form.name("Rename me" if named else "1")]
        )
        yield from ((name, records) for name in names)
        return
    keys = [Cells.concat([own[slot] for own in records]).shown() for slot in slots]
    codes = row_codes(keys)
    parts = np.split(codes, np.cumsum([own.length for own in records])[:-1])
    for code, first in enumerate(np.flatnonzero(occurrence(codes) == 0)):
        name = keys[0][first].as_py() if named else form.name(str(code + 1))
        if named and name != sheet_title(name or ""):
            raise UsageError(
                f'This job takes {named.name} from the names of sheets, but "{name or ""}" in '
                f"{named.table.table} cannot be a sheet's name."
            )
        yield (
            name,
            [own.take(np.flatnonzero(p == code)) for own, p in zip(records, parts, strict=True)],
        )


@dataclass
class _Canvas:
    form: Form
    guide: Guide
    sheet: Sheet
    formats: dict[int, str] = field(default_factory=dict)
    rules: list[tuple[Column, int, int]] = field(default_factory=list)

    def draw(self, records: Sequence[Records]) -> Page:
        varying = self._titles(records)
        index = self.form.first_column
        for block, own in zip(self.form.blocks, records, strict=True):
            index = self._block(block, own, index, varying) + 1
            for table in block.tables:
                self._control_total(table, own)
        cells = self.form.fields("cell").items()
        titles = {split_address(slot.name): number_format(own.column) for slot, own in cells}
        page = Page(
            self.sheet,
            tuple(self.form.header_row(block) for block in self.form.blocks),
            self.formats,
            inputs=dict.fromkeys(self.form.pinned, "General") | titles,
        )
        prompts = self.guide.prompts(self.form)
        rules = [self.guide.drop_down(*rule) for rule in self.rules]
        return replace(page, validations=[*prompts, *filter(None, rules)])

    def _put(self, rows: Ints | int, columns: Ints | int, cells: Cells) -> None:
        self.sheet = self.sheet.patched(rows, columns, cells)

    def _titles(self, records: Sequence[Records]) -> list[Slot]:
        """Writes the single cells. Gives the slots whose rows differ, so no one value would do."""
        varying = []
        for slot, own in {**self.form.fields("cell"), **self.form.fields("elsewhere")}.items():
            cells = Cells.concat(
                [part[slot] for part in records if slot in part.cells] or [Cells(0, {})]
            )
            if differs := len(cells.shown().unique()) > 1:
                varying.append(slot)
                self.guide.warn_of_differing(own)
            if slot.kind == "cell":
                # Empty text, so that the cell is there to be coloured.
                title = cells.slice(0, 1) if cells.kinds else Cells.of_text("")
                self._put(*split_address(slot.name), to_cells([UNKNOWN]) if differs else title)
        return varying

    def _block(self, block: Block, records: Records, index: int, varying: list[Slot]) -> int:
        """Gives the first free column."""
        fields, header = block.fields("header"), self.form.header_row(block)
        if all(table.extra_columns == "ignore" for table in block.tables):
            others = {**block.fields("cell"), **block.fields("elsewhere")}
            fields |= {slot: own for slot, own in others.items() if slot in varying}
        rows = header + 1 + _lines(block, records, list(fields))
        for slot, own in fields.items():
            self._put(header, index, Cells.of_text(own.header))
            self._put(rows, index, records[slot])
            self._column(own.column, header, index)
            index += 1
        for slot, own in block.fields("grid header").items():
            headers, position = _grid(records[slot]) if records.length else (blank_grid(own), None)
            places = index + np.arange(headers.length)
            self._put(header, places, headers)
            if position is not None:
                self._put(rows, index + position, records[Slot("grid", slot.name)])
            for place in places.tolist():
                self._column(block.fields("grid")[Slot("grid", slot.name)].column, header, place)
            index += headers.length
        return index

    def _column(self, column: Column, header: int, index: int) -> None:
        self.formats[index] = number_format(column)
        self.rules.append((column, header + 1, index))

    def _control_total(self, table: Table, records: Records) -> None:
        if table.control_total:
            slot = slot_of(table, table.control_total.column)
            total = sum_of(records[slot]) if slot and records.length else ""
            self._put(*split_address(table.control_total.cell), to_cells([total]))


def _lines(block: Block, records: Records, slots: list[Slot]) -> Ints:
    """Each record's line below the header. In a grid, those with equal labels share one."""
    grids = list(block.fields("grid header"))
    if not (grids and records.length):
        return np.arange(records.length)
    if len(grids) > 1:
        raise UsageError("This job reads two grids from the same rows, which cannot be laid out.")
    labels = [records[slot].shown() for slot in slots]
    repeat = occurrence(row_codes([*labels, records[grids[0]].shown()]))
    return row_codes([*labels, pa.array(repeat)])


def _grid(headers: Cells) -> tuple[Cells, Ints]:
    """The distinct headers, dates and numbers in order, and each record's place among them."""
    codes = row_codes([headers.shown()])
    distinct = headers.take(np.flatnonzero(occurrence(codes) == 0))
    key = next(iter(distinct.kinds.values())) if len(distinct.kinds) == 1 else distinct.shown()
    order = to_ints(pc.sort_indices(key))
    return distinct.take(order), np.argsort(order)[codes]
