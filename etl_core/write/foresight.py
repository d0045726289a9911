"""What a check can tell of a load's undo, and of the sequences that the load must advance."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.config.jobs import Table
from etl_core.databases import DIGEST, ROW, Database, TableSchema, Target, sequences
from etl_core.databases.triggers import trigger_effects
from etl_core.results.problems import Problem
from etl_core.tabular.arrays import to_ints, whole
from etl_core.tabular.display import as_text
from etl_core.wording import listed, quoted
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.order import circular
from etl_core.write.read_back import unequal
from etl_core.write.statements import Writer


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


def trigger_notices(database: Database, change: ChangeSet, undo: bool) -> list[Problem]:
    """Say what triggers do beyond the plan: to other rows, and to those that an undo restores."""
    live, name, counts = change.target.live, change.table.table, change.counts
    if not (live and live.has_triggers):
        return []
    updates = bool(counts.updated or (counts.deleted and not change.table.write.deletes))
    adds = bool(
        counts.inserted or counts.deleted or (updates and not change.table.write.overwrites)
    )
    notices = other_rows_notice(database, live, updates, adds)
    if undo and counts.updated + counts.deleted and (effects := trigger_effects(database, live)):
        what = listed(quoted(effects.columns)) or "the values that they set"
        message = (
            f"The triggers of {name} run in an undo too. An undo may not restore {what} exactly."
        )
        notices.append(Problem("run_remark", message, table=name))
    return notices


def other_rows_notice(
    database: Database, schema: TableSchema, updates: bool, adds_or_removes: bool
) -> list[Problem]:
    """Say where triggers and rules write other rows, in a load or in its undo."""
    events = ["UPDATE"] * updates + ["INSERT", "DELETE"] * adds_or_removes
    effects = trigger_effects(database, schema, events)
    if not (effects and (effects.tables or effects.may_write_more)):
        return []
    if effects.tables:
        places = [*effects.tables, *["perhaps elsewhere"] * effects.may_write_more]
        deed = f"write other rows, in {listed(places, len(places))}"
    else:
        deed = "may write other rows: their code cannot be read in full"
    message = (
        f"The triggers or rules of {schema.name} {deed}. "
        "The plan does not show those rows, and an undo does not restore them."
    )
    return [Problem("run_remark", message, table=str(schema.name))]


def sequence_advances(
    database: Database, change: ChangeSet
) -> Iterator[tuple[str, sequences.Advance]]:
    """Find the sequences that the file's new ids run ahead of, each with its column."""
    for field in numbered_fields(database, change.table, change.target, change.written):
        given = change.where(Action.INSERT)
        if field in change.compared:
            old = change.matched(Action.UPDATE)
            if (changed := change.changed_cells(old).get(field)) is not None:
                given[to_ints(old[ROW])[changed]] = True
        values = change.rows[field].filter(given & ~change.pending(field)).drop_null()
        ids, column = to_ints(values.cast(pa.int64(), safe=False)), change.target.columns[field]
        if step := sequences.advance(database, change.target.schema.name, column, ids):
            yield column.name, step


def numbered_fields(
    database: Database, table: Table, target: Target, fields: Iterable[str]
) -> list[str]:
    """Pick the job's columns that give ids where a sequence would."""
    numbers = [
        field
        for field in fields
        if field in table.columns and table.columns[field].type in ("integer", "decimal")
    ]
    if not (numbers and target.live):
        return []
    filled = sequences.filled_columns(database, target.live)
    return [field for field in numbers if target.columns[field].name in filled]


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
