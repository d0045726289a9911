"""Undoing a load."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from etl_core.databases import Database, TableName, connect, reason, receipts
from etl_core.errors import CommitInDoubt, DatabaseUnavailable, UsageError
from etl_core.ledger import Run
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs.closed_periods import refuse_undoing
from etl_core.runs.receipts import receipts_after, tables_of
from etl_core.runs.replacing import missing_receipt, resolved
from etl_core.runs.waiting import Progress, in_turns
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.write import undo_image
from etl_core.write.statements import Writer, failures
from etl_core.write.undo import in_one_piece, remove_checked, reverse
from etl_core.write.undo import rounds as undo_rounds
from etl_core.write.undo_check import prepare
from etl_core.write.undo_image import ImageGroup


def undo(folder: WorkspaceFolder, run: Run, progress: Progress) -> Report:
    """Take a load back. A database that is down or stays busy refuses that, like any obstacle."""
    progress("writing")
    notices: list[Problem] = []
    try:
        problems = in_turns(
            folder, lambda: _attempt(folder, run, notices), progress, tables_of(run)
        )
    except DatabaseUnavailable as error:
        if isinstance(error, CommitInDoubt) and len(receipts_after(folder, run, error)) > 1:
            return finish_undo(folder, run, notices)
        problems = [Problem(error.code, str(error))]
    return _conclude(folder, run, problems, notices)


def finish_undo(folder: WorkspaceFolder, run: Run, noticed: Sequence[Problem] = ()) -> Report:
    """Finish an undo of which some or all has committed."""
    notices: list[Problem] = []
    problems = _attempt(folder, run, notices)
    return _conclude(folder, run, problems, [*noticed, *notices])


def _conclude(
    folder: WorkspaceFolder, run: Run, problems: list[Problem], notices: list[Problem]
) -> Report:
    """Record the outcome. If the ledger cannot take it, recovery does so later."""
    with suppress(DatabaseUnavailable):
        if problems:
            folder.lifecycle.refuse_undo(run, "\n".join(problem.message for problem in problems))
        else:
            folder.lifecycle.finish_undo(run, "\n".join(notice.message for notice in notices))
    if problems:
        return run.summary.undo_refused(Problems.of(problems).in_file(run.file_name))
    remarks = Problems.of(notices).in_file(run.file_name)
    return Report(run.id, "undone", run.last_row, run.tables, notices=remarks)


def _attempt(folder: WorkspaceFolder, run: Run, notices: list[Problem]) -> list[Problem]:
    notices.clear()  # of an attempt that was rolled back
    url = folder.url(folder.job_of(run).connection)
    try:
        stages = undo_image.read(folder.storage.undo_image(run.id))[::-1]
    except UsageError as error:
        return [Problem("undo_refused", str(error))]
    with connect(url) as database:
        try:
            return _undo(folder, database, run, stages, notices)
        except failures(database) as error:
            why = reason(url, error) or "a trigger dropped a change"
            return [Problem("refused_load", f"The database refused the undo: {why}.")]


def _undo(
    folder: WorkspaceFolder,
    database: Database,
    run: Run,
    stages: list[ImageGroup],
    notices: list[Problem],
) -> list[Problem]:
    """Return why the load cannot be undone, or undo it and add to `notices`."""
    locks = [*tables_of(run), *(image.table for stage in stages for image in stage)]
    with database.transaction(locks):
        stages = resolved(database, stages)
        done = receipts.read(database, run.id)
        if receipts.UNDO in done:
            return []
        if problems := missing_receipt(run, done):
            return problems
        # An undo of which a round has committed must be finished.
        if len(done) == 1 and (problems := refuse_undoing(folder, database, run, stages)):
            return problems
        checked: dict[TableName, Writer] = {}
        write_receipt = partial(receipts.write, database, run.id, into=done[receipts.LOAD])
        rounds = undo_rounds(database, stages[0]) if len(stages) == 1 else [stages[0]]
        if len(rounds) == 1:
            return _commit(database, stages, partial(write_receipt, receipts.UNDO), notices)
        # All is checked before the first round commits, so that the later ones will go through.
        if len(done) == 1:
            reversals, problems = prepare(database, list(map(in_one_piece, stages[0])))
            if problems:
                return problems
            checked = {reversal.image.table: reversal.writer for reversal in reversals}
    for number, round in enumerate(rounds, 1):
        receipt = receipts.UNDO if number == len(rounds) else f"{receipts.UNDO} {number}"
        if receipt not in done:
            try:
                with database.transaction(locks):
                    left = [] if remove_checked(round, checked) else [round]
                    if problems := _commit(
                        database, left, partial(write_receipt, receipt), notices
                    ):
                        return problems
            except DatabaseUnavailable as error:  # the rounds before this one stand
                raise CommitInDoubt(error) from None
    return []


def _commit(
    database: Database,
    stages: list[ImageGroup],
    write_receipt: Callable[[], None],
    notices: list[Problem],
) -> list[Problem]:
    for stage in stages:
        reversals, problems = prepare(database, stage)
        if problems:
            return problems
        done = reverse(reversals)
        if done.problems:
            return done.problems
        notices += done.notices
    write_receipt()
    database.commit()
    return []
