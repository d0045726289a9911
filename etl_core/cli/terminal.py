"""Printing and asking. Text from a file stays text: it is never markup or a control code."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from etl_core.errors import UsageError

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], "" if text is None else str(text))


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000  # a pipe gets whole lines
    return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "", style: str | None = None) -> None:
    console().print(plain(text), style=style, soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    rows = list(rows)
    for at, header in enumerate(headers):
        numbers = all(isinstance(row[at], int) for row in rows)
        grid.add_column(plain(header), justify="right" if numbers else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(f"{cell:,}" if type(cell) is int else plain(cell) for cell in row))
    console().print(grid)


def print_json(document: Any) -> None:
    print(json.dumps(document))


def require_terminal(yes: bool, as_json: bool) -> None:
    """Called before any work, by commands that will ask."""
    if not yes and (as_json or not sys.stdin.isatty()):
        raise UsageError(
            "There is no terminal to confirm at. Add --yes to go ahead without asking."
        )


def confirm(question: str) -> bool:
    return typer.confirm(plain(question))


@contextmanager
def spinner(text: str = "") -> Iterator[Callable[[str], None]]:
    """Gives a function that changes the text. It shows nothing where nobody is watching."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.text import Text

    with console(stderr=True).status(Text(plain(text))) as status:
        yield lambda text: status.update(Text(plain(text)))
