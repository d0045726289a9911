"""Finds the edits that clash with someone else's, or that the job's mode does not allow.

Each cell has three values: the one downloaded, the file's and the table's. They are compared as
`cell_text`. A cell is written only if the file changed it, and nobody else did.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.edits import SOURCE, typed_of
from etl_core.results.private_names import untouched_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    differing,
    find_rows,
    flags_at,
    join,
    only,
    present,
    to_ints,
    to_mask,
)
from etl_core.validate.edit_matching import HELD, MatchedEdits, differs_of, marked_in_file, texts_at
from etl_core.wording import counted

_AGAIN = " To change it, start again from the table as it is now."
_MOST_NOTICES = 100


def without_conflicts(matched: MatchedEdits, rows: Rows) -> Rows:
    """Reject the rows with an edit that cannot be made, and mark the cells that are to change."""
    rows = _noting_earlier(matched, rows)
    mode, name = matched.context.table.write, matched.context.table.table
    source = to_ints(rows[SOURCE])
    at, is_old = np.append(matched.found, -1)[source], source >= 0
    if mode.key and not is_old.all():
        keys = [
            [rows[typed_of(n)] for n in matched.key],
            [matched.held.texts[n] for n in matched.key],
        ]
        at = np.where(is_old, at, find_rows(*keys))
    rows = rows.with_column(HELD, pa.array(at))
    going = marked_in_file(matched.context, rows)
    lost = is_old & (at < 0) & ~going
    deed = "deleted" if matched.identifying else "changed or deleted"
    original = matched.edits.original
    for field in matched.known.latest:
        mine, theirs = rows[typed_of(field)], texts_at(matched.held.texts[field], at)
        was, seen = (
            texts_at(t[field], source) for t in (matched.known.downloaded, matched.known.seen)
        )
        edited = ~rows.is_untouched(field) & ~going
        changed = edited & (at >= 0) & (field in matched.shown) & differing(mine, theirs)
        rows = rows.with_column(untouched_of(field), pa.array(~changed & (is_old | (at >= 0))))
        cause = f"someone has {deed} this row {original.since}"
        detail = join(f" {original.name.capitalize()} had ", _quoted(was), ".")
        rows = _reject(rows, edited & lost, field, cause, detail)
        cause = f"{name} has a row with this key already"
        detail = join(" There it is ", _quoted(theirs), f".{_AGAIN}")
        rows = _reject(rows, changed & ~is_old, field, cause, detail)
        if not mode.edits_rows:
            cause = "this job only adds rows, so it cannot change one that is in the table"
            rows = _reject(rows, changed, field, cause, join(" It stays ", _quoted(theirs), "."))
        elif field in matched.key and not mode.removes_missing:
            cause = "this job removes no key, so a row that is in the table must keep its own"
            detail = join(" It was ", _quoted(theirs), ". Put a new row on a line of its own.")
            rows = _reject(rows, changed, field, cause, detail)
        clashes = changed & differing(theirs, was) & differing(theirs, seen)
        detail = join(
            " It was ",
            _quoted(was),
            f" {original.within}, and is ",
            _quoted(theirs),
            f" now.{_AGAIN}",
        )
        rows = _reject(rows, clashes, field, "someone else has changed this cell too", detail)
    if (going := going & is_old & (at >= 0)).any():
        changes = changes_by_others(matched, source, at)
        cause = "someone else has changed this row, so it is not removed"
        rows = _reject(rows, going & present(changes), str(mode.hard_delete), cause, changes)
    return rows


def changes_by_others(matched: MatchedEdits, source: Ints, at: Ints) -> pa.Array:
    """Describe how each of these rows differs from what this person saw. Null: it does not."""
    texts, original = [pa.nulls(len(at), pa.string())], matched.edits.original
    for name in matched.shown:
        was, now = (
            texts_at(matched.known.seen[name], source),
            texts_at(matched.held.texts[name], at),
        )
        text = join(f" In {name}, {original.name} had ", _quoted(was), ", and the table has ")
        texts.append(only(join(text, _quoted(now), "."), differing(was, now)))
    joined = join(*texts)
    return only(joined, differing(joined, ""))


def _noting_earlier(matched: MatchedEdits, rows: Rows) -> Rows:
    """Say where the file lacks an edit that an earlier upload made: it is not taken back."""
    known, source = matched.known, to_ints(rows[SOURCE])
    for name in matched.shown:
        was = known.downloaded[name]
        stale = present(was) & differing(was, known.latest[name]) & ~known.gone
        stale[source[(source >= 0) & to_mask(rows[differs_of(name)])]] = False
        stale[matched.edits.removed] = False
        for at in np.flatnonzero(stale)[:_MOST_NOTICES].tolist():
            message = (
                f"{describe_row(matched, at)} has {name} as it was downloaded, but an earlier "
                f'upload of this download made it "{known.latest[name][at]}". That stays.{_AGAIN}'
            )
            rows = rows.note("unusual_rows", message)
    back = known.gone & ~known.added & ~flags_at(matched.edits.removed, len(known.ids))
    absent = known.added & ~known.gone & ~flags_at(source[source >= 0], len(known.ids))
    if back.any() and matched.context.table.write.removes_missing:
        what = f"removed {counted(back.sum(), 'row')} that this file has. That stays so."
        rows = rows.note("unusual_rows", f"An earlier upload of this download {what}")
    if absent.any():
        what = f"added {counted(absent.sum(), 'row')} that this file lacks. That stays so."
        rows = rows.note("unusual_rows", f"An earlier upload of this download {what}")
        cause = (
            "it cannot be told from an edit of a row that an earlier upload of this download "
            "added. Start again from the table as it is now"
        )
        unclear = (source < 0) & (not matched.context.table.write.key)
        rows = rows.blame(unclear, "edit_conflict", None, cause)
    return rows


def describe_row(matched: MatchedEdits, at: int) -> str:
    names = matched.identifying or matched.shown[:3]
    values = ", ".join(f'{name} "{matched.known.latest[name][at]}"' for name in names)
    return f"The row with {values}"


def _quoted(texts: pa.Array) -> pa.Array:
    return pc.if_else(differing(texts.fill_null(""), ""), join('"', texts, '"'), "empty")


def _reject(rows: Rows, mask: Mask, field: str, cause: str, detail: pa.Array) -> Rows:
    if not mask.any():
        return rows
    typed = rows[typed_of(field)].filter(mask)
    received = only(typed, differing(typed, ""))
    return rows.reject(
        mask,
        "edit_conflict",
        field,
        cause,
        received=received,
        detail=detail.filter(mask),
        link="but ",
    )
