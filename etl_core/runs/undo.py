"""Undoing a load."""

from etl_core.databases import Database, TableName, connect, reason, receipts
from etl_core.errors import DatabaseUnavailable, UsageError
from etl_core.ledger import Event, Run
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs.plan import AT_REST
from etl_core.runs.replacing import unreceipted
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.write import undo_image
from etl_core.write.statements import failures
from etl_core.write.undo import prepare, reverse
from etl_core.write.undo import rounds as undo_rounds
from etl_core.write.undo_image import Stage


def undo(folder: WorkspaceFolder, run: Run) -> Report:
    """For a run whose task is `undo`. It also finishes one that was cut short."""
    url = folder.url(folder.job_of(run).connection)
    actor = run.actor or run.person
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
        comment = "\n".join(problem.message for problem in problems)
        folder.ledger.change(run, event=Event(actor, "undo refused", comment), **AT_REST)
        return refused(run, problems)
    conclude(folder, run)
    return Report(run.id, "undone", run.last_row, run.tables)


def refused(run: Run, problems: list[Problem]) -> Report:
    """The run itself keeps its status."""
    counts = run.unwritten
    return Report(
        run.id, "halted", run.last_row, counts, Problems.of(problems).in_file(run.file_name)
    )


def conclude(folder: WorkspaceFolder, run: Run) -> None:
    actor = run.actor or run.person
    if run.choices.replace_run:
        back = folder.ledger.get(run.choices.replace_run)
        event = Event(actor, "restored", f"Run {run.id}, which replaced it, was undone.")
        folder.ledger.change(back, event=event, status=back.loaded_status, undone_by=None)
    folder.ledger.change(
        run, event=Event(actor, "undone", ""), status="undone", undone_by=actor, **AT_REST
    )


def tables_of(run: Run) -> list[TableName]:
    return [TableName.parse(counts.table) for counts in run.tables]


def _undo(database: Database, run: Run, stages: list[Stage]) -> list[Problem]:
    turns = [*tables_of(run), *(own.table for stage in stages for own in stage)]
    with database.transaction(turns):
        done = receipts.read(database, run.id)
        if receipts.UNDO in done:
            return []
        if problems := unreceipted(database, run):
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
            with database.transaction(turns):
                if problems := _commit(database, run, [round], receipt):
                    return problems
    return []


def _commit(database: Database, run: Run, stages: list[Stage], receipt: str) -> list[Problem]:
    for stage in stages:
        reversals, problems = prepare(database, stage)
        if problems:
            return problems
        reverse(reversals)
    receipts.write(database, run.id, receipt)
    database.commit()
    return []
