"""Cuts a worksheet's XML into pieces of whole rows.

calamine lays a sheet out as one dense rectangle, on one core. Pieces let every core work, keep
memory flat, and keep a stray cell from stretching the rectangle over the whole grid.
"""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from etl_core.read.formats.sheet import Merge
from etl_core.tabular.addresses import split_address
from etl_core.tabular.arrays import has

_PIECE_BYTES = 2 << 20
_MOST_DENSE_CELLS = 2_000_000
_START = re.compile(rb"<([\w.-]+:)?sheetData\b[^>]*?(/?)>")
_NUMBER = re.compile(rb"""[^>]*?\sr=["'](\d+)""")
_MERGE = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]+\d+):([A-Z]+\d+)""")


class Cutter:
    """Iterate for the pieces; `merges` is known once they are used up."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.merges: tuple[Merge, ...] = ()
        self._last_row = 0

    def __iter__(self) -> Iterator[bytes]:
        buffer = b""
        while not (start := _START.search(buffer)):
            buffer = buffer[-200:] + self._more()
        if start[2]:
            return
        prefix, buffer = start[1] or b"", buffer[start.end() :]
        row, end = b"<%srow" % prefix, b"</%ssheetData" % prefix
        while not has(buffer, "heetData") or (stop := buffer.find(end)) < 0:
            # A tag can only hide in character data, which writers rarely use.
            cut = -1 if _inside_cdata(buffer, buffer.rfind(row)) else buffer.rfind(row)
            if cut > 0:
                yield from self._numbered(buffer[:cut], prefix)
            buffer = buffer[max(cut, 0) :] + self._more(len(buffer) if cut <= 0 else 0)
        yield from self._numbered(buffer[:stop], prefix)
        corners = _MERGE.findall(buffer[stop:] + self.stream.read())
        self.merges = tuple(
            Merge(*split_address(a.decode()), *split_address(b.decode())) for a, b in corners
        )

    def _more(self, size: int = 0) -> bytes:
        if not (data := self.stream.read(max(size, _PIECE_BYTES))):
            raise EOFError("the sheet ends early")
        return data

    def _numbered(self, piece: bytes, prefix: bytes) -> Iterator[bytes]:
        """Drops any namespace prefix, and numbers the rows where the writer left that to us."""
        if prefix:
            piece = piece.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
        if b"<row" not in piece:
            return
        if None in _span(piece):
            piece = re.sub(rb"<row\b", self._number, piece)
        self._last_row = _span(piece)[1] or 0
        yield piece

    def _number(self, tag: re.Match[bytes]) -> bytes:
        number = _NUMBER.match(tag.string, tag.end())
        self._last_row = int(number[1]) if number else self._last_row + 1
        return tag[0] if number else b'<row r="%d"' % self._last_row


def _inside_cdata(xml: bytes, position: int) -> bool:
    return b"[" in xml and xml.rfind(b"<![CDATA[", 0, position) > xml.rfind(b"]]>", 0, position)


def _span(piece: bytes) -> list[int | None]:
    tags = (_NUMBER.match(piece, at) for at in (piece.find(b"<row"), piece.rfind(b"<row")))
    return [int(tag[1]) if tag else None for tag in tags]


def compact(piece: bytes) -> Iterator[bytes]:
    """Halves a piece until the rectangle around its cells is small."""
    first, last = _span(piece)
    height = (last or 0) - (first or 0) + 1
    if height * 16_384 <= _MOST_DENSE_CELLS or height * _widest(piece) <= _MOST_DENSE_CELLS:
        yield piece
        return
    cut = piece.find(b"<row", max(len(piece) // 2, piece.find(b"<row") + 1))
    cut = cut if cut > 0 else piece.rfind(b"<row")
    yield from compact(piece[:cut])
    yield from compact(piece[cut:])


def _widest(piece: bytes) -> int:
    """How many columns the piece may reach over. Past Z, an address has two capitals in a row."""
    capitals = np.frombuffer(piece, np.uint8) - np.uint8(ord("A")) < 26
    if not (capitals[1:] & capitals[:-1]).any() or not has(piece, "r=.[A-Z]{2}"):
        return 26
    return 16_384 if has(piece, "r=.[A-Z]{3}") else 702
