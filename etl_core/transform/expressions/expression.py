"""An expression as a job's setting."""

import datetime as dt
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from etl_core.transform.expressions.syntax import Node


def parse(text: str) -> Node:
    """Turn an expression into a tree, or raise `BadSyntax`."""
    from etl_core.transform.expressions import grammar  # it imports lark

    return grammar.parse(text)


def _as_written(given: Any) -> Any:
    """Turn a lone number, date or truth value, which YAML has read, back into text."""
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


def names_in(text: str) -> set[str]:
    """Return every word in an expression that could be a column's name."""
    nodes = list(parse(text).walk())
    paths = {".".join(node.path).removeprefix("data.") for node in nodes}
    return paths | {node.name for node in nodes if node.kind == "word"}
