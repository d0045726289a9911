"""Turns an expression's text into a tree."""

import re
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from etl_core.transform.expressions.syntax import NAME, NUMBER, BadSyntax, Node
from etl_core.wording import counted, suggest

_MOST_CHARACTERS = 4_000
_MOST_DEPTH = 100
# How many arguments each function takes; None is one or more.
_ARGUMENTS = {"isEmpty": 1, "count": 1, "contains": 2, "min": None, "max": None, "sum": None}
_VARIABLE_PART = r"\w+|\{[^{}\x00]+\}"

_GRAMMAR = rf"""
?either:  both     | either OR both       -> binary
?both:    test     | both AND test        -> binary
?test:    sum      | sum COMPARE sum      -> binary
?sum:     product  | sum SIGN product     -> binary
?product: unary    | product TIMES unary  -> binary
?unary:   atom     | (SIGN | NOT) unary   -> prefix
?atom:    (NUMBER | DATE | TEXT | WORD | VARIABLE) -> leaf
    | OPEN either CLOSE                   -> group
    | WORD OPEN items CLOSE               -> call
    | OPEN_LIST items CLOSE_LIST          -> list
items: (either ("," either)*)?

OR: "||"
AND: "&&"
COMPARE.2: /[=!<>]=|[=<>]/
SIGN: /[+-]/
TIMES: /[*%\/]/
NOT: "!"
OPEN: "("
CLOSE: ")"
OPEN_LIST: "["
CLOSE_LIST: "]"
DATE.2: /[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}/
NUMBER: /{NUMBER}/
TEXT: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
WORD: /{NAME}/
VARIABLE: /\$(?:{_VARIABLE_PART})(?:\.(?:{_VARIABLE_PART}))*/
%ignore /\s+/
"""
_HINTS = {
    "and": "; write && for and",
    "&": "; write && for and",
    "or": "; write || for or",
    "|": "; write || for or",
    '"': "; this quote is never closed",
    "'": "; this quote is never closed",
    "$": "; a name must follow it",
}


class _Refusal(Exception):
    """Carries an offset and a problem out of the parser, which does not know the text."""


def _node(kind: Any, name: str, first: Token | Node, last: Token | Node, *children: Node) -> Node:
    start = first.start if isinstance(first, Node) else first.start_pos or 0
    end = last.end if isinstance(last, Node) else last.end_pos or 0
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > _MOST_DEPTH:
        raise _Refusal(start, f"it is nested over {_MOST_DEPTH} deep; split it into several steps")
    return Node(kind, name, start, end, children, depth=depth)


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    """Runs as the parser reduces, so no depth of nesting can exhaust the stack."""

    def binary(self, left: Node, sign: Token, right: Node) -> Node:
        return _node("operator", "==" if sign == "=" else str(sign), left, right, left, right)

    def prefix(self, sign: Token, operand: Node) -> Node:
        return _node("operator", str(sign), sign, operand, operand)

    def group(self, first: Token, inner: Node, last: Token) -> Node:
        outer = _node("list", "", first, last, inner)
        return replace(inner, start=outer.start, end=outer.end, depth=outer.depth)

    def items(self, *nodes: Node) -> tuple[Node, ...]:
        return nodes

    def list(self, first: Token, items: tuple[Node, ...], last: Token) -> Node:
        return _node("list", "", first, last, *items)

    def call(self, name: Token, _: Token, items: tuple[Node, ...], last: Token) -> Node:
        if name not in _ARGUMENTS:
            raise _Refusal(name.start_pos, f'"{name}" is no function.{suggest(name, _ARGUMENTS)}')
        wanted = _ARGUMENTS[name] or max(1, len(items))
        if len(items) != wanted:
            raise _Refusal(name.start_pos, f"{name} takes {counted(wanted, 'value')}")
        return _node("call", str(name), name, last, *items)

    def leaf(self, token: Token) -> Node:
        if token.type == "TEXT":
            return _node("text", re.sub(r"""\\(["'\\])""", r"\1", token[1:-1]), token, token)
        kind = "text" if token.type == "DATE" else token.type.lower()
        node = _node(kind, str(token), token, token)
        parts = re.findall(_VARIABLE_PART, token) if kind == "variable" else ()
        return replace(node, path=tuple(part.strip("{}") for part in parts))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    if len(text) > _MOST_CHARACTERS:
        raise BadSyntax(text, _MOST_CHARACTERS, "it is too long; split it into several steps")
    if unfit := re.search("[\0\ud800-\udfff]", text):
        raise BadSyntax(text, unfit.start(), "found a character that text cannot hold")
    try:
        tree: Any = _parser().parse(text)
    except _Refusal as refusal:
        raise BadSyntax(text, *refusal.args) from None
    except UnexpectedCharacters as error:
        problem = f"found {error.char!r}{_HINTS.get(error.char, ', which has no meaning here')}"
        raise BadSyntax(text, error.pos_in_stream or 0, problem) from None
    except UnexpectedToken as error:
        offset = len(text) if error.token.type == "$END" else error.token.start_pos
        raise BadSyntax(text, offset, _unexpected(error)) from None
    assert isinstance(tree, Node)
    return tree


def _unexpected(error: UnexpectedToken) -> str:
    token, accepted = error.token, error.accepts or error.expected
    seen = "the end" if token.type == "$END" else repr(token[:20])
    if "NUMBER" in accepted:
        return f"found {seen}, expected a value"
    closing = " or )" if "CLOSE" in accepted else " or ]" if "CLOSE_LIST" in accepted else ""
    hints = {"WORD": "; put text in quotes", "COMPARE": "; join two comparisons with &&"}
    hint = _HINTS.get(token.lower()) or hints.get(token.type, "")
    return f"found {seen}, expected an operator{closing}{hint}"
