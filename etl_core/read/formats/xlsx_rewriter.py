"""Parses any XML of a sheet or of the shared strings, and writes it out in the regular form."""

from xml.parsers import expat
from xml.sax.saxutils import escape

from etl_core.read.formats.xlsx_form import Form
from etl_core.tabular.arrays import has

_QUOTE = {'"': "&quot;"}
_KEPT = {
    **{"row": ("r", "hidden", "outlineLevel"), "c": ("r", "s", "t"), "f": ("t", "ref", "si")},
    **dict.fromkeys(("v", "si", "is", "r", "t"), ()),
}
"""The elements that are written out again, each with its attributes in order."""


class Rewriter:
    """It is fed all of a part, except the runs of items that are in the regular form already."""

    def __init__(self, form: Form) -> None:
        self.merges: list[str] = []
        self.is_utf8 = True
        self._form = form
        self._open: list[str] = [""]
        """The names of the open elements, outermost first."""
        self._written: list[str] = []
        self._complete = 0
        """How many entries of `_written` belong to items that have ended."""
        self._kept = 0
        """How many of the open elements are being written out. 0 between items."""
        self._ignored = 0
        """How many of the open elements are in an item, but hold no part of its value."""
        self._stray_text = False
        """Whether text has come, since the last opening tag, where only elements belong."""
        self._bytes_fed = 0
        self._in_cdata = False
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.XmlDeclHandler = self._text, self._declared
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._cdata
        parser.StartDoctypeDeclHandler = self._doctype

    def is_between_items(self) -> bool:
        """Return whether a run of whole items in UTF-8 can come next, and so need not be fed."""
        is_idle = self._parser.CurrentByteIndex == self._bytes_fed and not self._in_cdata
        return is_idle and self.is_utf8 and self._open[-1] == self._form.parent and not self._kept

    def feed(self, xml: bytes, last: bool = False) -> bytes:
        """Parse more of the part, and return the items that this completes."""
        if xml or last:
            self._parser.Parse(xml, last)
            self._bytes_fed += len(xml)
        piece = "".join(self._written[: self._complete]).encode()
        del self._written[: self._complete]
        self._complete = 0
        if piece and not has(piece, self._form.grammar):
            raise ValueError("the XML is not that of cells")
        return piece

    def _is_inside_parent(self) -> bool:
        """Return whether the items' parent is open. It is the root, or a child of the root."""
        return self._form.parent in self._open[:3]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name, self._stray_text = tag.rpartition(":")[2], False
        in_a_row = self._kept and not self._ignored
        if name == "c" and not in_a_row and self._is_inside_parent():
            raise ValueError("a cell is in no row")
        if self._ignored or (self._kept and name not in _KEPT):
            self._ignored += 1
            # Of a run's font, only superscript and strike-through bear on its value.
            if name in ("vertAlign", "strike") and self._ignored == 2 and self._open[-2] == "r":
                setting = attributes.get("val", "1").strip()
                self._written.append(f'<rPr><{name} val="{escape(setting, _QUOTE)}"/></rPr>')
        elif self._kept or (name == self._form.item and self._is_inside_parent()):
            self._kept += 1
            self._written.append(f"<{name}")
            for key in _KEPT[name]:
                if value := attributes.get(key, "").strip():
                    value = value.upper().replace("$", "") if key == "r" else value
                    self._written.append(f' {key}="{escape(value, _QUOTE)}"')
            self._written.append(">")
        elif name == "mergeCell":
            self.merges.append(attributes.get("ref", ""))
        self._open.append(name)

    def _end(self, tag: str) -> None:
        if self._stray_text:
            raise ValueError("a cell has text in place of its value")
        name = self._open.pop()
        if self._ignored:
            self._ignored -= 1
        elif self._kept:
            self._written.append(f"</{name}>")
            self._kept -= 1
            if not self._kept:
                self._complete = len(self._written)

    def _text(self, text: str) -> None:
        if not self._kept or self._ignored:
            return
        if self._open[-1] in ("v", "t", "f"):
            self._written.append(escape(text).replace("\r", "&#13;"))
        elif self._open[-1] != "row" and text.strip():
            self._stray_text = True

    def _cdata(self) -> None:
        self._in_cdata = not self._in_cdata

    def _declared(self, version: str, encoding: str | None, standalone: int) -> None:
        self.is_utf8 &= (encoding or "utf-8").lower() == "utf-8"

    def _doctype(self, *declaration: object) -> None:
        raise ValueError("a workbook declares no entities")
