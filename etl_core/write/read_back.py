"""Compares rows as they were sent with what the table then holds, where triggers may differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.results.problems import Problems
from etl_core.tabular.arrays import Ints, Mask, find_rows, join, occurrence, row_codes, to_mask
from etl_core.tabular.display import as_text
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes.changes import Part
from etl_core.write.statements import Writer


@dataclass(frozen=True)
class Difference:
    column: str
    at: Ints
    """Positions among the rows that were sent."""
    held: pa.Array
    """The images of the table's values there."""


def differences(writer: Writer, sent: pa.Table, held: pa.Table) -> list[Difference]:
    """Find the cells of `sent` that the table's rows, `held`, have otherwise."""
    sent = writer.as_stored(sent)
    partner = _partners(writer, sent, held)
    paired = np.flatnonzero(partner >= 0)
    found = []
    for name in sent.column_names if len(paired) else ():
        values = held[name].take(partner[paired])
        if (mask := unequal(as_text(sent[name]).take(paired), as_text(values))).any():
            found.append(Difference(name, paired[mask], values.filter(mask)))
    return found


def unequal(left: pa.Array, right: pa.Array) -> Mask:
    """Compare texts, with null equal to null."""
    differs = pc.not_equal(left, right)
    return to_mask(pc.coalesce(differs, pc.xor(left.is_null(), right.is_null())))


def _partners(writer: Writer, sent: pa.Table, held: pa.Table) -> Ints:
    """Find each sent row's position in `held`, or -1.

    Rows pair up by their key, and the rest by the columns that came through whole. Among equals,
    the order of writing decides.
    """
    partner, is_free = np.full(len(sent), -1), np.ones(len(held), dtype=bool)
    texts = {n: (as_text(sent[n]), as_text(held[n])) for n in sent.column_names}

    def pair_by(names: Sequence[str]) -> None:
        sides = np.flatnonzero(partner < 0), np.flatnonzero(is_free)
        if not all(map(len, sides)):
            return
        columns = [pa.concat_arrays([*map(pa.Array.take, texts[n], sides)]) for n in names]
        codes = row_codes(columns) if names else np.zeros(sum(map(len, sides)), np.int64)
        numbered = (
            [pa.array(c), pa.array(occurrence(c))] for c in np.split(codes, [len(sides[0])])
        )
        match = find_rows(*numbered)
        partner[sides[0][match >= 0]] = sides[1][match[match >= 0]]
        is_free[partner[partner >= 0]] = False

    if key := [name for name in writer.identity(sent) or writer.key if name in texts]:
        pair_by(key)
    is_in_order = writer.database.capabilities.returns_inserted or all(
        writer.schema[name].is_identity for name in writer.schema.primary_key
    )
    if not is_in_order:
        pair_by(list(texts))
    pair_by([name for name, (ours, theirs) in texts.items() if ours.sort().equals(theirs.sort())])
    pair_by([])
    return partner


def rewritten_cells(writer: Writer, change: ChangeSet, sent: Part, held: pa.Table) -> Problems:
    """Report each of the file's values that a trigger changed on its way into the table."""
    if not writer.schema.has_triggers:
        return Problems()
    fields = dict(zip(change.target.names(change.written), change.written, strict=True))
    values = sent.values.select([name for name in sent.values.column_names if name in fields])
    notices = []
    for cells in differences(writer, values, held) if values.num_columns else ():
        at, field = sent.positions[cells.at], fields[cells.column]
        stored = writer.database.dialect.as_text(cells.held, writer.schema[cells.column])
        quoted = pc.binary_join_element_wise('"', pc.utf8_slice_codeunits(stored, 0, 80), '"', "")
        notices.append(
            change.rows.problems(
                at,
                "value_adjusted",
                field,
                "a trigger changed it",
                received=as_text(change.rows[field].take(at)),
                detail=join(" The table has ", quoted.fill_null("no value"), "."),
                link="but ",
            )
        )
    return Problems.concat(notices)
