"""The periods of a collection that an owner has closed, and that nothing may change."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Job
from etl_core.config.jobs.collect import Collect
from etl_core.databases import Database, TableName
from etl_core.databases.querying import as_seen_from, may_lead_to
from etl_core.errors import JobError, SettingsError
from etl_core.ledger import Run
from etl_core.ledger.collections import closings_of, jobs_with_closings, still_closed
from etl_core.results.problems import Problem
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.tabular.arrays import Mask, to_mask
from etl_core.tabular.display import as_text
from etl_core.tabular.periods import Period
from etl_core.validate.guards import halt_at_first
from etl_core.wording import listed
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.preview import file_text, held_text
from etl_core.write.undo_image import ImageGroup


def days_in(values: pa.Array) -> pa.Array:
    """Spell dates, or a database's text for them, as 2026-03-31."""
    return pc.utf8_slice_codeunits(as_text(values), 0, 10)


@dataclass(frozen=True)
class ClosedPeriods:
    periods: list[Period]
    of_job: str = ""
    """Names the collection, in messages for another job's runs."""

    @classmethod
    def of(cls, folder: WorkspaceFolder, job: str) -> Self:
        """Ask while the job's tables are locked, since closing takes that lock too."""
        return cls(still_closed(closings_of(folder.ledger, job)))

    @property
    def spans(self) -> list[tuple[dt.date, dt.date]]:
        """The first and last day of each run of closed periods."""
        spans: list[tuple[dt.date, dt.date]] = []
        for period in self.periods:
            if spans and (period.first - spans[-1][1]).days <= 1:
                spans[-1] = spans[-1][0], max(spans[-1][1], period.last)
            else:
                spans.append((period.first, period.last))
        return spans

    def holds(self, days: pa.Array) -> Mask:
        masks = [_within(days, *span) for span in self.spans]
        return np.asarray(np.logical_or.reduce([np.zeros(len(days), dtype=bool), *masks]))

    def among(self, days: pa.Array) -> list[Period]:
        distinct = days.unique()
        return [p for p in self.periods if _within(distinct, p.first, p.last).any()]

    def refusal(self, days: pa.Array, deed: str) -> Iterator[Problem]:
        if periods := self.among(days):
            state = f"which {'are' if periods[1:] else 'is'} closed"
            change = f"{deed} would change {listed(periods)}{self.of_job}, {state}."
            yield Problem("closed_period", f"{change} Ask an owner to reopen it.")


def _within(days: pa.Array, first: dt.date, last: dt.date) -> Mask:
    return to_mask(pc.and_(pc.greater_equal(days, str(first)), pc.less_equal(days, str(last))))


def _closed_in(
    folder: WorkspaceFolder,
    database: Database,
    run: Run,
    own: Job | None,
    tables: Sequence[TableName],
) -> Iterator[tuple[TableName, str, ClosedPeriods]]:
    """Yield those of a run's tables that any collection has closed periods in, with its column.

    `own` is the run's job, if that is at hand.
    """
    for name in jobs_with_closings(folder.ledger):
        if not (closed := ClosedPeriods.of(folder, name)).periods:
            continue
        if name == run.job:
            if collect := _own_collect(folder, run, own or folder.job_of(run)):
                yield from ((table, collect.period, closed) for table in tables)
            continue
        with suppress(JobError, SettingsError):
            job = _last_sound_version(folder, name)
            url = folder.url(job.connection)
            theirs = [as_seen_from(database, url, TableName.parse(t.table)) for t in job.tables]
            shared = [table for table in tables if table in theirs]
            if job.collect and shared and may_lead_to(url, database):
                closed, period = replace(closed, of_job=f" of {name}"), job.collect.period
                yield from ((table, period, closed) for table in shared)


def _last_sound_version(folder: WorkspaceFolder, name: str) -> Job:
    """Read a job, or its latest run's while its file has a fault: a typo must reopen no period."""
    try:
        return folder.job(name)
    except JobError:
        if name in folder.job_files() and (runs := folder.ledger.find(limit=1, job=[name])):
            return folder.job_of(runs[0])
        raise


def _own_collect(folder: WorkspaceFolder, run: Run, then: Job) -> Collect | None:
    """A job may have become a collection since the run, or have ceased to be one."""
    try:
        now = folder.job(run.job).collect
    except JobError:
        return then.collect
    return now and (then.collect or now)


def refuse_loading(
    folder: WorkspaceFolder, database: Database, run: Run, job: Job, changes: Sequence[ChangeSet]
) -> Iterator[Problem]:
    """Halt a load of any job that would add, change or remove rows of a closed period."""
    by_table, zone = {change.target.schema.name: change for change in changes}, job.timezone
    for table, period, closed in _closed_in(folder, database, run, job, list(by_table)):
        change = by_table[table]
        if not (column := change.target.schema.find(period)):
            continue
        # Another job may have no such column, and still change or remove the rows.
        name = next(iter(change.target.fields([column.name]) or ()), None)
        if name and name in change.rows and (halt := _closed_rows(change, name, closed, zone)):
            yield halt
        elif len(old := change.old(Action.UPDATE, Action.DELETE)):
            held = (
                held_text(database, change, old, name, zone)
                if name
                else database.dialect.as_text(old[column.name], column)
            )
            yield from closed.refusal(days_in(held), "This load")


def _closed_rows(change: ChangeSet, name: str, closed: ClosedPeriods, zone: str) -> Problem | None:
    at = np.flatnonzero(change.where(Action.INSERT, Action.UPDATE))
    days = days_in(file_text(change, at, name, zone))
    if not (periods := closed.among(days)):
        return None
    cause = f"{listed(periods)}{closed.of_job} {'are' if periods[1:] else 'is'} closed"
    advice = " Take such rows out of the file, or ask an owner to reopen the period."
    return halt_at_first(change.rows, at[closed.holds(days)], "closed_period", name, cause, advice)


def refuse_undoing(
    folder: WorkspaceFolder, database: Database, run: Run, stages: Iterable[ImageGroup]
) -> list[Problem]:
    """Refuse to take back a run whose undo image has rows of a closed period.

    The image tells, so this holds for a run of another job too, or from before the collection.
    """
    images = [image for stage in stages for image in stage]
    refusals: list[Problem] = []
    tables = [image.table for image in images]
    for table, period, closed in _closed_in(folder, database, run, None, tables):
        own = (image for image in images if image.table == table)
        held = (rows for i in own for rows in (*i.deleted, *i.inserted, *i.before, *i.after))
        days = [
            days_in(rows[name])
            for rows in held
            for name in rows.column_names
            if name.lower() == period.lower()
        ]
        refusals += closed.refusal(pa.chunked_array(days, pa.string()), f"Undoing run {run.id[:8]}")
    return list(dict.fromkeys(refusals))
