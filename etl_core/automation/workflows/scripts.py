"""Wherever SQL is expected: a block's name, literal SQL, a dynamic query, or a list of those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from etl_core.automation.workflows.outline import CodeBlock, Heading
from etl_core.model import Misplaced
from etl_core.wording import listed, suggest

_DYNAMIC = re.compile(r"get_dyn_queries\[\s*([^\]]+?)\s*\]\s*(?:\(([^,]*?)(?:,([^,]*))?\))?")
_NAME = re.compile(r"[\w.-]+")
_ONE_WORD_SQL = ("analyze", "begin", "checkpoint", "commit", "vacuum")


@dataclass(frozen=True)
class SqlSource:
    sql: str
    name: str | None = None
    """The name of the block that it came from."""
    generates: bool = False
    """Whether it is a dynamic query, which stands for the statements that it returns."""
    before: tuple["SqlSource", ...] = ()
    after: tuple["SqlSource", ...] = ()


Script = tuple[SqlSource, ...]


@dataclass(frozen=True)
class VisibleBlocks:
    """The named blocks, as one heading sees them."""

    levels: Sequence[Sequence[Heading]]
    """Nearest first: the heading, its section, its file, and each required file."""
    used: set[CodeBlock] = field(default_factory=set)

    def find(self, name: str) -> SqlSource | None:
        for level in self.levels:
            blocks = [heading.blocks[name] for heading in level if name in heading.blocks]
            if len({block.text for block in blocks}) > 1:
                lines = listed([block.line for block in blocks])
                raise ValueError(f'the blocks on lines {lines} are all named "{name}". Rename one')
            if blocks:
                self.used.update(blocks)
                return SqlSource(blocks[0].text, name)
        return None

    def unknown(self, name: str) -> ValueError:
        names = {known: None for level in self.levels for h in level for known in h.blocks}
        hint = suggest(name, names) or f' Start a sql block with the line "-- {name}".'
        return ValueError(f'there is no SQL block "{name}".{hint}')


def _script(given: Any, info: ValidationInfo) -> Script:
    assert isinstance(info.context, VisibleBlocks)
    if not isinstance(given, list):
        return () if given is None else (_source(given, info.context),)
    sources = []
    for position, entry in enumerate(given):
        try:
            sources.append(_source(entry, info.context))
        except ValueError as error:
            raise Misplaced(str(error), position) from None
    return tuple(sources)


def _source(given: Any, blocks: VisibleBlocks) -> SqlSource:
    if not isinstance(given, str) or not given.strip():
        raise ValueError("expected a block's name or SQL. Put SQL in quotes if YAML misreads it")
    text = given.strip()
    if not text.startswith("get_dyn_"):
        return _block_or_literal(text, blocks)
    if not (form := _DYNAMIC.fullmatch(text)):
        raise ValueError("write get_dyn_queries[name] or get_dyn_queries[name](before,after)")
    if not (query := blocks.find(form[1])):
        raise blocks.unknown(form[1])
    before, after = (
        (_block_or_literal(part, blocks),) if part else ()
        for part in ((side or "").strip() for side in form.group(2, 3))
    )
    return SqlSource(query.sql, query.name, True, before, after)


def _block_or_literal(text: str, blocks: VisibleBlocks) -> SqlSource:
    if block := blocks.find(text):
        return block
    if _NAME.fullmatch(text) and text.lower() not in _ONE_WORD_SQL:
        raise blocks.unknown(text)
    return SqlSource(text)


Sql = Annotated[Script, PlainValidator(_script)]
