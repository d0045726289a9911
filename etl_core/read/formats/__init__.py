"""Opens a file as sheets of cells. The content decides the format, never the extension."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from etl_core.config.limits import Limits
from etl_core.errors import UnreadableFile
from etl_core.read.formats import json
from etl_core.read.formats.book import PASSWORD, Book, damage_explained
from etl_core.read.formats.decoding import NOT_TEXT, decode
from etl_core.read.formats.delimited import HeaderCount, read_delimited
from etl_core.read.formats.ods import open_ods
from etl_core.read.formats.parquet import open_parquet
from etl_core.read.formats.sheet import Sheet
from etl_core.read.formats.xls import open_xls, open_xlsb
from etl_core.read.formats.xlsx import open_xlsx

__all__ = ["Book", "Limits", "Sheet", "on_disk", "open_book"]

Opener = Callable[[Path, Limits], Book]

_EMPTY = "The file is empty. Save it again and upload the new copy."
_FOREIGN = "The file is {}, not a spreadsheet. Save the table as .xlsx or .csv and upload that."
_BY_MEMBER: dict[str, Opener] = {
    r"(.*[/\\])?workbook\d*\.xml": open_xlsx,
    r"(.*[/\\])?workbook\d*\.bin": open_xlsb,
    r"content\.xml|encrypted-package": open_ods,
}
_HTML_TAGS = r"!doctype html|!--|(html|head|meta|body|style|table|div)\b"
_NOT_TABLES = {
    rf"(?i)\s*(<\?xml[^>]*>\s*)?<({_HTML_TAGS})|mime-version:": "an HTML page",
    r"\s*<\?xml": "an XML document",
    r"%PDF-": "a PDF document",
}


def open_book(
    path: Path,
    limits: Limits,
    encoding: str | None = None,
    headers: HeaderCount | None = None,
    quotes: str | None = None,
) -> Book:
    """Open a file. Only text uses the last three. Raises `UnreadableFile`."""
    limits.allow_file(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(4)
    with damage_explained():
        if opener := _BY_SIGNATURE.get(start):
            book = opener(path, limits)
        else:
            book = _open_text(path, limits, encoding, headers, quotes)
    if not book.visible:
        raise UnreadableFile("The workbook has no sheet with cells in it.")
    return book


@contextmanager
def on_disk(file: Path | bytes) -> Iterator[Path]:
    """Give a path for a file, which is a temporary one for bytes. Raises `UnreadableFile`."""
    if isinstance(file, Path):
        if not file.is_file():
            raise UnreadableFile(f"There is no file {file}.")
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="sheetdock-") as folder:
        (path := Path(folder, "upload")).write_bytes(file)
        yield path


def _open_zip(path: Path, limits: Limits) -> Book:
    with ZipFile(path) as archive:
        members = archive.infolist()
    limits.allow_unpacked(sum(member.file_size for member in members))
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableFile(PASSWORD)
    for pattern, opener in _BY_MEMBER.items():
        if any(re.fullmatch(pattern, member.filename, re.IGNORECASE) for member in members):
            return opener(path, limits)
    raise UnreadableFile(_FOREIGN.format("a zip archive or another kind of document"))


def _open_compound(path: Path, limits: Limits) -> Book:
    if "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
        raise UnreadableFile(PASSWORD)
    return open_xls(path, limits)


_BY_SIGNATURE: dict[bytes, Opener] = {
    b"PK\x03\x04": _open_zip,
    b"\xd0\xcf\x11\xe0": _open_compound,
    b"PAR1": open_parquet,
}


def _open_text(
    path: Path,
    limits: Limits,
    encoding: str | None,
    headers: HeaderCount | None,
    quotes: str | None,
) -> Book:
    text, notices = decode(path.read_bytes(), encoding)
    if not text or text.isspace():
        raise UnreadableFile(_EMPTY)
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, text):
            raise UnreadableFile(_FOREIGN.format(what))
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", text[:4096])) > 2 + len(text[:4096]) // 20:
        raise UnreadableFile(NOT_TEXT)
    if json.STARTS.match(text):
        sheet = json.read_json(text, limits)
    else:
        sheet = read_delimited(text, limits, headers, quotes)
    return Book(path, limits, notices=notices, cache={None: sheet})
