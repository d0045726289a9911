"""Finds, for each row of a corrected download, the row that it was before.

People sort, add and delete rows, so a row is known by its values. Its place only breaks ties.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from etl_core.config.jobs import Table
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, occurrence, pair_equal_rows, row_codes

WHOLE_ROW = ""
"""Stands for the column of an error that is in no one cell."""


@dataclass(frozen=True)
class Pairs:
    earlier: Ints
    """For each row, the position of the row that it was, or -1 for a new one."""
    same: Mask
    recognised: Mask
    """It is the same, or differs only where it had an error."""


def value_codes(table: Table, parts: Sequence[Rows]) -> dict[str, Ints]:
    """Number each column's distinct values, over these rows in turn.

    A column that describes the run, or names the file, says nothing about a row.
    """
    return {
        name: row_codes([pa.concat_arrays([rows[name] for rows in parts])])
        for name, column in table.columns.items()
        if all(name in rows for rows in parts) and not column.is_audit
        if not (column.source and column.source.kind == "file_name" and not column.extract)
    }


def combined(codes: Sequence[Ints], length: int) -> Ints:
    """Number the distinct combinations. Without any column, all rows are alike."""
    return row_codes([pa.array(one) for one in (np.zeros(length, dtype=np.int64), *codes)])


def pair_equals(codes: Ints, among: Ints) -> Ints:
    """Give each code the position of an equal one in `among`, or -1. None is given twice."""
    return pair_equal_rows([pa.array(codes)], [pa.array(among)])


def pair_rows(table: Table, rows: Rows, before: Rows, faults: Mapping[str, Mask]) -> Pairs:
    """Pair `rows` with those `before`, whose cells with errors `faults` marks by column."""
    count, length = len(rows), len(rows) + len(before)
    codes = value_codes(table, [rows, before])
    earlier, free = np.full(count, -1), np.ones(len(before), dtype=bool)
    place = np.concatenate([rows.row, before.row])

    def pair(alike: Ints, among: Mask) -> None:
        for by in ([alike, place], [alike]):
            mine, theirs = np.flatnonzero(earlier < 0), np.flatnonzero(free & among)
            if not (len(mine) and len(theirs)):
                return
            both = np.concatenate([mine, theirs + count])
            code = combined([one[both] for one in by], len(both))
            found = pair_equals(code[: len(mine)], code[len(mine) :])
            earlier[mine[found >= 0]] = theirs[found[found >= 0]]
            free[theirs[found[found >= 0]]] = False

    def alike_in(names: Sequence[str]) -> Ints:
        return combined([codes[name] for name in names], length)

    everyone, nobody = np.ones(len(before), dtype=bool), np.zeros(len(before), dtype=bool)
    bad = np.logical_or.reduce([nobody, *faults.values()])
    unread = np.concatenate([rows.is_faulty(*codes), before.is_faulty(*codes)])
    pair(combined([*codes.values(), unread.astype(np.int64)], length), everyone)
    same = earlier >= 0
    patterns = combined([mask.astype(np.int64) for mask in faults.values()], len(before))
    for first in np.flatnonzero(bad & (occurrence(patterns) == 0)):
        sound = [name for name in codes if not faults.get(name, nobody)[first]]
        pair(alike_in(sound), patterns == patterns[first])
    recognised = earlier >= 0
    key = [name for name in table.write.key if name in codes]
    if key:
        pair(alike_in(key), everyone)
    for among in (bad, everyone):
        for alike in _all_but_one(list(codes.values())) if (earlier < 0).any() else ():
            pair(alike, among)
    # Any one cell may be the one to mend where the error is the whole row's.
    whole = faults.get(WHOLE_ROW, nobody)
    recognised |= np.append(whole, False)[earlier]
    # A key that is new makes a new row, unless the old row needed mending.
    for among in (bad,) if key else (bad, everyone):
        for alike in sorted(codes.values(), key=lambda code: -code.max(initial=0)):
            pair(alike, among)
    recognised |= np.append(whole & before.rejected, False)[earlier]  # its values had slid
    pair(alike_in([]), bad)
    if not key:
        pair(place, everyone)
    return Pairs(earlier, same, recognised)


def _all_but_one(codes: Sequence[Ints]) -> Iterator[Ints]:
    """Yield, for each column, a hash of all the others."""
    weights = np.random.default_rng(0).integers(1, 1 << 62, len(codes))
    parts = [code * weight for code, weight in zip(codes, weights, strict=True)]
    total = np.sum(parts, axis=0)
    yield from (total - part for part in parts if len(parts) > 1)
