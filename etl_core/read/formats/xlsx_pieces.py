"""Cuts a sheet, or the shared strings, into pieces of XML in one regular form.

Nearly every piece already matches the grammar in `xlsx_form`. Any other is written out again by
`xlsx_rewriter`. So `xlsx_cells` can find its way by position alone.
"""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import TypeVar
from zipfile import ZipFile

from etl_core.read.formats.package import read_in_chunks
from etl_core.read.formats.xlsx_form import Form
from etl_core.read.formats.xlsx_rewriter import Rewriter
from etl_core.tabular.arrays import has

T = TypeVar("T")
_PIECE_BYTES = 2 << 20
_CHECKS_AHEAD = 3
_BYTES_SEARCHED_FOR_PREFIXES = 4096


def results_in_order(pool: Executor, tasks: Iterable[Callable[[], T]], ahead: int) -> Iterator[T]:
    """Run tasks in the pool and yield their results. Only a few wait, so memory stays flat."""
    waiting: deque[Future[T]] = deque()
    for task in tasks:
        waiting.append(pool.submit(task))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)


def _canonical(xml: bytes) -> bytes:
    """Have libxml2 tidy quotes, attribute order, CDATA and comments, faster than `Rewriter`.

    Return no bytes if it cannot parse the XML.
    """
    from lxml import etree

    prefixes = set(re.findall(rb"[<\s](?!xml)([a-zA-Z]\w*):", xml[:_BYTES_SEARCHED_FOR_PREFIXES]))
    root = b"<x%s>" % b"".join(b' xmlns:%s="urn:%s"' % (name, name) for name in prefixes)
    try:
        tree = etree.fromstring(root + xml + b"</x>", etree.XMLParser(remove_comments=True))
        return bytes(etree.tostring(tree, method="c14n")[len(root) : -len("</x>")])
    except etree.LxmlError:
        return b""


class Pieces:
    """Yields a part of the workbook in pieces, each of which holds whole rows or whole strings."""

    def __init__(self, archive: ZipFile, part: str, form: Form, pool: Executor) -> None:
        self._chunks = read_in_chunks(archive, part, _PIECE_BYTES)
        self._form, self._pool = form, pool
        self._rewriter = Rewriter(form)

    @property
    def merges(self) -> list[str]:
        """The merged ranges. They follow the rows, so take all the pieces first."""
        return self._rewriter.merges

    def __iter__(self) -> Iterator[bytes]:
        rewriter = self._rewriter
        for before, items, regular in results_in_order(self._pool, self._cuts(), _CHECKS_AHEAD):
            piece = rewriter.feed(before)
            piece += regular if regular and rewriter.is_between_items() else rewriter.feed(items)
            if piece:
                yield piece
        if piece := rewriter.feed(b"", last=True):
            yield piece

    def _cuts(self) -> Iterator[Callable[[], tuple[bytes, bytes, bytes]]]:
        """Cut each chunk into a run of items and what comes before it, and yield their check.

        A cut is a guess, since "<row" may stand in a comment. The rewriter knows if it was right.
        """
        item, rest = self._form.item.encode(), b""
        first = next(self._chunks, b"").lstrip()
        self._rewriter.is_utf8 = b"\0" not in first[:4]  # UTF-16 has a zero byte beside its "<"
        for chunk in itertools.chain([first], self._chunks):
            data, prefix = rest + chunk, b""
            start = stop = len(data)
            if opening := re.search(rb"<(\w{1,20}:|)%s[ >]" % item, data):
                start, prefix, stop = opening.start(), opening[1], data.rfind(opening[0])
                if (closed := data.rfind(closing := b"</%s%s>" % (prefix, item), stop)) >= 0:
                    stop = closed + len(closing)
            yield partial(self._check, data[:start], data[start:stop], prefix)
            rest = data[stop:]
        yield partial(self._check, rest, b"", b"")

    def _check(self, before: bytes, items: bytes, prefix: bytes) -> tuple[bytes, bytes, bytes]:
        """Return `before`, `items`, and the items in the regular form.

        The last is empty if only the rewriter can put them in that form.
        """
        for respell in (bytes, _canonical):  # first as they are
            regular = respell(items)
            if prefix:
                regular = regular.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
            if not regular or has(regular, self._form.grammar):
                return before, items, regular
        return before, items, b""
