"""Rewrites an expression so that its arithmetic is exact and it fails row by row, and runs it."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

import numpy as np
import pyarrow as pa
from sqlglot import exp

from etl_core.read.types import Column
from etl_core.results.rows import Rows
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints, Mask, only, present
from etl_core.transform.engine import arithmetic
from etl_core.transform.engine.arithmetic import divides, operands_of, places_of
from etl_core.transform.engine.elapsed import Elapsed
from etl_core.transform.engine.quotients import Quotients, from_integers, largest, to_arrow
from etl_core.transform.engine.ratios import EMPTY, Integer, Ratio, choose, type_for
from etl_core.transform.engine.result import Result, is_exact
from etl_core.transform.engine.scratch import Scratch
from etl_core.transform.engine.syntax import Tree, as_sql, can_fail, columns_in, verbatim
from etl_core.transform.engine.windows import Windows
from etl_core.wording import did_you_mean

# Arithmetic repeats its operands, so one that is longer than this becomes a column first.
_LONGEST_SQL = 2_000
_EXACT_TYPES = ("DECIMAL", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")


def over_rows(
    tree: Tree, rows: Rows, columns: Mapping[str, Column], timezone: str
) -> tuple[Result, Ints]:
    """Evaluate SQL over a table's columns. Also return `Windows.waits_for`."""
    names = list(columns) if tree.find(exp.Select) else columns_in(tree, columns)
    values = {
        name: rows[name] if name in rows else pa.nulls(len(rows), columns[name].arrow_type)
        for name in names
    }
    instants = {name.lower(): rows.instants(name) for name in names}
    engine = Engine(len(rows), values, rows.faulty, timezone, instants)
    try:
        return engine.evaluate(tree), engine.windows.waits_for
    except sql.SqlError as error:
        if not (unknown := re.match(r'Referenced column "(.*)" not found', sql.reason(error))):
            raise
        hint = did_you_mean(unknown[1], columns) or " Put text in single quotes."
        raise sql.SqlError(f'there is no column "{unknown[1]}".{hint}') from None


class Engine:
    """Runs expressions over one set of rows. With no rows, a faulty one raises `SqlError`."""

    def __init__(
        self,
        length: int,
        columns: Mapping[str, pa.Array] | None = None,
        faulty: Mapping[str, Mask] | None = None,
        timezone: str = "UTC",
        instants: Mapping[str, pa.Array | None] | None = None,
    ) -> None:
        self._columns = {name.lower(): values for name, values in (columns or {}).items()}
        self._scratch = Scratch(length, columns or {}, timezone)
        self._ratios: dict[str, Ratio | None] = {}
        self._elapsed = Elapsed(self._scratch, timezone, instants or {})
        self.windows = Windows(self._scratch, faulty or {}, self._rewritten)

    def given(self, result: Result) -> Tree:
        """Make a leaf of values that are at hand: one for each row, or one for all."""
        values, failures = result.values, result.failures
        is_constant = len(values) == 1 and not result.failed.any()
        if is_constant and isinstance(values, Quotients):
            return self._as_leaf(Ratio.of(values.fractions()[0]) if values.known[0] else EMPTY)
        if is_constant and (text := _plain_text(values)):
            return exp.Literal.string(text)
        if len(values) != self._scratch.length:
            first = np.zeros(self._scratch.length, dtype=np.int64)
            values, failures = values.take(first), failures and failures.take(first)
        if isinstance(values, Quotients):
            return self._as_leaf(self._added(Result(values, failures)))
        return verbatim(self._scratch.add(values, failures))

    def _as_leaf(self, ratio: Ratio) -> Tree:
        self._ratios[ratio.as_float] = ratio
        return verbatim(ratio.as_float)

    def evaluate(self, tree: Tree) -> Result:
        is_arithmetic = operands_of(tree.unnest()) and not tree.find(exp.Select)
        if not (is_arithmetic and (ratio := self._ratio(tree))):
            (values,), failures = self._scratch.select([self._rewritten(tree)])
            return Result(values, failures).storable()
        if ratio.bottom.constant:
            (top,), failures = self._scratch.select([ratio.top.for_arrow])
            return Result(Quotients.from_arrow(top, ratio.bottom.constant), failures)
        (top, bottom), failures = self._scratch.select(
            [ratio.top.for_arrow, ratio.bottom.for_arrow]
        )
        bottoms = np.where(present(top), from_integers(bottom), 1)
        return Result(Quotients(from_integers(top), bottoms, present(top)), failures)

    def as_duckdb_has_it(self, tree: Tree) -> pa.Array:
        """Evaluate to DuckDB's own type, in which a quotient is a float."""
        return self._scratch.select([self._rewritten(tree)])[0][0]

    def _rewritten(self, tree: Tree) -> str:
        return as_sql(tree if tree.find(exp.Select) else tree.transform(self._replacement))

    def _replacement(self, node: Tree) -> Tree:
        """Return what DuckDB is to run in a node's place, or the node itself."""
        if isinstance(node, exp.Window):
            return verbatim(self.windows.stage(node))
        if isinstance(node, exp.Lambda | exp.Comprehension):
            return node.copy()  # its parts name a variable that only DuckDB knows
        if isinstance(node, exp.And | exp.Or) and (can_fail(node) or self._scratch.has_failures):
            return verbatim(self._settled_by_either(node))
        if sign := arithmetic.COMPARISONS.get(type(node)):
            sides = [node.this, node.expression]
            if any(map(operands_of, sides)) and (ratios := self._all_ratios(sides)):
                return verbatim(ratios[0].compared(sign, ratios[1]))
        elif operands_of(node) and divides(node) and (ratio := self._ratio(node)):
            places = places_of(node)
            return verbatim(ratio.as_float if places is None else ratio.as_decimal(places))
        elif type(node) in arithmetic.SIGNS and node.find(exp.Column):
            return verbatim(arithmetic.with_casts(node, self._sides(node), self._scratch.type_of))
        elif isinstance(node, exp.DateDiff) and self._elapsed.concerns(node):
            end, start = map(verbatim, self._sides(node))
            return exp.DateDiff(this=end, expression=start, unit=node.args["unit"].copy())
        return node

    def _sides(self, node: Tree) -> list[str]:
        texts = [self._rewritten(side) for side in (node.this, node.expression)]
        if self._elapsed.concerns(node):
            return self._elapsed.sides_on_one_clock(node, texts)
        return texts

    def _settled_by_either(self, node: exp.Connector) -> str:
        """Let one side of AND or OR settle it though the other fails, as in n = 0 OR 1 / n > 2."""
        sides = [self._scratch.stage(self._rewritten(side)) for side in node.flatten()]
        word, settled = (" AND ", "FALSE") if isinstance(node, exp.And) else (" OR ", "TRUE")
        lenient = word.join(side.or_null for side in sides)
        strict = word.join(side.sql for side in sides)
        return f"CASE WHEN ({lenient}) IS {settled} THEN {settled} ELSE {strict} END"

    def _all_ratios(self, nodes: list[Tree]) -> list[Ratio]:
        """Return each node as a fraction, or nothing unless all are exact numbers."""
        ratios = []
        for node in nodes:
            if (ratio := self._ratio(node)) is None:
                return []
            ratios.append(ratio)
        return ratios

    def _ratio(self, node: Tree) -> Ratio | None:
        if not (operands := operands_of(node)):
            return self._leaf(node)
        if not (ratios := self._all_ratios(operands)):
            return None
        name = arithmetic.name_of(node)
        if isinstance(node, exp.Case | exp.If):
            conditions = [self._rewritten(one) for one in arithmetic.conditions_of(node)]
            return self._shortened(choose(conditions, ratios))
        if (places := places_of(node)) is not None:
            return self._shortened(ratios[0].rounded(places))
        if name in arithmetic.OF_ONE:
            return self._shortened(arithmetic.OF_ONE[name](ratios[0]))
        return reduce(lambda a, b: self._shortened(arithmetic.OF_TWO[name](a, b)), ratios)

    def _leaf(self, node: Tree) -> Ratio | None:
        if isinstance(node, exp.Null):
            return EMPTY
        if isinstance(node, exp.Literal):
            is_plain = node.is_number and "e" not in node.name.lower()
            return Ratio.of(Fraction(node.name)) if is_plain else None
        if (text := as_sql(node)) not in self._ratios:
            result = self._exact_values(node)
            self._ratios[text] = self._added(result) if result else None
        return self._ratios[text]

    def _exact_values(self, node: Tree) -> Result | None:
        if isinstance(node, exp.Column) and node.name.lower() in self._columns:
            result = Result(self._columns[node.name.lower()])
        elif self._scratch.type_of(text := self._rewritten(node)).startswith(_EXACT_TYPES):
            result = self._scratch.stage(text).result
        else:
            return None
        return result.storable() if is_exact(getattr(result.values, "type", pa.null())) else None

    def _added(self, result: Result) -> Ratio:
        def column(values: pa.Array, size: int, failures: pa.Array | None = None) -> Integer:
            return Integer(f"CAST({self._scratch.add(values, failures)} AS {type_for(size)})", size)

        numbers = result.values
        tops = only(to_arrow(numbers.top), numbers.known)
        top = column(tops, largest(numbers.top), result.failures)
        if len(numbers.bottom) == 1:
            return Ratio(top, Integer.of(int(numbers.bottom[0])))
        return Ratio(top, column(to_arrow(numbers.bottom), max(largest(numbers.bottom), 1)))

    def _shortened(self, ratio: Ratio) -> Ratio:
        def shortened(number: Integer) -> Integer:
            if len(number.sql) < _LONGEST_SQL or number.constant is not None:
                return number
            staged = self._scratch.stage(number.for_arrow)
            size = max(largest(from_integers(staged.result.values)), 1)
            return Integer(f"CAST({staged.sql} AS {type_for(size)})", size)

        return Ratio(shortened(ratio.top), shortened(ratio.bottom))


def _plain_text(one: pa.Array) -> str | None:
    """Return a value if it is text that a literal can hold."""
    text = one[0].as_py() if one.type == pa.string() else None
    return None if text is None or "\0" in text else str(text)
