"""An expression as a tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

COMPARISONS = ("==", "!=", ">", "<", ">=", "<=")
# Long enough for any amount, short enough that exact arithmetic stays cheap.
NUMBER = r"(?:[0-9]{1,40}(?:\.[0-9]{1,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
NAME = r"[^\W\d]\w*"
_SHOWN_AROUND_A_FAULT = 40


@dataclass(frozen=True)
class Node:
    kind: Literal["number", "text", "word", "variable", "list", "call", "operator"]
    name: str
    """The literal, the word, the function or the operator."""
    start: int
    end: int
    children: tuple["Node", ...] = ()
    path: tuple[str, ...] = ()
    """A variable's parts, between its dots."""
    depth: int = 0

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class BadSyntax(ValueError):
    def __init__(self, text: str, offset: int, problem: str) -> None:
        self.position = offset + 1
        first, last = max(0, offset - _SHOWN_AROUND_A_FAULT), offset + _SHOWN_AROUND_A_FAULT
        excerpt = "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
        shown = "".join(c if c.isprintable() else " " for c in excerpt)
        super().__init__(f"cannot read `{shown}` at character {self.position}: {problem}")
