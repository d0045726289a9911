"""An expression as a tree, and the type of a setting that holds one."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

COMPARISONS = ("==", "!=", ">", "<", ">=", "<=")
# Long enough for any amount, short enough that exact arithmetic stays cheap.
NUMBER = r"(?:[0-9]{1,40}(?:\.[0-9]{1,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
NAME = r"[^\W\d]\w*"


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
        first, last = max(0, offset - 40), offset + 40
        excerpt = "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
        shown = "".join(c if c.isprintable() else " " for c in excerpt)
        super().__init__(f"cannot read `{shown}` at character {self.position}: {problem}")


def parse(text: str) -> Node:
    """Raises `BadSyntax`."""
    from etl_core.transform.expressions import grammar

    return grammar.parse(text)


def _as_written(given: Any) -> Any:
    """YAML has already read a lone number, date or truth value."""
    if given is None or isinstance(given, bool):
        return {None: "null", True: "true", False: "false"}[given]
    if isinstance(given, dt.date):
        return f'"{given}"'
    return str(given) if isinstance(given, int | float) else given


def _parses(text: str) -> str:
    parse(text)
    return text


Expression = Annotated[
    str,
    BeforeValidator(_as_written),
    AfterValidator(_parses),
    WithJsonSchema({"type": ["string", "number", "boolean", "null"]}),
]
