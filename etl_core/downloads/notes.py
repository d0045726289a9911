"""Adds notes to a worksheet's cells, beside any that it has."""

import re
from collections.abc import Sequence

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.cell.text import Text
from openpyxl.comments.comment_sheet import CommentRecord, CommentSheet
from openpyxl.xml.functions import fromstring, tostring

from etl_core.downloads.package import LINKS, SPREADSHEET, CannotPatch, XlsxArchive

_AUTHOR = "Sheetdock"
_LEAD = f"{_AUTHOR}: "
_DRAWING = "application/vnd.openxmlformats-officedocument.vmlDrawing"
# A message opens with its cell's address, which a note has no need of.
_ADDRESS = re.compile(r"^[^\n]{0,32}?(?:[A-Z]|[Rr]ow )\d+(?: \([^\n]*?\))?: ")
# What the format puts after a sheet's link to its notes.
_LATER = rb"legacyDrawingHF|drawingHF|picture|oleObjects|controls|webPublishItems|tableParts|extLst"


def annotate(package: XlsxArchive, sheet: str, notes: Sequence[tuple[str, str]]) -> None:
    """Put each message on its cell as a note, in place of those of an earlier round."""
    part = next(iter(package.linked(sheet, "comments").values()), None)
    if not notes and not (part and _LEAD.encode() in package.parts[part]):
        return
    texts, authors = _existing(package.parts[part]) if part else ({}, {})
    for address, message in notes:
        message = ILLEGAL_CHARACTERS_RE.sub("?", _ADDRESS.sub("", message))
        texts[address] = f"{texts.get(address, '')}\n{_LEAD}{message}".strip()
    records = [
        CommentRecord(at, text=Text(text), author=authors.get(at, _AUTHOR), height=110, width=320)
        for at, text in texts.items()
    ]
    comments = CommentSheet.from_comments(records)  # type: ignore[no-untyped-call]
    kind = f"{SPREADSHEET}.comments+xml"
    part = part or package.attach(sheet, "comments", "xl/comments{}.xml", kind)[1]
    package.parts[part] = tostring(comments.to_tree())
    drawing = _drawing(package, sheet)
    shapes = fromstring(package.parts[drawing]) if package.parts[drawing] else None
    package.parts[drawing] = comments.write_shapes(shapes)


def _existing(xml: bytes) -> tuple[dict[str, str], dict[str, str]]:
    sheet = CommentSheet.from_tree(fromstring(xml))  # type: ignore[arg-type]
    comments = dict(sheet.comments if sheet else ())
    texts = {at: comment.text.partition(_LEAD)[0].strip() for at, comment in comments.items()}
    authors = {at: comment.author or "" for at, comment in comments.items()}
    return {at: text for at, text in texts.items() if text}, authors


def _drawing(package: XlsxArchive, sheet: str) -> str:
    """Find or add the part that draws the sheet's notes."""
    xml = package.parts[sheet]
    start = xml.rfind(b"</sheetData>")
    if existing := re.compile(rb"""<legacyDrawing\s[^>]*:id=["']([^"']*)""").search(xml, start):
        return package.linked(sheet, "vmlDrawing")[existing[1].decode()]
    later = re.compile(rb"<(?:%s)[\s>/]|</worksheet>" % _LATER).search(xml, start)
    if later is None or b"AlternateContent" in xml[start : later.start()]:
        raise CannotPatch
    link, part = package.attach(sheet, "vmlDrawing", "xl/drawings/notes{}.vml", _DRAWING)
    tag = f'<legacyDrawing xmlns:r="{LINKS}" r:id="{link}"/>'.encode()
    package.parts[sheet] = b"".join([xml[: later.start()], tag, xml[later.start() :]])
    return part
