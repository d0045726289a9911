"""Hashes of appended rows, by which to find them again where no key would notice."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl_core.config.jobs import Table
from etl_core.read.types import Column
from etl_core.results.private_names import names_of
from etl_core.results.rows import Rows
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints, Mask, occurrence, present, row_codes

Hashes = NDArray[np.uint64]
_BATCH_ROWS = 16_384  # so that DuckDB can share the work among its threads
_HASH_ROWS = """
SELECT md5_number_lower(concat_ws('\x1f', UNPACK(coalesce(COLUMNS(*)::VARCHAR, '\x1e')))) FROM rows
"""
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SMALL_RUN, _MANY_RUNS, _SIEVE = 4096, 8, 1 << 18


@dataclass(frozen=True)
class RowHashes:
    """Each array has an item for each row. A hash of 0 stands for none."""

    values: Hashes
    """Of the row's values. Equal rows share one."""
    exact: Hashes
    """The third of three equal rows is unlike the second, so that repeats count one by one."""
    alike: Hashes
    """Of all but the numbers, for a dated row that this tells from the file's other rows."""
    dated: Mask
    days: tuple[int, int] | None
    """The first and the last of all dates, counted from 1970."""


def is_keyless_append(table: Table) -> bool:
    return table.write.mode == "append" and not table.write.key


def _tells_apart(column: Column) -> bool:
    """Whether a column is hashed. Renaming a file makes its rows no newer."""
    named = column.source and column.source.kind == "file_name" and not column.extract
    # The hashes of earlier loads lack a column that was added later.
    return column.load and not (column.is_audit or named or column.added_later)


def row_hashes(rows: Rows, table: Table) -> RowHashes:
    """Hash each good row. The hashes are stored, so their recipes must not change."""
    names = sorted(
        name for name, column in table.columns.items() if name in rows and _tells_apart(column)
    )
    columns = [rows[names_of(name) if names_of(name) in rows else name] for name in names]
    values = pa.table(columns or [rows.row], [f"c{at}" for at in range(len(names) or 1)])
    good, dates = ~rows.rejected, [c for c in columns if _is_date(c.type)]
    dated = good & np.any([present(column) for column in dates], axis=0)
    labels = [c for name, c in zip(names, columns, strict=True) if not table.is_amount(name)]
    has_alike = dated.any() and len(labels) < len(names)
    batches = (values if good.all() else values.filter(good)).to_batches(_BATCH_ROWS)
    hashed = sql.query(_HASH_ROWS, rows=pa.Table.from_batches(batches, values.schema))
    plain, exact, alike = np.zeros((3, len(rows)), dtype=np.uint64)
    plain[good] = hashed.column(0).to_numpy()
    exact[good] = plain[good] + occurrence(plain[good].view(np.int64)).astype(np.uint64) * _ODD
    if has_alike:
        for column in labels:
            alike = (alike + _cell_hashes(column)) * _ODD
            alike ^= alike >> np.uint64(32)
        alike[~good] = 0
        codes = row_codes([pa.array(alike)])
        alike[~dated | (np.bincount(codes)[codes] > 1)] = 0
    return RowHashes(plain, exact, alike, dated, _days(dates) if has_alike else None)


def _cell_hashes(column: pa.Array) -> Hashes:
    """Hash each cell by arithmetic. A second MD5 of each row would slow a load by a third."""
    if pa.types.is_temporal(column.type):
        ticks = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
        return np.asarray(ticks.fill_null(-1).to_numpy().astype(np.uint64))
    texts = column.cast(pa.large_string()).fill_null("\x1e").dictionary_encode()
    starts = range(0, len(texts.dictionary), _BATCH_ROWS)
    hashes = [_text_hashes(texts.dictionary[at : at + _BATCH_ROWS]) for at in starts]
    return np.asarray(np.concatenate(hashes)[texts.indices.to_numpy()])


def _text_hashes(texts: pa.Array) -> Hashes:
    """Sum each text's bytes, each times a power of `_ODD` for its place."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    lengths, letters = np.diff(ends), np.frombuffer(data, np.uint8)[ends[0] : ends[-1]]
    places = np.arange(ends[0], ends[-1]) - np.repeat(ends[:-1], lengths)
    terms = np.cumprod(np.full(lengths.max(), _ODD))[places] * letters
    sums = np.append(np.uint64(0), np.cumsum(terms))
    return np.asarray(np.diff(sums[ends - ends[0]]))


def _is_date(type: pa.DataType) -> bool:
    return bool(pa.types.is_date(type) or pa.types.is_timestamp(type))


def _days(dates: list[pa.Array]) -> tuple[int, int]:
    ends = (end for column in dates for end in pc.min_max(column).values() if end.is_valid)
    days = [end.cast(pa.date32()).value for end in ends]
    return min(days), max(days)


def _suspects(hashes: Hashes, earlier: list[tuple[str, Hashes]]) -> list[tuple[str, Hashes]]:
    """Drop the small runs that share no row, all at once, since a batch leaves many."""
    small = [at for at, (_, known) in enumerate(earlier) if len(known) <= _SMALL_RUN]
    if len(small) < _MANY_RUNS:
        return earlier
    pooled = np.concatenate([earlier[at][1] for at in small])
    sieve = np.zeros(_SIEVE, dtype=bool)
    sieve[hashes.view(np.int64) & (_SIEVE - 1)] = True
    near = np.flatnonzero(sieve[pooled.view(np.int64) & (_SIEVE - 1)])
    ends = np.cumsum([len(earlier[at][1]) for at in small])
    sharing = np.searchsorted(ends, near[np.isin(pooled[near], hashes)], side="right")
    apart = set(np.delete(small, sharing).tolist())
    return [run for at, run in enumerate(earlier) if at not in apart]


def shared_rows(hashes: Hashes, earlier: list[tuple[str, Hashes]]) -> dict[str, Ints]:
    """Find the positions of the rows that each run loaded. `earlier` has their sorted hashes."""
    if not (len(hashes) and (suspects := _suspects(hashes, earlier))):
        return {}
    order = np.argsort(hashes)
    ordered, by_run = hashes[order], {}
    for run_id, known in (run for run in suspects if len(run[1])):
        # The shorter is sought in the longer, so that neither size alone sets the cost.
        if len(known) < len(ordered):
            at = np.minimum(np.searchsorted(ordered, known), len(ordered) - 1)
            shared = at[ordered[at] == known]
        else:
            shared = np.flatnonzero(
                known.take(np.searchsorted(known, ordered), mode="clip") == ordered
            )
        if len(shared):
            by_run[run_id] = order[shared]
    return by_run
