"""Rows of a file that repeat each other: `distinct`, `dedup`, keys and `unique`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.config.jobs import Table
from etl_core.databases import ROW, Database, Sql
from etl_core.results.codes import Code
from etl_core.results.private_names import MAY_GO
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, join, occurrence, only, present, row_codes, to_ints
from etl_core.transform.steps.storing import skipped, with_faulty
from etl_core.transform.transforming import equal_to_earlier
from etl_core.wording import listed
from etl_core.write.change_set import marked_gone
from etl_core.write.modes.mode import Dedup

_MOST_NAMED = 3
ALONE = -1


def groups(rows: Rows, names: Sequence[str], among: Mask | None = None) -> Ints:
    """Give rows that are equal in these columns the same code. Null equals nothing."""
    first = rows[names[0]]
    if (
        pa.types.is_integer(first.type)
        and not first.null_count
        and (np.diff(first.to_numpy()) > 0).all()
    ):
        return np.full(len(rows), ALONE)  # ids in order, as most exports have them
    known = np.logical_and.reduce([present(rows[name]) for name in names])
    return np.where(
        known if among is None else known & among, row_codes([rows[n] for n in names]), ALONE
    )


def groups_in_database(
    database: Database, rows: sa.FromClause, parts: Sequence[Sql], length: int
) -> Ints:
    """Like `groups`, by the database's own idea of equal."""
    windows = [f.over(partition_by=parts) for f in (sa.func.min(rows.c[ROW]), sa.func.count())]
    inner = sa.select(rows.c[ROW], windows[0].label("first"), windows[1].label("size"))
    sized = inner.where(*(part.is_not(None) for part in parts)).subquery()
    shared = database.rows.fetch(sa.select(sized.c[ROW], sized.c.first).where(sized.c.size > 1))
    codes = np.full(length, ALONE)
    codes[to_ints(shared[ROW])] = to_ints(shared["first"])
    return codes


def _sizes(codes: Ints) -> Ints:
    return np.where(codes == ALONE, 1, np.bincount(codes + 1, minlength=1)[codes + 1])


def reject_shared(rows: Rows, codes: Ints, code: Code, column: str | None, cause: str) -> Rows:
    """Reject all rows that share a code, and name the others in each message."""
    sizes = _sizes(codes)
    if not (shared := sizes > 1).any():
        return rows
    at = np.flatnonzero(shared)
    members = at[np.argsort(codes[at], kind="stable")]
    start, nth = np.searchsorted(codes[members], codes[at]), occurrence(codes[at])
    names = []
    for place in range(_MOST_NAMED):
        other = place + (place >= nth)
        exists = other < sizes[at]
        address = rows.addresses(members[np.where(exists, start + other, 0)], column)
        names.append(only(address, exists))
    more = sizes[at] - 1 - _MOST_NAMED
    rest = only(join(" and ", pa.array(more).cast(pa.string()), " more"), more > 0)
    others = pc.binary_join_element_wise(*names, ", ", null_handling="skip")
    detail = join(" It is also in ", others, rest, ".")
    rows = with_faulty(rows, MAY_GO, shared)
    return rows.reject(shared, code, column, cause, "a unique value", detail=detail)


def one_of_each(names: Sequence[str]) -> str:
    what = "a value" if len(names) == 1 else f"a combination of {listed(names)}"
    return f"expected {what} that no other row has"


def skip_equal(rows: Rows, table: Table) -> Rows:
    return skipped(rows, equal_to_earlier(rows, table.columns)) if table.distinct else rows


def keep_winners(rows: Rows, table: Table, dedup: Dedup) -> Rows:
    """Keep the best-ranked row of each key.

    A rejected row competes too, so that a typo in the newest never lets an older one win.
    """
    key, by = table.write.key, dedup.by
    codes = groups(rows, key)
    if not (_sizes(codes) > 1).any():
        return rows
    order = "descending" if dedup.keep == "highest" else "ascending"
    rank = to_ints(pc.rank(rows[by], order, tiebreaker="dense"))
    best = np.full(len(rows) + 1, np.iinfo(np.int64).max)
    np.minimum.at(best, codes, rank)
    unranked = np.isin(codes, codes[rows.is_faulty(by) & ~present(rows[by])])
    leading = (codes == ALONE) | (rank == best[codes]) | unranked
    repeated = equal_to_earlier(rows, table.columns)
    tied = np.where(leading & ~(repeated & ~rows.rejected), codes, ALONE)
    cause = f"expected one row for this key, or a {by} that tells which is to win"
    rejected = reject_shared(rows, tied, "duplicate", key[0], cause)
    contested = np.isin(codes, tied[_sizes(tied) > 1])
    rejected = rejected.reject(leading & contested & ~rejected.rejected, "duplicate", key[0], cause)
    return skipped(rejected, (codes != ALONE) & (~leading | repeated))


def settle_keys(rows: Rows, table: Table) -> Rows:
    """Of the rows that share a key, keep the winner under `dedup`, or else reject them all."""
    if table.write.dedup:
        return keep_winners(rows, table, table.write.dedup)
    if not (key := table.write.key):
        return rows
    # Of a key from several places, point at a part that is in the row itself.
    pinned = rows.origins[0].pinned if rows.origins else {}
    in_row = [name for name in key if table.columns[name].in_file and name not in pinned]
    column = table.unpivot.value[0] if table.unpivot else next(iter(in_row), key[0])
    return reject_shared(rows, groups(rows, key), "duplicate", column, one_of_each(key))


def reject_not_unique(rows: Rows, table: Table) -> Rows:
    for name, settings in table.columns.items():
        if settings.unique and name in rows and table.write.key != (name,):
            codes = groups(rows, [name], ~marked_gone(table, rows))
            rows = reject_shared(rows, codes, "duplicate", name, one_of_each([name]))
    return rows
