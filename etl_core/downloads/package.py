"""An xlsx file as its parts, to change a few and keep the rest byte for byte."""

import io
import itertools
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from xml.dom import minidom
from xml.dom.minidom import Element
from zipfile import ZIP_DEFLATED, ZipFile

from etl_core.read.formats.package import Package, links_of

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"
TYPES = "[Content_Types].xml"
_NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


class CannotPatch(Exception):
    """The file is written in a way that cannot be changed safely in place."""


@dataclass(frozen=True)
class XlsxArchive:
    parts: dict[str, bytes]

    @classmethod
    def read(cls, archive: ZipFile) -> Self:
        with archive:
            return cls({n: archive.read(n) for n in archive.namelist() if not n.endswith("/")})

    def save(self) -> bytes:
        stream = io.BytesIO()
        with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, data in self.parts.items():
                archive.writestr(name, data)
        return stream.getvalue()

    @contextmanager
    def editing(self, part: str) -> Iterator[Element]:
        """Edit a part's XML. ElementTree would rename the prefixes that Excel relies on."""
        document = minidom.parseString(self.parts[part])
        root = document.documentElement
        if root is None or root.prefix:
            raise CannotPatch
        yield root
        self.parts[part] = document.toxml(encoding="utf-8")

    def linked(self, part: str, kind: str) -> dict[str, str]:
        """Return the parts of one kind that a part links to, by the links' ids."""
        return Package(self.parts, self.parts.__getitem__).linked(part, kind)

    def attach(self, owner: str, kind: str, name: str, content_type: str) -> tuple[str, str]:
        """Adds an empty part, with a free number for the {} in `name`. Gives its link and name."""
        number = next(n for n in itertools.count(1) if name.format(n) not in self.parts)
        part, link = name.format(number), f"sheetdock{kind}{number}"
        self.parts[part] = b""
        self.parts.setdefault(links_of(owner), _NO_LINKS)
        target = posixpath.relpath(part, posixpath.dirname(owner) or ".")
        with self.editing(links_of(owner)) as links:
            add(links, "Relationship", Id=link, Type=f"{LINKS}/{kind}", Target=target)
        with self.editing(TYPES) as types:
            add(types, "Override", PartName=f"/{part}", ContentType=content_type)
        return link, part

    def detach(self, owner: str, kind: str) -> None:
        for link, part in self.linked(owner, kind).items():
            self.parts.pop(part, None)
            self.parts.pop(links_of(part), None)
            for holder, key, value in (
                (links_of(owner), "Id", link),
                (TYPES, "PartName", f"/{part}"),
            ):
                with self.editing(holder) as root:
                    for child in (c for c in children(root) if c.getAttribute(key) == value):
                        root.removeChild(child)


def children(parent: Element) -> list[Element]:
    return [node for node in parent.childNodes if isinstance(node, Element)]


def child(parent: Element, tag: str) -> Element:
    for element in children(parent):
        if element.tagName == tag:
            return element
    raise CannotPatch


def add(parent: Element, tag: str, **attributes: str) -> Element:
    assert parent.ownerDocument
    element = parent.ownerDocument.createElement(tag)
    for name, value in attributes.items():
        element.setAttribute(name, value)
    parent.appendChild(element)
    return element
