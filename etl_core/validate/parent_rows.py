"""Looks values up in a parent table, as it will stand once this load has written it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import Database, TargetColumn
from etl_core.databases.target import DIGEST, ROW, digest
from etl_core.tabular.arrays import Ints, find_rows, present, to_mask
from etl_core.tabular.display import as_text
from etl_core.validate.links import Link
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Scd2
from etl_core.write.modes.diff_query import Action


def held_rows(
    database: Database,
    link: Link,
    parent: ChangeSet | None,
    values: Sequence[pa.Array],
    like: Sequence[TargetColumn],
    written: bool = False,
) -> pa.Table:
    """The parent's rows that have these values and that the load leaves alone.

    Gives ROW, the position in `values`; and for a lookup, images of `match` and `take`.
    `written` says that the parent has been written already.
    """
    live = link.parent if parent is None or written else parent.target.live
    if (
        live is None
        or (parent and parent.was_empty and not written)
        or not all(map(live.find, link.parent_columns))
    ):
        return pa.table({name: pa.array([], pa.string()) for name in (ROW, "match", "take")})
    names = [f"v{position}" for position in range(len(values))]
    columns = [replace(column, name=n) for n, column in zip(names, like, strict=True)]
    rows = pa.table([*values, pa.arange(0, len(values[0]))], [*names, ROW])
    staged = database.rows.stage(
        [*columns, database.dialect.new_column(ROW, "integer")], rows, names
    )
    table = live.relation()
    pairs = zip(link.parent_columns, names, strict=True)
    query = sa.select(staged.c[ROW]).where(*(table.c[own] == staged.c[name] for own, name in pairs))
    if link.take:
        shown = {"match": link.parent_columns[0], "take": link.take}
        query = query.add_columns(
            *(database.dialect.image(table.c[n], live[n]).label(k) for k, n in shown.items())
        )
        if parent and isinstance(mode := parent.table.write, Scd2):
            end, open_value = (
                table.c[parent.target.columns[mode.valid_to].name],
                parent.history.get("valid_to"),
            )
            query = query.where(
                end.is_(None)
                | (sa.false() if open_value is None else end == database.dialect.bound(open_value))
            )
    # Once written, a deleted row is gone and an equal one may have taken its place.
    leaving = None if parent is None or written else _leaving(link, parent)
    if leaving is None or not len(leaving):
        return database.rows.fetch(query.distinct())
    found = database.rows.fetch(
        query.add_columns(digest(database, table, live.stored).label(DIGEST)).distinct()
    )
    return found.filter(~to_mask(pc.is_in(as_text(found[DIGEST]), as_text(leaving[DIGEST]))))


def _leaving(link: Link, parent: ChangeSet) -> pa.Table:
    """An updated row comes back among the written ones, if the file gives the linked columns."""
    if parent.keeps_history and not link.take:
        return parent.old()
    given = own_fields(link, parent) is not None
    return parent.old(Action.DELETE, *[Action.UPDATE] * given)


def own_fields(link: Link, parent: ChangeSet) -> list[str] | None:
    """The parent's linked columns by the job's names, if the file gives them all."""
    fields = parent.target.fields(link.parent_columns)
    return fields if fields and all(field in parent.rows for field in fields) else None


def position_among(values: Sequence[pa.Array], among: Sequence[pa.Array]) -> Ints:
    """Like `find_rows`, for columns of any types. A row with an empty cell is found nowhere."""
    pairs = [
        (a, b) if a.type == b.type else (as_text(a), as_text(b))
        for a, b in zip(values, among, strict=True)
    ]
    found = find_rows([a for a, _ in pairs], [b for _, b in pairs])
    return np.where(np.logical_and.reduce([present(a) for a in values]), found, -1)
