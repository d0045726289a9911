"""Brings the ledger into line with the database, for runs whose process is gone."""

from collections.abc import Iterable
from contextlib import suppress

from etl_core.databases import receipts
from etl_core.databases.querying import read_only
from etl_core.errors import SheetdockError
from etl_core.ledger import Run
from etl_core.runs import undo
from etl_core.runs.workspace_folder import WorkspaceFolder

_CUT_SHORT = {
    "check": "The check was cut short. Try again; if it happens again, the file may need more "
    "memory than this machine has.",
    "load": "The load was cut short before it committed, so nothing was written. "
    "Load the file again.",
}


def recover_abandoned(folder: WorkspaceFolder, runs: Iterable[Run] | None = None) -> None:
    """Recover each of these runs, or of all, that is marked as at work but has no process."""
    for run in folder.ledger.find(task=("check", "load", "undo")) if runs is None else runs:
        with folder.storage.if_abandoned(run.id) as abandoned:
            if abandoned:
                recover(folder, run.id)


def recover(folder: WorkspaceFolder, run_id: str) -> None:
    """Record what became of a run whose lock the caller holds.

    If the database cannot be asked, the run stays as it is until the next attempt.
    """
    run = folder.ledger.get(run_id)
    with suppress(SheetdockError):
        if run.task == "undo":
            if len(_receipts(folder, run)) > 1:
                undo.undo(folder, run)
            else:
                folder.lifecycle.refuse_undo(run, "The undo was cut short, and changed nothing.")
        elif run.task == "load" and run.phase == "writing" and _receipts(folder, run):
            folder.lifecycle.finish_load(run)
        elif run.task:
            folder.storage.discard_undo_image(run.id)
            folder.lifecycle.interrupt(run, _CUT_SHORT[run.task])


def _receipts(folder: WorkspaceFolder, run: Run) -> list[str]:
    """Lock the tables so that a pending commit finishes, then read the receipts."""
    with read_only(folder.url(folder.job_of(run).connection), undo.tables_of(run)) as database:
        return receipts.read(database, run.id)
