"""Deletes what `[keep]` in the settings lets expire, and the cache of read files."""

import datetime as dt
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl_core.ledger import Run, now
from etl_core.results.report import Details, Report
from etl_core.runs.workspace_folder import WorkspaceFolder

_CACHE_SECONDS = 3600


def expire(folder: WorkspaceFolder) -> None:
    keep, ledger, storage = folder.settings.keep, folder.ledger, folder.storage

    def older(days: float | None, flag: str) -> list[Run]:
        if days is None:
            return []
        before = now() - dt.timedelta(days=days)
        runs = ledger.find(None, before, None, **{flag: [True]})
        return [
            run for run in runs if run.finished_at and run.finished_at < before and not run.task
        ]

    for run in older(keep.undo_days, "has_undo"):
        if ledger.change(run, {"task": None}, has_undo=False):
            storage.discard(storage.undo_image(run.id))
    for run in older(keep.originals_days, "has_original"):
        gone = ledger.change(run, {"task": None}, has_original=False)
        if gone and not ledger.find(limit=1, file_hash=[run.file_hash], has_original=[True]):
            for path in (
                storage.original(str(run.file_hash)),
                *storage.cache.glob(f"{run.file_hash}-*"),
            ):
                path.unlink(missing_ok=True)
    for run in older(keep.errors_days, "has_details"):
        bare = Report(run.id, run.status, run.last_row, run.tables, details=Details())
        # A plan whose errors and preview can be seen no more must not be confirmed.
        status = "halted" if run.status in ("ready", "awaiting_approval") else run.status
        fields: dict[str, Any] = {
            "status": status,
            "has_details": False,
            "error_count": run.error_count,
        }
        ledger.change(run, {"task": None, "status": run.status}, report=bare, **fields)
    _sweep(storage.cache, "*")
    _sweep(storage.folder / "uploads", "*.partial")


def _sweep(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _CACHE_SECONDS:
                path.unlink()
