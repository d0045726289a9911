"""Finds the columns that may have been renamed since a load, whose undo goes by their names."""

from collections.abc import Iterator, Sequence

from etl_core.databases import everything
from etl_core.write.statements import Writer
from etl_core.write.undo_image import TableImage


def may_be_renamed(writer: Writer, image: TableImage, recorded: Sequence[str], gone: str) -> bool:
    """Whether a column that is gone may live on under a new name, and have changed unseen."""
    schema, written = writer.schema, (*image.inserted, *image.after)
    newer = [schema[name] for name in schema.stored if name not in recorded]
    if any(rows[gone].null_count < len(rows) for rows in written):
        return bool(newer)
    # The load left it empty, and a value in a new column that is digested shows as a change.
    old_type = (image.types or {}).get(gone)
    return any(c.name not in writer.digested and old_type in (None, c.declared) for c in newer)


def usurped(writer: Writer, image: TableImage) -> Iterator[tuple[str, str]]:
    """Find each name that may have passed to another column, with the old column's name now.

    A renamed column keeps its place and its type.
    """
    schema, types = writer.schema, image.types or {}
    then, now = list(types), [column.name for column in schema.columns]
    kept = [name for name in then if name in now]
    for name in kept:
        # The columns that are gone may have been dropped, or may hold their places.
        there = [now[at] for at in (then.index(name), kept.index(name)) if at < len(now)]
        for other in () if name in there else dict.fromkeys(there):
            if schema[other].declared != types[name]:
                continue
            if other in then:
                is_renamed = then.index(other) == now.index(name)
            else:  # an empty column in front of a filled one was only put in between
                is_renamed = _has_values(writer, other) or not _has_values(writer, name)
            if is_renamed:
                yield name, other


def _has_values(writer: Writer, name: str) -> bool:
    table = writer.schema.relation()
    return bool(writer.database.rows.count(everything(table).where(table.c[name].is_not(None)), 1))
