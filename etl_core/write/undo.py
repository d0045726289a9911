"""Takes back what a load did, inside the caller's transaction, once `undo_check` allows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from etl_core.databases import DIGEST, Database, TableName
from etl_core.databases.transfer import concat
from etl_core.databases.triggers import run_deferred_triggers
from etl_core.results.problems import Problem
from etl_core.tabular.arrays import has_column
from etl_core.wording import counted, listed
from etl_core.write.foresight import other_rows_notice
from etl_core.write.order import in_order
from etl_core.write.read_back import differences
from etl_core.write.statements import RowsNotWritten, Writer
from etl_core.write.undo_check import Reversal, refusals, spare_copies
from etl_core.write.undo_image import ImageGroup, TableImage


@dataclass(frozen=True)
class Reversed:
    images: list[TableImage]
    """What was done, as an undo image of its own."""
    problems: list[Problem]
    """Rows that did not come back as they were. The caller must not commit."""
    notices: list[Problem]
    """Columns that triggers kept from coming back as they were."""


def reverse(reversals: Sequence[Reversal]) -> Reversed:
    """Undo, and read back what was restored."""
    restored: list[list[tuple[pa.Table, pa.Table | None]]] = [[] for _ in reversals]
    twins: list[list[tuple[pa.Table, pa.Table | None]]] = [[] for _ in reversals]
    for at, step in in_order([(r.writer.schema, r.reset_columns) for r in reversals]):
        reversal = reversals[at]
        writer, image = reversal.writer, reversal.image
        if step == "delete":
            for rows in reversed(image.inserted):
                writer.delete(rows)
            twins[at] = _restore(writer, reversal.twins)
        elif writer.schema.points_at_itself(reversal.reset_columns):
            restored[at] = _restore(writer, image.deleted)
            _reset(reversal)
        else:
            _reset(reversal)
            restored[at] = _restore(writer, image.deleted)
    done = Reversed([], [], [])
    for reversal in reversals:
        run_deferred_triggers(reversal.writer.database, reversal.writer.schema)
    for reversal, others, deleted in zip(reversals, twins, restored, strict=True):
        writer, image = reversal.writer, reversal.image
        for rows, seen in others:
            _read_back(writer, rows, seen, done)
        held = replace(
            image,
            deleted=tuple(_read_back(writer, rows, seen, done) for rows, seen in deleted),
            before=tuple(_read_back(writer, rows, None, done) for rows in image.before),
            inserted=tuple(rows.drop_columns(DIGEST) for rows in image.inserted),
            after=tuple(rows.drop_columns(DIGEST) for rows in image.after),
            types={column.name: column.declared for column in writer.schema.columns},
        )
        done.images.append(held.inverse())
        done.notices.extend(
            other_rows_notice(
                writer.database,
                writer.schema,
                bool(image.after),
                bool(image.inserted or image.deleted),
            )
        )
    return done


def _read_back(writer: Writer, rows: pa.Table, seen: pa.Table | None, done: Reversed) -> pa.Table:
    """Return restored rows as the table holds them, and note in `done` how they differ."""
    what, table = "would not come back exactly as it was", str(writer.schema.name)
    if not writer.schema.has_triggers or (seen is None and not writer.identity(rows)):
        exact = replace(writer, digested=rows.column_names)
        done.problems.extend(
            refusals(exact, rows, spare_copies(exact, exact.hashed(rows)) < 0, what)
        )
        return rows
    held = writer.current(rows) if seen is None else seen
    if len(held) != len(rows):
        raise RowsNotWritten
    if cells := differences(writer, rows, held):
        columns = listed([f'"{c.column}" in {counted(len(c.at), "row")}' for c in cells])
        message = f"A trigger on {table} kept the undo from restoring {columns} exactly."
        done.notices.append(Problem("run_remark", message, table=table))
    return held.select(rows.column_names)


def _reset(reversal: Reversal) -> None:
    image = reversal.image
    for before, after, names in zip(image.before, image.after, reversal.reset, strict=True):
        if names:
            reversal.writer.update(after, before.select(names))


def _restore(writer: Writer, parts: Sequence[pa.Table]) -> list[tuple[pa.Table, pa.Table | None]]:
    """Put rows back. Beside each part, return what appeared, if it could not be found later."""
    restored = []
    for rows in filter(len, parts):
        seen = None
        if writer.schema.has_triggers and not writer.identity(rows):
            seen = replace(writer, key=()).observe(rows, partial(writer.restore, rows))
        else:
            writer.restore(rows)
        restored.append((rows, seen))
    return restored


def rounds(database: Database, group: ImageGroup) -> list[ImageGroup]:
    """Split an undo into transactions: several where a child's deletion must commit first."""
    group = list(filter(None, group))
    parents = {image.table for image in group if image.inserted}
    links = (link for name in parents for link in database.catalog.referrers_freed_by_commit(name))
    if {link.child for link in links}.isdisjoint(image.table for image in group):
        return [group]
    removals = [
        [TableImage(d.table, d.key, inserted=(rows,))]
        for d in group[::-1]
        for rows in d.inserted[::-1]
    ]
    resets = [replace(d, deleted=(), inserted=(), closed=None) for d in group]
    # A removed row may share its key with a restored one, so those come last.
    restores = [replace(d, inserted=(), before=(), after=()) for d in group]
    return [round for round in (resets, *removals, restores) if any(round)]


def in_one_piece(image: TableImage) -> TableImage:
    """Join the inserted rows, which a table that refers to itself takes by generations."""
    return replace(image, inserted=(concat(image.inserted),)) if image.inserted else image


def remove_checked(round: ImageGroup, checked: Mapping[TableName, Writer]) -> bool:
    """Carry out a round that only removes rows by their key, and return whether it was one.

    `checked` has the tables that were checked since this connection shut all others out.
    """
    image, writer = round[0], checked.get(round[0].table)
    if len(round) > 1 or not writer or writer.schema.has_triggers or image.deleted or image.after:
        return False
    parts = [
        rows.select([n for n in writer.digested if has_column(rows, n)]) for rows in image.inserted
    ]
    keys = [rows.select(writer.identity(rows)) for rows in parts]
    if not all(key.num_columns for key in keys):
        return False
    for key in reversed(keys):
        writer.delete(key)
    return True
