"""Deletes what `[keep]` in the settings lets expire, and the cache of read files."""

import datetime as dt
import shutil
import time
from contextlib import suppress
from pathlib import Path

from etl_core.ledger import Run, now
from etl_core.runs.lifecycle import Expiring
from etl_core.runs.workspace_folder import WorkspaceFolder

_CACHE_SECONDS = 3600


def expire(folder: WorkspaceFolder) -> None:
    keep, ledger, storage = folder.settings.keep, folder.ledger, folder.storage

    def forgotten(days: float | None, part: Expiring) -> list[Run]:
        if days is None:
            return []
        before = now() - dt.timedelta(days=days)
        runs = ledger.find(None, before, None, **{str(part): [True]})
        old = (run for run in runs if run.finished_at and run.finished_at < before)
        return [run for run in old if folder.lifecycle.forget(run, part)]

    for run in forgotten(keep.undo_days, "has_undo"):
        storage.discard_undo_image(run.id)
    for run in forgotten(keep.originals_days, "has_original"):
        if not ledger.find(limit=1, file_hash=[run.file_hash], has_original=[True]):
            storage.original(str(run.file_hash)).unlink(missing_ok=True)
            for path in storage.cache.glob(f"{run.file_hash}-*"):
                path.unlink(missing_ok=True)
    forgotten(keep.errors_days, "has_details")
    for download in storage.downloads.glob("*"):
        with suppress(OSError):
            if download.stat().st_mtime < time.time() - keep.downloads_days * 86_400:
                # At one stroke, so that its rows never outlast the record of their edits.
                shutil.rmtree(download.rename(download.with_suffix(".expired")))
    _sweep(storage.cache, "*")
    _sweep(storage.folder / "uploads", "*.partial")


def _sweep(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _CACHE_SECONDS:
                path.unlink()
