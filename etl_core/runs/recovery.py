"""Brings the ledger into line with the database, for runs whose process is gone."""

from contextlib import suppress
from dataclasses import replace

from etl_core.databases import connect, receipts
from etl_core.errors import SheetdockError
from etl_core.ledger import Event, Run, now
from etl_core.results.problems import Problem
from etl_core.runs import load, undo
from etl_core.runs.plan import AT_REST
from etl_core.runs.workspace_folder import WorkspaceFolder

_CUT_SHORT = {
    "check": "The check was cut short. Try again; if it happens again, the file may need more "
    "memory than this machine has.",
    "load": (
        "The load was cut short before it committed, so nothing was written. Load the file again."
    ),
}


def settle_all(folder: WorkspaceFolder) -> None:
    for run in folder.ledger.find(task=("check", "load", "undo")):
        with folder.storage.if_abandoned(run.id) as abandoned:
            if abandoned:
                settle(folder, run.id)


def settle(folder: WorkspaceFolder, run_id: str) -> None:
    """The caller holds the run's lock. Where the database cannot be asked, the run waits."""
    run = folder.ledger.get(run_id)
    with suppress(SheetdockError):
        if run.task == "undo":
            if len(_receipts(folder, run)) > 1:
                undo.undo(folder, run)
            else:
                comment = "The undo was cut short, and changed nothing."
                folder.ledger.change(
                    run, event=Event(run.actor or run.person, "undo refused", comment), **AT_REST
                )
        elif run.task == "load" and run.phase == "writing" and _receipts(folder, run):
            load.conclude(folder, run)
        elif run.task:
            _fail(folder, run, _CUT_SHORT[run.task])


def _receipts(folder: WorkspaceFolder, run: Run) -> list[str]:
    """Taking the tables' turn waits out a commit that the dead process had already sent."""
    with connect(folder.url(folder.job_of(run).connection)) as database:
        try:
            with database.transaction(undo.tables_of(run)):
                return receipts.read(database, run.id)
        except database.errors as error:
            raise SheetdockError(str(error)) from None


def _fail(folder: WorkspaceFolder, run: Run, message: str) -> None:
    report = folder.ledger.report(run)
    problem = Problem("interrupted", message, file=run.file_name)
    counts = run.unwritten
    report = replace(report, status="failed", tables=counts, errors=report.errors + [problem])
    folder.storage.discard(folder.storage.undo_image(run.id))
    event = Event(run.actor or run.person, "interrupted", "")
    folder.ledger.change(
        run, report=report, event=event, has_undo=False, finished_at=now(), **AT_REST
    )
