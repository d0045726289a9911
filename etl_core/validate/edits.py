"""Makes the change set of a download's edits, once they are matched and free of conflicts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import DIGEST, ROW, digest
from etl_core.read.edits import SOURCE, typed_of
from etl_core.results.private_names import names_of, untouched_of
from etl_core.results.problems import Problem, Problems
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    differing,
    flags_at,
    join,
    only,
    overlaid,
    present,
    put,
    to_ints,
    to_mask,
)
from etl_core.tabular.display import as_text
from etl_core.transform.steps import StepInputs
from etl_core.transform.steps.storing import with_faulty
from etl_core.transform.transforming import formula_sources
from etl_core.validate.edit_conflicts import changes_by_others, describe_row
from etl_core.validate.edit_history import written_edits
from etl_core.validate.edit_matching import (
    HELD,
    MatchedEdits,
    fresh_of,
    marked_in_file,
    stored_fields,
    texts_at,
)
from etl_core.validate.links import Link
from etl_core.write.change_set import ChangeSet
from etl_core.write.edit_set import EditSet, InPlace
from etl_core.write.modes import Action, DiffQuery
from etl_core.write.modes.diff_query import ACTION, CHANGED


class Merge(MatchedEdits):
    def looked_up(self, rows: Rows, link: Link, look_up: Callable[[Rows], Rows]) -> Rows:
        """Look up again where any part is edited, with the table's values for the other parts."""
        field, at = link.fields[0], to_ints(rows[HELD])
        untouched = {part: rows.is_untouched(part) for part in link.parts}
        stays = np.logical_and.reduce(list(untouched.values()))
        for part in link.parts:
            if (mask := untouched[part] & ~stays).any():
                names = texts_at(self.held.texts[part], at)
                names = only(names, differing(names, ""))
                held = {part: names if part == field else self.held.values(part, at)}
                for name, values in (held | {names_of(part): names}).items():
                    if name in rows:
                        rows = rows.with_column(name, pc.if_else(mask, values, rows[name]))
        # An untouched cell may keep its faults, but not as a part of a new combination.
        for name in (field, *link.parts):
            rows = rows.with_column(untouched_of(name), pa.array(stays))
        rows = look_up(rows)
        for name, mask in (untouched | {field: stays}).items():
            rows = rows.with_column(untouched_of(name), pa.array(mask))
        return rows

    def completed(self, rows: Rows) -> Rows:
        """Give untouched cells the table's values, for the rules that span a row."""
        at = to_ints(rows[HELD])
        for name in dict.fromkeys([*stored_fields(self.context, rows), *self.known.latest]):
            if (mask := rows.is_untouched(name)).any():
                held = self.held.values(name, at).cast(rows[name].type)
                rows = rows.with_column(name, pc.if_else(mask, held, rows[name]))
        for name, sources in formula_sources(self.context.table.columns).items():
            rows = self._recalculated(rows, name, sources)
        return self._unique(rows)

    def _recalculated(self, rows: Rows, name: str, sources: list[str]) -> Rows:
        """Work a formula out again, in new rows and where a cell that it reads is edited."""
        from etl_core.transform.formulas import apply_formulas  # it imports sqlglot

        at, job = to_ints(rows[HELD]), self.context.job
        stays = np.logical_and.reduce([at >= 0, *map(rows.is_untouched, sources)])
        inputs = StepInputs.of_columns(self.context.table.columns, job.timezone)
        part = apply_formulas([name], rows.take(np.flatnonzero(~stays)), inputs)
        failed = flags_at(np.flatnonzero(~stays)[part.is_faulty(name)], len(rows))
        rows = replace(rows, errors=part.errors, rejected=rows.rejected | failed)
        rows = with_faulty(rows, name, failed).with_column(untouched_of(name), pa.array(stays))
        return rows.with_column(name, put(self.held.values(name, at), ~stays, part[name]))

    def _unique(self, rows: Rows) -> Rows:
        """Apply `unique` between the edited cells and the rows that the file leaves alone."""
        at, table = to_ints(rows[HELD]), self.context.table
        for name in stored_fields(self.context, rows):
            column = table.columns[name]
            if (
                column.unique
                and table.write.key != (name,)
                and (column.lookup or column.sql or name in self.shown)
            ):
                if column.lookup or column.sql:  # no one cell tells its value
                    mine, theirs = rows[name], self.held.values(name, np.arange(len(self.held)))
                else:
                    mine, theirs = rows[typed_of(name)], self.held.texts[name]
                edited = ~rows.is_untouched(name)
                leaving = np.concatenate([at[edited], self.found[self.edits.removed]])
                others = ~flags_at(leaving[leaving >= 0], len(self.held))
                taken = to_mask(pc.is_in(mine, theirs.filter(others)))
                cause = "expected a value that no other row has"
                mask = edited & taken & present(rows[name])
                rows = rows.reject(mask, "duplicate", name, cause, "a unique value")
        return rows

    def label(self, rows: Rows) -> tuple[ChangeSet, DiffQuery | None, list[Problem]]:
        """Do what `write.compare.label` does for a whole file."""
        context, table, mode = self.context, self.context.table, self.context.table.write
        source, at = to_ints(rows[SOURCE]), to_ints(rows[HELD])
        changed = [~rows.is_untouched(name) for name in stored_fields(context, rows)]
        action = np.where(np.logical_or.reduce(changed), Action.UPDATE, Action.UNCHANGED)
        action[at < 0] = np.where(source < 0, Action.INSERT, Action.UNCHANGED)[at < 0]
        going = marked_in_file(context, rows)
        action[going] = np.where(at >= 0, Action.DELETE, Action.SKIP)[going]
        diff, scoped = self._queries(rows)
        outside = self._outside(scoped)
        limited = going | ((action == Action.UPDATE) & (not mode.overwrites))
        cause = "the row is outside the job's destination_scope"
        rows = rows.blame(limited & np.append(outside, False)[at], "refused_row", None, cause)
        rows = self._refuse_taken_keys(rows, action, diff)
        removed, kept = self._removals(outside)
        rows = replace(rows, errors=rows.errors + kept)

        altered = np.flatnonzero(np.isin(action, (Action.UPDATE, Action.DELETE)))
        flags = join("-", *(pc.if_else(mask[altered], "1", "0") for mask in changed))
        labels = {
            ACTION: pa.array(
                np.append(action[altered], [Action.DELETE] * len(removed)), pa.int64()
            ),
            ROW: pa.array(np.append(altered, np.full(len(removed), -1))),
            CHANGED: pa.concat_arrays([flags, pa.repeat("-", len(removed))]),
        }
        old = self.held.images.take(np.concatenate([at[altered], self.found[removed]]))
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
        columns = {name: context.staged_as(name) for name in stored_fields(context, rows)}
        values = pa.table({name: self.held.values(name, at) for name in columns})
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
        if self.identifying:  # one that is not found has been deleted already
            removed = removed[self.found[removed] >= 0]
        at = self.found[removed]
        changes = changes_by_others(self, removed, at)
        why = pc.if_else(
            present(changes), join("someone else has changed it, so it stays.", changes), None
        )
        lost = f"someone has changed or deleted it {self.edits.original.since}."
        why = pc.if_else(at < 0, lost, why)
        protected = np.append(outside, False)[at]
        why = pc.if_else(protected, "it is outside the job's destination_scope, so it stays.", why)
        stays = present(why)
        reasons = zip(removed[stays].tolist(), why.filter(stays).to_pylist(), strict=True)
        kept = Problems.of(
            Problem(
                "edit_conflict",
                f"{describe_row(self, row)} was removed from this file, but {reason}",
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
        fresh = {name: to_mask(rows[fresh_of(name)]) for name in self.known.latest}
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
