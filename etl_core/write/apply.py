"""Carries out change sets, inside the caller's transaction."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from etl_core.databases import ROW, Database, ddl
from etl_core.databases.triggers import run_deferred_triggers
from etl_core.results.problems import Problems
from etl_core.tabular.arrays import has_column, overlaid, to_ints
from etl_core.write.change_set import ChangeSet
from etl_core.write.foresight import sequence_advances
from etl_core.write.modes import Action
from etl_core.write.modes.changes import Part
from etl_core.write.order import generations, in_order
from etl_core.write.read_back import rewritten_cells
from etl_core.write.statements import RowsNotWritten, Writer
from etl_core.write.undo_image import ImageWriter, TableImage

Written = list[tuple[Part, pa.Table]]
"""The file's rows as they were sent, beside what the table then held."""


def structure(database: Database, change: ChangeSet) -> list[tuple[str, str | None]]:
    """List the DDL that a change set needs, each with the statement that takes it back."""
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
    key = change.target.names(change.table.write.key)
    if key and not schema.primary_key and database.capabilities.gains_from_indexes:
        steps.append((ddl.create_index(database, schema.name, key, uuid.uuid4().hex[:8]), None))
    return steps


def write(
    database: Database,
    changes: Sequence[ChangeSet],
    resolve: Callable[[ChangeSet], ChangeSet],
    undo: ImageWriter | None,
) -> tuple[list[TableImage], Problems]:
    """Write the change sets, and return their undo images, which are whole only with `undo`.

    Also return a notice for each value that a trigger rewrote.
    `resolve` gives a child the ids that its parents now have.
    """
    for change in changes:
        looks_up = any(column.lookup for column in change.table.columns.values())
        if undo or looks_up or len(changes) > 1 or not _empties(change):
            _ = change.to_delete  # fetched while the tables still stand as they were compared
    images = [
        TableImage(
            c.target.schema.name,
            tuple(c.target.names(c.table.write.key)),
            types={column.name: column.declared for column in c.target.schema.columns},
        )
        for c in changes
    ]
    writers: dict[int, Writer] = {}
    written: list[tuple[int, ChangeSet, Part, pa.Table]] = []
    updated = [(c.target.schema, c.to_update[1].values.column_names) for c in changes]
    for at, step in in_order(updated):
        change, image = changes[at], images[at]
        live = change.target.live or change.target.schema
        writers[at] = writer = Writer(database, change.target.schema, image.key, live.stored)
        if step == "delete":
            images[at] = _delete(writer, change, image, undo)
        else:
            change = resolve(change)
            # A row may be pointed at a new one of the same table.
            pointed = writer.schema.points_at_itself(updated[at][1])
            for statement in (_insert, _update) if pointed else (_update, _insert):
                images[at], parts = statement(writer, change, images[at], undo)
                written += [(at, change, sent, held) for sent, held in parts]
    late = [at for at, writer in writers.items() if run_deferred_triggers(database, writer.schema)]
    for at in late:
        image, settled = images[at], writers[at].settled
        inserted, after = (tuple(map(settled, part)) for part in (image.inserted, image.after))
        images[at] = replace(image, inserted=inserted, after=after)
    notices = [
        rewritten_cells(
            writers[at], change, sent, writers[at].settled(held) if at in late else held
        )
        for at, change, sent, held in written
    ]
    return images, Problems.concat(notices).in_sheet_order()


def advance_sequences(database: Database, changes: Sequence[ChangeSet]) -> None:
    """Move sequences past the given ids. No rollback takes this back, so it comes last."""
    for change in changes:
        for _, step in sequence_advances(database, change):
            database.connection.execute(step.statement).all()


def _insert(
    writer: Writer, change: ChangeSet, image: TableImage, undo: ImageWriter | None
) -> tuple[TableImage, Written]:
    written = []
    for part in change.to_insert:
        for rows in generations(writer.schema, part.values.append_column(ROW, [part.positions])):
            sent = Part(to_ints(rows[ROW]), rows.drop_columns(ROW))
            if undo and writer.stores_as_sent(sent.values):
                undo.add(sent.values)
            held = writer.insert(sent.values, keep=undo is not None)
            written.append((sent, held))
            image = replace(image, inserted=(*image.inserted, held))
    return image, written


def _unlabelled(writer: Writer, old: pa.Table) -> pa.Table:
    """Drop the labels from old rows, and give them nulls in the columns that this load added."""
    columns = {
        n: old[n] if has_column(old, n) else pa.nulls(len(old), pa.string())
        for n in writer.schema.stored
    }
    return pa.table(columns)


def _empties(change: ChangeSet) -> bool:
    """Whether one statement that names no rows can delete them all."""
    schema = change.target.schema
    return change.table.write.empties and not schema.points_at_itself(schema.stored)


def _delete(
    writer: Writer, change: ChangeSet, image: TableImage, undo: ImageWriter | None
) -> TableImage:
    if not (change.table.write.deletes and (count := change.counts.deleted)):
        return image
    if undo:
        undo.add(deleted := _unlabelled(writer, change.to_delete))
        image = replace(image, deleted=(*image.deleted, deleted))
    # A parent whose deletion had to wait holds its new rows by now.
    if _empties(change) and not image.inserted:
        verb = "TRUNCATE TABLE" if change.table.write.truncates else "DELETE FROM"
        with writer.deleting(count):
            table = writer.database.dialect.quote(writer.schema.name)
            result = writer.database.run(f"{verb} {table}")
        writer.expect(result.rowcount, count)
        if writer.schema.has_triggers and writer.size():
            raise RowsNotWritten
    else:
        _take_out(writer, change.to_delete, change.twins(change.to_delete, Action.DELETE))
    return image


def _take_out(writer: Writer, old: pa.Table, twins: pa.Table | None) -> None:
    """Delete rows. Their twins cannot but go with them, and are put back."""
    writer.delete(old)
    if twins is not None:
        writer.restore(_unlabelled(writer, twins))


def _update(
    writer: Writer, change: ChangeSet, image: TableImage, undo: ImageWriter | None
) -> tuple[TableImage, Written]:
    old, (positions, new) = change.to_update
    if not len(old):
        return image, []
    image = replace(image, closed=change.table.write.closing(change))
    before = _unlabelled(writer, old)
    after = sent = overlaid(before, new)
    if undo:
        undo.add(before)
        if writer.stores_as_sent(sent):
            undo.add(sent)
    if (twins := change.twins(old, Action.UPDATE)) is not None:
        _take_out(writer, old, twins)
        after = writer.insert(sent, keep=True)
    elif writer.schema.has_triggers and not writer.identity(sent):
        after = writer.observe(sent, lambda: writer.update(old, new))
    else:
        writer.update(old, new)
        after = writer.current(sent) if writer.schema.has_triggers else sent
    written = [(Part(positions, sent), after)] if change.table.write.overwrites else []
    if writer.identity(after) and len(after) == len(before):
        return replace(image, before=(before,), after=(after,)), written
    # With nothing to tell rows apart, the way back is to take these out and put those in.
    deleted, inserted = (*image.deleted, before), (*image.inserted, after)
    return replace(image, deleted=deleted, inserted=inserted), written
