"""Spares a load from comparing a large file all over again, where the database can vouch that
none of the rows that its check compared has been written since."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from etl_core.databases.target import equal
from etl_core.write.modes import Mode
from etl_core.write.modes.diff_query import DiffQuery

T = TypeVar("T")
_WORTH_IT_FROM = 10_000


def unless_unwritten(
    diff: DiffQuery, mode: Mode, memo: dict[Hashable, Any], loading: bool, compare: Callable[[], T]
) -> T:
    """`memo` must be for these very rows of the file. A check must see one snapshot throughout."""
    # A scope may look at other tables, and a policy may hide rows by who is asking, and when.
    knowable = mode.matches and not (diff.scope or diff.merge_key or diff.live.has_triggers)
    database, key = diff.staging.database, diff.live
    if not (
        knowable
        and database.capabilities.versions_rows
        and len(diff.staging.values) >= _WORTH_IT_FROM
    ):
        return compare()
    if not loading:
        memo[key] = compare(), _witness(diff, mode)
    elif key not in memo or memo[key][1] != _witness(diff, mode):
        return compare()
    return cast(T, memo[key][0])


def _witness(diff: DiffQuery, mode: Mode) -> list[Any]:
    """Changes when a row that the mode looks at is inserted, updated or deleted."""
    staging, table = diff.staging, diff.live.relation()
    version = staging.database.dialect.row_version(diff.live.name)
    query = sa.select(sa.func.count().label("n"), sa.func.sum(version).label("versions"))
    query = query.select_from(table)
    if not mode.removes:  # one that does looks at the whole table
        query = query.where(
            equal(table, staging.table(mode.key, mode.key), staging.target.names(mode.key))
        )
    return list(staging.database.rows.fetch(query).to_pylist())
