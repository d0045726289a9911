"""Carries out change sets, inside the caller's transaction."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from etl_core.databases import Database, ddl
from etl_core.tabular.arrays import with_column
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Scd2
from etl_core.write.statements import Writer, generations, in_order
from etl_core.write.undo_image import TableImage


def structure(database: Database, change: ChangeSet) -> list[tuple[str, str | None]]:
    """The DDL that a change set needs, each with the statement that takes it back."""
    schema, table = change.target.schema, database.dialect.quote(change.target.schema.name)
    if change.target.live:
        return [
            (
                ddl.add_column(database, schema.name, c),
                f"ALTER TABLE {table} DROP COLUMN {database.dialect.quote(c.name)}",
            )
            for c in change.target.added
        ]
    steps: list[tuple[str, str | None]] = [
        (s, None) for s in ddl.create_schema(database, schema.name)
    ]
    steps.append((ddl.create_table(database, schema), f"DROP TABLE {table}"))
    if change.keeps_history and database.capabilities.gains_from_indexes:
        key = change.target.names(change.table.write.key)
        steps.append((ddl.create_index(database, schema.name, key, uuid.uuid4().hex[:8]), None))
    return steps


def write(
    database: Database,
    changes: Sequence[ChangeSet],
    resolve: Callable[[ChangeSet], ChangeSet],
    keep: bool,
) -> list[TableImage]:
    """`resolve` gives a child the ids that its parents now have. `keep` asks for undo images."""
    deltas = [
        TableImage(c.target.schema.name, tuple(c.target.names(c.table.write.key))) for c in changes
    ]
    updated = [(c.target.schema, c.to_update[1].values.column_names) for c in changes]
    for at, step in in_order(updated):
        change, delta = changes[at], deltas[at]
        live = change.target.live or change.target.schema
        writer = Writer(database, change.target.schema, delta.key, live.stored)
        if step == "delete":
            deltas[at] = _delete(writer, change, delta)
        else:
            change = resolve(change)
            # A row may be pointed at a new one of the same table.
            pointed = writer.schema.points_at_itself(updated[at][1])
            for statement in (_insert, _update) if pointed else (_update, _insert):
                deltas[at] = statement(writer, change, deltas[at], keep)
    return deltas


def _insert(writer: Writer, change: ChangeSet, delta: TableImage, keep: bool) -> TableImage:
    parts = (rows for part in change.to_insert for rows in generations(writer.schema, part.values))
    inserted = tuple(writer.insert(rows, keep) for rows in parts)
    return replace(delta, inserted=delta.inserted + inserted)


def _image(writer: Writer, old: pa.Table) -> pa.Table:
    """Without the labels, and empty in the columns that this load added."""
    columns = {
        n: old[n] if n in old.column_names else pa.nulls(len(old), pa.string())
        for n in writer.schema.stored
    }
    return pa.table(columns)


def _delete(writer: Writer, change: ChangeSet, delta: TableImage) -> TableImage:
    old, mode, schema = change.to_delete, change.table.write, writer.schema
    if not len(old):
        return delta
    # A parent whose deletion had to wait holds its new rows by now.
    if mode.empties and not delta.inserted and not schema.points_at_itself(schema.stored):
        verb = "TRUNCATE TABLE" if mode.truncates else "DELETE FROM"
        result = writer.database.run(f"{verb} {writer.database.dialect.quote(schema.name)}")
        writer.expect(result.rowcount, old)
    else:
        writer.delete(old)
    return replace(delta, deleted=(*delta.deleted, _image(writer, old)))


def _update(writer: Writer, change: ChangeSet, delta: TableImage, keep: bool) -> TableImage:
    old, (_, new) = change.to_update
    if not len(old):
        return delta
    if isinstance(change.table.write, Scd2):
        delta = replace(delta, closed=(new.column_names[0], change.history["closed"].isoformat()))
    before = _image(writer, old)
    after = overlaid(before, new)
    if keep and writer.schema.has_triggers and not writer.identity(after):
        after = writer.observe(after, lambda: writer.update(old, new))
    else:
        writer.update(old, new)
        after = writer.current(after) if keep and writer.schema.has_triggers else after
    if writer.identity(after) and len(after) == len(before):
        return replace(delta, before=(before,), after=(after,))
    # With nothing to tell rows apart, the way back is to take these out and put those in.
    return replace(delta, deleted=(*delta.deleted, before), inserted=(*delta.inserted, after))


def overlaid(rows: pa.Table, new: pa.Table) -> pa.Table:
    for name in new.column_names:
        rows = with_column(rows, name, new[name])
    return rows
