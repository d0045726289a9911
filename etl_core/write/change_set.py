"""What a load does to one table."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.databases.target import DIGEST, ROW, Target
from etl_core.results.report import Counts
from etl_core.results.rows import Rows, pending_of
from etl_core.tabular.arrays import Ints, Mask, only, to_ints, to_mask, whole
from etl_core.tabular.display import as_text
from etl_core.write.modes import Scd2
from etl_core.write.modes.diff_query import ACTION, CHANGED, Action


class Part(NamedTuple):
    """Rows to write, under the database's column names."""

    positions: Ints
    """Where each is among the file's rows; -1 for a row of the table alone."""
    values: pa.Table


@dataclass(frozen=True)
class ChangeSet:
    table: Table
    target: Target
    rows: Rows
    action: Ints
    """For each of the file's rows."""
    labelled: pa.Table
    """The image of each of the table's rows to update or delete, with ACTION, ROW, CHANGED and
    DIGEST. Those of rejected rows are still here."""
    was_empty: bool
    history: Mapping[str, Any] = field(default_factory=dict)
    """For scd2: the values of `valid_from` and `valid_to` in a new version, and of `closed`."""

    def with_rows(self, rows: Rows) -> "ChangeSet":
        """The same rows in the same order, with more of them rejected or resolved."""
        return self if rows is self.rows else replace(self, rows=rows)

    def where(self, *actions: Action) -> Mask:
        wanted = np.zeros(len(Action), dtype=bool)
        wanted[list(actions)] = True
        return wanted[self.action] & ~self.rows.rejected

    def old(self, *actions: Action) -> pa.Table:
        if not len(self.labelled):
            return self.labelled
        row = to_ints(self.labelled[ROW])
        rejected = np.append(self.rows.rejected, False)[row]
        return self.labelled.filter(np.isin(to_ints(self.labelled[ACTION]), actions) & ~rejected)

    @property
    def written(self) -> list[str]:
        return [name for name in self.target.columns if name in self.rows]

    @property
    def compared(self) -> list[str]:
        return compared_columns(self.table, self.written)

    def changed_cells(self, updated: pa.Table) -> dict[str, Mask]:
        """For rows from `old(Action.UPDATE)`: where each column differs, if it does anywhere."""
        if not len(updated):
            return {}
        flags = "".join(updated[CHANGED].to_pylist()).encode()
        grid = np.frombuffer(flags, np.uint8).reshape(len(updated), -1)[:, 1:] == ord("1")
        return {name: grid[:, at] for at, name in enumerate(self.compared) if grid[:, at].any()}

    @property
    def counts(self) -> Counts:
        return Counts(
            table=self.table.table,
            read=self.rows.read,
            rejected=int(self.rows.rejected.sum()),
            skipped=self.rows.skipped + int(self.where(Action.SKIP).sum()),
            inserted=int(self.where(Action.INSERT).sum()),
            updated=int(self.where(Action.UPDATE).sum()),
            unchanged=int(self.where(Action.UNCHANGED).sum()),
            deleted=len(self.old(Action.DELETE)),
        )

    # The statements that carry it out. In scd2, updates and deletions both close a version.

    @property
    def keeps_history(self) -> bool:
        return isinstance(self.table.write, Scd2)

    @cached_property
    def to_delete(self) -> pa.Table:
        return self.old() if self.keeps_history else self.old(Action.DELETE)

    @cached_property
    def to_update(self) -> tuple[pa.Table, Part]:
        """The old rows, and their new values in just the columns that are set."""
        if isinstance(mode := self.table.write, Scd2):
            old = self.old(Action.UPDATE, Action.DELETE)
            closed = self._constant(mode.valid_to, self.history.get("closed"), len(old))
            return old, Part(to_ints(old[ROW]), pa.table(closed))
        old = self.old(Action.UPDATE)
        audit = [name for name in self.written if self.table.columns[name].is_audit]
        return old, self._part(to_ints(old[ROW]), [*self.changed_cells(old), *audit])

    @cached_property
    def to_insert(self) -> list[Part]:
        parts = [self._part(np.flatnonzero(self.where(Action.INSERT)), self.written)]
        if isinstance(mode := self.table.write, Scd2):
            old, span = self.old(Action.UPDATE), (mode.valid_from, mode.valid_to)
            old = old.take(np.argsort(to_ints(old[ROW])))
            absent = set(self.target.columns) - {*self.written, *span}
            carried = {
                n: old[n] for n in self.target.names(sorted(absent)) if n in old.column_names
            }
            parts.append(_beside(self._part(to_ints(old[ROW]), self.written), carried))
            for name, key in zip(span, ("valid_from", "valid_to"), strict=True):
                value = self.history.get(key)
                parts = [_beside(p, self._constant(name, value, len(p.positions))) for p in parts]
        return [part for part in parts if len(part.positions)]

    def _part(self, positions: Ints, fields: list[str]) -> Part:
        values = self.rows.values.select(fields).rename_columns(self.target.names(fields))
        in_order = np.array_equal(positions, np.arange(len(self.rows)))
        return Part(positions, values if in_order else values.take(positions))

    def _constant(self, field: str, value: Any, length: int) -> dict[str, pa.Array]:
        one = pa.scalar(value, pa.timestamp("us") if value is None else None)
        return {self.target.columns[field].name: pa.repeat(one, length)}

    def pending(self, field: str) -> Mask:
        """Where a lookup's value stands in for an id that the parent has yet to be given."""
        if pending_of(field) not in self.rows:
            return np.zeros(len(self.rows), dtype=bool)
        return to_mask(self.rows[pending_of(field)])

    def fingerprint(self) -> bytes:
        """Differs whenever a load would do something other than what this previews."""
        old = self.labelled.select([ACTION, ROW, DIGEST]).cast(_LABELS)
        order = pc.sort_indices(old, [(name, "ascending") for name in old.column_names])
        looked_up = [
            as_text(only(self.rows[name], ~self.pending(name)))
            for name in self.written
            if self.table.columns[name].lookup
        ]
        hashed = hashlib.sha256(repr(self.target.live).encode())
        hashed.update(np.where(self.rows.rejected, -1, self.action).astype(np.int8).tobytes())
        for text in (*old.take(order).columns, *looked_up):
            lines = pa.ListArray.from_arrays([0, len(text)], whole(text).fill_null(""))
            hashed.update(pc.binary_join(lines, "\n")[0].as_buffer())
        return hashed.digest()


_LABELS = pa.schema([(name, pa.string()) for name in (ACTION, ROW, DIGEST)])


def compared_columns(table: Table, written: list[str]) -> list[str]:
    apart = (*table.write.key, table.write.hard_delete)
    return [name for name in written if name not in apart and not table.columns[name].is_audit]


def marked_gone(table: Table, rows: Rows) -> Mask:
    """The rows that `hard_delete` marks."""
    marker = table.write.hard_delete
    if marker is None or marker not in rows:
        return np.zeros(len(rows), dtype=bool)
    return to_mask(
        rows[marker] if table.columns[marker].type == "boolean" else rows[marker].is_valid()
    )


def _beside(part: Part, columns: Mapping[str, pa.Array]) -> Part:
    own = dict(zip(part.values.column_names, part.values.columns, strict=True))
    return Part(part.positions, pa.table(own | dict(columns)))
