"""Holds a run of a collection to its parts, and adds up what it brings."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Job
from etl_core.config.jobs.collect import Collect
from etl_core.databases import ROW, Database
from etl_core.ledger import Run
from etl_core.ledger.collections import rows_left_out, standing_periods
from etl_core.read.reader import Reading
from etl_core.results.details import Contribution
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints, Mask, present, to_ints, to_mask
from etl_core.tabular.display import as_text
from etl_core.tabular.periods import Period
from etl_core.validate.guards import halt_at_first
from etl_core.wording import counted, did_you_mean, listed, quoted
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action, DiffQuery
from etl_core.write.modes.diff_query import ACTION
from etl_core.write.preview import file_text, held_text

# Just short of a year, so that last year's file for the same month is asked about.
_FAR_DAYS = {"week": 91, "month": 330, "quarter": 270, "year": 330}
_PLACES_OF_A_FLOAT = 6
_FEW_ROWS = 3
"""A period this small may shrink unasked. Among other periods, a loss is easily overlooked."""
_IN, _OUT = (Action.INSERT, Action.UPDATE), (Action.UPDATE, Action.DELETE)
Diffs = Mapping[str, DiffQuery | None]
"""By table."""


@dataclass(frozen=True)
class Collecting:
    folder: WorkspaceFolder
    database: Database
    run: Run
    job: Job
    collect: Collect

    def others_rows(self, reading: Reading) -> Iterator[Problem]:
        """Halt a file that has a part which is not this run's, before any table is looked at."""
        part, own = self.collect.part, self.run.choices.parts
        if part is None:
            return
        for rows in (rows for rows in reading.rows.values() if part in rows):
            given = as_text(rows[part])
            if own is None:
                yield from self._misspelt(rows, part, given)
            elif len(at := np.flatnonzero(present(given) & ~_among(given, own))):
                cause = f"you hand in only {listed(quoted(own))}" if own else "no part is yours"
                hint = did_you_mean(given[at[0]].as_py().strip(), own)
                hint = hint if given[at[0]].as_py() not in self.collect.people else ""
                advice = hint or " Check the file, or ask an owner."
                yield halt_at_first(rows, at, "others_part", part, cause, advice)

    def _misspelt(self, rows: Rows, part: str, given: pa.Array) -> Iterator[Problem]:
        """Halt an owner's "north", which North's people could neither see nor replace."""
        named = {name.lower(): name for name in self.collect.people}
        lower = pc.utf8_lower(given)
        if len(at := np.flatnonzero(_among(lower, named) & ~_among(given, named.values()))):
            cause = f'the job spells this part "{named[lower[at[0]].as_py()]}"'
            yield halt_at_first(rows, at, "guard", part, cause, " Spell it so in the file.")

    def others_keys(self, changes: Sequence[ChangeSet], diffs: Diffs) -> Iterator[Problem]:
        """Halt a load whose keys belong to rows of another part. It names none of theirs."""
        part, own = self.collect.part, self.run.choices.parts
        if part is None or own is None:
            return
        for change in changes:
            old = change.old(*_OUT)
            theirs = ~_among(pc.utf8_lower(self._held(change, old, part)), map(str.lower, own))
            passed_over = np.flatnonzero(self._held_otherwise(change, diffs, part))
            if not len(at := np.sort(np.append(to_ints(old[ROW])[theirs], passed_over))):
                continue
            key, cause = change.table.write.key, "a row of another part has this key already"
            if key and at[0] >= 0:
                yield halt_at_first(change.rows, at, "others_part", key[0], cause, " Ask an owner.")
            else:
                message = f"Another part has {counted(len(at), 'key')} of this file. Ask an owner."
                yield Problem("others_part", message, table=change.table.table)

    def _held_otherwise(self, change: ChangeSet, diffs: Diffs, *names: str | None) -> Mask:
        """Mark the rows that the mode leaves as they are, though they differ in these columns."""
        mode, diff = change.table.write, diffs[change.table.table]
        unchanged = change.where(Action.UNCHANGED)
        apart = [name for name in names if name and name not in mode.key]
        compares_all = not change.is_whole_file or (mode.updates and not mode.row_version)
        if diff is None or compares_all or not (apart and unchanged.any()):
            return np.zeros(len(unchanged), dtype=bool)
        return unchanged & self.database.rows.flag(diff.differing(apart), len(unchanged))

    def contributions(
        self, changes: Sequence[ChangeSet], diffs: Diffs, is_edit: bool
    ) -> tuple[Contribution, ...]:
        """Add up by period and part what the job's first table gains and loses."""
        change = next(c for c in changes if c.table.table == self.job.tables[0].table)
        placed, unplaced = [], 0
        for found in self._sums(change, diffs, is_edit):
            del found["lost"]
            if found["period"] and (found["part"] is not None or not self.collect.part):
                placed.append(found)
            else:  # such a row could be any period's or part's
                unplaced += found["rejected"]
        brought = (Contribution(**f | {"rejected": f["rejected"] + unplaced}) for f in placed)
        return tuple(self._with_rows_still_missing(brought) if is_edit else brought)

    def _sums(self, change: ChangeSet, diffs: Diffs, is_edit: bool) -> list[dict[str, Any]]:
        """Return the rows of `_SUMS` for one table."""
        amount, rows, old = self._amount(change), change.rows, change.old(*_OUT)
        names = {"day": self.collect.period, "part": self.collect.part, "amount": amount}
        every, ones = np.arange(len(rows)), np.ones(len(old), dtype=bool)
        # A row that stays as it is counts on both sides, if it is where the file has it.
        elsewhere = self._held_otherwise(change, diffs, self.collect.period, self.collect.part)
        stays = change.where(Action.UNCHANGED) & ~elsewhere
        new = {key: self._given(change, every, name) for key, name in names.items()}
        # A rejected edit leaves its row as it was, so no row is missing for it.
        is_bad = rows.rejected & (change.action == Action.INSERT) if is_edit else rows.rejected
        new |= {"is_in": change.where(*_IN) | stays, "is_bad": is_bad, "is_out": stays}
        new["lost"] = -change.where(Action.INSERT).astype(np.int64)
        held = {key: self._held(change, old, name) for key, name in names.items()}
        held |= {"is_in": ~ones, "is_bad": ~ones, "is_out": ones}
        held["lost"] = (to_ints(old[ACTION]) == Action.DELETE).astype(np.int64)
        both = pa.concat_tables([pa.table(new), pa.table(held)])
        column = change.table.columns.get(amount or "")
        places = getattr(
            column, "scale", _PLACES_OF_A_FLOAT * bool(column and column.type == "float")
        )
        sums = sql.query(_SUMS.format(every=self.collect.every, places=places), rows=both)
        return list(sums.to_pylist())

    def _amount(self, change: ChangeSet) -> str | None:
        """Only the first table's is shown on the board."""
        is_first = change.table.table == self.job.tables[0].table
        return self.collect.amount(change.table) if is_first else None

    def _with_rows_still_missing(self, edits: Iterable[Contribution]) -> Iterator[Contribution]:
        """Carry over what the last file left out, less the rows that an edit adds in its place."""
        left_out = rows_left_out(self.folder.ledger, self.run.job)
        for edit in edits:
            missing = left_out.get((edit.period, (edit.part or "").lower()), 0)
            missing -= max(edit.rows_in - edit.rows_out, 0)
            yield edit.model_copy(update={"rejected": max(edit.rejected, missing)})

    def shrunk_periods(self, changes: Sequence[ChangeSet], diffs: Diffs) -> Iterator[Problem]:
        """Hold each period and part to `max_shrink`, since one stray date could empty a month."""
        every = self.collect.every
        for change in changes:
            mode, table = change.table.write, change.table.table
            if not (self.collect.period in mode.merge_key and change.counts.deleted):
                continue
            groups = self._sums(change, diffs, is_edit=False)
            most = mode.shrink_limit(self.job.max_shrink)
            shrunk = [
                " ".join(filter(None, [group["part"], str(Period(group["period"], every))]))
                + f" from {size:,} to {counted(group['rows_in'], 'row')}"
                for group in groups
                if group["period"] and (size := group["rows_out"]) > _FEW_ROWS
                if group["lost"] > size * most
            ]
            if shrunk and len(groups) > 1:  # a single one is the table's scope, and has its guard
                brief = f"In {table}, this load would shrink {listed(shrunk, 4)}, because a file "
                brief += "replaces each period that it has. Are its dates right?"
                message = f"{brief} If so, load it with --force."
                yield Problem("guard", message, table=table, brief=brief)

    def far_periods(self, brought: Sequence[Contribution], is_edit: bool) -> list[Problem]:
        """Ask about a period far from today that is new, or is all that a file has."""
        every, expected = self.collect.every, self.collect.expected(self.job.timezone)
        reach = dt.timedelta(_FAR_DAYS[every])
        earliest, latest = expected.first - reach, expected.next.last + reach
        periods = {Period(one.period, every) for one in brought if one.rows_in}
        far = {period for period in periods if period.last < earliest or period.first > latest}
        if far and (is_edit or far != periods):
            known = standing_periods(self.folder.ledger, self.run.job)
            far -= {Period.holding(day, every) for day in known}
        if not far:
            return []
        brief = f"This file has rows for {listed(sorted(far), 4)}, but {expected} is expected now."
        brief += " Is it the right file?"
        message = f"{brief} If so, load it with --force."
        return [Problem("guard", message, expected=str(expected), brief=brief)]

    def _given(self, change: ChangeSet, at: Ints, name: str | None) -> pa.Array:
        if name is None or name not in change.rows:
            return pa.nulls(len(at), pa.string())
        return file_text(change, at, name, self.job.timezone)

    def _held(self, change: ChangeSet, image: pa.Table, name: str | None) -> pa.Array:
        if name is None:
            return pa.nulls(len(image), pa.string())
        return held_text(self.database, change, image, name, self.job.timezone)


_SUMS = """
SELECT date_trunc('{every}', TRY_CAST(day[:10] AS DATE))::DATE AS period, part,
    count(*) FILTER (is_in) AS rows_in,
    sum(TRY_CAST(amount AS DECIMAL(38, {places}))) FILTER (is_in)::VARCHAR AS total_in,
    count(*) FILTER (is_out) AS rows_out,
    sum(TRY_CAST(amount AS DECIMAL(38, {places}))) FILTER (is_out)::VARCHAR AS total_out,
    count(*) FILTER (is_bad) AS rejected, sum(rows.lost)::BIGINT AS lost
FROM rows WHERE is_in OR is_out OR is_bad GROUP BY ALL ORDER BY ALL
"""


def _among(texts: pa.Array, names: Iterable[str]) -> Mask:
    return to_mask(pc.is_in(texts, pa.array(list(names), pa.string())))
