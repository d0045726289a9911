"""The guard against appending the same rows twice, where no key would notice."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from etl_core.config.jobs import Table
from etl_core.read.types import Column
from etl_core.results.rows import Rows, names_of
from etl_core.tabular import sql
from etl_core.tabular.arrays import Mask, occurrence

Hashes = NDArray[np.uint64]
_BATCH_ROWS = 16_384  # so that DuckDB can share the work among its threads
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SMALL_RUN, _MANY_RUNS, _SIEVE = 4096, 8, 1 << 18


@dataclass(frozen=True)
class Overlap:
    run_id: str | None
    """The earlier run that loaded the most of these rows."""
    count: int
    repeated: Mask
    """The rows that any earlier run loaded."""


def is_guarded(table: Table) -> bool:
    return table.write.mode == "append" and not table.write.key


def _tells_apart(column: Column) -> bool:
    """Whether a column is hashed. Renaming a file makes its rows no newer."""
    named = column.source and column.source.kind == "file_name" and not column.extract
    return column.load and not (column.is_audit or named)


def row_hashes(rows: Rows, table: Table, good: Mask) -> Hashes:
    """Hash each good row. The hashes are stored, so the recipe must not change.

    The third of three equal rows hashes unlike the second, so that repeats are counted one by one.
    """
    names = sorted(
        name for name, column in table.columns.items() if name in rows and _tells_apart(column)
    )
    columns = [rows[names_of(name) if names_of(name) in rows else name] for name in names]
    values = pa.table(columns or [rows.row], [f"c{at}" for at in range(len(names) or 1)])
    parts = ", ".join(f"coalesce({name}::VARCHAR, chr(30))" for name in values.column_names)
    batches = (values if good.all() else values.filter(good)).to_batches(_BATCH_ROWS)
    query = f"SELECT md5_number_lower(concat_ws(chr(31), {parts})) FROM rows"
    hashed = sql.query(query, rows=pa.Table.from_batches(batches, values.schema))
    hashes = np.asarray(hashed.column(0).to_numpy(), dtype=np.uint64)
    return hashes + occurrence(hashes.view(np.int64)).astype(np.uint64) * _ODD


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


def overlap(hashes: Hashes, earlier: Iterable[tuple[str, Hashes]]) -> Overlap:
    """Find the rows loaded before. `earlier` has each run's sorted hashes, oldest first."""
    order = np.argsort(hashes)
    ordered, repeated = hashes[order], np.zeros(len(hashes), dtype=bool)
    best: tuple[str | None, int] = None, 0
    for run_id, known in _suspects(hashes, list(earlier)):
        if len(known) and len(hashes):
            # The shorter is sought in the longer, so that neither size alone sets the cost.
            if len(known) < len(ordered):
                at = np.minimum(np.searchsorted(ordered, known), len(ordered) - 1)
                shared = at[ordered[at] == known]
            else:
                shared = np.flatnonzero(
                    known.take(np.searchsorted(known, ordered), mode="clip") == ordered
                )
            repeated[order[shared]] = True
            best = (run_id, len(shared)) if len(shared) >= max(best[1], 1) else best
    return Overlap(*best, repeated)
