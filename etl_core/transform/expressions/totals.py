"""One value from many: counts, sums and extremes. Empty cells are passed over."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.tabular.arrays import Ints, row_codes, to_ints, to_mask
from etl_core.transform.engine.result import Result
from etl_core.transform.expressions.values import Value, empty, number, of_result, read_as

# With more distinct denominators than this, an exact sum has more digits than can be afforded.
_MOST_DENOMINATORS = 20


def count(values: Value) -> int:
    """Count the filled cells. Of truth values only the true ones count: count($amount > 5)."""
    return int((to_mask(values.data) if values.kind == "boolean" else values.known).sum())


def sums(values: Value, groups: Ints, length: int) -> Value:
    """Sum a column's cells in each group. A group with only empty cells has an empty sum."""
    if values.is_exact:
        return Value("number", values.data.sums(groups, length), "rows")
    totals = np.bincount(groups, values.data.fill_null(0.0).to_numpy(), length).astype(np.float64)
    filled = np.bincount(groups[values.known], minlength=length) > 0
    return of_result(Result(pa.array(totals, mask=~filled)).storable())


def total(values: Value) -> Value:
    values = read_as(values, "number")
    if not values.known.any():
        return number(0)
    if values.is_exact and len(values.data.bottom) > 1:
        if len(np.unique(values.data.bottom)) > _MOST_DENOMINATORS:
            return Value("number", pa.array([math.fsum(values.array.drop_null().to_numpy())]))
        return number(sum(values.data.fractions(), Fraction()))
    return sums(values, np.zeros(len(values.data), dtype=np.int64), 1).take(np.array([0]), "one")


def mean(values: Value) -> Value:
    """Average a column that has a filled cell."""
    summed, divisor = total(values), count(values)
    if summed.is_exact:
        return number(summed.data.fractions()[0] / divisor)
    return replace(summed, data=pc.divide(summed.data, divisor))


def in_order(values: Value) -> Ints:
    """Return the positions of the filled cells, from the least value to the greatest."""
    at = np.flatnonzero(values.known)
    if not values.is_exact:
        return at[to_ints(pc.sort_indices(values.data.take(at)))]
    has_one_denominator = len(values.data.bottom) == 1
    keys = values.data.top[at] if has_one_denominator else np.array(values.data.fractions())
    return at[np.argsort(keys)]


def extreme(values: Value, *, greatest: bool) -> Value:
    if not values.known.any():
        return empty(values.kind)
    if values.is_exact:  # floats find the few that are worth comparing exactly
        rough = values.array.to_numpy(zero_copy_only=False)
        rough_extreme = np.nanmax(rough) if greatest else np.nanmin(rough)
        near = np.isclose(rough, rough_extreme, rtol=1e-12, atol=0)
        values = values.take(np.flatnonzero(near), "list")
    return values.take(in_order(values)[[-1 if greatest else 0]], "one")


def first_of_each(values: Value) -> tuple[Ints, Ints]:
    """Return where each distinct value first occurs, in that order, and how often it occurs."""
    at = np.flatnonzero(values.known)
    keys = values.data.keys() if values.is_exact else values.data
    _, first, counts = np.unique(row_codes([keys.take(at)]), return_index=True, return_counts=True)
    return at[first], counts
