"""Stages 3 to 5, up to the write. Checking and loading both run exactly this."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from etl_core.config.jobs import Job
from etl_core.databases import Database, receipts
from etl_core.databases.target import Target
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Counts, Details, Preview, Report, Status
from etl_core.runs.repeating import Repeats
from etl_core.runs.replacing import take_back
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate import guards
from etl_core.validate.links import Link, find_links, parents_first
from etl_core.validate.missing_parents import spread_rejections
from etl_core.validate.table_fit import Mismatch, bind, lacking
from etl_core.validate.validate_table import validate_table
from etl_core.write.change_set import ChangeSet
from etl_core.write.compare import TableContext
from etl_core.write.preview import preview
from etl_core.write.undo_image import Stage


@dataclass
class Outcome:
    reading: Reading
    halts: list[Problem] = field(default_factory=list)
    guards: list[Problem] = field(default_factory=list)
    """Halts that `force` passes."""
    notices: list[Problem] = field(default_factory=list)
    changes: list[ChangeSet] = field(default_factory=list)
    """Parents first."""
    previews: tuple[Preview, ...] = ()
    links: list[Link] = field(default_factory=list)
    repeats: Repeats | None = None
    bad_rows: str | None = None
    """Why the rejected rows halt the load, if they do."""
    taken_back: Sequence[Stage] = ()
    """What was done to undo the run that this one replaces."""

    @property
    def halted(self) -> bool:
        return bool(self.reading.halts or self.halts or self.guards or self.bad_rows)

    def fingerprint(self, run: Run) -> str:
        hashed = hashlib.sha256(f"{run.job_version} {run.choices.model_dump_json()}".encode())
        for change in self.changes:
            hashed.update(change.fingerprint())
        return hashed.hexdigest()

    def report(self, run: Run, status: Status) -> Report:
        """`status` is for a run that did not halt."""
        reading, status = self.reading, "halted" if self.halted and status != "failed" else status
        order = [table.table for table in reading.job.tables]
        changes = sorted(self.changes, key=lambda change: order.index(change.table.table))
        previews = tuple(sorted(self.previews, key=lambda shown: order.index(shown.counts.table)))
        counts = [shown.counts for shown in previews] or [Counts(table=name) for name in order]
        if status in ("halted", "failed"):
            rejected = {change.table.table: change.counts.unwritten() for change in changes}
            counts = [rejected.get(count.table, count) for count in counts]
        in_rows = Problems.concat(change.rows.errors for change in changes)
        errors = (reading.halts + self.halts + self.guards + in_rows).in_sheet_order()
        notices = (
            Problems.concat([reading.notices, *(c.rows.notices for c in changes)]) + self.notices
        )
        if self.bad_rows:
            notices += [Problem("guard", self.bad_rows)]
        details = Details(
            previews=previews,
            questions=reading.questions if reading.halts else (),
            branches=reading.branches,
            repeats=self.repeats.halting if self.repeats else None,
            forceable=bool(self.guards) and not (reading.halts or self.halts or self.bad_rows),
            undoable=reading.job.undo,
        )
        found = errors.in_file(run.file_name), notices.in_file(run.file_name)
        return Report(run.id, status, reading.last_row, tuple(counts), *found, details)


def compare_with_database(
    database: Database, job: Job, reading: Reading | None = None
) -> tuple[dict[str, Target], list[Link], list[Mismatch]]:
    """Stage 3."""
    targets, found = {}, []
    for table in job.tables:
        targets[table.table], own = bind(
            database, table, reading.added.get(table.table, ()) if reading else ()
        )
        found += own
    links, broken = find_links(database, job.tables, targets)
    grants = receipts.missing_grants(database)
    return (
        targets,
        links,
        [
            *found,
            *broken,
            *lacking(receipts.NAME.name, grants, f"to keep receipts in {receipts.NAME}"),
        ],
    )


def work_out(
    folder: WorkspaceFolder, database: Database, run: Run, reading: Reading, loading: bool
) -> Outcome:
    """Runs inside a transaction, which the caller rolls back unless it goes on to write."""
    job, outcome = reading.job, Outcome(reading)
    targets, outcome.links, mismatches = compare_with_database(database, job, reading)
    outcome.halts += [mismatch.problem for mismatch in mismatches]
    if outcome.halts or len(reading.rows) < len(job.tables) or reading.halts.of_type("FileError"):
        return outcome
    if run.choices.replace_run:
        outcome.taken_back, outcome.halts = take_back(folder, database, run, targets.values())
        if outcome.halts:
            return outcome

    contexts, diffs = {}, {}
    changes: dict[str, ChangeSet] = {}
    outcome.repeats = repeats = Repeats(folder, run)
    for table in parents_first(job.tables, targets, outcome.links):
        name = table.table
        contexts[name] = context = TableContext(
            database, job, table, targets[name], run.facts, reading.memo, loading
        )
        if loading and context.target.live and len(table.write.privileges) > 2:
            database.keep_writers_out(context.target.live.name)
        validated = validate_table(
            context, reading.rows[name], outcome.links, changes, repeats.watcher(context)
        )
        changes[name], diffs[name] = validated.change, validated.diff
        outcome.halts += validated.halts
    outcome.changes = list(spread_rejections(contexts, changes, outcome.links).values())

    outcome.bad_rows = guards.bad_rows(job, outcome.changes)
    if not (outcome.bad_rows or reading.halts):
        outcome.halts += guards.stranding(database, outcome.changes)
        stops = [
            stop
            for name, change in ((change.table.table, change) for change in outcome.changes)
            for stop in guards.shrinkage(contexts[name], change, diffs[name])
        ]
        _pass_or_halt(outcome, stops + repeats.judge(outcome.changes, outcome.notices), run)
    outcome.previews = tuple(_preview(database, change, outcome) for change in outcome.changes)
    outcome.notices += _announcements(database, job, outcome.changes)
    return outcome


def _pass_or_halt(outcome: Outcome, stops: list[Problem], run: Run) -> None:
    if not run.choices.force:
        outcome.guards += stops
        return
    reason = f" Reason: {run.choices.reason}" if run.choices.reason else ""
    for stop in stops:
        message = f"Passed by {run.person}: {stop.brief}{reason}"
        outcome.notices.append(Problem("run_remark", message, table=stop.table))


def _preview(database: Database, change: ChangeSet, outcome: Outcome) -> Preview:
    shown = preview(database, change, outcome.reading.job.timezone)
    deltas = (delta for stage in outcome.taken_back for delta in stage)
    removed = sum(len(r) for d in deltas if d.table == change.target.schema.name for r in d.deleted)
    counts = shown.counts.model_copy(update={"deleted": shown.counts.deleted + removed})
    return shown.model_copy(update={"counts": counts})


def _announcements(database: Database, job: Job, changes: Sequence[ChangeSet]) -> list[Problem]:
    notes = (
        []
        if job.undo
        else [Problem("run_remark", "This job keeps no undo image, so the load cannot be undone.")]
    )
    for change in changes:
        name, live = change.table.table, change.target.live
        texts = [
            f'The load adds the column "{c.name}" ({c.declared}) to {name}.'
            for c in change.target.added
        ]
        if live is None:
            texts.append(f"The load creates the table {name}.")
        elif job.undo:
            grants = database.catalog.missing_grants(live.name, ["DELETE"])
            texts += [f"To undo this load, an owner must first run: {g.statement}" for g in grants]
        notes += [Problem("table_altered", text, table=name) for text in texts]
    return notes
