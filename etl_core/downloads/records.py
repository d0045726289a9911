"""Joins the rows of tables that are read from the same rows of a sheet."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from etl_core.config.jobs import Table
from etl_core.downloads.form import Block, Slot, slot_of
from etl_core.downloads.guide import Guide
from etl_core.downloads.values import unextracted
from etl_core.read.types import Column
from etl_core.tabular.arrays import Ints, present, row_codes, whole
from etl_core.tabular.cells import Cells


@dataclass(frozen=True)
class Records:
    length: int
    cells: Mapping[Slot, Cells]

    def __getitem__(self, slot: Slot) -> Cells:
        return self.cells.get(slot) or Cells(self.length, {})

    def take(self, positions: Ints | pa.Array) -> "Records":
        return Records(
            len(positions), {s: cells.take(positions) for s, cells in self.cells.items()}
        )


def block_records(block: Block, held: Mapping[str, Mapping[str, Cells]], guide: Guide) -> Records:
    # Lines first: they make the rows, and each repeats its parents.
    first, *others = sorted(block.tables, key=lambda table: table.distinct)
    records = _records(first, held.get(first.table, {}))
    for table in others:
        own = _records(table, held.get(table.table, {}))
        records = _joined(records, own, table, guide) if own.length else records
    return records


def _records(table: Table, held: Mapping[str, Cells]) -> Records:
    shared: dict[Slot, list[tuple[Column, Cells]]] = {}
    for name, cells in held.items():
        if slot := slot_of(table, name):
            shared.setdefault(slot, []).append((table.columns[name], cells))
    by_slot = {
        slot: next((cells for column, cells in parts if not column.extract), None)
        or unextracted(parts)
        for slot, parts in shared.items()
    }
    return Records(max((cells.length for cells in held.values()), default=0), by_slot)


def _joined(lines: Records, other: Records, table: Table, guide: Guide) -> Records:
    common = [slot for slot in lines.cells if slot in other.cells]
    keys = [Cells.concat([lines[slot], other[slot]]).shown() for slot in common]
    codes = row_codes(keys) if keys else np.arange(lines.length + other.length)
    sides = (
        pa.table({"code": own, name: np.arange(len(own))})
        for name, own in zip(("left", "right"), np.split(codes, [lines.length]), strict=True)
    )
    pairs = next(sides).join(next(sides), "code", join_type="full outer")
    pairs = pairs.sort_by([("left", "ascending"), ("right", "ascending")])
    # A row without lines would not load. It stays only where its absence would delete it.
    if table.distinct and not table.write.removes and pairs["left"].null_count:
        guide.warn_of_childless(table, pairs["left"].null_count)
        pairs = pairs.filter(pairs["left"].is_valid())
    left, right = lines.take(whole(pairs["left"])), other.take(whole(pairs["right"]))
    alone = ~present(pairs["left"])
    merged = {slot: left[slot].put(alone, right[slot].filter(alone)) for slot in common}
    return Records(len(pairs), {**left.cells, **right.cells, **merged})
