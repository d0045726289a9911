"""`lookup`: turns names in the file into a parent's ids, one query for each column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.config.jobs import Table
from etl_core.databases import Database
from etl_core.read.types.stored import from_database
from etl_core.results.private_names import names_of, part_of, pending_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    find_rows,
    join,
    occurrence,
    only,
    present,
    put,
    row_codes,
    to_ints,
    to_mask,
)
from etl_core.tabular.display import as_text
from etl_core.validate.links import Link
from etl_core.validate.parent_matches import Names, Search, preferred
from etl_core.validate.parent_rows import linked_fields, position_among
from etl_core.validate.rules import suggestions
from etl_core.write.change_set import ChangeSet, marked_gone
from etl_core.write.modes import Action
from etl_core.write.statements import RowsNotWritten
from etl_core.write.table_context import TableContext

_MOST_CANDIDATES = 20_000
_MOST_HINTED_GROUPS = 20


def look_up(context: TableContext, link: Link, parent: ChangeSet | None, rows: Rows) -> Rows:
    field, zone = link.fields[0], context.job.timezone
    column = context.table.columns[field]
    assert column.lookup
    match, main = column.lookup.main_part(field)
    place = f"{link.parent.name}.{link.parent[match].name}"
    values = {p: rows[p] if p in rows else pa.nulls(len(rows), pa.string()) for p in link.parts}
    shown = {p: as_text(rows[names_of(p)] if names_of(p) in rows else values[p]) for p in values}
    rows = replace(rows, shown_at={**rows.shown_at, field: rows.shown_at.get(main, main)})
    rows, asked = _without_gaps(context.table, rows, field, main, values)

    names = Names.of([only(values[part], asked) for part in link.parts], _is_new(rows, link))
    search = Search(context.database, zone, link, parent, names)
    matches = search.matches()
    # Rows that agree on what is taken are one match.
    matches = matches.filter(occurrence(row_codes(matches.columns)) == 0)
    at = to_ints(matches["name"])
    count = np.bincount(at, minlength=len(names))[names.of_row]
    chosen = np.zeros(len(names), dtype=np.int64)
    chosen[at] = np.arange(len(at))
    picks = pa.array(chosen[names.of_row], mask=count != 1)
    for part in link.parts:
        rows = rows.with_column(part_of(field, part), values[part])
    rows = rows.with_column(names_of(field), _joined(list(shown.values())))
    rows = rows.with_column(field, from_database(matches["take"], column, zone).take(picks))
    rows = rows.with_column(pending_of(field), matches["pending"].take(picks))

    unknown, failed = asked & (count == 0), asked & ~present(rows[field])
    for mask, wanted, ending in (
        (unknown, f"a value that is in {place}", ""),
        (count > 1, f"a value that is in {place} only once", ", but several rows have it"),
        (failed & (count == 1), f"its {link.take} in {link.parent.name} to be {column.wanted}", ""),
    ):
        if not mask.any():
            continue
        others = [
            join(f'{context.table.header(part)} "', text.filter(mask), '"')
            for part, text in shown.items()
            if part != main
        ]
        cause = join(f"expected {wanted}", *([" for ", _joined(others)] if others else []), ending)
        near, hints = _hints(search, main, mask) if mask is unknown else (None, "")
        rows = rows.reject(
            mask,
            "unknown_reference",
            main,
            cause if others else cause.as_py(),
            place,
            received=shown[main].filter(mask),
            detail=hints,
            suggestions=near,
        )
    # The column's own rules have nothing to add where a part has its error.
    spoilt = rows.is_faulty(*link.parts) & (present(values[main]) | (main != field))
    return replace(rows, faulty={**rows.faulty, field: rows.is_faulty(field) | spoilt})


def _without_gaps(
    table: Table, rows: Rows, field: str, main: str, values: dict[str, pa.Array]
) -> tuple[Rows, Mask]:
    """Reject the empty parts of a name that is given or needed. Mark the rows to look up."""
    wanted = present(values[main])
    if main != field:  # the error belongs to a cell, and this column has none
        wanted |= field in table.write.needed or (
            table.columns[field].required & ~marked_gone(table, rows)
        )
    wanted &= ~rows.is_untouched(field)
    for part, given in values.items():
        empty, cause = wanted & ~present(given), f"expected a value, to look up {field} with"
        nothing = pa.nulls(int(empty.sum()), pa.string())
        rows = rows.reject(empty, "broken_rule", part, cause, "a value", received=nothing)
    return rows, wanted & ~rows.is_faulty(*values)


def _is_new(rows: Rows, link: Link) -> Mask:
    pending = [to_mask(rows[pending_of(p)]) for p in link.parts if pending_of(p) in rows]
    return np.asarray(np.logical_or.reduce([np.zeros(len(rows), dtype=bool), *pending]))


def _joined(texts: Sequence[pa.Array]) -> pa.Array:
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, ", ")


def resolve(
    database: Database, change: ChangeSet, link: Link, parent: ChangeSet, timezone: str
) -> ChangeSet:
    """Swap the stand-ins for the ids that the parent was given, once it is written."""
    field, rows = link.fields[0], change.rows
    pending = change.pending(field) & change.where(Action.INSERT, Action.UPDATE)
    if not pending.any():
        return change
    # A part that is a lookup has been resolved before this one.
    parts = [p if p != field and pending_of(p) in rows else part_of(field, p) for p in link.parts]
    names = Names.of([rows[part].filter(pending) for part in parts], ~pending[pending])
    matches = Search(database, timezone, link, parent, names).held(written=True)
    if len(gone := parent.to_delete) and link.take in gone.column_names:
        # The rows that these replace stay until their children have been pointed elsewhere.
        old = database.dialect.as_text(gone[link.take], link.parent[str(link.take)])
        staying = ~to_mask(pc.is_in(matches["take"], old))
        matches = matches.filter(preferred(to_ints(matches["name"]), staying))
    at = find_rows([pa.array(names.of_row)], [matches["name"]])
    ids = from_database(matches["take"], change.table.columns[field], timezone)
    if (at < 0).any() or ids.null_count or len(matches) > len(names):
        raise RowsNotWritten
    return change.with_rows(rows.with_column(field, put(rows[field], pending, ids.take(at))))


def _hints(search: Search, main: str, unknown: Mask) -> tuple[pa.Array, pa.Array]:
    """Suggest values for the main part, from the rows that have the same other parts."""
    link, parent, at = search.link, search.parent, search.names.of_row[unknown]
    given = [part.take(at) for part in search.names.parts]
    position = link.parts.index(main)
    groups, known = _candidates(search, position, given, search.names.is_new[at])
    near, hints = pa.nulls(len(at), pa.list_(pa.string())), pa.repeat("", len(at))
    for group, choices in enumerate(known):
        mask = groups == group
        found = suggestions(
            as_text(given[position].filter(mask)), choices.drop_null().to_pylist(), 3
        )
        near, hints = put(near, mask, found[0]), put(hints, mask, found[1])
    if not (parent and (fields := linked_fields(link, parent))):
        return near, hints
    rejected = [parent.rows[field].filter(parent.rows.rejected) for field in fields]
    left_out, note = (
        position_among(given, rejected) >= 0,
        f" Its row for {link.parent.name} is left out.",
    )
    return only(near, ~left_out), pc.if_else(left_out, note, hints)


def _candidates(
    search: Search, position: int, given: Sequence[pa.Array], is_new: Mask
) -> tuple[Ints, list[pa.Array]]:
    """Group names by their other parts. Return each one's group, and the first groups' choices."""
    link, parent, database = search.link, search.parent, search.database
    columns, others = list(link.parent_columns), [*given[:position], *given[position + 1 :]]
    match = link.parent[columns.pop(position)]
    if others:
        names = Names.of(others, is_new)
        wider = replace(link, parent_columns=tuple(columns), take=match.name)
        rows = replace(search, link=wider, names=names).matches()
        rows = rows.filter(~to_mask(rows["pending"]))
        groups = range(min(len(names), _MOST_HINTED_GROUPS))
        chosen = (rows["take"].filter(to_ints(rows["name"]) == group) for group in groups)
        return names.of_row, [choices[:_MOST_CANDIDATES] for choices in chosen]
    known = [pa.array([], pa.string())]
    if (live := parent.target.live if parent else link.parent) and live.find(match.name):
        query = sa.select(live.relation().c[match.name]).limit(_MOST_CANDIDATES)
        known.append(database.dialect.as_text(database.rows.fetch(query).column(0), match))
    if parent and (fields := linked_fields(link, parent)):
        in_file = as_text(parent.rows[fields[0]]).filter(~parent.rows.rejected)
        known.append(in_file[:_MOST_CANDIDATES])
    return np.zeros(len(is_new), dtype=np.int64), [pa.concat_arrays(known)]
