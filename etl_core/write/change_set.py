"""What a load does to one table."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.databases import DIGEST, ROW, Target
from etl_core.databases.transfer import concat
from etl_core.results.details import Counts
from etl_core.results.private_names import pending_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, only, to_ints, to_mask, whole
from etl_core.tabular.display import as_text
from etl_core.write.deletions import Deletions
from etl_core.write.modes.changes import Part
from etl_core.write.modes.diff_query import ACTION, CHANGED, Action


@dataclass(frozen=True)
class ChangeSet:
    table: Table
    target: Target
    rows: Rows
    action: Ints
    """For each of the file's rows."""
    labelled: pa.Table
    """The images of the table's rows that the file's rows update or delete, with ACTION, ROW,
    CHANGED and DIGEST. Those of rejected rows are still here."""
    was_empty: bool
    deletions: Deletions | None = None
    """The table's other rows that are deleted."""
    stamps: Mapping[str, Any] = field(default_factory=dict)
    """What the mode has settled for the columns that it fills."""

    is_whole_file: ClassVar[bool] = True
    """Whether `rows` are all of the file's, so that it matters which it lacks."""

    def with_rows(self, rows: Rows) -> "ChangeSet":
        """Swap in the same rows in the same order, with more of them rejected or resolved."""
        return self if rows is self.rows else replace(self, rows=rows)

    def where(self, *actions: Action) -> Mask:
        wanted = np.zeros(len(Action), dtype=bool)
        wanted[list(actions)] = True
        return wanted[self.action] & ~self.rows.rejected

    def old(self, *actions: Action) -> pa.Table:
        """Return the images of all the table's rows with these actions, fetching any left."""
        if self.deletions and Action.DELETE in actions:
            return concat([self.matched(*actions), self.deletions.rows])
        return self.matched(*actions)

    def matched(self, *actions: Action) -> pa.Table:
        """Like `old`, without `deletions`."""
        if not len(self.labelled):
            return self.labelled
        row = to_ints(self.labelled[ROW])
        rejected = np.append(self.rows.rejected, False)[row]
        return self.labelled.filter(np.isin(to_ints(self.labelled[ACTION]), actions) & ~rejected)

    @property
    def written(self) -> list[str]:
        return [name for name in self.target.columns if name in self.rows]

    @property
    def audited(self) -> list[str]:
        return [name for name in self.written if self.table.columns[name].is_audit]

    @property
    def compared(self) -> list[str]:
        return compared_columns(self.table, self.written)

    def changed_cells(self, updated: pa.Table) -> dict[str, Mask]:
        """Mark the changed cells of rows from `old(Action.UPDATE)`, for each column with any."""
        if not len(updated):
            return {}
        flags = "".join(updated[CHANGED].to_pylist()).encode()
        grid = np.frombuffer(flags, np.uint8).reshape(len(updated), -1)[:, 1:] == ord("1")
        return {name: grid[:, at] for at, name in enumerate(self.compared) if grid[:, at].any()}

    @property
    def counts(self) -> Counts:
        others = self.deletions.summary.count if self.deletions else 0
        return Counts(
            table=self.table.table,
            read=self.rows.read,
            rejected=int(self.rows.rejected.sum()),
            skipped=self.rows.skipped + int(self.where(Action.SKIP).sum()),
            inserted=int(self.where(Action.INSERT).sum()),
            updated=int(self.where(Action.UPDATE).sum()),
            unchanged=int(self.where(Action.UNCHANGED).sum()),
            deleted=len(self.matched(Action.DELETE)) + others,
        )

    # The statements that carry it out

    @cached_property
    def to_delete(self) -> pa.Table:
        return self.old(*self.table.write.deletes)

    @cached_property
    def to_update(self) -> tuple[pa.Table, Part]:
        return self.table.write.to_update(self)

    @cached_property
    def to_insert(self) -> list[Part]:
        return [part for part in self.table.write.to_insert(self) if len(part.positions)]

    def part(self, positions: Ints, fields: list[str]) -> Part:
        values = self.rows.values.select(fields).rename_columns(self.target.names(fields))
        in_order = np.array_equal(positions, np.arange(len(self.rows)))
        return Part(positions, values if in_order else values.take(positions))

    def twins(self, rows: pa.Table, action: Action) -> pa.Table | None:
        """Return the rows that stay although they are just like one of these.

        None where one statement can single these out. A mode treats equal rows alike.
        """
        return None

    def pending(self, field: str) -> Mask:
        """Mark where a lookup's value stands in for an id that the parent has yet to be given."""
        if pending_of(field) not in self.rows:
            return np.zeros(len(self.rows), dtype=bool)
        return to_mask(self.rows[pending_of(field)])

    def fingerprint(self) -> bytes:
        """Hash the change set, so that a load can tell whether it is the one previewed."""
        old = self.labelled.select([ACTION, ROW, DIGEST]).cast(_LABELS)
        order = pc.sort_indices(old, [(name, "ascending") for name in old.column_names])
        looked_up = [
            as_text(only(self.rows[name], ~self.pending(name)))
            for name in self.written
            if self.table.columns[name].lookup
        ]
        deleted = self.deletions and (
            self.deletions.summary.count,
            self.deletions.summary.checksums,
        )
        hashed = hashlib.sha256(repr((self.target.live, deleted)).encode())
        hashed.update(np.where(self.rows.rejected, -1, self.action).astype(np.int8).tobytes())
        hashed.update(self.rows.row.tobytes())  # which rows are skipped may depend on other runs
        for text in (*old.take(order).columns, *looked_up):
            lines = pa.ListArray.from_arrays([0, len(text)], whole(text).fill_null(""))
            hashed.update(pc.binary_join(lines, "\n")[0].as_buffer())
        return hashed.digest()


_LABELS = pa.schema([(name, pa.string()) for name in (ACTION, ROW, DIGEST)])


def compared_columns(table: Table, written: list[str]) -> list[str]:
    apart = (*table.write.key, table.write.hard_delete)
    compared = written if table.write.updates else []
    return [name for name in compared if name not in apart and not table.columns[name].is_audit]


def marked_gone(table: Table, rows: Rows) -> Mask:
    """Mark the rows that `hard_delete` marks."""
    marker = table.write.hard_delete
    if marker is None or marker not in rows:
        return np.zeros(len(rows), dtype=bool)
    return to_mask(
        rows[marker] if table.columns[marker].type == "boolean" else rows[marker].is_valid()
    )
