"""A change set as the analyst sees it before confirming."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.databases import ROW, Database
from etl_core.databases.transfer import concat
from etl_core.read.types.stored import from_database
from etl_core.results.details import CellChange, Counts, Preview, Total
from etl_core.results.private_names import names_of
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints, has_column, to_ints
from etl_core.tabular.display import as_text
from etl_core.tabular.zones import to_wall
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action

_MOST_ROWS = 100
_MOST_CELLS = 1000


def preview(
    database: Database, change: ChangeSet, counts: Counts, timezone: str, replaced: pa.Table
) -> Preview:
    """Show a change set. `replaced` has the rows that go because their runs are replaced."""
    names = change.written

    def old_text(image: pa.Table, name: str) -> list[str | None]:
        return list(held_text(database, change, image, name, timezone).to_pylist())

    new = np.flatnonzero(change.where(Action.INSERT))[:_MOST_ROWS]
    places = change.rows.addresses(new, None).to_pylist()
    inserted = zip(places, *(_new_text(change, new, name, timezone) for name in names), strict=True)
    others = [change.deletions.first(_MOST_ROWS)] if change.deletions else []
    gone = concat([change.matched(Action.DELETE)[:_MOST_ROWS], *others])[:_MOST_ROWS]
    deleted = [
        row
        for image in (replaced[:_MOST_ROWS], gone)
        for row in zip(*(old_text(image, name) for name in names), strict=True)
    ]
    cells, cell_count = _changed_cells(database, change, timezone)
    outgoing = change.matched(Action.UPDATE, Action.DELETE), replaced
    return Preview(
        counts=counts,
        mode=change.table.write.mode,
        creates=change.target.live is None,
        adds=tuple(column.name for column in change.target.added),
        columns=tuple(names),
        inserted=tuple(inserted),
        deleted=tuple(deleted[:_MOST_ROWS]),
        cells=cells,
        cell_count=cell_count,
        totals=tuple(
            _total(database, change, n, outgoing) for n in names if change.table.is_amount(n)
        ),
    )


def _changed_cells(
    database: Database, change: ChangeSet, timezone: str
) -> tuple[tuple[CellChange, ...], int]:
    """Describe the first cells that an update changes, in the file's order, and count them all."""
    updated = change.old(Action.UPDATE)
    updated = updated.take(np.argsort(to_ints(updated[ROW]))) if len(updated) else updated
    if not (differing := change.changed_cells(updated)):
        return (), 0
    first = updated[:_MOST_CELLS]
    grid = np.column_stack([mask[:_MOST_CELLS] for mask in differing.values()])
    shown = grid & (np.cumsum(grid).reshape(grid.shape) <= _MOST_CELLS)
    at, key = to_ints(first[ROW]), change.table.write.key or change.written[:1]
    keys = list(zip(*(_new_text(change, at, part, timezone) for part in key), strict=True))
    cells = []
    for place, (name, mask) in enumerate(zip(differing, shown.T, strict=True)):
        if len(lines := np.flatnonzero(mask)):
            old = held_text(database, change, first, name, timezone).take(lines).to_pylist()
            new = _new_text(change, at[lines], name, timezone)
            addresses = change.rows.addresses(at[lines], name).to_pylist()
            for line, address, was, now in zip(lines.tolist(), addresses, old, new, strict=True):
                words = ", ".join(map(str, keys[line]))
                cell = CellChange(address=address, key=words, column=name, old=was, new=now)
                cells.append((line, place, cell))
    count = sum(int(mask.sum()) for mask in differing.values())
    return tuple(cell for _, _, cell in sorted(cells, key=lambda found: found[:2])), count


def held_text(
    database: Database, change: ChangeSet, image: pa.Table, name: str, timezone: str
) -> pa.Array:
    """Spell one column of the table's rows as `file_text` spells the file's."""
    target = change.target.columns[name]
    if not has_column(image, target.name) or not len(image):
        return pa.nulls(len(image), pa.string())
    raw = database.dialect.as_text(image[target.name], target)
    return pc.coalesce(as_text(from_database(raw, change.table.columns[name], timezone)), raw)


def file_text(change: ChangeSet, at: Ints, name: str, timezone: str) -> pa.Array:
    values = change.rows[name].take(at)
    return as_text(to_wall(values, timezone) if getattr(values.type, "tz", None) else values)


def _new_text(change: ChangeSet, at: Ints, name: str, timezone: str) -> list[str | None]:
    text = file_text(change, at, name, timezone)
    if (pending := change.pending(name)[at]).any():
        given = pc.binary_join_element_wise("(new)", change.rows[names_of(name)].take(at), " ")
        text = pc.if_else(pending, given, text)
    return list(text.to_pylist())


def _total(database: Database, change: ChangeSet, name: str, outgoing: Sequence[pa.Table]) -> Total:
    written = change.where(Action.INSERT, Action.UPDATE)
    new = change.rows[name] if written.all() else change.rows[name].filter(written)
    target, inexact = change.target.columns[name], pa.types.is_floating(new.type)
    before = None
    parts = change.deletions.summary.totals.get(target.name, []) if change.deletions else []
    texts = [pa.array(parts, pa.string())]
    for image in outgoing:
        if len(image) and has_column(image, target.name):
            texts.append(database.dialect.as_text(image[target.name], target))
    if any(map(len, texts)):
        scale = max(getattr(new.type, "scale", 0), min(target.scale or 0, 38))
        kind = "DOUBLE" if inexact else f"DECIMAL(38, {scale})"
        values = pa.table({"v": pa.chunked_array(texts)})
        before = _sum(sql.query(f"SELECT TRY_CAST(v AS {kind}) FROM rows", rows=values).column(0))
    return Total(column=name, before=before or _sum(new[:0]), after=_sum(new))


def _sum(values: pa.Array) -> str:
    if pa.types.is_floating(values.type):
        return f"{Decimal(f'{pc.sum(values).as_py() or 0:.15g}'):,f}"
    scale = getattr(values.type, "scale", 0)
    if pa.types.is_integer(values.type):
        # In halves, so that neither sum can overflow.
        high, low = np.divmod(to_ints(values), 2**32)
        return f"{int(high.sum()) * 2**32 + int(low.sum()):,}"
    if values.type.precision > 28:  # so that the sum cannot overflow
        values = values.cast(pa.decimal256(76, scale))
    return f"{pc.sum(values).as_py() or 0:,.{scale}f}"
