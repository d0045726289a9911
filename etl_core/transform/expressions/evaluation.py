"""Compiles an expression to SQL, and has the engine run it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from etl_core.transform.expressions import functions, values
from etl_core.transform.expressions.expression import parse
from etl_core.transform.expressions.operators import Operators
from etl_core.transform.expressions.syntax import COMPARISONS, NAME, Node
from etl_core.transform.expressions.values import Operand, Unevaluable, Unknown, Value, single
from etl_core.transform.expressions.variables import RESERVED, Variables, good_cells
from etl_core.wording import did_you_mean, nearest

_CONSTANTS = ("true", "false", "null")
_ONE_LETTER_OFF = 0.85  # how alike two names are, from 0 to 1


@dataclass(frozen=True)
class Evaluation:
    """One expression over one state of the rows. Its methods raise `Unevaluable`."""

    text: str
    variables: Variables
    seen: dict[str, Value] = field(default_factory=dict)
    """Each variable and call that came to one value, by its text."""

    @cached_property
    def _operators(self) -> Operators:
        return Operators(len(self.variables.rows), self.variables.inputs.timezone)

    def for_table(self) -> Operand:
        """Evaluate for the whole table: `isEmpty` and `contains` take a column as a list."""
        self.refuse_typos()
        return self._run(self._value(parse(self.text), by_row=False))

    def for_rows(self) -> Value:
        self.refuse_typos()
        return single(self._run(self._value(parse(self.text), by_row=True)))

    def columns(self) -> list[str]:
        """Return the columns that a row's result depends on."""
        return list(dict.fromkeys(self._columns(parse(self.text))))

    def refuse_typos(self, *, constants: bool = False) -> None:
        """Refuse a comparison that names no column, since a misspelt one would quietly be text.

        With `constants`, also refuse one that has only numbers and quoted text.
        """
        known = self.variables.inputs.columns
        for node in parse(self.text).walk():
            if node.name not in (*COMPARISONS, "contains", "isEmpty"):
                continue
            inner = list(node.walk())
            words = [n.name for n in inner if self._is_bare_text(n)]
            named = any(n.kind == "variable" or self._column(n) for n in inner)
            if node.children and not named and (words or constants):
                near = next(filter(None, (did_you_mean(word, known) for word in words)), "")
                raise Unevaluable(f"`{self._source(node)}` names no column or variable.{near}")
        self._refuse_near_names(parse(self.text), parse(self.text))

    def _refuse_near_names(self, node: Node, around: Node) -> None:
        """Refuse a bare word that is nearly a text column's name, as in billing != shiping."""
        if self._is_hyphenated_word(node):
            return
        if self._is_bare_text(node):
            inputs, beside = self.variables.inputs, set(self._columns(around))
            texts = [
                n for n in inputs.columns if inputs.column(n).type == "text" and n not in beside
            ]
            letters = sorted(node.name.casefold())  # to catch letters that were swapped
            near = nearest(node.name, texts, cutoff=_ONE_LETTER_OFF)
            near += [name for name in texts if sorted(name.casefold()) == letters]
            if near:
                advice = f'Did you mean "{near[0]}"? If it is text, put it in quotes.'
                raise Unevaluable(f'"{node.name}" is not a column. {advice}')
        for child in node.children:
            self._refuse_near_names(child, around if node.kind == "list" else node)

    def _run(self, operand: Operand) -> Operand:
        if isinstance(operand, list):
            return [self._run(item) for item in operand]
        return self._operators.run(operand) if isinstance(operand, Value) else operand

    def _source(self, node: Node) -> str:
        return self.text[node.start : node.end]

    def _column(self, node: Node) -> str | None:
        """Return the name of the column that a node stands for, if it stands for one."""
        name = node.name if node.kind == "word" else ".".join(node.path)
        hidden = node.path and node.path[0] in (*self.variables.bound, *RESERVED)
        return name if name in self.variables.inputs.columns and not hidden else None

    def _is_bare_text(self, node: Node) -> bool:
        """Return whether a node is a word without quotes that is read as text."""
        return (
            node.kind == "word" and node.name.lower() not in _CONSTANTS and not self._column(node)
        )

    def _is_hyphenated_word(self, node: Node) -> bool:
        """Return whether it is a word such as north-east, which parses as a subtraction."""
        shaped = re.fullmatch(rf"{NAME}(?:-\w+)+", self._source(node))
        return bool(shaped) and not any(map(self._column, node.walk()))

    def _columns(self, node: Node) -> Iterator[str]:
        if name := self._column(node):
            yield name
        if not _summarises(node):
            for child in node.children:
                yield from self._columns(child)

    def _value(self, node: Node, by_row: bool) -> Operand:
        match node.kind:
            case "text":
                return values.text(node.name)
            case "word" if self._column(node):
                return self.variables.column(node.name)
            case "word" | "number":
                return values.empty() if node.name == "null" else values.word(node.name)
            case "list":
                return [self._value(child, by_row) for child in node.children]
            case "operator" if self._is_hyphenated_word(node):
                return values.text(self._source(node))
            case "operator":
                return self._operate(node, by_row)
        result = self.variables.get(node.path) if node.path else self._call(node, by_row)
        if isinstance(result, Value) and result.shape == "one":
            self.seen[self._source(node)] = result
        return result

    def _operate(self, node: Node, by_row: bool) -> Value:
        sign, left = node.name, single(self._value(node.children[0], by_row))
        operators = self._operators
        if len(node.children) == 1:
            return operators.negate(left) if sign == "!" else operators.with_sign(sign, left)
        if sign in ("&&", "||") and left.shape == "one":
            left = values.read_as(left, "boolean")
            if left.data[0].as_py() is (sign == "||"):  # the right side cannot change the result
                return left
        right = single(self._value(node.children[1], by_row))
        if sign in ("&&", "||"):
            return operators.and_or(sign, left, right)
        if sign in COMPARISONS:
            return operators.compare(sign, left, right)
        for word in filter(self._is_bare_text, node.children):
            near = did_you_mean(word.name, self.variables.inputs.columns)
            raise Unevaluable(f'"{word.name}" is not a column.{near or " Put text in quotes."}')
        return operators.calculate(sign, left, right)

    def _call(self, node: Node, by_row: bool) -> Value:
        first, *others = node.children
        try:
            subject = self._value(first, by_row or _summarises(node))
        except Unknown:
            if node.name == "isEmpty" and first.path[:1] == ("extras",):
                return values.truth(True)
            raise
        whole = _summarises(node) or (not by_row and node.name in ("isEmpty", "contains"))
        if whole and isinstance(subject, Value) and subject.shape == "rows":
            subject = good_cells(self._operators.run(subject), self.variables.rows)
        arguments = [subject, *(self._value(other, by_row) for other in others)]
        return functions.call(node.name, arguments, self._operators)


def _summarises(node: Node) -> bool:
    """Whether a call makes one value of all the rows."""
    return node.kind == "call" and node.name != "isEmpty" and len(node.children) == 1
