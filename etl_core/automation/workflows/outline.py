"""A Markdown file as headings, each with its settings and its named SQL blocks."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

from etl_core.automation.workflows.faults import WorkflowError
from etl_core.wording import did_you_mean, nearest

_NAME_LINE = re.compile(r"\s*--[ \t]*(\S[^\n]*)")
_SETTINGS = ("yaml", "yaml metadata", "yml", "yml metadata")


@dataclass(frozen=True)
class CodeBlock:
    text: str
    line: int
    """The line of its opening fence."""


@dataclass
class Heading:
    title: str
    line: int
    settings: CodeBlock | None = None
    blocks: dict[str, CodeBlock] = field(default_factory=dict)
    items: list["Heading"] = field(default_factory=list)

    @property
    def with_items(self) -> list["Heading"]:
        return [self, *(heading for item in self.items for heading in item.with_items)]

    @property
    def is_prose(self) -> bool:
        return not any(heading.settings for heading in self.with_items)


def outline(text: str, file: str) -> Heading:
    """Read a file as one heading whose items are its sections. Raises `WorkflowError`."""
    root = current = Heading("", 1)
    tokens = MarkdownIt("commonmark").parse(text)
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.markup in ("#", "##") and not token.level:
            current = Heading(tokens[position + 1].content, _line(token))
            parent = root.items[-1] if token.markup == "##" and root.items else root
            if token.markup == "#" or parent is not root:
                parent.items.append(current)
            else:
                current = root
        elif token.type == "fence" and (fault := _add(token, current, current is root)):
            raise WorkflowError.at_lines(file, [(_line(token), fault)])
    return root


def _line(token: Token) -> int:
    return (token.map or [0])[0] + 1


def _add(token: Token, heading: Heading, outside: bool) -> str | None:
    """Add a YAML or SQL block to its heading, or return what is wrong with it."""
    label, block = " ".join(token.info.split()), CodeBlock(token.content, _line(token))
    language, _, rest = label.partition(" ")
    if label.lower() in _SETTINGS:
        if outside:
            return "these settings belong to no section. Put a heading such as # ETL above them."
        if heading.settings:
            return (
                f'"{heading.title}" has its settings on line {heading.settings.line} already. '
                "Join the two blocks, or start an item with ##."
            )
        heading.settings = block
    elif language.lower() == "sql":
        named = _NAME_LINE.match(token.content)
        name = rest or (named[1].strip() if named else "")
        if name in heading.blocks:
            return f'the block "{name}" is on line {heading.blocks[name].line} too. Rename one.'
        if name:
            heading.blocks[name] = block
    elif rest == "metadata" or nearest(language, ("yaml", "sql"), cutoff=0.65):
        hint = did_you_mean(label, ("yaml metadata", "yaml", "sql"))
        return f'unknown kind of block "{label}".' + (hint or " Write yaml metadata or sql.")
    return None
