"""What is stored beside a run about its file's corrections."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from etl_core.ledger import Run
from etl_core.read.layout.stamp import Stamp
from etl_core.read.versions import CORRECTION, HandedOut
from etl_core.runs.storage import Storage
from etl_core.tabular.arrays import Ints

_STAMP = re.compile(r"([0-9a-f-]{36}) ([0-9a-f]{16})")


@dataclass(frozen=True)
class CorrectionRecords:
    storage: Storage

    def hand_out(self, run: Run, download: HandedOut) -> Stamp | None:
        """Store what a download holds, and return the stamp by which it is found again."""
        partial = [counts.table for counts in run.tables if counts.rejected]
        has_loaded = run.is_loaded or run.status == "undone"
        if has_loaded and any(self.loaded(run.id, table) is None for table in partial):
            return None  # an earlier release did not record which rows it loaded
        data = download.model_dump_json().encode()
        digest = hashlib.sha256(data).hexdigest()[:16]
        self._write(self._path(run.id, f"download-{digest}.json"), data)
        return Stamp(CORRECTION, f"{run.id} {digest}")

    def handed_out(self, stamp: Stamp) -> tuple[str, HandedOut] | None:
        """Return a stamp's run and download, if it was made in this workspace."""
        if not (match := _STAMP.fullmatch(stamp.id)):
            return None
        path = self._path(match[1], f"download-{match[2]}.json")
        if not path.is_file():
            return None
        return match[1], HandedOut.model_validate_json(path.read_bytes())

    def note_new_plan(self, run_id: str, stale: str) -> None:
        self._write(self._path(run_id, "first-run"), self.first_run(stale).encode())

    def first_run(self, run_id: str) -> str:
        """Return the run that began with this run's upload. A stale plan goes on as a new run."""
        path = self._path(run_id, "first-run")
        return path.read_text() if path.is_file() else run_id

    def note_correction(self, first_run: str, run_id: str) -> None:
        self._write(self._path(first_run, f"correction-{run_id}"), b"")

    def corrections(self, first_run: str) -> list[str]:
        """List the runs that set out to load a correction of this run's file."""
        paths = self._path(first_run).glob("correction-*")
        return [path.name.removeprefix("correction-") for path in paths]

    def save_loaded(self, run_id: str, table: str, ids: Ints | None) -> None:
        """Store the ids of the rows that a run loads. None, for all, takes no room."""
        if ids is None:
            self._loaded(run_id, table).unlink(missing_ok=True)
        else:
            self._write(self._loaded(run_id, table), ids.astype("<i8").tobytes())

    def loaded(self, run_id: str, table: str) -> Ints | None:
        path = self._loaded(run_id, table)
        return np.fromfile(path, "<i8") if path.is_file() else None

    def _loaded(self, run_id: str, table: str) -> Path:
        return self._path(run_id, f"loaded-{hashlib.sha256(table.encode()).hexdigest()[:16]}")

    def _path(self, run_id: str, name: str = "") -> Path:
        return self.storage.folder / "runs" / run_id / name

    def _write(self, path: Path, data: bytes) -> None:
        with self.storage.needing_room():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{uuid.uuid4()}.partial")
            partial.write_bytes(data)
            partial.replace(path)
