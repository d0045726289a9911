"""What every format's reader offers."""

import gc
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import pyarrow as pa
from isal import isal_zlib

from etl_core.config.limits import Limits
from etl_core.errors import UnreadableFile
from etl_core.read.formats.sheet import Merge, Sheet

PASSWORD = "The file is protected by a password. Save a copy without one and upload that."
DAMAGED = "The file is damaged or incomplete. Open it, save it again and upload the new copy."
_BROKEN: tuple[type[Exception], ...] = (
    EOFError,
    ExpatError,
    LookupError,
    NotImplementedError,
    OverflowError,
    ParseError,
    RecursionError,
    ValueError,
    pa.ArrowException,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    cast(type[Exception], isal_zlib.error),
)


@dataclass(frozen=True)
class NamedRange:
    """An Excel table, or a defined name that stands for one rectangle of cells."""

    name: str
    sheet: str
    cells: Merge
    """For a table, with its header and its totals."""
    header_rows: int = 0
    total_rows: int = 0

    @property
    def cells_above_totals(self) -> Merge:
        return self.cells._replace(bottom=self.cells.bottom - self.total_rows)


@dataclass
class Book:
    """An open file. It holds no handle, so it can be pickled with the sheets that it has read."""

    path: Path
    limits: Limits
    visible: dict[str | None, bool] = field(default_factory=lambda: {None: True})
    """Every sheet's name, in order, and whether it is visible."""
    notices: list[str] = field(default_factory=list)
    cache: dict[str | None, Sheet] = field(default_factory=dict)
    tables: tuple[NamedRange, ...] = field(default=(), kw_only=True)
    defined_names: tuple[NamedRange, ...] = field(default=(), kw_only=True)
    """Several sheets may each have the same name."""

    def read(self, names: Sequence[str | None]) -> list[Sheet]:
        if unread := [name for name in dict.fromkeys(names) if name not in self.cache]:
            with damage_explained(), collector_paused():
                self.cache |= zip(unread, self._read(unread), strict=True)
        sheets = [self.cache[name] for name in names]
        self.limits.allow_text(sum(sheet.merged_text_bytes() for sheet in sheets))
        return sheets

    def tops(self, names: Sequence[str | None]) -> list[Sheet]:
        """Read at least the first rows of each sheet; some formats can stop there."""
        return self.read(names)

    def _read(self, names: Sequence[str | None]) -> list[Sheet]:
        raise NotImplementedError


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise UnreadableFile("The file needs more memory than there is. Split it.") from error
    except _BROKEN as error:
        raise UnreadableFile(DAMAGED) from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, whose search of the cells takes a quarter of a read."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
