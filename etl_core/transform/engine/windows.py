"""Window functions: each is worked out by itself, in the file's order where it names no other."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from etl_core.results.private_names import MAY_GO, UNCOUNTED
from etl_core.tabular.arrays import Ints, Mask, only, present, to_ints
from etl_core.transform.engine.scratch import ROW, Scratch
from etl_core.transform.engine.syntax import (
    Tree,
    as_sql,
    columns_in,
    function_of,
    needs_order,
    verbatim,
)

_PICKS = (exp.FirstValue, exp.LastValue, exp.NthValue, exp.First, exp.Last)
_LISTS = (exp.GroupConcat, exp.ArrayAgg, exp.List)
_UNFRAMED = (exp.Lag, exp.Lead, exp.Ntile, exp.PercentRank, exp.CumeDist)
_NOT_TOTALS = (*_PICKS, *_UNFRAMED, exp.RowNumber, exp.Rank, exp.DenseRank)
_NOT_A_VALUE = (exp.Distinct, exp.Order, exp.Ordered, exp.Where, exp.IgnoreNulls)


class Windows:
    def __init__(
        self, scratch: Scratch, faulty: Mapping[str, Mask], rewritten: Callable[[Tree], str]
    ) -> None:
        self._scratch, self._faulty, self._rewritten = scratch, faulty, rewritten
        self.waits_for: Ints = np.full(scratch.length, -1)
        """For each row, a row with a faulty or failed value that its windows may take in, or -1."""

    def stage(self, original: exp.Window) -> str:
        """Work out a window, and return SQL that stands for it."""
        window = original.copy()
        order = window.args.get("order")
        failures: list[pa.Array] = []
        filters = list(window.this.find_all(exp.Where))
        unsure_inputs = self._prepare(filters, failures)
        inputs = function_of(window).iter_expressions()
        unsure_inputs |= self._prepare(inputs, failures, filters[0].this if filters else None)
        unsure_order = self._prepare(order.expressions if order else [], failures)
        reaches = unsure_order if isinstance(function_of(window), _UNFRAMED) else unsure_inputs
        reaches |= self._faulty.get(MAY_GO, False)
        if not isinstance(function_of(window), _NOT_TOTALS):
            unsure_inputs |= self._faulty.get(UNCOUNTED, False)
        unsure_groups = self._prepare(window.args.get("partition_by") or [], failures)
        _break_ties(window)
        found = []
        if unsure_groups.any():  # that row could be in any group
            found.append(np.full(self._scratch.length, unsure_groups.argmax()))
        if unsure_order.any():
            groups = exp.Window(partition_by=window.copy().args.get("partition_by"))
            found.append(self._first_reached(unsure_order, groups))
        if unsure_inputs.any():
            found.append(self._first_reached(unsure_inputs, window.copy()))
        own = pc.coalesce(*failures) if failures else None
        for positions in found:
            is_new = (self.waits_for < 0) & (own is None or ~present(own))
            self.waits_for = np.where(is_new, positions, self.waits_for)
        return self._scratch.failing(self._scratch.stage(as_sql(window)).sql, own)

    def _prepare(
        self, parts: Iterable[Tree], failures: list[pa.Array], where: Tree | None = None
    ) -> Mask:
        """Work out what a window reads, and add to `failures`. Return where it is not known."""
        unsure = np.zeros(self._scratch.length, dtype=bool)
        for part in list(parts):
            if isinstance(part, _NOT_A_VALUE):
                unsure |= self._prepare(part.iter_expressions(), failures, where)
                continue
            for name in columns_in(part, self._faulty) if not part.is_star else ():
                unsure |= self._faulty[name]
            if part.find(exp.Column) and not isinstance(part, exp.Column):
                text = self._rewritten(part)
                text = f"CASE WHEN {as_sql(where)} THEN {text} END" if where else text
                staged = self._scratch.stage(text)
                if staged.result.failures is not None:
                    unsure |= staged.result.failed
                    failures.append(staged.result.failures)
                part.replace(verbatim(staged.or_null))
        return unsure

    def _first_reached(self, unsure: Mask, window: exp.Window) -> Ints:
        """Return the position of the first unsure row that each row's window takes in, or -1."""
        positions = verbatim(self._scratch.add(only(pa.arange(0, len(unsure)), unsure)))
        if isinstance(window.this, exp.Lag | exp.Lead):
            window.this.set("this", positions)
            window.this.set("default", None)
        else:
            window.set("this", exp.Min(this=positions))
        (reached,), _ = self._scratch.select([as_sql(window)])
        return to_ints(reached, -1)


def _break_ties(window: exp.Window) -> None:
    """DuckDB takes tied rows in any order, and a load must get what its plan showed."""
    function, order = function_of(window), window.args.get("order")
    if isinstance(function, _PICKS + _LISTS) and not (order or window.args.get("spec")):
        ends = {"start": "UNBOUNDED", "start_side": "PRECEDING", "end": "UNBOUNDED"}
        window.set("spec", exp.WindowSpec(kind="ROWS", **ends, end_side="FOLLOWING"))
    if needs_order(window) or isinstance(function, _PICKS):
        window.set("order", order or exp.Order())
        last = exp.Ordered(this=verbatim(ROW), nulls_first=False)
        window.args["order"].append("expressions", last)
