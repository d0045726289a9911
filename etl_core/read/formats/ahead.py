"""Reads a large workbook while a command is still starting, when a core would be idle."""

import hashlib
import threading
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from etl_core.read.formats import Book, Limits, open_book

_started: list[tuple[Limits, "Future[tuple[str, Book]]"]] = []


def read_ahead(path: Path, limits: Limits) -> None:
    future: Future[tuple[str, Book]] = Future()

    def read() -> None:
        try:
            future.set_result(_read(path, limits))
        except Exception as error:  # the run meets it again, and reports it
            future.set_exception(error)

    _started.append((limits, future))
    threading.Thread(target=read).start()


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path, limits: Limits) -> tuple[str, Book]:
    limits.allow_file(path.stat().st_size)
    before, book = _hash(path), open_book(path, limits)
    visible = [name for name, shown in book.visible.items() if shown]
    if len(visible) == 1:  # among several, only the job can choose
        book.read(visible)
    return before if _hash(path) == before else "", book


def read_already(kept: Path, limits: Limits) -> Book | None:
    """The workbook that was read ahead, if the kept copy, named by its hash, is that very file."""
    own_limits, future = _started.pop() if _started else (None, None)
    if future is None or own_limits != limits or future.exception():
        return None
    file_hash, book = future.result()
    # How text is split depends on the job, so only a workbook will do.
    return replace(book, path=kept) if file_hash == kept.name and None not in book.visible else None
