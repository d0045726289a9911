"""`lookup`: turns names in the file into a parent's ids, one query for each column."""

import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import ROW, Database
from etl_core.read.inference import from_target, to_column
from etl_core.read.types import Column, Spelling
from etl_core.read.types.stored import from_database
from etl_core.results.rows import Rows, names_of, pending_of
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    find_rows,
    occurrence,
    only,
    present,
    put,
    row_codes,
    to_ints,
    to_mask,
)
from etl_core.tabular.cells import Cells
from etl_core.tabular.display import as_text
from etl_core.validate.links import Link
from etl_core.validate.parent_rows import held_rows, linked_fields, position_among
from etl_core.validate.rules import suggestions
from etl_core.validate.value_fit import fitting
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.statements import RowsNotWritten

_MOST_CANDIDATES = 20_000
_SCHEMA = pa.schema([("name", pa.int64()), ("take", pa.string()), ("pending", pa.bool_())])


def look_up(
    database: Database,
    rows: Rows,
    column: Column,
    link: Link,
    parent: ChangeSet | None,
    timezone: str,
) -> Rows:
    field, place = link.fields[0], f"{link.parent.name}.{link.parent_columns[0]}"
    given = rows[field]
    encoded = given.dictionary_encode()
    names, code = _as_matched(database, encoded.dictionary, link), to_ints(encoded.indices, -1)
    matches = pa.concat_tables(
        [_held(database, timezone, names, link, parent), _written(database, names, link, parent)]
    )
    # Rows that agree on what is taken are one match; ids that do not exist yet never agree.
    pending = to_mask(matches["pending"])
    matches = matches.filter(
        (occurrence(row_codes([matches["name"], matches["take"]])) == 0) | pending
    )
    at = to_ints(matches["name"])
    count = np.append(np.bincount(at, minlength=len(names)), 1)[code]
    values = from_database(matches["take"], column, timezone)
    pending = to_mask(matches["pending"])
    if parent and pending.any():
        values = put(
            values, pending, _stand_ins(database, link, parent, column, int(pending.sum()))
        )
    chosen = np.full(len(names) + 1, -1)
    chosen[at] = np.arange(len(at))
    picks = pa.array(chosen[code], mask=(chosen[code] < 0) | (count > 1))
    rows = rows.with_column(names_of(field), given).with_column(field, values.take(picks))
    rows = rows.with_column(pending_of(field), matches["pending"].take(picks))

    def reject(rows: Rows, mask: Mask, cause: str, **advice: Any) -> Rows:
        received = given.filter(mask)
        return rows.reject(
            mask, "unknown_reference", field, cause, place, received=received, **advice
        )

    if (unknown := count == 0).any():
        near, hints = _hints(database, given.filter(unknown), link, parent)
        cause = f"expected a value that is in {place}"
        rows = reject(rows, unknown, cause, detail=hints, suggestions=near)
    rows = reject(
        rows, count > 1, f"expected a value that is in {place} only once, but several rows have it"
    )
    cause = f"expected its {link.take} in {link.parent.name} to be {column.wanted}"
    return reject(rows, present(given) & (count == 1) & ~present(rows[field]), cause)


def resolve(
    database: Database, change: ChangeSet, link: Link, parent: ChangeSet, timezone: str
) -> ChangeSet:
    """Swap the stand-ins for the ids that the parent was given, once it is written."""
    field = link.fields[0]
    pending = change.pending(field) & change.where(Action.INSERT, Action.UPDATE)
    if not pending.any():
        return change
    encoded = change.rows[names_of(field)].filter(pending).dictionary_encode()
    matches = _held(
        database,
        timezone,
        _as_matched(database, encoded.dictionary, link),
        link,
        parent,
        written=True,
    )
    if len(gone := parent.to_delete) and link.take in gone.column_names:
        # The rows that these replace stay until their children have been pointed elsewhere.
        old = database.dialect.as_text(gone[link.take], link.parent[str(link.take)])
        matches = _preferring(matches, ~to_mask(pc.is_in(matches["take"], old)))
    at = find_rows([encoded.indices.cast(pa.int64())], [matches["name"]])
    ids = from_database(matches["take"], change.table.columns[field], timezone)
    if (at < 0).any() or ids.null_count or len(matches) > len(encoded.dictionary):
        raise RowsNotWritten
    return change.with_rows(
        change.rows.with_column(field, put(change.rows[field], pending, ids.take(at)))
    )


def _as_matched(database: Database, names: pa.Array, link: Link) -> pa.Array:
    """Convert names to the type of the column that they are matched with. A misfit is null."""
    match = link.parent[link.parent_columns[0]]
    if match.parses_text and match.kind is None and len(names):
        result = database.dialect.parse(database.rows, names, match)
        return only(result.stored, ~result.lossy)
    column = to_column(from_target(match))
    return fitting(column.parse(Cells.of("text", names), Spelling()).values, match)


def _held(
    database: Database,
    timezone: str,
    names: pa.Array,
    link: Link,
    parent: ChangeSet | None,
    written: bool = False,
) -> pa.Table:
    match, take = link.parent[link.parent_columns[0]], link.parent[str(link.take)]
    held = held_rows(database, timezone, link, parent, [names], [match], written)
    at = to_ints(held[ROW])
    columns = [at, database.dialect.as_text(held["take"], take), np.zeros(len(at), dtype=bool)]
    table = pa.table(columns, schema=_SCHEMA)
    if not database.dialect.folds(match):
        return table
    # A collation may match other spellings too. The exact one, where there is one, is meant.
    return _preferring(table, to_mask(pc.equal(as_text(held["match"]), names.take(at))))


def _preferring(matches: pa.Table, better: Mask) -> pa.Table:
    at = to_ints(matches["name"])
    return matches.filter(better | ~np.isin(at, at[better]))


def _written(database: Database, names: pa.Array, link: Link, parent: ChangeSet | None) -> pa.Table:
    """Find the matches among the rows that this load inserts into the parent, or updates there."""
    if parent is None or (fields := linked_fields(link, parent)) is None:
        return _SCHEMA.empty_table()
    old = parent.old(Action.UPDATE)
    new = np.flatnonzero(parent.where(Action.INSERT))
    positions: Ints = np.concatenate([to_ints(old[ROW]), new])
    take = link.parent[str(link.take)]
    take_field = next(
        (f for f in parent.target.fields([take.name]) or () if f in parent.rows), None
    )
    if take_field:
        taken, pending = (
            as_text(parent.rows[take_field].take(positions)),
            parent.pending(take_field)[positions],
        )
    else:
        kept = (
            database.dialect.as_text(old[take.name], take)
            if len(old)
            else pa.array([], pa.string())
        )
        pending = (np.arange(len(positions)) >= len(old)) | (not parent.table.write.overwrites)
        taken = only(pa.concat_arrays([kept, pa.nulls(len(new), pa.string())]), ~pending)
        pending &= take.is_identity or take.default is not None or link.parent.has_triggers
    # Several of the file's spellings, such as 7 and 7.0, may mean one name.
    spellings = pa.table(
        {"name": pa.arange(0, len(names)), "first": position_among([names], [names])}
    )
    first = position_among([parent.rows[fields[0]].take(positions)], [names])
    rows = pa.table({"first": first, "take": taken, "pending": pending}).filter(first >= 0)
    return rows.join(spellings, "first", use_threads=False).select(_SCHEMA.names)


def _stand_ins(
    database: Database, link: Link, parent: ChangeSet, column: Column, count: int
) -> pa.Array:
    """Make up ids that no row has yet, so that the preview compares as the load will."""
    if column.type in ("text", "uuid"):
        return pa.array([str(uuid.uuid4()) for _ in range(count)])
    highest = 0
    if (live := parent.target.live) and not parent.was_empty:
        query = sa.select(sa.func.max(live.relation().c[str(link.take)]).label("highest"))
        highest = int(database.rows.fetch(query)["highest"][0].as_py() or 0)
    digits = pa.arange(highest + 1, highest + 1 + count).cast(pa.string())
    return column.parse(Cells.of("digits", digits), Spelling()).values


def _hints(
    database: Database, unknown: pa.Array, link: Link, parent: ChangeSet | None
) -> tuple[pa.Array, pa.Array]:
    known: list[str] = []
    match = link.parent[link.parent_columns[0]]
    if (live := parent.target.live if parent else link.parent) and live.find(match.name):
        query = sa.select(live.relation().c[match.name]).limit(_MOST_CANDIDATES)
        known += (
            database.dialect.as_text(database.rows.fetch(query).column(0), match)
            .drop_null()
            .to_pylist()
        )
    left_out = np.zeros(len(unknown), dtype=bool)
    if parent and (fields := linked_fields(link, parent)):
        in_file = as_text(parent.rows[fields[0]])
        known += in_file.filter(~parent.rows.rejected).drop_null()[:_MOST_CANDIDATES].to_pylist()
        left_out = to_mask(pc.is_in(unknown, in_file.filter(parent.rows.rejected)))
    near, hints = suggestions(unknown, known, 3)
    note = f" Its row for {link.parent.name} is left out."
    return only(near, ~left_out), pc.if_else(left_out, note, hints)
