"""The hidden sheet by which an uploaded workbook is known to be one of Sheetdock's downloads."""

from dataclasses import dataclass

from etl_core.read.formats import Book
from etl_core.read.layout.sheets import STAMP_SHEET


@dataclass(frozen=True)
class Stamp:
    """Anyone can write a stamp, so it gives no access, and its id may name nothing."""

    kind: str
    id: str


def read_stamp(book: Book) -> Stamp | None:
    """Return the stamp in cells A1 and B1, if there is one. Raises `UnreadableFile`."""
    if STAMP_SHEET not in book.visible:
        return None
    sheet = book.read([STAMP_SHEET])[0]
    kind, name = (sheet.cell(1, index).shown()[0].as_py() for index in range(2))
    return Stamp(kind, name) if kind and name else None
