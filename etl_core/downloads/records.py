"""Joins the rows of tables that are read from the same rows of a sheet."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from etl_core.config.jobs import Table
from etl_core.downloads.guide import Guide
from etl_core.downloads.sheet_template import Place, place_of
from etl_core.downloads.values import unextracted
from etl_core.read.types import Column
from etl_core.tabular.arrays import Ints, present, row_codes, whole
from etl_core.tabular.cells import Cells

ROW_NUMBER = "\0row number"
"""Among a table's fields, the cells of the hidden column that numbers its rows."""
ROW_NUMBERS = Place("header", ROW_NUMBER)


@dataclass(frozen=True)
class Records:
    length: int
    cells: Mapping[Place, Cells]

    def __getitem__(self, place: Place) -> Cells:
        return self.cells.get(place) or Cells(self.length, {})

    def take(self, positions: Ints | pa.Array) -> "Records":
        return Records(
            len(positions), {s: cells.take(positions) for s, cells in self.cells.items()}
        )


def group_records(
    group: list[Table], held: Mapping[str, Mapping[str, Cells]], guide: Guide
) -> Records:
    # Lines first: they make the rows, and each repeats its parents.
    first, *others = sorted(group, key=lambda table: table.distinct)
    records = _records(first, held.get(first.table, {}))
    for table in others:
        parents = _records(table, held.get(table.table, {}))
        records = _joined(records, parents, table, guide) if parents.length else records
    return records


def _records(table: Table, held: Mapping[str, Cells]) -> Records:
    numbers = {ROW_NUMBERS: held[ROW_NUMBER]} if ROW_NUMBER in held else {}
    length = max((cells.length for cells in held.values()), default=0)
    return Records(length, by_place(table, held) | numbers)


def by_place(table: Table, held: Mapping[str, Cells]) -> dict[Place, Cells]:
    """Make the cells from which these fields' values would be read."""
    shared: dict[Place, list[tuple[Column, Cells]]] = {}
    for name, cells in held.items():
        if name != ROW_NUMBER and (place := place_of(table, name)):
            shared.setdefault(place, []).append((table.columns[name], cells))
    return {
        place: next((cells for column, cells in parts if not column.extract), None)
        or unextracted(parts)
        for place, parts in shared.items()
    }


def _joined(lines: Records, other: Records, table: Table, guide: Guide) -> Records:
    common = [place for place in lines.cells if place in other.cells]
    keys = [Cells.concat([lines[place], other[place]]).shown() for place in common]
    codes = row_codes(keys) if keys else np.arange(lines.length + other.length)
    sides = (
        pa.table({"code": side, name: np.arange(len(side))})
        for name, side in zip(("left", "right"), np.split(codes, [lines.length]), strict=True)
    )
    pairs = next(sides).join(next(sides), "code", join_type="full outer")
    pairs = pairs.sort_by([("left", "ascending"), ("right", "ascending")])
    # A row without lines would not load. It stays only where its absence would delete it.
    if table.distinct and not table.write.removes and pairs["left"].null_count:
        guide.warn_of_childless(table, pairs["left"].null_count)
        pairs = pairs.filter(pairs["left"].is_valid())
    left, right = lines.take(whole(pairs["left"])), other.take(whole(pairs["right"]))
    alone = ~present(pairs["left"])
    merged = {place: left[place].put(alone, right[place].filter(alone)) for place in common}
    return Records(len(pairs), {**left.cells, **right.cells, **merged})
