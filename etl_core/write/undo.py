"""Takes back what a load did, inside the caller's transaction, if none of it has changed since."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import DIGEST, ROW, Database, Reference, TargetColumn, digest, equal
from etl_core.databases.transfer import matching, numbered
from etl_core.databases.triggers import run_deferred_triggers
from etl_core.read.types import NUMBER_TYPES
from etl_core.results.problems import Problem
from etl_core.tabular.arrays import Ints, Mask, occurrence, row_codes, to_ints, to_mask
from etl_core.tabular.display import as_text
from etl_core.wording import counted, listed
from etl_core.write.blocked_deletes import Update, blocked_changes, digests_of, lock_for_changes
from etl_core.write.foresight import other_rows_notice
from etl_core.write.read_back import differences, unequal
from etl_core.write.renames import may_be_renamed, usurped
from etl_core.write.statements import RowsNotWritten, Writer, in_order
from etl_core.write.undo_image import ImageGroup, TableImage

_MOST_NAMED = 100
_PRIVILEGES = {"inserted": "DELETE", "after": "UPDATE", "deleted": "INSERT"}


@dataclass(frozen=True)
class Reversal:
    """One table's undo image, with each row that the load wrote found again."""

    writer: Writer
    image: TableImage
    """Only in the columns that the table still has. Written rows carry a DIGEST."""
    twins: tuple[pa.Table, ...]
    """Rows just like inserted ones, which are not the load's and so must stay."""
    reset: tuple[list[str], ...]
    """For each set of updated rows, the columns that differ."""

    @property
    def reset_columns(self) -> set[str]:
        return {name for names in self.reset for name in names}


def prepare(database: Database, group: ImageGroup) -> tuple[list[Reversal], list[Problem]]:
    """Check that a load can be undone, writing nothing. Any problem forbids `reverse`."""
    reversals: list[Reversal] = []
    problems: list[Problem] = []
    for image in filter(None, group):
        reversal = _prepare(database, image, problems)
        reversals += [reversal] if reversal else []

    def leaving(link: Reference) -> tuple[Sequence[str], pa.Array] | None:
        for child in (r for r in reversals if r.image.table == link.child):
            moved = child.image.after if child.reset_columns & set(link.columns) else ()
            return child.writer.digested, digests_of([*child.image.inserted, *moved])
        return None

    for reversal in () if problems else reversals:
        image, schema = reversal.image, reversal.writer.schema
        resets = zip(image.after, image.before, reversal.reset, strict=True)
        updates = [Update.between(*reset) for reset in resets]
        problems += blocked_changes(database, schema, image.inserted, updates, leaving)
    return reversals, problems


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
            _named(exact, rows, _spare_copies(exact, exact.hashed(rows)) < 0, what)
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


def _prepare(database: Database, image: TableImage, problems: list[Problem]) -> Reversal | None:
    name = str(image.table)
    if (schema := database.catalog.table_schema(image.table)) is None:
        problems.append(Problem("table_mismatch", f"The table {name} is gone.", table=name))
        return None
    needed = ["SELECT", *(right for part, right in _PRIVILEGES.items() if getattr(image, part))]
    if grants := database.catalog.missing_grants(schema.name, needed):
        messages = (
            f"Undoing needs {g.privilege} on {name}. An owner can run: {g.statement}"
            for g in grants
        )
        problems += [Problem("table_mismatch", message, table=name) for message in messages]
        return None
    if image.inserted or image.after:
        changed = {
            n for pair in zip(image.before, image.after, strict=True) for n in _changed(*pair)
        }
        lock_for_changes(database, schema, bool(image.inserted), changed)
    recorded = next(iter((*image.inserted, *image.deleted, *image.after))).column_names
    if not (known := [column for column in schema.stored if column in recorded]):
        problems.append(
            Problem("table_mismatch", f"{name} has none of the columns that it had.", table=name)
        )
        return None
    # A value in a column added since is a change too, unless it may be the default.
    newer = [
        c.name
        for c in schema.columns
        if c.name not in recorded and c.nullable and c.default is None and not c.computed
    ]
    writer = Writer(database, schema, [k for k in image.key if k in known], [*known, *newer])
    if misfits := list(_misfits(writer, image, recorded)):
        problems += [Problem("table_mismatch", message, table=name) for message in misfits]
        return None
    deleted, before = (
        tuple(rows.select(known) for rows in part) for part in (image.deleted, image.before)
    )
    inserted, after = (
        tuple(writer.hashed(rows.select(known)) for rows in part)
        for part in (image.inserted, image.after)
    )
    image = replace(image, deleted=deleted, before=before, inserted=inserted, after=after)
    twins = []
    for rows in (*inserted, *after):
        spare = _spare_copies(writer, rows)
        problems += _named(writer, rows, spare < 0, "has been changed or deleted since")
        if len(writer.digested) < len(schema.stored):  # equal rows would lose their newer values
            problems += _named(writer, rows, spare > 0, "cannot be told from an equal row")
        twins.append(rows.select(known).take(np.repeat(np.arange(len(rows)), np.maximum(spare, 0))))
    # A changed row would be its own rival, and so be named twice.
    for rows in () if problems else (*deleted, *(before if image.closed else ())):
        is_taken = _key_taken(writer, image, rows)
        problems += _named(writer, rows, is_taken, "cannot come back: its key has been used since")
    reset = tuple(_differing(writer, *pair) for pair in zip(before, after, strict=True))
    return Reversal(writer, image, tuple(twins), reset)


def _misfits(writer: Writer, image: TableImage, recorded: Sequence[str]) -> Iterator[str]:
    """Say which of the values to be restored the table can no longer hold."""
    schema = writer.schema
    updated = zip(image.before, image.after, strict=True)
    wanted = [
        *image.deleted,
        *(before.select(_changed(before, after)) for before, after in updated),
    ]
    filled = {n for rows in wanted for n in rows.column_names if rows[n].null_count < len(rows)}
    for name, other in usurped(writer, image):
        if name in filled:
            yield (
                f'In {schema.name}, "{other}" now stands where "{name}" stood, so the old values '
                "might go to the wrong column. Give the columns their old names and order for "
                "the undo."
            )
    for name in recorded:
        if name not in schema.stored:
            if name in filled or may_be_renamed(writer, image, recorded, name):
                yield (
                    f'{schema.name} no longer has the column "{name}", which the undo needs. '
                    "If it was renamed, give it its old name for the undo."
                )
        elif name in filled and _may_be_retyped(schema[name], image):
            parts = (rows.select([name]) for rows in wanted if name in rows.column_names)
            if not all(_fits(writer, rows) for rows in parts):
                yield (
                    f'The old values of "{name}" in {schema.name} no longer fit its type, '
                    f"{schema[name].declared}. Give it its old type for the undo."
                )


def _may_be_retyped(column: TargetColumn, image: TableImage) -> bool:
    if image.types is None:
        return False
    if column.name in image.types:
        return image.types[column.name] != column.declared
    # The text of a zoned time depends on the session, and the first release took bits as bytes.
    return not (column.zoned or column.declared.startswith("bit("))


def _fits(writer: Writer, rows: pa.Table) -> bool:
    """Whether the values of one column are the same in its present type."""
    texts = [as_text(values.column(0)) for values in (rows, writer.as_stored(rows))]
    if writer.schema[rows.column_names[0]].kind in NUMBER_TYPES:
        texts = [pc.replace_substring_regex(t, r"\.0*$|(\.\d*[1-9])0+$", r"\1") for t in texts]
    return not unequal(*texts).any()


def _spare_copies(writer: Writer, rows: pa.Table) -> Ints:
    """Count the table's spare copies, at the last of equal rows. Negative where it lacks one."""
    _, _, pairs = writer.find(rows, exact=True)
    query = sa.select(pairs[-1][0].label(DIGEST)).where(*matching(pairs))
    held = as_text(writer.database.rows.fetch(query)[DIGEST])
    codes = row_codes([pa.concat_arrays([as_text(rows[DIGEST]), held])])
    written, copies = codes[: len(rows)], np.bincount(codes[len(rows) :], minlength=len(codes))
    nth = occurrence(written) + 1
    spare = copies[written] - nth
    return np.where(nth == np.bincount(written)[written], spare, np.minimum(spare, 0))


def _key_taken(writer: Writer, image: TableImage, rows: pa.Table) -> Mask:
    """Mark the rows to be restored whose key another row now has."""
    database, table = writer.database, writer.schema.relation()
    keys = [tuple(writer.key), *([] if image.closed else [writer.identity(rows)])]
    is_taken = np.zeros(len(rows), dtype=bool)
    for key in filter(None, dict.fromkeys(keys)):
        staged = writer.stage(numbered(rows.select(list(key))), key)
        query = sa.select(staged.c[ROW], digest(database, table, writer.digested).label(DIGEST))
        if image.closed:  # older versions are no rivals
            end, moment = table.c[image.closed[0]], image.closed[1]
            parse = dt.datetime.fromisoformat if "T" in moment else dt.date.fromisoformat
            query = query.where(
                sa.or_(end.is_(None), end > database.dialect.literal(parse(moment)))
            )
        rivals = database.rows.fetch(
            query.where(equal(database, writer.schema, table, staged, key))
        )
        ours = to_mask(
            pc.is_in(as_text(rivals[DIGEST]), digests_of([*image.inserted, *image.after]))
        )
        is_taken[to_ints(rivals[ROW])[~ours]] = True
    return is_taken


def _changed(before: pa.Table, after: pa.Table) -> list[str]:
    return [n for n in before.column_names if not as_text(before[n]).equals(as_text(after[n]))]


def _differing(writer: Writer, before: pa.Table, after: pa.Table) -> list[str]:
    """List the columns to set back: those that the load changed, and those that would else move."""
    changed = [name for name in _changed(before, after) if not writer.schema[name].fixed]
    stamped = [name for name in before.column_names if writer.schema[name].is_stamped]
    return list(dict.fromkeys([*changed, *stamped])) if changed else []


def _named(writer: Writer, rows: pa.Table, mask: Mask, what: str) -> list[Problem]:
    if not mask.any():
        return []
    table = str(writer.schema.name)
    names = (
        list(writer.key or writer.identity(rows))
        or [n for n in rows.column_names if n != DIGEST][:6]
    )
    shown = rows.filter(mask)[:_MOST_NAMED]
    texts = zip(
        *(as_text(shown[name]).fill_null("empty").to_pylist() for name in names), strict=True
    )
    labels = [", ".join(f"{n} = {v}" for n, v in zip(names, row, strict=True)) for row in texts]
    messages = [f"The row of {table} with {label} {what}." for label in labels]
    if more := int(mask.sum()) - len(shown):
        messages.append(f"The same goes for {counted(more, 'more row')} of {table}.")
    return [Problem("undo_refused", message, table=table, cause=what) for message in messages]
