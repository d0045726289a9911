"""Undoing a load."""

from etl_core.databases import Database, TableName, connect, reason, receipts
from etl_core.errors import DatabaseUnavailable, UsageError
from etl_core.ledger import Run
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs.replacing import missing_receipt, resolved
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.write import undo_image
from etl_core.write.statements import failures
from etl_core.write.undo import prepare, reverse
from etl_core.write.undo import rounds as undo_rounds
from etl_core.write.undo_image import ImageGroup


def undo(folder: WorkspaceFolder, run: Run) -> Report:
    """Take a load back, or finish an undo that was cut short."""
    url = folder.url(folder.job_of(run).connection)
    try:
        stages = undo_image.read(folder.storage.undo_image(run.id))[::-1]
        with connect(url) as database:
            try:
                problems = _undo(database, run, stages)
            except failures(database) as error:
                if database.connection.invalidated:
                    raise DatabaseUnavailable(
                        f"The database went away: {reason(url, error)}."
                    ) from None
                why = reason(url, error) or "a trigger dropped a change"
                problems = [Problem("refused_load", f"The database refused the undo: {why}.")]
    except UsageError as error:
        problems = [Problem("undo_refused", str(error))]
    if problems:
        folder.lifecycle.refuse_undo(run, "\n".join(problem.message for problem in problems))
        return run.summary.stopped_by(Problems.of(problems).in_file(run.file_name))
    folder.lifecycle.finish_undo(run)
    return Report(run.id, "undone", run.last_row, run.tables)


def tables_of(run: Run) -> list[TableName]:
    return [TableName.parse(counts.table) for counts in run.tables]


def _undo(database: Database, run: Run, stages: list[ImageGroup]) -> list[Problem]:
    locks = [*tables_of(run), *(image.table for stage in stages for image in stage)]
    with database.transaction(locks):
        stages = resolved(database, stages)
        done = receipts.read(database, run.id)
        if receipts.UNDO in done:
            return []
        if problems := missing_receipt(database, run):
            return problems
        rounds = undo_rounds(database, stages[0]) if len(stages) == 1 else [stages[0]]
        if len(rounds) == 1:
            return _commit(database, run, stages, receipts.UNDO)
        # All is checked before the first round commits, so that the later ones will go through.
        if len(done) == 1 and (problems := prepare(database, stages[0])[1]):
            return problems
    for number, round in enumerate(rounds, 1):
        receipt = receipts.UNDO if number == len(rounds) else f"{receipts.UNDO} {number}"
        if receipt not in done:
            with database.transaction(locks):
                if problems := _commit(database, run, [round], receipt):
                    return problems
    return []


def _commit(database: Database, run: Run, stages: list[ImageGroup], receipt: str) -> list[Problem]:
    for stage in stages:
        reversals, problems = prepare(database, stage)
        if problems:
            return problems
        reverse(reversals)
    receipts.write(database, run.id, receipt)
    database.commit()
    return []
