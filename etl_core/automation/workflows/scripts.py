"""Wherever SQL is expected: a block's name, literal SQL, a dynamic query, or a list of those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from etl_core.automation.workflows.outline import Block, Heading
from etl_core.model import Misplaced
from etl_core.wording import listed, suggest

_DYNAMIC = re.compile(r"get_dyn_queries\[\s*([^\]]+?)\s*\]\s*(?:\(([^,]*?)(?:,([^,]*))?\))?")
_NAME = re.compile(r"[\w.-]+")
_ONE_WORD_SQL = ("analyze", "begin", "checkpoint", "commit", "vacuum")


@dataclass(frozen=True)
class Piece:
    sql: str
    name: str | None = None
    """Of the block that it came from."""
    generates: bool = False
    """It stands for the statements that it returns."""
    before: tuple["Piece", ...] = ()
    after: tuple["Piece", ...] = ()


Script = tuple[Piece, ...]


@dataclass(frozen=True)
class Blocks:
    """The named blocks, as one heading sees them."""

    circles: Sequence[Sequence[Heading]]
    """Nearest first: the heading, its section, its file, and each required file."""
    used: set[Block] = field(default_factory=set)

    def find(self, name: str) -> Piece | None:
        for circle in self.circles:
            found = [heading.blocks[name] for heading in circle if name in heading.blocks]
            if len({block.text for block in found}) > 1:
                lines = listed([block.line for block in found])
                raise ValueError(f'the blocks on lines {lines} are all named "{name}". Rename one')
            if found:
                self.used.update(found)
                return Piece(found[0].text, name)
        return None

    def unknown(self, name: str) -> ValueError:
        names = {own: None for circle in self.circles for h in circle for own in h.blocks}
        hint = suggest(name, names) or f' Start a sql block with the line "-- {name}".'
        return ValueError(f'there is no SQL block "{name}".{hint}')


def _script(given: Any, info: ValidationInfo) -> Script:
    assert isinstance(info.context, Blocks)
    if not isinstance(given, list):
        return () if given is None else (_piece(given, info.context),)
    pieces = []
    for position, entry in enumerate(given):
        try:
            pieces.append(_piece(entry, info.context))
        except ValueError as error:
            raise Misplaced(str(error), position) from None
    return tuple(pieces)


def _piece(given: Any, blocks: Blocks) -> Piece:
    if not isinstance(given, str) or not given.strip():
        raise ValueError("expected a block's name or SQL. Put SQL in quotes if YAML misreads it")
    text = given.strip()
    if not text.startswith("get_dyn_"):
        return blocks.find(text) or _literal(text, blocks)
    if not (form := _DYNAMIC.fullmatch(text)):
        raise ValueError("write get_dyn_queries[name] or get_dyn_queries[name](before,after)")
    if not (query := blocks.find(form[1])):
        raise blocks.unknown(form[1])
    before, after = (
        (blocks.find(part) or _literal(part, blocks),) if part else ()
        for part in ((side or "").strip() for side in form.group(2, 3))
    )
    return Piece(query.sql, query.name, True, before, after)


def _literal(text: str, blocks: Blocks) -> Piece:
    if _NAME.fullmatch(text) and text.lower() not in _ONE_WORD_SQL:
        raise blocks.unknown(text)
    return Piece(text)


Sql = Annotated[Script, PlainValidator(_script)]
