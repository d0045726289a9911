"""Finds, for each row of an edited download, the row that the table holds for it now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs.lookups import spelt_out
from etl_core.downloads.values import as_cells
from etl_core.read.edits import SOURCE, Edits, typed_of
from etl_core.read.remembered import cell_text
from etl_core.results.private_names import untouched_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    differing,
    flags_at,
    pair_equal_rows,
    to_ints,
)
from etl_core.validate.edit_history import EarlierUpload, KnownRows
from etl_core.validate.held_rows import HeldRows
from etl_core.write.change_set import marked_gone
from etl_core.write.table_context import TableContext

HELD = "\0held row"
"""The private column with each row's position among the held rows, or -1."""


@dataclass(frozen=True)
class MatchedEdits:
    """One table's edits, each beside the row that the table holds for it now."""

    context: TableContext
    edits: Edits
    known: KnownRows
    held: HeldRows
    found: Ints
    """For each known row, its position among the held rows, or -1."""
    identifying: Sequence[str]
    """The columns that tell rows apart, if any do."""

    @classmethod
    def of(
        cls, context: TableContext, rows: Rows, edits: Edits, earlier: Sequence[EarlierUpload]
    ) -> tuple[Self, Rows]:
        """Find the rows in the table. Return them with the edits that are yet to be made."""
        table, target = context.table, context.target
        stored = stored_fields(context, rows)
        # A lookup is followed by its parts, whether or not they are loaded too.
        fields = [name for name in spelt_out(table.columns, stored) if name in rows]
        fields = [name for name in fields if not table.columns[name].sql]
        known = KnownRows.of(edits.remembered, fields, earlier)
        typed = [name for name in stored if not table.columns[name].sql]
        identity = target.live.identity(target.names(typed)) if target.live else ()
        identifying = spelt_out(table.columns, table.write.key or target.fields(identity) or ())
        rows = _recognised(context, _spelt_as_stored(context, rows, fields), known)
        wanted = np.concatenate([to_ints(rows[SOURCE]), edits.removed])
        held = HeldRows.fetch(context, _narrowing(context, rows, known, wanted, identifying))
        found, needed = _found(known, held, wanted, identifying), wanted[wanted >= 0]
        if ((found[needed] < 0) & ~known.gone[needed]).any():  # a query may spell it otherwise
            held = HeldRows.fetch(context, None)
            found = _found(known, held, wanted, identifying)
        return cls(context, edits, known, held, found, identifying), rows

    @property
    def shown(self) -> list[str]:
        """The columns that the workbook shows, and that decide what is written."""
        return [name for name in self.edits.fields if name in self.known.latest]

    @property
    def key(self) -> list[str]:
        """The columns whose cells make up the job's key."""
        return list(self.identifying) if self.context.table.write.key else []


def stored_fields(context: TableContext, rows: Rows) -> list[str]:
    return [
        n for n in context.target.columns if n in rows and not context.table.columns[n].is_audit
    ]


def differs_of(column: str) -> str:
    """The private column beside a column: true where the file's cell is not the downloaded one."""
    return f"\0differs {column}"


def fresh_of(column: str) -> str:
    """The private column beside a column: true for an edit that no earlier upload has made."""
    return f"\0fresh {column}"


def marked_in_file(context: TableContext, rows: Rows) -> Mask:
    """Mark the rows in which this file sets the `hard_delete` marker."""
    marker = context.table.write.hard_delete or ""
    return marked_gone(context.table, rows) & ~rows.is_untouched(marker)


def texts_at(texts: pa.Array, at: Ints) -> pa.Array:
    return texts.take(pa.array(at, mask=at < 0))


def _spelt_as_stored(context: TableContext, rows: Rows, fields: Sequence[str]) -> Rows:
    """Spell the edited cells as a download would once they are loaded, so that 5.0 is 5."""
    for name in fields:
        column, values = context.table.columns[name], rows[name]
        reader = column.model_copy(update={"type": "text"}) if column.lookup else column
        text = cell_text(as_cells(values, reader), column)
        if typed_of(name) in rows:
            text = pc.if_else(rows.is_faulty(name), rows[typed_of(name)], text)
        rows = rows.with_column(typed_of(name), text)
        rows = rows.with_column(differs_of(name), pa.array(~rows.is_untouched(name)))
    return rows


def _recognised(context: TableContext, rows: Rows, known: KnownRows) -> Rows:
    """Find the new rows that an earlier upload added, and pass over the edits that it made."""
    table, source = context.table, to_ints(rows[SOURCE])
    if known.added.any():
        named = {name: table.columns[name].source for name in known.latest}
        key = spelt_out(table.columns, table.write.key)
        names = key or [n for n, s in named.items() if not s or s.kind != "file_name"]
        new, added = np.flatnonzero(source < 0), np.flatnonzero(known.added)
        at = pair_equal_rows(
            [rows[typed_of(name)].take(new) for name in names],
            [known.latest[name].take(added) for name in names],
        )
        source[new] = np.append(added, -1)[at]
        rows = rows.with_column(SOURCE, pa.array(source))
    for name, latest in known.latest.items():
        is_made = (source >= 0) & ~differing(rows[typed_of(name)], texts_at(latest, source))
        untouched = rows.is_untouched(name) | (is_made & ~rows.is_faulty(name))
        rows = rows.with_column(untouched_of(name), pa.array(untouched))
        rows = rows.with_column(fresh_of(name), pa.array(~untouched))
    return rows


def _narrowing(
    context: TableContext, rows: Rows, known: KnownRows, wanted: Ints, identifying: Sequence[str]
) -> tuple[str, pa.Array] | None:
    """Name a column, and the values that it has in every row that the edits are about."""
    table = context.table
    if len(wanted) and any(c.unique and (n,) != table.write.key for n, c in table.columns.items()):
        return None
    name = next(iter(identifying or known.latest))
    old = known.latest[name].take(wanted[wanted >= 0])
    new = rows[typed_of(name)].filter((to_ints(rows[SOURCE]) < 0) & bool(table.write.key))
    return name, pa.concat_arrays([old, new])


def _found(known: KnownRows, held: HeldRows, wanted: Ints, identifying: Sequence[str]) -> Ints:
    """Find the known rows in the table: by all their cells, or else by what tells them apart."""
    # Of equal rows, the untouched are found first, so that no two people remove one each.
    is_wanted = flags_at(wanted[wanted >= 0], len(known.ids))
    order = np.flatnonzero(~known.gone)
    order = order[np.argsort(is_wanted[order], kind="stable")]
    at = np.full(len(order), -1)
    for names in filter(None, (list(known.latest), identifying)) if len(held) else ():
        ours = [known.latest[name].take(order) for name in names]
        at = pair_equal_rows(ours, [held.texts[name] for name in names], at)
    found = np.full(len(known.ids), -1)
    found[order] = at
    return found
