"""The order in which rows and tables are written, so that no foreign key breaks on the way."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from etl_core.databases import TableSchema
from etl_core.tabular.arrays import Ints, Mask, find_rows
from etl_core.tabular.display import as_text


def _parent_positions(schema: TableSchema, rows: pa.Table) -> list[Ints]:
    """For each key from a table to itself, find each row's parent among the rows, or -1."""
    names = set(rows.column_names)
    links = [link for link in schema.references if link.parent == schema.name]
    return [
        find_rows(
            *([as_text(rows[c]) for c in side] for side in (link.columns, link.parent_columns))
        )
        for link in links
        if len(rows) and names >= {*link.columns, *link.parent_columns}
    ]


def circular(schema: TableSchema, rows: pa.Table, alone: bool = True) -> Mask:
    """Mark the rows in or above a circle of references. `alone` counts a circle of one row."""
    parents, left = _parent_positions(schema, rows), np.ones(len(rows), dtype=bool)
    while True:
        needed = np.zeros(len(rows) + 1, dtype=bool)
        for parent in parents:
            needed[parent[left & (alone | (parent != np.arange(len(rows))))]] = True
        if (needed[:-1] == left).all():
            return left
        left = needed[:-1]


def generations(schema: TableSchema, rows: pa.Table) -> list[pa.Table]:
    """Split the rows of a table that refers to itself, so that parents come before children."""
    if not (parents := _parent_positions(schema, rows)):
        return [rows] if len(rows) else []
    left, groups = np.ones(len(rows) + 1, dtype=bool), []
    left[-1] = False  # where -1, for no parent here, points
    while left.any():
        waiting = np.logical_or.reduce([left[p] & (p != np.arange(len(rows))) for p in parents])
        ready = left[:-1] & ~waiting
        ready = ready if ready.any() else left[:-1].copy()  # a circle goes in together
        groups.append(rows.filter(ready))
        left[:-1] &= ~ready
    return groups


def in_order(
    tables: Sequence[tuple[TableSchema, Collection[str]]],
) -> Iterator[tuple[int, Literal["delete", "write"]]]:
    """Order the deletes and writes of tables, given parents first with their updated columns.

    Rows go first, children before parents, to make room for their keys. But a parent's rows wait
    where a child must first be pointed elsewhere.
    """
    late = set()
    for schema, updated in reversed(tables):
        for link in schema.references:
            if schema.name in late or not set(link.columns).isdisjoint(updated):
                late.add(link.parent)
    children_first = list(enumerate(tables))[::-1]
    yield from ((at, "delete") for at, (schema, _) in children_first if schema.name not in late)
    yield from ((at, "write") for at in range(len(tables)))
    yield from ((at, "delete") for at, (schema, _) in children_first if schema.name in late)
