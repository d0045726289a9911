"""The undo image: exactly the rows that a load took out of a table and put into it.

On disk it is a folder with `manifest.json` and one Arrow IPC file for each set of rows.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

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


class ImageWriter:
    """Writes an undo image. Rows that are added early go to disk while the database works."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._thread = folder, ThreadPoolExecutor(1)
        self._files: dict[int, tuple[pa.Table, Future[str]]] = {}
        """By the id of the rows, which are held so that no others get it."""

    def add(self, rows: pa.Table) -> Future[str]:
        """Start to write rows, and give their file's name. The same object is written only once."""
        if id(rows) not in self._files:
            name = f"{len(self._files)}.arrow"
            self._files[id(rows)] = rows, self._thread.submit(self._write, rows, name)
        return self._files[id(rows)][1]

    def finish(self, groups: Sequence[ImageGroup]) -> None:
        """Write the rest and flush it to the disk, since the load commits next."""
        stages = [[self._entry(image) for image in group] for group in groups]
        with self._created("manifest.json") as file:
            file.write(json.dumps({"format": FORMAT, "stages": stages}).encode())

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _entry(self, image: TableImage) -> dict[str, Any]:
        parts = {p: [self.add(rows).result() for rows in getattr(image, p)] for p in _PARTS}
        facts = {"key": image.key, "closed": image.closed, "types": image.types}
        return {"table": vars(image.table), **facts, **parts}

    def _write(self, rows: pa.Table, name: str) -> str:
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with (
            self._created(name) as file,
            pa.ipc.new_file(file, rows.schema, options=options) as writer,
        ):
            writer.write_table(rows)
        return name

    @contextmanager
    def _created(self, name: str) -> Iterator[IO[bytes]]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("wb") as file:
            yield file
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
