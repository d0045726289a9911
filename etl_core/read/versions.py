"""A file after its corrections: an upload's rows, with those that its download left behind."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from etl_core.config.choices import Choices
from etl_core.config.jobs import Table
from etl_core.model import Model
from etl_core.read.row_pairing import Pairs
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask, find_rows

CORRECTION = "correction"
"""The kind of stamp on a marked-up workbook and on rejected rows."""


class HandedOut(Model):
    """What a download held. Rows are given by table, as `places`."""

    choices: Choices
    rows: dict[str, list[int]] | None = None
    """None where it held every row of the run's upload."""
    faults: dict[str, dict[str, list[int]]] = {}
    """By table and column, the rows that had an error there."""


@dataclass(frozen=True)
class TrackedRows:
    """A table's rows before any step, and what each of them was in earlier versions."""

    rows: Rows
    ids: Ints
    """A row keeps its id through every correction."""
    carried: Mask
    """It comes from an earlier upload."""
    edited: Mask
    """It has been changed in some download."""

    @classmethod
    def of(cls, table: Table, rows: Rows) -> "TrackedRows":
        nothing = np.zeros(len(rows), dtype=bool)
        return cls(rows, places(table, rows), nothing, nothing)

    def only(self, mask: Mask) -> "TrackedRows":
        rows = without(self.rows, ~mask)
        flags = (self.carried[mask], self.edited[mask])
        return TrackedRows(replace(rows, read=len(rows), skipped=0), self.ids[mask], *flags)

    def in_order_of(self, earlier: "TrackedRows") -> "TrackedRows":
        """Put corrected rows back in their places, for windows. New ones go above the next."""
        at = find_rows([pa.array(self.ids)], [pa.array(earlier.ids)])
        known = np.flatnonzero(at >= 0)
        slots = np.append(at[known], len(earlier.ids))[np.searchsorted(known, np.arange(len(at)))]
        order = np.argsort(slots, kind="stable")
        flags = (self.carried[order], self.edited[order])
        return TrackedRows(self.rows.take(order), self.ids[order], *flags)

    def find(self, table: Table, rows: Rows) -> Ints:
        """Return where each of some later stage's rows is among these."""
        own = places(table, self.rows)
        order = np.argsort(own)
        return order[np.searchsorted(own[order], places(table, rows))]


@dataclass(frozen=True)
class Version:
    first_run: str
    """The run of the file as it was first uploaded."""
    tables: Mapping[str, TrackedRows]
    completes: str | None = None
    """The run whose download this upload is."""
    doubts: tuple[Problem, ...] = ()
    """The notices of the upload's own doubtful rows."""
    carried_doubts: tuple[Problem, ...] = ()
    """Those of earlier uploads that have not been loaded, whose rows this one brings in."""


def places(table: Table, rows: Rows) -> Ints:
    """Number rows by where they are in their file: the sheet, the grid's column and the row."""
    values = table.unpivot.value if table.unpivot else ("",)
    names = ("!".join(map(str, (o.sheet, *map(o.columns.get, values)))) for o in rows.origins)
    origins = np.array([zlib.crc32(name.encode()) >> 1 for name in names], dtype=np.int64)
    return origins[rows.origin] << 32 | rows.row


def without(rows: Rows, mask: Mask) -> Rows:
    """Take rows out, and their errors with them. The counts are left to the caller."""
    rest = rows.take(np.flatnonzero(~mask))
    if not (mask & rows.rejected).any():
        return rest
    bad = np.flatnonzero(rest.rejected)
    cells = {
        cell
        for field in (None, *rest.faulty)
        for cell in zip(*(part.to_pylist() for part in rest.cells(bad, field)[::2]), strict=True)
    }
    theirs = [(error.sheet, error.row) in cells for error in rows.errors]
    return replace(rest, errors=rows.errors.filter(pa.array(theirs, pa.bool_())))


def corrected(
    table: Table, rows: Rows, held: TrackedRows, pairs: Pairs, file_hash: str
) -> TrackedRows:
    """Track an upload's rows, given the rows that its download held."""
    new_ids = places(table, rows) ^ int(file_hash[:15], 16)
    ids = np.where(pairs.earlier < 0, new_ids, np.append(held.ids, 0)[pairs.earlier])
    edited = ~pairs.same | np.append(held.edited, True)[pairs.earlier]
    return TrackedRows(rows, ids, np.zeros(len(rows), dtype=bool), edited)


def joined(left: TrackedRows, upload: TrackedRows, run_id: str) -> TrackedRows:
    """Put the rows that a download left behind ahead of its own, under the name of their run."""
    old, new = left.rows, upload.rows
    if not len(old):
        return upload
    further_back = set(old.origin[left.carried].tolist())
    origins = [
        o if at in further_back else replace(o, sheet=f"Run {run_id[:8]} {o.sheet or ''}".strip())
        for at, o in enumerate(old.origins)
    ]
    # The sheet is renamed in errors too, or they would point at the upload's cells.
    renamed = {a.sheet: b.sheet for a, b in zip(old.origins, origins, strict=True)}
    errors = [
        replace(e, sheet=renamed[e.sheet], message=f"Run {run_id[:8]}, {e.message}")
        for e in old.errors
    ]
    rows = replace(
        new,
        values=pa.concat_tables([old.values, new.values], promote_options="default"),
        origins=(*new.origins, *origins),
        origin=np.concatenate([old.origin + len(new.origins), new.origin]),
        row=np.concatenate([old.row, new.row]),
        rejected=np.concatenate([old.rejected, new.rejected]),
        faulty={
            name: np.concatenate([old.is_faulty(name), new.is_faulty(name)])
            for name in {*old.faulty, *new.faulty}
        },
        read=new.read + len(old),
        errors=new.errors + errors,
    )
    return TrackedRows(
        replace(rows, values=rows.values.combine_chunks()),
        np.concatenate([left.ids, upload.ids]),
        np.concatenate([np.ones(len(old), dtype=bool), upload.carried]),
        np.concatenate([left.edited, upload.edited]),
    )
