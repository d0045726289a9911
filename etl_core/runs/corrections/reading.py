"""Reads a corrected download together with the kept files of the runs that it goes back to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from etl_core.config.choices import Choices, parts_within
from etl_core.config.jobs import Job, Table
from etl_core.errors import SlowPattern, UnreadableFile, UsageError
from etl_core.ledger import Run
from etl_core.read import reader
from etl_core.read.layout.file import OpenFile, lay_out
from etl_core.read.layout.stamp import Stamp, read_stamp
from etl_core.read.reader import Reading
from etl_core.read.row_pairing import Pairs, pair_rows
from etl_core.read.versions import (
    CORRECTION,
    HandedOut,
    TrackedRows,
    Version,
    corrected,
    joined,
    places,
)
from etl_core.results.details import Question
from etl_core.results.problems import Problem
from etl_core.results.rows import Rows
from etl_core.runs.corrections.records import CorrectionRecords
from etl_core.runs.file_reading import opened
from etl_core.runs.workspace_folder import WorkspaceFolder

T = TypeVar("T")
_BY_ITSELF = "It is a file of its own: load just its rows"
_FOREIGN = (
    "This workbook was downloaded from a run that is not this job's, or is for another table or "
    "other parts, so it is read as a file of its own."
)


class CannotComplete(Exception):
    """It is not certain which rows an upload stands for. `choices` are the possible answers."""

    def __init__(self, message: str, **choices: str) -> None:
        super().__init__(message)
        self.choices = {**choices, "no": _BY_ITSELF}


def with_earlier_rows(folder: WorkspaceFolder, run: Run, reading: Reading) -> Reading:
    """Return the reading of the whole file that an upload corrects, if it corrects one."""
    stamp = reading.stamp
    if not stamp or stamp.kind != CORRECTION or len(reading.rows) < len(reading.job.tables):
        return reading
    versions = Versions(folder, reading.job, run)
    if not versions.source(stamp, run):
        return replace(reading, notices=reading.notices + [Problem("file_remark", _FOREIGN)])
    try:
        whole = versions.reading(run)
    except CannotComplete as error:
        answers = " or ".join(f"--set completes={answer}" for answer in error.choices)
        halt = Problem("open_question", f"{error} Answer with {answers}.", brief=str(error))
        ask = Question(setting="completes", prompt=f"{error} What is it?", choices=error.choices)
        return replace(reading, halts=reading.halts + [halt], questions=(*reading.questions, ask))
    if not (whole.version and whole.version.completes):
        return reading
    return replace(
        whole, added=reading.added, notices=reading.notices + whole.version.carried_doubts
    )


@dataclass(frozen=True)
class Versions:
    """Reads other runs' files as `current` would: under its job, and with its audit values."""

    folder: WorkspaceFolder
    job: Job
    current: Run
    _known: dict[tuple[str, str], Version] = field(default_factory=dict)

    def reading(self, run: Run) -> Reading:
        """Read the version of the file that a run stands for. Raises `CannotComplete`."""
        version = self._version(run, run.choices)
        whole = {name: tracked.rows for name, tracked in version.tables.items()}
        reading = self._from_file(run, run.choices, lambda file: reader.read(file, {}, whole))
        return replace(reading, version=version)

    def source(self, stamp: Stamp | None, upload: Run) -> tuple[Run, HandedOut] | None:
        """Find the download that an upload's stamp names, if its sender may see that run."""
        if not stamp or not (found := CorrectionRecords(self.folder.storage).handed_out(stamp)):
            return None
        try:
            run = self.folder.ledger.get(found[0])
        except UsageError:
            return None
        is_ours = (run.job, run.table_name) == (self.current.job, self.current.table_name)
        is_seen = parts_within(run.choices.parts, upload.choices.parts)
        return (run, found[1]) if is_ours and is_seen else None

    def _version(self, run: Run, choices: Choices) -> Version:
        key = run.id, choices.model_dump_json()
        if key not in self._known:
            own, stamp = self._from_file(
                run, choices, lambda file: (self._parsed(run, file), read_stamp(file.book))
            )
            source, answer = self.source(stamp, run), choices.answer("completes")
            if source and answer != "no":
                own = self._completed(run, own, *source, answer) or own
            self._known[key] = own
        return self._known[key]

    def _parsed(self, run: Run, file: OpenFile) -> Version:
        layouts = [lay_out(file, table, {}) for table in self.job.tables]
        notices = (notice for layout in layouts for notice in layout.findings.notices)
        doubts = tuple(notice for notice in notices if notice.code == "doubtful_rows")
        parsed = ((layout.table, reader.parse_table(file, layout)) for layout in layouts)
        tables = {t.table: TrackedRows.of(t, rows) for t, rows in parsed if rows is not None}
        return Version(
            CorrectionRecords(self.folder.storage).first_run(run.id), tables, doubts=doubts
        )

    def _completed(
        self, run: Run, own: Version, earlier: Run, download: HandedOut, answer: str | None
    ) -> Version | None:
        then, now = (self._version(earlier, c) for c in (download.choices, earlier.choices))
        tables, known, unknown = {}, 0, 0
        for table in (table for table in self.job.tables if table.table in own.tables):
            name, rows = table.table, own.tables[table.table].rows
            if name not in then.tables and download.rows is None:
                tables[name] = own.tables[name]  # its headers were wrong, so it had no rows
                continue
            if name not in then.tables or name not in now.tables:
                raise CannotComplete(_does_not_fit(earlier))
            held, pairs = _paired(table, rows, then.tables[name], download)
            known += int(pairs.recognised.sum())
            unknown += int((~pairs.recognised).sum())
            left = now.tables[name].only(~np.isin(now.tables[name].ids, held.ids))
            if len(left.ids) and any((c in rows) != (c in left.rows) for c in table.columns):
                raise CannotComplete(_does_not_fit(earlier))
            upload = corrected(table, rows, held, pairs, str(run.file_hash))
            both = joined(left, upload, earlier.id)
            tables[name] = both.in_order_of(now.tables[name]) if len(left.ids) else both
        if unknown > known and answer != "yes":
            carries = any(tracked.carried.any() for tracked in tables.values())
            if not carries and all(table.write.removes for table in self.job.tables):
                return None  # either answer would write the same rows
            raise CannotComplete(
                f"This workbook was downloaded from {_named(earlier)}, but most of its rows "
                "are not the ones that it held then.",
                yes=f"It corrects {earlier.file_name}: load what is missing of that file",
            )
        doubts = () if earlier.is_loaded else _doubts_left_behind(earlier, now, download)
        return Version(then.first_run, tables, earlier.id, own.doubts, doubts)

    def _from_file(self, run: Run, choices: Choices, work: Callable[[OpenFile], T]) -> T:
        path = self.folder.storage.original(run.file_hash or "none")
        if not (run.has_original and path.is_file()):
            raise CannotComplete(
                f"This workbook goes back to {_named(run)}, whose file is not kept any more, so "
                "it is not known which of that file's rows are still to be loaded."
            )
        try:
            as_now = {"choices": choices, "job_version": self.current.job_version}
            with opened(self.folder, run.model_copy(update=as_now), self.job, path) as file:
                facts = replace(self.current.facts, file_name=run.file_name, choices=choices)
                return work(replace(file, facts=facts))
        except (UnreadableFile, SlowPattern) as error:
            raise CannotComplete(f"{_does_not_fit(run)} {error}") from None


def _doubts_left_behind(run: Run, version: Version, download: HandedOut) -> tuple[Problem, ...]:
    """List the notices of a run's doubtful rows, except where its download held every row."""
    advice = "To leave any out, open that run, tick them, and upload this file again."
    own = (
        Problem("doubtful_rows", f"In {_named(run)}: {doubt.message} {advice}", table=doubt.table)
        for doubt in (version.doubts if download.rows is not None else ())
    )
    return *version.carried_doubts, *own


def _paired(
    table: Table, rows: Rows, before: TrackedRows, download: HandedOut
) -> tuple[TrackedRows, Pairs]:
    """Return the earlier rows that an upload stands in for, and pair its own with them."""
    at, by_column = places(table, before.rows), download.faults.get(table.table, {})
    held = (
        ~before.carried
        if download.rows is None
        else np.isin(at, download.rows.get(table.table, []))
    )

    def pair() -> tuple[TrackedRows, Pairs]:
        faults = {column: np.isin(at[held], bad) for column, bad in by_column.items()}
        tracked = before.only(held)
        return tracked, pair_rows(table, rows, tracked.rows, faults)

    tracked, pairs = pair()
    added, left = np.flatnonzero(pairs.earlier < 0), np.flatnonzero(~held)
    if not (len(added) and len(left)):
        return tracked, pairs
    # Someone who pastes the file's other rows back in does not mean to have them twice.
    pasted = pair_rows(table, rows.take(added), before.rows.take(left), {})
    held[left[pasted.earlier[pasted.same]]] = True
    return pair()


def _named(run: Run) -> str:
    return f"run {run.id[:8]} ({run.file_name})"


def _does_not_fit(run: Run) -> str:
    return (
        f"This workbook goes back to {_named(run)}, but the job can no longer read the two files "
        "as one: their columns differ, or the job has changed."
    )
