"""All that the pipeline found for one run, and the report that it makes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.details import Contribution, Counts, Details, LoadedBefore, Preview
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.results.status import Status
from etl_core.runs.corrections.completing import Completion
from etl_core.runs.editing import Editing
from etl_core.runs.repeating import Repeats
from etl_core.validate.links import Link
from etl_core.write.change_set import ChangeSet
from etl_core.write.undo_image import ImageGroup

FORESEEN = "after:"
"""Starts the fingerprint of a plan that rests on files which were yet to be loaded."""


@dataclass
class Outcome:
    reading: Reading
    halts: list[Problem] = field(default_factory=list)
    guards: list[Problem] = field(default_factory=list)
    """Halts that `force` passes."""
    notices: list[Problem] = field(default_factory=list)
    changes: list[ChangeSet] = field(default_factory=list)
    """Parents first."""
    counts: tuple[Counts, ...] = ()
    """With the rows that go because their runs are replaced."""
    previews: tuple[Preview, ...] = ()
    links: list[Link] = field(default_factory=list)
    repeats: Repeats | None = None
    completion: Completion | None = None
    editing: Editing | None = None
    contributions: tuple[Contribution, ...] = ()
    bad_rows: str | None = None
    """Why the rejected rows halt the load, if they do."""
    taken_back: Sequence[ImageGroup] = ()
    """What was done to undo the runs that this one replaces."""
    rewritten: Problems = field(default_factory=Problems)
    """The written values that triggers changed."""
    foreseen: list[ChangeSet] = field(default_factory=list)
    """In a plan that rests on earlier files: as much of `changes` as can be known beforehand."""
    schema_version: str = ""
    """A hash of the pandera files that judged the rows."""

    @property
    def halted(self) -> bool:
        return bool(self.reading.halts or self.halts or self.guards or self.bad_rows)

    def fingerprint(self, run: Run) -> str:
        hashed = hashlib.sha256(f"{run.job_version} {run.choices.model_dump_json()}".encode())
        hashed.update(self.schema_version.encode())
        for earlier in self.completion.loads if self.completion else ():
            hashed.update(earlier.id.encode())
        for change in self.foreseen or self.changes:
            hashed.update(change.fingerprint())
        return (FORESEEN * bool(self.foreseen) + hashed.hexdigest())[:64]

    @property
    def _loaded_before(self) -> tuple[LoadedBefore, ...]:
        found = self.repeats.loaded_before if self.repeats else ()
        if self.completion and (runs := tuple(self.completion.unreplaced)):
            found += (LoadedBefore(table=self.reading.job.tables[0].table, runs=runs),)
        return found

    def report(self, run: Run, status: Status) -> Report:
        """Make the report. It has this status, unless the run has halted."""
        reading, status = self.reading, "halted" if self.halted and status != "failed" else status
        order = [table.table for table in reading.job.tables]
        changes = sorted(self.changes, key=lambda change: order.index(change.table.table))
        previews = tuple(sorted(self.previews, key=lambda shown: order.index(shown.counts.table)))
        counts = sorted(self.counts, key=lambda count: order.index(count.table))
        counts = counts or [Counts(table=name) for name in order]
        if status in ("halted", "failed"):
            rejected = {change.table.table: change.counts.unwritten() for change in changes}
            counts = [rejected.get(count.table, count) for count in counts]
        in_rows = Problems.concat(change.rows.errors for change in changes)
        errors = (reading.halts + self.halts + self.guards + in_rows).in_sheet_order()
        notices = (
            Problems.concat([reading.notices, *(c.rows.notices for c in changes)]) + self.notices
        )
        notices += self.rewritten
        if self.bad_rows:
            notices += [Problem("guard", self.bad_rows)]
        details = Details(
            previews=previews,
            questions=reading.questions if reading.halts else (),
            branches=reading.branches,
            set_aside=reading.set_aside,
            contributions=self.contributions,
            repeats=self.repeats.halting if self.repeats else None,
            loaded_before=self._loaded_before,
            forceable=bool(self.guards) and not (reading.halts or self.halts or self.bad_rows),
            completes=self.completion.summary if self.completion else None,
            warning_count=len(notices.with_code("broken_rule")),
            has_doubtful_rows="doubtful_rows" in notices.codes,
            undoable=reading.job.undo,
            is_download=reading.download is not None,
        )
        errors, notices = errors.in_file(run.file_name), notices.in_file(run.file_name)
        return Report(run.id, status, reading.last_row, tuple(counts), errors, notices, details)
