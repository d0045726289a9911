"""The three statements that a load and an undo are made of."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import (
    DIGEST,
    ROW,
    Database,
    Sql,
    TableSchema,
    digest,
    equal,
    everything,
    images,
)
from etl_core.databases.transfer import Pairs, matching, numbered, private
from etl_core.databases.triggers import trigger_effects
from etl_core.tabular.arrays import (
    Mask,
    has_column,
    occurrence,
    only,
    overlaid,
    present,
    row_codes,
    to_ints,
    whole,
)
from etl_core.tabular.display import as_text
from etl_core.write.order import circular, generations

_FEW_ROWS = 20


class RowsNotWritten(Exception):
    """The database took a statement, but does not hold its rows."""


def failures(database: Database) -> tuple[type[Exception], ...]:
    """List the errors that a write may raise."""
    return (*database.errors, RowsNotWritten)


@dataclass(frozen=True)
class Writer:
    database: Database
    schema: TableSchema
    key: Sequence[str]
    """The job's key, which finds rows quickly where the table has none of its own."""
    digested: Sequence[str]
    """The columns that an image's DIGEST covers."""

    def identity(self, rows: pa.Table) -> tuple[str, ...]:
        return self.schema.identity(_filled(rows))

    def find(
        self, old: pa.Table, new: pa.Table | None = None, exact: bool = False
    ) -> tuple[sa.TableClause, sa.TableClause, Pairs]:
        """Stage what singles out the rows of `old`, beside any new values for them."""
        table, identity = self.schema.relation(), self.identity(old)
        handle = identity or [name for name in self.key if name in _filled(old)]
        aliases = {private(f"key_{at}"): name for at, name in enumerate(handle)}
        columns = [replace(self.schema[name], name=alias) for alias, name in aliases.items()]
        values = [old[name] for name in handle]
        live: list[Sql] = [table.c[name] for name in handle]
        if exact or not identity:
            columns.append(self.database.dialect.new_column(DIGEST, "digest"))
            values.append(old[DIGEST])
            live.append(digest(self.database, table, self.digested))
        finders = [column.name for column in columns]
        if new is not None:
            columns += [self.schema[name] for name in new.column_names]
            values += new.columns
        rows = pa.table(values, [column.name for column in columns])
        if not identity:
            rows = rows.filter(occurrence(row_codes([old[DIGEST]])) == 0)
        staged = self.database.rows.stage(columns, rows, finders)
        return table, staged, list(zip(live, (staged.c[name] for name in finders), strict=True))

    def delete(self, old: pa.Table) -> None:
        """Delete these rows, and any that is just like one of them."""
        if not self.database.rows.deletes_circles and self.identity(old):
            tied, old = self._untied(old, mask := circular(self.schema, old))
            if len(tied):
                self.update(tied, old.filter(mask).select(self.ties))
        is_watched = len(old) > 0 and bool(trigger_effects(self.database, self.schema, ["DELETE"]))
        before = self.size() if is_watched and not self.identity(old) else None
        with self.deleting(len(old)):
            for rows in reversed(generations(self.schema, old)):
                table, _, pairs = self.find(rows)
                self.expect(self.database.rows.delete(table, pairs), len(rows))
        # A trigger may have put a row back.
        if is_watched and (
            len(self.current(old)) if before is None else self.size() > before - len(old)
        ):
            raise RowsNotWritten

    def deleting(self, count: int) -> AbstractContextManager[None]:
        return self.database.deleting_many(self.schema.name) if count > _FEW_ROWS else nullcontext()

    def size(self) -> int:
        return self.database.rows.count(everything(self.schema.relation()))

    def restore(self, old: pa.Table) -> None:
        """Insert whole rows again. Those in a circle may get their links only afterwards."""
        tied = old[:0]
        if not self.database.rows.inserts_circles and self.identity(old):
            tied, old = self._untied(old, circular(self.schema, old, alone=False))
        for rows in generations(self.schema, old):
            self.database.rows.restore(self.schema, rows)
        if len(tied):
            self.update(tied, tied.select(self.ties))

    @property
    def ties(self) -> list[str]:
        """The columns that refer to a row of the same table, and may be emptied."""
        columns = (column for column in self.schema.columns if column.nullable)
        return [c.name for c in columns if self.schema.points_at_itself([c.name])]

    def _untied(self, rows: pa.Table, mask: Mask) -> tuple[pa.Table, pa.Table]:
        """Return the marked rows, and all rows with the marked ones' `ties` emptied."""
        if not (mask.any() and self.ties):
            return rows[:0], rows
        emptied = pa.table({name: only(whole(rows[name]), ~mask) for name in self.ties})
        return rows.filter(mask), overlaid(rows, emptied)

    def expect(self, count: int, wanted: int) -> None:
        """Raise where a trigger or a policy silently kept a statement from a row."""
        if self.schema.has_triggers and 0 <= count < wanted:
            raise RowsNotWritten

    def update(self, old: pa.Table, new: pa.Table) -> None:
        table, staged, pairs = self.find(old, new)
        values = {name: staged.c[name] for name in new.column_names}
        if 0 <= self.database.rows.update(self.schema, table, values, matching(pairs)) < len(old):
            raise RowsNotWritten

    def stores_as_sent(self, rows: pa.Table) -> bool:
        """Whether the table will hold just these values, with no default or trigger at work."""
        return not self.schema.has_triggers and set(rows.column_names) == set(self.schema.stored)

    def insert(self, rows: pa.Table, keep: bool) -> pa.Table:
        """Insert rows, and if `keep`, return them as they now stand in the table."""
        database, schema = self.database, self.schema
        if self.stores_as_sent(rows) or not (keep or schema.has_triggers):
            database.rows.insert(schema.name, rows)
            return rows
        if database.capabilities.returns_inserted:
            table, staged = schema.relation(), self.stage(rows)
            statement = database.rows.strictly(table.insert())
            statement = statement.from_select(rows.column_names, staged.select())
            image = database.rows.fetch(statement.returning(*images(database, table, schema)))
            image = self.settled(image) if schema.has_triggers else image
        else:
            image = self.observe(rows, lambda: database.rows.insert(schema.name, rows))
        if len(image) < len(rows):
            raise RowsNotWritten
        return image

    def settled(self, rows: pa.Table) -> pa.Table:
        """Return written rows as the triggers that ran after the statement have left them."""
        if self.identity(rows):
            if len(held := self.current(rows)) < len(rows):
                raise RowsNotWritten
            return held
        effects = trigger_effects(self.database, self.schema)
        if effects and effects.columns and not self._holds(rows):
            raise RowsNotWritten  # changed afterwards, and with no key to find them by
        return rows

    def _holds(self, rows: pa.Table) -> bool:
        _, staged, pairs = self.find(self.hashed(rows), exact=True)
        return self.database.rows.count(everything(staged).where(*matching(pairs))) >= len(rows)

    def stage(self, rows: pa.Table, index: Sequence[str] = ()) -> sa.TableClause:
        columns = [self.schema[name] for name in rows.column_names if name != ROW]
        return self.database.rows.stage(columns, rows, index)

    def as_stored(self, rows: pa.Table) -> pa.Table:
        """Return the images that these values have in columns of the table's types."""
        staged, image = self.stage(numbered(rows)), self.database.dialect.image
        columns = (image(staged.c[n], self.schema[n]).label(n) for n in rows.column_names)
        return _by_position(self.database.rows.fetch(sa.select(staged.c[ROW], *columns)))

    def hashed(self, rows: pa.Table) -> pa.Table:
        """Add DIGEST to rows. The database takes it, so that it compares with those of its own."""
        empty = {
            n: pa.nulls(len(rows), pa.string()) for n in self.digested if not has_column(rows, n)
        }
        full = pa.table([*rows.columns, *empty.values()], [*rows.column_names, *empty])
        staged = self.stage(numbered(full))
        query = sa.select(staged.c[ROW], digest(self.database, staged, self.digested).label(DIGEST))
        digests = _by_position(self.database.rows.fetch(query))
        return rows.append_column(DIGEST, as_text(digests[DIGEST]))

    def current(self, rows: pa.Table) -> pa.Table:
        """Fetch the table's rows that have these rows' identities, in the same order."""
        table, identity = self.schema.relation(), list(self.identity(rows))
        staged = self.stage(numbered(rows.select(identity)), identity)
        query = sa.select(staged.c[ROW], *images(self.database, table, self.schema))
        same = equal(self.database, self.schema, table, staged, identity)
        return _by_position(self.database.rows.fetch(query.where(same)))

    def observe(self, rows: pa.Table, write: Callable[[], None]) -> pa.Table:
        """Fetch the rows that appear while `write` runs, for a database that cannot return them."""
        database, table = self.database, self.schema.relation()
        near = self._near(table, rows)
        hashed = digest(database, table, self.schema.stored).label(DIGEST)
        before = as_text(database.rows.fetch(sa.select(hashed).where(near))[DIGEST])
        write()
        after = database.rows.fetch(
            sa.select(hashed, *images(database, table, self.schema)).where(near)
        )
        codes = row_codes([pa.concat_arrays([as_text(after[DIGEST]), before])])
        later, earlier = codes[: len(after)], np.bincount(codes[len(after) :], minlength=len(codes))
        return after.filter(occurrence(later) >= earlier[later]).drop_columns(DIGEST)

    def _near(self, table: sa.TableClause, rows: pa.Table) -> Sql:
        """Build a condition that holds for the rows about to be written, and for few others."""
        for column in self.schema.columns:
            if column.is_identity and not has_column(rows, column.name):
                highest = self.database.connection.scalar(
                    sa.func.max(table.c[column.name]).select()
                )
                return sa.true() if highest is None else table.c[column.name] > highest
        if not (handle := list(self.identity(rows) or self.key)):
            return sa.true()
        staged = self.stage(rows.select(handle), handle)
        return (
            everything(staged)
            .where(equal(self.database, self.schema, table, staged, handle))
            .exists()
        )


def _by_position(rows: pa.Table) -> pa.Table:
    return rows.take(np.argsort(to_ints(rows[ROW]))).drop_columns(ROW)


def _filled(rows: pa.Table) -> list[str]:
    return [n for n in rows.column_names if present(whole(rows[n])).all()]
