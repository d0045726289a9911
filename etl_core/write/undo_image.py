"""The undo image: exactly the rows that a load took out of a table and put into it.

On disk it is a folder with `manifest.json` and one Arrow IPC file for each set of rows.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    types: Mapping[str, str] | None = field(default_factory=dict)
    """Each column's declared type at the time. The first release did not record them, so its
    images have none here; and None where they hold a file's values in place of images."""

    def __bool__(self) -> bool:
        return any(getattr(self, part) for part in _PARTS)

    def inverse(self) -> "TableImage":
        swapped = (self.inserted, self.deleted, self.after, self.before)
        return TableImage(self.table, self.key, *swapped, types=self.types)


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
        facts = {"key": image.key, "closed": image.closed, "types": image.types}
        return {"table": vars(image.table), **facts, **parts}

    manifest = {"format": FORMAT, "stages": [[entry(image) for image in group] for group in groups]}
    with (folder / "manifest.json").open("wb") as file:
        file.write(json.dumps(manifest).encode())
        _flush(file)


def _flush(file: Any) -> None:
    file.flush()
    os.fsync(file.fileno())


def read(folder: Path) -> list[ImageGroup]:
    """Read an undo image, or raise `UsageError`."""

    def image(entry: dict[str, Any], is_own: bool) -> TableImage:
        parts = {
            part: tuple(
                pa.ipc.open_file((folder / name).read_bytes()).read_all() for name in entry[part]
            )
            for part in _PARTS
        }
        closed = entry["closed"] and tuple(entry["closed"])
        table, types = TableName(**entry["table"]), entry.get("types", {} if is_own else None)
        return TableImage(table, tuple(entry["key"]), **parts, closed=closed, types=types)

    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise UsageError("A newer Sheetdock made this run's undo image. Upgrade to undo it.")
        stages = manifest["stages"]  # all but the last are the runs that this one replaced
        return [[image(entry, group is stages[-1]) for entry in group] for group in stages]
    except (OSError, ValueError) as error:
        raise UsageError(
            "This run's undo image is missing or damaged. Restore it from a backup."
        ) from error
