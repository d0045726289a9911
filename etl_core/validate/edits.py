"""Holds a download's edits against what the table holds now, and makes their change set.

Each cell has three values: the one downloaded, the file's and the table's. They are compared as
`cell_text`. A cell is written only if the file changed it, and nobody else did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import DIGEST, ROW, digest
from etl_core.downloads.values import as_cells
from etl_core.read.edits import SOURCE, Edits, typed_of
from etl_core.read.remembered import cell_text
from etl_core.results.problems import Problem, Problems
from etl_core.results.rows import Rows, untouched_of
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    differing,
    find_rows,
    flags_at,
    join,
    only,
    overlaid,
    pair_rows,
    present,
    to_ints,
    to_mask,
)
from etl_core.tabular.display import as_text
from etl_core.validate.edit_history import Known, Written, written_edits
from etl_core.validate.held_rows import HeldRows
from etl_core.wording import counted
from etl_core.write.change_set import ChangeSet, marked_gone
from etl_core.write.edit_set import EditSet, InPlace
from etl_core.write.modes import Action, DiffQuery
from etl_core.write.modes.diff_query import ACTION, CHANGED
from etl_core.write.table_context import TableContext

_HELD = "\0held row"
_AGAIN = " Download the table again to change it."
_MOST_NOTICES = 100


@dataclass(frozen=True)
class Merge:
    """One table's edits, each beside the row that the table holds for it now."""

    context: TableContext
    edits: Edits
    known: Known
    held: HeldRows
    found: Ints
    """For each known row, its position among the held rows, or -1."""
    handle: Sequence[str]
    """The columns that tell rows apart, if any do."""

    @classmethod
    def of(
        cls, context: TableContext, rows: Rows, edits: Edits, earlier: Sequence[Written]
    ) -> tuple["Merge", Rows]:
        """Find the rows in the table. Return them with their conflicts rejected."""
        table, target = context.table, context.target
        fields = [n for n in target.columns if n in rows and not table.columns[n].is_audit]
        known = Known.of(edits.remembered, fields, earlier)
        identity = target.live.identity(target.names(fields)) if target.live else ()
        handle = list(table.write.key or target.fields(identity) or ())
        rows = _recognised(context, _spelt_as_stored(context, rows, fields), known)
        wanted = np.concatenate([to_ints(rows[SOURCE]), edits.removed])
        held = HeldRows.fetch(context, _narrowing(context, rows, known, wanted, handle))
        found, needed = _found(known, held, wanted, handle), wanted[wanted >= 0]
        if ((found[needed] < 0) & ~known.gone[needed]).any():  # a query may spell it otherwise
            held = HeldRows.fetch(context, None)
            found = _found(known, held, wanted, handle)
        merge = cls(context, edits, known, held, found, handle)
        return merge, merge._without_conflicts(merge._noting_earlier(rows))

    @property
    def shown(self) -> list[str]:
        """The written columns that the workbook shows."""
        return [name for name in self.edits.fields if name in self.known.latest]

    # Before the rules

    def _without_conflicts(self, rows: Rows) -> Rows:
        mode, name = self.context.table.write, self.context.table.table
        source = to_ints(rows[SOURCE])
        at, is_old = np.append(self.found, -1)[source], source >= 0
        if mode.key and not is_old.all():
            keys = [[rows[typed_of(n)] for n in mode.key], [self.held.texts[n] for n in mode.key]]
            at = np.where(is_old, at, find_rows(*keys))
        rows = rows.with_column(_HELD, pa.array(at))
        going = _marked(self.context, rows)
        lost = is_old & (at < 0) & ~going
        deed = "deleted" if self.handle else "changed or deleted"
        for field in self.known.latest:
            mine, theirs = rows[typed_of(field)], _take(self.held.texts[field], at)
            was, seen = (_take(t[field], source) for t in (self.known.downloaded, self.known.seen))
            edited = ~rows.is_untouched(field) & ~going
            changed = edited & (at >= 0) & (field in self.shown) & differing(mine, theirs)
            rows = rows.with_column(untouched_of(field), pa.array(~changed & (is_old | (at >= 0))))
            cause = f"someone has {deed} this row since the download"
            detail = join(" The download had ", _quoted(was), ".")
            rows = _reject(rows, edited & lost, field, cause, detail)
            cause = f"{name} has a row with this key already"
            detail = join(" There it is ", _quoted(theirs), f".{_AGAIN}")
            rows = _reject(rows, changed & ~is_old, field, cause, detail)
            if not mode.edits_rows:
                cause = "this job only adds rows, so it cannot change one that is in the table"
                rows = _reject(
                    rows, changed, field, cause, join(" It stays ", _quoted(theirs), ".")
                )
            elif field in mode.key and not mode.removes_missing:
                cause = "this job removes no key, so a downloaded row must keep its own"
                detail = join(" It was ", _quoted(theirs), ". Put a new row on a line of its own.")
                rows = _reject(rows, changed, field, cause, detail)
            clashes = changed & differing(theirs, was) & differing(theirs, seen)
            detail = join(_three_values(was, theirs), _AGAIN)
            rows = _reject(rows, clashes, field, "someone else has changed this cell too", detail)
        if (going := going & is_old & (at >= 0)).any():
            changes = self._changes_by_others(source, at)
            cause = "someone else has changed this row, so it is not removed"
            rows = _reject(rows, going & present(changes), str(mode.hard_delete), cause, changes)
        return rows

    def _changes_by_others(self, source: Ints, at: Ints) -> pa.Array:
        """Describe how each of these rows differs from what this person saw. Null: it does not."""
        texts = [pa.nulls(len(at), pa.string())]
        for name in self.shown:
            was, now = _take(self.known.seen[name], source), _take(self.held.texts[name], at)
            text = join(f" In {name}, the download had ", _quoted(was), ", and the table has ")
            texts.append(only(join(text, _quoted(now), "."), differing(was, now)))
        joined = join(*texts)
        return only(joined, differing(joined, ""))

    def _noting_earlier(self, rows: Rows) -> Rows:
        """Say where the file lacks an edit that an earlier upload made: it is not taken back."""
        known, source = self.known, to_ints(rows[SOURCE])
        for name in self.shown:
            was = known.downloaded[name]
            stale = present(was) & differing(was, known.latest[name]) & ~known.gone
            stale[source[(source >= 0) & to_mask(rows[_differs_of(name)])]] = False
            stale[self.edits.removed] = False
            for at in np.flatnonzero(stale)[:_MOST_NOTICES].tolist():
                message = (
                    f"{self._describe(at)} has {name} as it was downloaded, but an earlier upload "
                    f'of this download made it "{known.latest[name][at]}". That stays.{_AGAIN}'
                )
                rows = rows.note("unusual_rows", message)
        back = known.gone & ~known.added & ~flags_at(self.edits.removed, len(known.ids))
        absent = known.added & ~known.gone & ~flags_at(source[source >= 0], len(known.ids))
        if back.any() and self.context.table.write.removes_missing:
            what = f"removed {counted(back.sum(), 'row')} that this file has. That stays so."
            rows = rows.note("unusual_rows", f"An earlier upload of this download {what}")
        if absent.any():
            what = f"added {counted(absent.sum(), 'row')} that this file lacks. That stays so."
            rows = rows.note("unusual_rows", f"An earlier upload of this download {what}")
            cause = (
                "it cannot be told from an edit of a row that an earlier upload of this download "
                "added. Download the table again, and make the change there"
            )
            unclear = (source < 0) & (not self.context.table.write.key)
            rows = rows.blame(unclear, "edit_conflict", None, cause)
        return rows

    def _describe(self, at: int) -> str:
        names = self.handle or self.shown[:3]
        values = ", ".join(f'{name} "{self.known.latest[name][at]}"' for name in names)
        return f"The row with {values}"

    def completed(self, rows: Rows) -> Rows:
        """Give untouched cells the table's values, for the rules that span a row."""
        at = to_ints(rows[_HELD])
        for name in self.known.latest:
            if (mask := rows.is_untouched(name)).any():
                held = self.held.values(name, at).cast(rows[name].type)
                rows = rows.with_column(name, pc.if_else(mask, held, rows[name]))
        return self._unique(rows)

    def _unique(self, rows: Rows) -> Rows:
        """Apply `unique` between the edited cells and the rows that the file leaves alone."""
        at, table = to_ints(rows[_HELD]), self.context.table
        for name in self.shown:
            if table.columns[name].unique and table.write.key != (name,):
                edited, mine = ~rows.is_untouched(name), rows[typed_of(name)]
                leaving = np.concatenate([at[edited], self.found[self.edits.removed]])
                others = ~flags_at(leaving[leaving >= 0], len(self.held))
                taken = to_mask(pc.is_in(mine, self.held.texts[name].filter(others)))
                cause = "expected a value that no other row has"
                mask = edited & taken & present(rows[name])
                rows = rows.reject(mask, "duplicate", name, cause, "a unique value")
        return rows

    # After the rules

    def label(self, rows: Rows) -> tuple[ChangeSet, DiffQuery | None, list[Problem]]:
        """Do what `write.compare.label` does for a whole file."""
        context, table, mode = self.context, self.context.table, self.context.table.write
        source, at = to_ints(rows[SOURCE]), to_ints(rows[_HELD])
        changed = [~rows.is_untouched(name) for name in self.known.latest]
        action = np.where(np.logical_or.reduce(changed), Action.UPDATE, Action.UNCHANGED)
        action[at < 0] = np.where(source < 0, Action.INSERT, Action.UNCHANGED)[at < 0]
        going = _marked(context, rows)
        action[going] = np.where(at >= 0, Action.DELETE, Action.SKIP)[going]
        diff, scoped = self._queries(rows)
        outside = self._outside(scoped)
        limited = going | ((action == Action.UPDATE) & (not mode.overwrites))
        cause = "the row is outside the job's destination_scope"
        rows = rows.blame(limited & np.append(outside, False)[at], "refused_row", None, cause)
        rows = self._refuse_taken_keys(rows, action, diff)
        removed, kept = self._removals(outside)
        rows = replace(rows, errors=rows.errors + kept)

        own = np.flatnonzero(np.isin(action, (Action.UPDATE, Action.DELETE)))
        flags = join("-", *(pc.if_else(mask[own], "1", "0") for mask in changed))
        labels = {
            ACTION: pa.array(np.append(action[own], [Action.DELETE] * len(removed)), pa.int64()),
            ROW: pa.array(np.append(own, np.full(len(removed), -1))),
            CHANGED: pa.concat_arrays([flags, pa.repeat("-", len(removed))]),
        }
        old = self.held.images.take(np.concatenate([at[own], self.found[removed]]))
        digests = as_text(self.held.images[DIGEST])
        if mode.overwrites:
            table = table.model_copy(update={"write": InPlace.model_construct(**vars(mode))})
        change = EditSet(
            table,
            context.target,
            rows,
            action,
            overlaid(old, pa.table(labels)),
            was_empty=diff is None,
            database=context.database,
            alike=self.held.images.filter(pc.is_in(digests, as_text(old[DIGEST]))),
            untouched=self.edits.untouched,
            kept=len(kept),
        )
        stamps, halts = mode.stamp(change, diff, context.facts.started_at, context.job.timezone)
        return replace(change, stamps=stamps), scoped, halts

    def _queries(self, rows: Rows) -> tuple[DiffQuery | None, DiffQuery | None]:
        """Make the query over the edited rows, and one whose scope sees the downloaded rows."""
        context, live, mode = self.context, self.context.target.live, self.context.table.write
        if live is None or context.is_empty:
            return None, None
        table, staging = live.relation(), context.stage(rows, ~rows.rejected, mode.key)
        current = mode.current(context.database, live, table, context.job.timezone)
        diff = DiffQuery(staging, live, (), (), None, pa.table({}), table, current)
        if mode.destination_scope is None:
            return diff, diff
        at = self.found[self.found >= 0]
        values = pa.table({name: self.held.values(name, at) for name in self.known.latest})
        columns = {name: context.staged_as(name) for name in self.known.latest}
        wide = replace(staging, columns=columns, file=values, mask=np.ones(len(at), dtype=bool))
        return diff, replace(diff, staging=wide, scope=mode.destination_scope)

    def _outside(self, diff: DiffQuery | None) -> Mask:
        """Mark the held rows that `destination_scope` protects."""
        if not (diff and diff.scope and len(self.held)):
            return np.zeros(len(self.held), dtype=bool)
        database = self.context.database
        query = sa.select(digest(database, diff.removable, diff.live.stored).label(DIGEST))
        inside = as_text(database.rows.fetch(query)[DIGEST])
        return ~to_mask(pc.is_in(as_text(self.held.images[DIGEST]), inside))

    def _refuse_taken_keys(self, rows: Rows, action: Ints, diff: DiffQuery | None) -> Rows:
        """Reject a new key that a row has which no download shows, or spells in another way."""
        key = self.context.table.write.key
        rekeyed = np.logical_or.reduce([~rows.is_untouched(name) for name in key])
        new = np.isin(action, (Action.INSERT, Action.UPDATE)) & rekeyed & ~rows.rejected
        if not (diff and key and new.any()) or self.context.table.write.unique_key:
            return rows  # the table's constraints see to a unique key
        query = sa.select(diff.new.c[ROW]).where(diff.same_key(diff.old, diff.new))
        taken = new & self.context.database.rows.flag(query, len(rows))
        cause = f"{self.context.table.table} has a row with this key already"
        return rows.reject(taken, "refused_row", key[0], cause, link="but ")

    def _removals(self, outside: Mask) -> tuple[Ints, Problems]:
        """Return the known rows that are to be deleted, and an error for each that must stay."""
        removed = self.edits.removed[~self.known.gone[self.edits.removed]]
        if self.handle:  # one that is not found has been deleted already
            removed = removed[self.found[removed] >= 0]
        at = self.found[removed]
        changes = self._changes_by_others(removed, at)
        why = pc.if_else(
            present(changes), join("someone else has changed it, so it stays.", changes), None
        )
        why = pc.if_else(at < 0, "someone has changed or deleted it since the download.", why)
        protected = np.append(outside, False)[at]
        why = pc.if_else(protected, "it is outside the job's destination_scope, so it stays.", why)
        stays = present(why)
        reasons = zip(removed[stays].tolist(), why.filter(stays).to_pylist(), strict=True)
        kept = Problems.of(
            Problem(
                "edit_conflict",
                f"{self._describe(row)} was removed from this file, but {reason}",
                table=self.context.table.table,
                cause="a removed row cannot be deleted",
            )
            for row, reason in reasons
        )
        return removed[~stays], kept

    def halts(self, change: ChangeSet) -> list[Problem]:
        """Halt where a rejected new row may be what was to take a removed row's place."""
        if not (
            change.counts.deleted
            and (change.rows.rejected & (change.action == Action.INSERT)).any()
        ):
            return []
        message = (
            f"Every new row for {change.table.table} must be good, since the file also removes "
            "rows, and one that is left out may have been meant to replace them."
        )
        return [Problem("guard", message, table=change.table.table)]

    def written(self, change: ChangeSet) -> pa.Table:
        """Make the record of what this load does, for later uploads of the same download."""
        rows, source = change.rows, to_ints(change.rows[SOURCE])
        # An edit that the table had already counts too, or it could later undo someone's change.
        fresh = {name: to_mask(rows[_fresh_of(name)]) for name in self.known.latest}
        done = change.where(Action.INSERT, Action.UPDATE, Action.UNCHANGED)
        done &= np.logical_or.reduce(list(fresh.values()))
        cells = {
            name: only(rows[typed_of(name)], fresh[name]).filter(done) for name in self.known.latest
        }
        gone = as_text(change.old(Action.DELETE)[DIGEST])
        is_gone = np.append(to_mask(pc.is_in(as_text(self.held.images[DIGEST]), gone)), False)
        removed = self.edits.removed[is_gone[self.found[self.edits.removed]]]
        marked = source[change.where(Action.DELETE) & (source >= 0)]
        return written_edits(self.known, source[done], cells, np.concatenate([removed, marked]))


def _differs_of(column: str) -> str:
    """The private column beside a column: true where the file's cell is not the downloaded one."""
    return f"\0differs {column}"


def _fresh_of(column: str) -> str:
    """The private column beside a column: true for an edit that no earlier upload has made."""
    return f"\0fresh {column}"


def _spelt_as_stored(context: TableContext, rows: Rows, fields: Sequence[str]) -> Rows:
    """Spell the edited cells as a download would once they are loaded, so that 5.0 is 5."""
    for name in fields:
        column, values = context.table.columns[name], rows[name]
        reader = column.model_copy(update={"type": "text"}) if column.lookup else column
        text = cell_text(as_cells(values, reader), column)
        if typed_of(name) in rows:
            text = pc.if_else(rows.is_faulty(name), rows[typed_of(name)], text)
        rows = rows.with_column(typed_of(name), text)
        rows = rows.with_column(_differs_of(name), pa.array(~rows.is_untouched(name)))
    return rows


def _recognised(context: TableContext, rows: Rows, known: Known) -> Rows:
    """Find the new rows that an earlier upload added, and pass over the edits that it made."""
    table, source = context.table, to_ints(rows[SOURCE])
    if known.added.any():
        named = {name: table.columns[name].source for name in known.latest}
        names = table.write.key or [n for n, s in named.items() if not s or s.kind != "file_name"]
        new, added = np.flatnonzero(source < 0), np.flatnonzero(known.added)
        at = pair_rows(
            [rows[typed_of(name)].take(new) for name in names],
            [known.latest[name].take(added) for name in names],
        )
        source[new] = np.append(added, -1)[at]
        rows = rows.with_column(SOURCE, pa.array(source))
    for name, latest in known.latest.items():
        is_made = (source >= 0) & ~differing(rows[typed_of(name)], _take(latest, source))
        untouched = rows.is_untouched(name) | (is_made & ~rows.is_faulty(name))
        rows = rows.with_column(untouched_of(name), pa.array(untouched))
        rows = rows.with_column(_fresh_of(name), pa.array(~untouched))
    return rows


def _narrowing(
    context: TableContext, rows: Rows, known: Known, wanted: Ints, handle: Sequence[str]
) -> tuple[str, pa.Array] | None:
    """Name a column, and the values that it has in every row that the edits are about."""
    table = context.table
    if len(wanted) and any(c.unique and (n,) != table.write.key for n, c in table.columns.items()):
        return None
    name = next(iter(handle or known.latest))
    old = known.latest[name].take(wanted[wanted >= 0])
    new = rows[typed_of(name)].filter((to_ints(rows[SOURCE]) < 0) & bool(table.write.key))
    return name, pa.concat_arrays([old, new])


def _found(known: Known, held: HeldRows, wanted: Ints, handle: Sequence[str]) -> Ints:
    """Find the known rows in the table: by all their cells, or else by what tells them apart."""
    # Of equal rows, the untouched are found first, so that no two people remove one each.
    is_wanted = flags_at(wanted[wanted >= 0], len(known.ids))
    order = np.flatnonzero(~known.gone)
    order = order[np.argsort(is_wanted[order], kind="stable")]
    at = np.full(len(order), -1)
    for names in filter(None, (list(known.latest), handle)) if len(held) else ():
        ours = [known.latest[name].take(order) for name in names]
        at = pair_rows(ours, [held.texts[name] for name in names], at)
    found = np.full(len(known.ids), -1)
    found[order] = at
    return found


def _marked(context: TableContext, rows: Rows) -> Mask:
    """Mark the rows in which this file sets the `hard_delete` marker."""
    marker = context.table.write.hard_delete or ""
    return marked_gone(context.table, rows) & ~rows.is_untouched(marker)


def _take(texts: pa.Array, at: Ints) -> pa.Array:
    return texts.take(pa.array(at, mask=at < 0))


def _quoted(texts: pa.Array) -> pa.Array:
    return pc.if_else(differing(texts.fill_null(""), ""), join('"', texts, '"'), "empty")


def _three_values(was: pa.Array, theirs: pa.Array) -> pa.Array:
    return join(" It was ", _quoted(was), " in the download, and is ", _quoted(theirs), " now.")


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
