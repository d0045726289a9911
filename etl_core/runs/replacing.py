"""`replace_run`: undoes earlier runs inside the transaction that plans or loads this one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from etl_core.config.jobs import Job
from etl_core.databases import Database, TableName, receipts
from etl_core.databases.target import Target
from etl_core.errors import UsageError
from etl_core.ledger import Run
from etl_core.results.problems import Problem
from etl_core.runs.closed_periods import refuse_undoing
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.write import undo, undo_check, undo_image
from etl_core.write.undo_image import ImageGroup


@dataclass(frozen=True)
class TakenBack:
    groups: list[ImageGroup] = field(default_factory=list)
    """What was done to undo each run, as undo images, in the order in which it was done."""
    problems: list[Problem] = field(default_factory=list)
    """Why a run cannot be replaced. The caller must not commit."""
    notices: list[Problem] = field(default_factory=list)


def missing_receipt(run: Run, actions: Collection[str]) -> list[Problem]:
    """Report a load that this database has no receipt for.

    The connection may lead to another database than it did, or to a restored backup.
    """
    if receipts.LOAD in actions:
        return []
    message = f"The database has no receipt for run {run.id}. Is it still the one that was loaded?"
    return [Problem("table_mismatch", message)]


def resolved(database: Database, stages: Sequence[ImageGroup]) -> list[ImageGroup]:
    """Name an undo image's tables as the catalog does. An older image may leave out the schema."""
    return [
        [replace(i, table=database.catalog.resolve(i.table)) for i in group] for group in stages
    ]


def tables_to_lock(folder: WorkspaceFolder, job: Job, run: Run) -> list[TableName]:
    """The tables that a load must have to itself."""
    replaced = [counts for earlier in _replaced(folder, run) for counts in earlier.tables]
    names = [*(table.table for table in job.tables), *(counts.table for counts in replaced)]
    return [TableName.parse(name) for name in names]


def _replaced(folder: WorkspaceFolder, run: Run) -> list[Run]:
    """List the runs to replace, the last one first, since its rows may build on the others'."""
    runs = map(folder.ledger.get, run.choices.replaced_runs)
    return sorted(runs, key=lambda r: r.finished_at or r.started_at, reverse=True)


def take_back(
    folder: WorkspaceFolder, database: Database, run: Run, targets: Collection[Target]
) -> TakenBack:
    """Undo the replaced runs. Return what was done, or why it cannot be done."""
    done = TakenBack()
    for earlier in _replaced(folder, run):
        undone = _undo(folder, database, earlier, targets)
        if undone.problems:
            return TakenBack(problems=undone.problems)
        done.groups.append(undone.images)
        done.notices.extend(undone.notices)
    return done


def _undo(
    folder: WorkspaceFolder, database: Database, earlier: Run, targets: Collection[Target]
) -> undo.Reversed:
    if reason := earlier.why_not_undoable:
        return undo.Reversed([], [Problem("undo_refused", reason)], [])
    try:
        stages = undo_image.read(folder.storage.undo_image(earlier.id))[::-1]
    except UsageError as error:
        return undo.Reversed([], [Problem("undo_refused", str(error))], [])
    # What that run itself replaced stays replaced.
    stages = resolved(database, stages[:1])
    if closed := refuse_undoing(folder, database, earlier, stages):
        return undo.Reversed([], closed, [])
    ours = {target.schema.name for target in targets}
    if other := next(
        (image.table for image in stages[0] if image and image.table not in ours), None
    ):
        message = (
            f"Run {earlier.id} wrote to {other}, which this job does not load, "
            "so this file cannot take its place. Is it the right run?"
        )
        return undo.Reversed([], [Problem("undo_refused", message)], [])
    needs_ddl = any(target.added or not target.live for target in targets) or not receipts.exist(
        database
    )
    if len(undo.rounds(database, stages[0])) > 1 or (
        needs_ddl and not database.capabilities.rolls_back_ddl
    ):
        message = (
            f"This database cannot undo run {earlier.id} and load in one transaction. "
            "Undo it first."
        )
        return undo.Reversed([], [Problem("table_mismatch", message)], [])
    reversals, problems = undo_check.prepare(database, stages[0])
    if problems := missing_receipt(earlier, receipts.read(database, earlier.id)) or problems:
        return undo.Reversed([], problems, [])
    return undo.reverse(reversals)
