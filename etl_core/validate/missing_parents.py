"""Foreign keys and `references`, and the rows that go when a related row is rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from etl_core.databases import ROW
from etl_core.results.codes import Code
from etl_core.results.private_names import names_of, part_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Mask, join, occurrence, present, row_codes, to_ints
from etl_core.tabular.display import as_text
from etl_core.validate.dependent_rows import DependentRows
from etl_core.validate.links import Link
from etl_core.validate.parent_rows import fetch_parents, linked_fields, orphans, position_among
from etl_core.wording import listed
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.table_context import TableContext

_STAYING = (Action.INSERT, Action.UPDATE, Action.UNCHANGED)


def _code(link: Link) -> Code:
    return "missing_parent" if link.kind == "key" else "unknown_reference"


def reject_orphans(
    context: TableContext, change: ChangeSet, link: Link, parent: ChangeSet | None
) -> ChangeSet:
    """Reject rows whose parent is neither in its table nor among this load's good rows."""
    rows = change.rows
    if not all(field in rows for field in link.fields):
        return change
    place = f"{link.parent.name}.{listed(link.parent_columns)}"
    cause, given = f"expected a value that is in {place}", _as_given(rows, link)
    if link.kind == "lookup":
        if link.in_job != link.child:
            return change
        # A lookup in the table itself comes before it is known which of its rows stay.
        cause = f"expected a row whose {link.take} is still in {link.child} after this load"
        link = replace(link, parent_columns=(str(link.take),), take=None)
    asked = (
        change.where(Action.INSERT, Action.UPDATE)
        if link.kind == "key"
        else change.action != Action.SKIP
    )
    for field in link.fields:
        asked = asked & present(rows[field]) & ~change.pending(field) & ~rows.is_faulty(field)
    if parent and (fields := linked_fields(link, parent)):
        good = [parent.rows[field].filter(parent.where(*_STAYING)) for field in fields]
        asked &= position_among([rows[field] for field in link.fields], good) < 0
    if not asked.any():
        return change
    missing = _not_held(context, rows, asked, link, parent)
    received = as_text(given.filter(missing))
    return change.with_rows(
        rows.reject(missing, _code(link), link.fields[0], cause, place, received=received)
    )


def _not_held(
    context: TableContext, rows: Rows, asked: Mask, link: Link, parent: ChangeSet | None
) -> Mask:
    """Mark the rows among `asked` whose values the parent's table lacks, or is about to."""
    staging = context.staged(rows, asked, link.fields, harmless=True)
    if staging and link.kind == "key" and not parent:
        names = context.target.names(link.fields)
        query = orphans(context.database, staging.table, names, link.parent, link.parent_columns)
        return context.database.rows.flag(query, len(rows)) & asked
    values = [rows[field].filter(asked) for field in link.fields]
    codes = row_codes(values)
    first = occurrence(codes) == 0
    distinct, like = [v.filter(first) for v in values], [*map(context.staged_as, link.fields)]
    held = fetch_parents(context.database, context.job.timezone, link, parent, distinct, like)
    missing = asked.copy()
    missing[asked] = ~np.isin(codes, codes[first][to_ints(held[ROW])])
    return missing


def spread_rejections(
    contexts: Mapping[str, TableContext],
    changes: Mapping[str, ChangeSet],
    dependents: Mapping[str, DependentRows],
    links: Sequence[Link],
) -> dict[str, ChangeSet]:
    """Reject what depends on rejected rows; with `reject_together`, siblings and parents too."""
    done = dict(changes)
    links = [link for link in links if link.child in done and link.in_job in done]
    before = 0
    while before != (before := sum(int(change.rows.rejected.sum()) for change in done.values())):
        for name in done:
            _reject_together(done, name, links)
            done[name] = done[name].with_rows(dependents[name].leave_out(done[name].rows))
        for link in links:
            child, parent = done[link.child], done[str(link.in_job)]
            if link.kind != "references":
                done[link.child] = follow_parent(child, link, parent)
            elif parent.rows.rejected.any():  # the table may hold the row already
                done[link.child] = reject_orphans(contexts[link.child], child, link, parent)
    return done


def _linked_values(rows: Rows, link: Link) -> list[pa.Array]:
    names = [part_of(link.fields[0], part) for part in link.parts] or link.fields
    return [rows[name] for name in names]


def _as_given(rows: Rows, link: Link) -> pa.Array:
    return rows[names_of(link.fields[0]) if link.kind == "lookup" else link.fields[0]]


def follow_parent(child: ChangeSet, link: Link, parent: ChangeSet) -> ChangeSet:
    fields = linked_fields(link, parent)
    left_out = parent.rows.rejected
    if not fields or not left_out.any() or not all(field in child.rows for field in link.fields):
        return child
    values = _linked_values(child.rows, link)
    at = position_among(values, [parent.rows[field].filter(left_out) for field in fields])
    good = position_among(
        values, [parent.rows[field].filter(~parent.rows.rejected) for field in fields]
    )
    mask = (at >= 0) & (good < 0) & ~child.rows.rejected
    detail = join(" See ", parent.rows.addresses(np.flatnonzero(left_out)[at[mask]], None), ".")
    cause = f"its row for {parent.table.table} is left out"
    received = as_text(_as_given(child.rows, link).filter(mask))
    rows = child.rows.reject(
        mask, _code(link), link.fields[0], cause, received=received, detail=detail, link="but "
    )
    return child.with_rows(rows)


def _reject_together(done: dict[str, ChangeSet], name: str, links: Sequence[Link]) -> None:
    rows, field = done[name].rows, done[name].table.reject_together
    if field is None or field not in rows or not rows.rejected.any():
        return
    grouping = rows[names_of(field) if names_of(field) in rows else field]
    bad_rows = np.flatnonzero(rows.rejected)
    # The first of each value is named, and that is one with an error of its own.
    bad_rows = bad_rows[occurrence(row_codes([grouping.take(bad_rows)])) == 0]
    related = [(name, [grouping], [grouping]), *_parents(done, name, field, grouping, links)]
    for other, theirs, ours in related:
        at = position_among(theirs, [values.take(bad_rows) for values in ours])
        mask: Mask = (at >= 0) & ~done[other].rows.rejected
        detail = join(" See ", rows.addresses(bad_rows[at[mask]], None), ".")
        cause = f"it is left out together with a bad row for {name} that has the same {field}"
        done[other] = done[other].with_rows(
            done[other].rows.reject(mask, "left_out_together", None, cause, detail=detail)
        )


def _parents(
    done: Mapping[str, ChangeSet], name: str, field: str, grouping: pa.Array, links: Sequence[Link]
) -> list[tuple[str, list[pa.Array], list[pa.Array]]]:
    """Find a column's parents, by a link or else by name, with their values and the child's."""
    linked = [
        (link.in_job, fields, _linked_values(done[name].rows, link) if link.parts else [grouping])
        for link in links
        if link.in_job and link.in_job != name and (link.child, link.fields) == (name, (field,))
        if (fields := linked_fields(link, done[link.in_job]))
    ]
    header = done[name].table.header(field)
    namesakes = [
        (other, [namesake], [grouping])
        for other, change in done.items()
        for namesake in change.table.write.key or [field]
        if other != name and namesake in change.rows and len(change.table.write.key) < 2
        if namesake == field or change.table.header(namesake) == header
    ]
    return [
        (other, [done[other].rows[theirs] for theirs in fields], ours)
        for other, fields, ours in linked or namesakes
    ]
