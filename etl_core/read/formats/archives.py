"""A file that was packed, alone, into a gz or a zip."""

import gzip
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from zipfile import ZipFile, ZipInfo

from etl_core.config.limits import Limits
from etl_core.errors import UnreadableFile
from etl_core.read.formats.book import DAMAGED

GZIP = b"\x1f\x8b\x08"
_PIECE_BYTES = 1 << 20


def packed_files(archive: ZipFile) -> list[ZipInfo]:
    """List the files that a person put into a zip, without those that a Mac adds."""
    return [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not PurePosixPath(member.filename).name.startswith(("._", ".DS_Store"))
    ]


@contextmanager
def unpacked(path: Path, member: ZipInfo | None, limits: Limits) -> Iterator[Path]:
    """Give a temporary copy of a zip's member, or with no member, of what a gz holds."""
    with tempfile.TemporaryDirectory(prefix="sheetdock-") as folder:
        with (copy := Path(folder, "unpacked")).open("wb") as file:
            # A gz does not say how large it is, so the limits are kept piece by piece.
            for piece in _pieces(path, member):
                limits.allow_unpacked(size := file.tell() + len(piece))
                limits.allow_file(size)
                file.write(piece)
        yield copy


def _pieces(path: Path, member: ZipInfo | None) -> Iterator[bytes]:
    try:
        with ZipFile(path) if member else gzip.open(path) as archive:
            stream = archive.open(member or "") if isinstance(archive, ZipFile) else archive
            yield from iter(lambda: stream.read(_PIECE_BYTES), b"")
    except OSError as error:
        raise UnreadableFile(DAMAGED) from error
