"""The five stages from a file to its changes. A check and a load both run exactly this."""

from collections.abc import Sequence
from functools import partial

from etl_core.config.jobs import Job, Table
from etl_core.databases import Database, receipts
from etl_core.databases.target import Target
from etl_core.errors import SlowPattern
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem, slow_pattern
from etl_core.runs.closed_periods import ClosedPeriods, refuse_loading
from etl_core.runs.collecting import Collecting
from etl_core.runs.corrections.completing import Completion
from etl_core.runs.editing import Editing, whole_download_halts
from etl_core.runs.outcome import Outcome
from etl_core.runs.repeating import Planned, Repeats
from etl_core.runs.replacing import take_back
from etl_core.runs.schema_files import SchemaFiles
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate import guards
from etl_core.validate.links import Link, find_links, parents_first
from etl_core.validate.missing_parents import spread_rejections
from etl_core.validate.table_fit import Mismatch, match_table, missing_privileges
from etl_core.validate.validate_table import validate_table
from etl_core.write import foresight
from etl_core.write.blocked_deletes import grants_to_see, lock_for_changes
from etl_core.write.change_set import ChangeSet
from etl_core.write.preview import preview
from etl_core.write.replaced_rows import missing_first, replaced_rows
from etl_core.write.table_context import TableContext

_MERGE = "For {}, mode: merge means {}, the database's first merge strategy."


def run_stages(
    folder: WorkspaceFolder,
    database: Database,
    run: Run,
    reading: Reading,
    loading: bool,
    planned: dict[str, Planned] | None = None,
) -> Outcome:
    """Work out a load inside the caller's transaction, which it commits only after writing."""
    # 1. Read the file, and 2. compare its headers with the job. These need no database, so
    # `read.reader` has done them before the transaction began, and has parsed the cells too.
    job, outcome = reading.job, Outcome(reading)

    # 3. Compare the job with its tables.
    targets, outcome.links, mismatches = compare_with_database(database, job, reading)
    outcome.halts += [mismatch.problem for mismatch in mismatches]
    outcome.halts += whole_download_halts(database, reading, run.choices.parts)
    collecting = job.collect and Collecting(folder, database, run, job, job.collect)
    outcome.halts += collecting.others_rows(reading) if collecting else ()
    if outcome.halts or len(reading.rows) < len(job.tables) or reading.halts.of_type("FileError"):
        return outcome
    outcome.completion = completion = Completion(folder, run, reading)
    if outdated := completion.look_back(database):
        outcome.halts += outdated
        return outcome
    if run.choices.replace_run:
        undone = take_back(folder, database, run, targets.values())
        outcome.taken_back, outcome.halts = undone.groups, undone.problems
        outcome.notices += undone.notices
        if outcome.halts:
            return outcome

    # 4. Apply the rules to each table's rows, and 5. label them as new, changed or gone. These go
    # table by table, parents first, since a child's rules ask what becomes of its parent.
    outcome.editing = editing = Editing(folder, run, reading)
    contexts, diffs, dependents, schemas = {}, {}, {}, SchemaFiles(folder.schemas)
    # Which rows are left of a correction or of edits depends on other runs.
    memo = {} if reading.version or reading.edits else reading.memo
    changes: dict[str, ChangeSet] = {}
    closed = ClosedPeriods.of(folder, run.job).spans if collecting else []
    outcome.repeats = repeats = Repeats(
        folder,
        run,
        [load.id for load in completion.loads],
        {} if planned is None else planned,
        may_replace=reading.download is None,
    )
    for table in parents_first(job.tables, targets, outcome.links):
        name = table.table
        contexts[name] = context = TableContext(
            database, job, table, targets[name], run.facts, memo, loading, closed
        )
        if loading and _needs_lock(table, context.target):
            _lock(database, table, context.target)
        try:
            merge, rows = editing.merge(context, reading.rows[name])
            validated = validate_table(
                context,
                rows,
                outcome.links,
                changes,
                partial(schemas.apply, table=table, timezone=job.timezone),
                partial(schemas.broken_groups, table=table, timezone=job.timezone),
                completion.ahead_of(repeats.watcher(context), context),
                merge,
            )
        except SlowPattern as error:
            outcome.halts.append(slow_pattern(error))
            return outcome
        changes[name], diffs[name] = validated.change, validated.diff
        dependents[name] = validated.dependents
        outcome.halts += validated.halts
    settled = list(spread_rejections(contexts, changes, dependents, outcome.links).values())
    outcome.halts += schemas.halts
    outcome.schema_version = schemas.version
    if collecting and (others := list(collecting.others_keys(settled, diffs))):
        outcome.halts += others
        return outcome  # with no preview, which would show the other part's rows
    outcome.changes = settled

    # Hold the changes against the guards, and preview them. `runs.load` writes them.
    outcome.halts += editing.halts(outcome.changes)
    outcome.halts += refuse_loading(folder, database, run, job, settled)
    of_periods = []
    if collecting:
        outcome.contributions = collecting.contributions(
            settled, diffs, reading.download is not None
        )
        of_periods = collecting.far_periods(outcome.contributions, bool(reading.edits))
        of_periods += [] if reading.edits else collecting.shrunk_periods(settled, diffs)
    replaced = {c.table.table: replaced_rows(outcome.taken_back, c) for c in outcome.changes}
    outcome.bad_rows = guards.bad_rows(job, outcome.changes, replaced)
    repeated = repeats.judge(database, job, outcome.changes, outcome.notices)
    if not (outcome.bad_rows or reading.halts):
        outcome.halts += guards.refused_deletes(database, outcome.changes)
        outcome.halts += foresight.halts(database, outcome.changes, job.undo)
        stops = [
            stop
            for name, change in ((change.table.table, change) for change in outcome.changes)
            for stop in guards.shrinkage(contexts[name], change, diffs[name])
            or guards.replacement_shrinkage(job, change, replaced[name])
        ]
        _pass_or_halt(outcome, stops + repeated + of_periods + completion.guards(), run)
    for change in outcome.changes:
        removed = replaced[change.table.table].removed
        gone, remarks = missing_first(database, change, removed, job.timezone)
        outcome.counts += (counts := change.counts.with_more_deleted(len(gone)),)
        outcome.notices += remarks
        if not (loading and run.fingerprint):  # which holds the load to its check's preview
            outcome.previews += (preview(database, change, counts, job.timezone, gone),)
    outcome.notices += _announcements(database, job, outcome.changes)
    return outcome


def compare_with_database(
    database: Database, job: Job, reading: Reading | None = None
) -> tuple[dict[str, Target], list[Link], list[Mismatch]]:
    """Match each of the job's tables with the live one, and return what does not fit."""
    targets, mismatches = {}, []
    for table in job.tables:
        added = [name for name, column in table.columns.items() if column.added_later]
        added += reading.added.get(table.table, ()) if reading else ()
        targets[table.table], differences = match_table(database, table, added)
        mismatches += differences
        target, may_lock = targets[table.table], table.write.touches_old_rows
        if not may_lock and _needs_lock(table, target):
            purpose = f"to lock {table.table}, which has no unique index on the job's key"
            mismatches += missing_privileges(
                table.table, database.grants_to_lock(target.schema.name), purpose
            )
    links, broken = find_links(database, job.tables, targets)
    grants = receipts.missing_grants(database)
    return (
        targets,
        links,
        [
            *mismatches,
            *broken,
            *missing_privileges(receipts.NAME.name, grants, f"to keep receipts in {receipts.NAME}"),
        ],
    )


def _needs_lock(table: Table, target: Target) -> bool:
    """Whether others' writes could make a load wrong with no unique index there to refuse it."""
    mode, live = table.write, target.live
    if live is None or mode.touches_old_rows:
        return live is not None
    key = [target.columns[name].name for name in mode.key if name in target.columns]
    return bool(key) and not live.identity(key)


def _lock(database: Database, table: Table, target: Target) -> None:
    mode = table.write
    fields = set(target.columns) - set(mode.key if mode.matches else ())
    changed = target.names(fields) if mode.updates else []
    lock_for_changes(database, target.schema, "DELETE" in mode.privileges, changed)


def _pass_or_halt(outcome: Outcome, stops: list[Problem], run: Run) -> None:
    if not run.choices.force:
        outcome.guards += stops
        return
    reason = f" Reason: {run.choices.reason}" if run.choices.reason else ""
    for stop in stops:
        message = f"Passed by {run.person}: {stop.brief}{reason}"
        outcome.notices.append(Problem("run_remark", message, table=stop.table))


def _announcements(database: Database, job: Job, changes: Sequence[ChangeSet]) -> list[Problem]:
    notes = (
        []
        if job.undo
        else [Problem("run_remark", "This job keeps no undo image, so the load cannot be undone.")]
    )
    notes += [
        Problem("run_remark", _MERGE.format(table.table, table.write.mode), table=table.table)
        for table in job.tables
        if table.asks_for_merge
    ]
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
            grants += [g for g, _ in grants_to_see(database, live, bool(change.counts.inserted))]
            texts += [f"To undo this load, an owner must first run: {g.statement}" for g in grants]
        notes += foresight.trigger_notices(database, change, job.undo)
        notes += [Problem("table_altered", text, table=name) for text in texts]
    return notes
