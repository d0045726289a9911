"""A job file as a tree that can be changed, and written back with its comments and order."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import PlainScalarString
from ruamel.yaml.tokens import CommentToken

from etl_core.drafting.rewriting import aligned, rewritten

_PLAIN = re.compile(r"[^\W\d_](?:[\w ./()-]*[\w)])?")
# Some of these are words to Sheetdock, but not to editors that read YAML 1.1.
_NOT_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_USUAL_INDENTS = {"mapping": 2, "sequence": 4, "offset": 2}
_NO_WRAPPING = 2**16
# ruamel.yaml keeps a node's comments in `ca`, its line and column in `lc`, and its style in `fa`.
# Each key has four slots for comments. This one is for the end of the key's line.
_COMMENT_SLOTS, _BESIDE = 4, 2


class Document(CommentedMap):
    """A job that was read from a file. `source` is the text that it was read from."""

    source: str


class _Representer(RoundTripRepresenter):
    def represent_text(self, text: str) -> Any:
        """Quote new text, unless it is plainly words."""
        is_plain = _PLAIN.fullmatch(text) and text.lower() not in _NOT_WORDS
        style = None if is_plain else "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(Document, _Representer.represent_dict)


def read_document(text: str) -> Document:
    """Parse the text of a valid job. Aliases are copied, so a change reaches only one place."""
    tree, document = _unshared(_yaml().load(text), set()), Document()
    document.update(tree)
    tree.copy_attributes(document)
    document.source = text
    return document


def document_text(document: CommentedMap) -> str:
    """Write a job. If it was read from text, its unchanged lines stay exactly as they were."""
    if not isinstance(document, Document):
        return aligned(dumped(document))
    unchanged = read_document(document.source)
    indents = _indents(unchanged)
    before, after = dumped(unchanged, indents), dumped(document, indents)
    text = rewritten(document.source, before, after)
    with suppress(YAMLError):
        if YAML(typ="safe", pure=True).load(text) == document:
            return text
    # Keeping the old lines would change the meaning, as when they refer to a changed anchor.
    return aligned(after)


def dumped(node: Any, indents: Mapping[str, int] = _USUAL_INDENTS) -> str:
    yaml = _yaml()
    yaml.indent(**indents)
    yaml.dump(node, stream := io.StringIO())
    return stream.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Representer, yaml.preserve_quotes, yaml.width = _Representer, True, _NO_WRAPPING
    return yaml


def _indents(document: CommentedMap) -> dict[str, int]:
    """Measure how a job is indented, by its first table."""
    tables, table = document["tables"], document["tables"][0]
    if table.fa.flow_style():
        return _USUAL_INDENTS
    blocks = (v for v in table.values() if isinstance(v, CommentedMap) and not v.fa.flow_style())
    mapping = next((block.lc.col - table.lc.col for block in blocks), 2)
    return {"mapping": mapping, "sequence": table.lc.col, "offset": tables.lc.col}


def _unshared(node: Any, seen: set[int]) -> Any:
    """Copy a tree with its aliases and merge keys spelt out. Its unquoted text stays unquoted."""
    if isinstance(node, CommentedMap):
        keys = dict.fromkeys([*(key for merged in node.merge for key in merged), *node])
        copy: Any = CommentedMap()
        for key in keys:
            if id(node[key]) in seen:  # an alias is given its anchor's comment
                node.ca.items.pop(key, None)
            elif (token := node.ca.get(key, _BESIDE)) and token.value.startswith("#"):
                token.value, token.column = f" {token.value}", 0  # it follows a line that changes
            copy[_unshared(key, seen)] = _unshared(node[key], seen)
    elif isinstance(node, CommentedSeq):
        copy = CommentedSeq(_unshared(item, seen) for item in node)
    else:
        return PlainScalarString(node) if type(node) is str else node
    attributes = [node.fa, node.lc] if id(node) in seen else [node.fa, node.lc, node.ca]
    for attribute in attributes:
        setattr(copy, attribute.attrib, attribute)
    seen.add(id(node))
    return copy


def on_one_line(value: Any) -> Any:
    """Return a value that is written as {a: 1} or [1, 2]."""
    if isinstance(value, Mapping):
        node: Any = CommentedMap((key, on_one_line(item)) for key, item in value.items())
    elif isinstance(value, list | tuple):
        node = CommentedSeq(map(on_one_line, value))
    else:
        return value
    node.fa.set_flow_style()
    return node


def put(node: CommentedMap, key: str, value: Any, before: str | None = None) -> None:
    """Set a setting, or remove it for None. If its value is unchanged, so is its spelling."""
    if value is None:
        node.pop(key, None)
    elif key not in node and before in node:
        node.insert(list(node).index(before), key, on_one_line(value))
    elif node.get(key) != on_one_line(value):
        node[key] = on_one_line(value)


def put_items(node: CommentedMap, key: str, items: Sequence[str]) -> None:
    """Change a list of names. Those that stay keep their place, spelling and comments."""
    if not (items and isinstance(current := node.get(key), CommentedSeq)):
        put(node, key, items or None)
        return
    current.extend([item for item in items if item not in current])
    for at in reversed([at for at, item in enumerate(current) if item not in items]):
        del current[at]


def put_spellings(
    column: CommentedMap, old: Mapping[str, str | None], new: Mapping[str, str | None]
) -> None:
    """Change a column's map from `old` to `new`. Entries that stay keep their comments.

    `old` is the map as the job reads it, in the file's order.
    """
    if not (old and new):
        put(column, "map", new or None)
        return
    node = column["map"]
    keys = dict(zip(old, node, strict=True))  # YAML reads a key such as 007 as a number
    for spelling in old.keys() - new.keys():
        del node[keys[spelling]]
    for spelling, value in new.items():
        if spelling not in old or old[spelling] != value:
            node[keys.get(spelling, spelling)] = value


def rename(node: CommentedMap, old: str, new: str) -> None:
    """Give a key another name. It keeps its place and its comment."""
    place, comment = list(node).index(old), node.ca.items.pop(old, None)
    node.insert(place, new, node.pop(old))
    if comment:
        node.ca.items[new] = comment


def comment_beside(node: CommentedMap, key: str, text: str) -> None:
    token = CommentToken(f" # {_printable(text)}\n", CommentMark(0))
    node.ca.items.setdefault(key, [None] * _COMMENT_SLOTS)[_BESIDE] = token


def comment_above(node: CommentedMap, key: str, lines: list[str], indent: int) -> None:
    node.yaml_set_comment_before_after_key(key, "\n".join(map(_printable, lines)) or None, indent)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
