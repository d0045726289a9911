"""What a check can tell of a load's undo, and of the sequences that the load must advance."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import DIGEST, Database, sequences
from etl_core.databases.triggers import columns_set_by_triggers
from etl_core.results.problems import Problem
from etl_core.tabular.arrays import Ints, to_ints, whole
from etl_core.tabular.display import as_text
from etl_core.wording import listed, quoted
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.read_back import unequal
from etl_core.write.statements import Writer, circular


def halts(database: Database, changes: Sequence[ChangeSet], undo: bool) -> list[Problem]:
    """Report what keeps a load from advancing a sequence, or from being undone if it is to be."""
    problems = []
    for change in changes:
        name = change.table.table
        messages = [
            f'The file gives ids for "{column}" of {name}, so its sequence must be moved past '
            f"them, which the database account may not do. An owner can run: {step.missing_grant}"
            for column, step in sequence_advances(database, change)
            if step.missing_grant
        ]
        messages += [
            f"This load into {name} could not be undone: {reason}. "
            "To load all the same, set undo: false in the job."
            for reason in (_obstacles_to_undo(database, change) if undo else ())
        ]
        problems += [Problem("table_mismatch", message, table=name) for message in messages]
    return problems


def trigger_notices(database: Database, change: ChangeSet) -> list[Problem]:
    """Say that triggers will run on the rows that an undo brings back."""
    live, name = change.target.live, change.table.table
    if not (live and live.has_triggers and change.counts.updated + change.counts.deleted):
        return []
    if (columns := columns_set_by_triggers(database, live)) is None:
        return []
    what = listed(quoted(columns)) or "the values that they set"
    message = f"The triggers of {name} run in an undo too. An undo may not restore {what} exactly."
    return [Problem("run_remark", message, table=name)]


def sequence_advances(
    database: Database, change: ChangeSet
) -> Iterator[tuple[str, sequences.Advance]]:
    """Find the sequences that the file's ids run ahead of, each with its column."""

    def ids(field: str) -> Ints:
        given = change.where(Action.INSERT, Action.UPDATE) & ~change.pending(field)
        values = change.rows[field].filter(given).drop_null()
        return to_ints(values.cast(pa.int64(), safe=False))

    for field in change.written if change.target.live else ():
        column = change.target.columns[field]
        if change.table.columns[field].type in ("integer", "decimal"):
            table = change.target.schema.name
            if step := sequences.advance(database, table, column, partial(ids, field)):
                yield column.name, step


def _obstacles_to_undo(database: Database, change: ChangeSet) -> Iterator[str]:
    if (live := change.target.live) is None:
        return
    writer = Writer(database, live, (), live.stored)
    required = [column.name for column in live.columns if not column.nullable]
    loose = set(writer.ties)
    links = [link for link in live.references if link.parent == live.name]
    is_tied = any(loose.isdisjoint(link.columns) for link in links)
    if (
        is_tied
        and not database.rows.deletes_circles
        and any(circular(live, part.values).any() for part in change.to_insert)
    ):
        names = [name for link in links for name in link.columns if name in required]
        yield (
            "this database cannot delete a row that refers to itself, unless "
            f"{listed(quoted(names))} may be empty"
        )
    if inexact := _unimaged_columns(writer, change) or _inexact_columns(writer, change):
        yield f"the values of {listed(quoted(inexact))} cannot be put back exactly"


def _unimaged_columns(writer: Writer, change: ChangeSet) -> list[str]:
    """Name the touched columns whose values lose their type in an image, as no digest shows."""
    names = []
    for column in writer.schema.columns:
        if not (column.computed or writer.database.dialect.has_exact_image(column)):
            old = change.old(Action.UPDATE, Action.DELETE)[column.name]
            is_filled = column.default is not None and change.where(Action.INSERT).any()
            names += [column.name] if is_filled or old.null_count < len(old) else []
    return names


def _inexact_columns(writer: Writer, change: ChangeSet) -> list[str]:
    """Try out whether the rows that go come back the same, if a column's type is a rare one."""
    database, schema = writer.database, writer.schema
    rare = [name for name in schema.stored if schema[name].kind is None]
    if database.rows.images_are_exact or not rare:
        return []
    for old in (change.to_delete, change.to_update[0]):
        if len(old):
            digests = writer.hashed(old.select(schema.stored))[DIGEST]
            if (lost := unequal(whole(digests), as_text(old[DIGEST]))).any():
                return _culprits(writer, old.take(np.flatnonzero(lost)[:1]), rare) or rare
    return []


def _culprits(writer: Writer, old: pa.Table, names: Sequence[str]) -> list[str]:
    """Name the columns in which one row's image differs from the row."""
    digest, table = writer.database.dialect.digest, writer.schema.relation()
    staged = writer.stage(old.select(names))
    same = (digest([table.c[name]]) == digest([staged.c[name]]) for name in names)
    query = sa.select(*(sa.case((s, 1), else_=0).label(f"same{n}") for n, s in enumerate(same)))
    row = digest([table.c[name] for name in writer.digested]) == old[DIGEST][0].as_py()
    flags = writer.database.rows.fetch(query.select_from(table.join(staged, row)).limit(1))
    return [name for name, flag in zip(names, flags.columns, strict=True) if 0 in to_ints(flag)]
