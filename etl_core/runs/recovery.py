"""Brings the ledger into line with the database, for runs whose process is gone."""

from collections.abc import Iterable
from contextlib import suppress

from etl_core.errors import DatabaseUnavailable, SheetdockError
from etl_core.ledger import Run
from etl_core.runs.receipts import receipts_of
from etl_core.runs.undo import finish_undo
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

    If the database cannot be asked, the run stays in doubt until the next attempt.
    """
    run = folder.ledger.get(run_id)
    may_have_committed = run.task == "undo" or run.phase in ("writing", "in_doubt")
    with suppress(SheetdockError):
        try:
            receipts = receipts_of(folder, run) if may_have_committed else []
        except DatabaseUnavailable:
            return folder.lifecycle.enter_phase(run, "in_doubt")
        if run.task == "undo" and len(receipts) > 1:
            finish_undo(folder, run)
        elif run.task == "undo":
            folder.lifecycle.refuse_undo(run, "The undo was cut short, and changed nothing.")
        elif receipts:
            folder.lifecycle.finish_load(run, folder.job_of(run).after)
        elif run.task:
            folder.storage.discard_undo_image(run.id)
            folder.lifecycle.interrupt(run, _CUT_SHORT[run.task])
    return None
