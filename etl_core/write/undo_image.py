"""The undo image: exactly the rows that a load took out of a table and put into it.

On disk it is a folder with `manifest.json` and one Arrow IPC file for each set of rows.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl_core.databases import TableName
from etl_core.errors import UsageError

FORMAT = 1
_PARTS = ("deleted", "inserted", "before", "after")


@dataclass(frozen=True)
class TableImage:
    table: TableName
    key: tuple[str, ...] = ()
    deleted: tuple[pa.Table, ...] = ()
    inserted: tuple[pa.Table, ...] = ()
    before: tuple[pa.Table, ...] = ()
    after: tuple[pa.Table, ...] = ()
    """Row for row with `before`."""
    closed: tuple[str, str] | None = None
    """Where updates closed versions: the column that closes one, and the moment that it got."""

    def __bool__(self) -> bool:
        return any(getattr(self, part) for part in _PARTS)

    def inverse(self) -> "TableImage":
        return TableImage(
            self.table, self.key, self.inserted, self.deleted, self.after, self.before
        )


ImageGroup = Sequence[TableImage]
"""Tables that were written together, parents first."""


def save(folder: Path, groups: Sequence[ImageGroup]) -> None:
    """Write the undo image and flush it to the disk, since the load commits next."""
    folder.mkdir(parents=True, exist_ok=True)
    files: list[str] = []

    def written(rows: pa.Table) -> str:
        files.append(f"{len(files)}.arrow")
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with (folder / files[-1]).open("wb") as file:
            with pa.ipc.new_file(file, rows.schema, options=options) as writer:
                writer.write_table(rows)
            _flush(file)
        return files[-1]

    def entry(image: TableImage) -> dict[str, Any]:
        parts = {part: [written(rows) for rows in getattr(image, part)] for part in _PARTS}
        return {"table": vars(image.table), "key": image.key, "closed": image.closed, **parts}

    manifest = {"format": FORMAT, "stages": [[entry(image) for image in group] for group in groups]}
    with (folder / "manifest.json").open("wb") as file:
        file.write(json.dumps(manifest).encode())
        _flush(file)


def _flush(file: Any) -> None:
    file.flush()
    os.fsync(file.fileno())


def read(folder: Path) -> list[ImageGroup]:
    """Read an undo image, or raise `UsageError`."""

    def image(entry: dict[str, Any]) -> TableImage:
        parts = {
            part: tuple(
                pa.ipc.open_file((folder / name).read_bytes()).read_all() for name in entry[part]
            )
            for part in _PARTS
        }
        closed = entry["closed"] and tuple(entry["closed"])
        return TableImage(TableName(**entry["table"]), tuple(entry["key"]), **parts, closed=closed)

    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise UsageError("A newer Sheetdock made this run's undo image. Upgrade to undo it.")
        return [[image(entry) for entry in group] for group in manifest["stages"]]
    except (OSError, ValueError) as error:
        raise UsageError(
            "This run's undo image is missing or damaged. Restore it from a backup."
        ) from error
