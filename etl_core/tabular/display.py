"""Values as text, the way an analyst would write them."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.tabular.arrays import (
    by_value,
    is_figures,
    join,
    matches,
    present,
    put,
    to_ints,
    to_mask,
    whole,
)

# Excel keeps and shows this many significant digits of a number.
EXCEL_DIGITS = 15


def as_text(values: pa.Array) -> pa.Array:
    """Write numbers without exponents, dates and times in ISO form, durations as H:MM:SS."""
    values, kind = whole(values), values.type
    if pa.types.is_string(kind):
        return values
    if pa.types.is_boolean(kind):
        return pc.if_else(values, "TRUE", "FALSE")
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return _without_exponents(pc.cast(values, pa.string()))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return _without_zero_fraction(pc.cast(values, pa.string()))
    if pa.types.is_duration(kind):
        return _clock(values.cast(pa.duration("us")))
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_interval(kind):
        return pa.array([None if v is None else str(v) for v in values.to_pylist()], pa.string())
    return pc.cast(values, pa.string())


def as_excel_text(numbers: pa.Array) -> pa.Array:
    """Write number cells at Excel's precision, where 0.1 + 0.2 is 0.3."""
    text = pc.cast(pc.add(numbers, 0.0), pa.string())
    long = to_mask(pc.greater(pc.binary_length(text), EXCEL_DIGITS))
    rounded = by_value(numbers.filter(long), f"{{:.{EXCEL_DIGITS}g}}".format)
    return _without_exponents(put(text, long, rounded))


def _without_exponents(text: pa.Array) -> pa.Array:
    if is_figures(text):
        return text
    scientific = matches(text, r".*[eE][+-]?\d\d?")
    return put(text, scientific, by_value(text.filter(scientific), lambda t: f"{Decimal(t):f}"))


def _without_zero_fraction(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(text, ".000000000", "")
    text = pc.replace_substring(text, ".000000", "")
    if pc.any(pc.match_substring(text, ".")).as_py():
        return pc.replace_substring_regex(text, r"(?:\.0+|(\.\d*[1-9])0+)(Z?)$", r"\1\2")
    return text


def _clock(durations: pa.Array) -> pa.Array:
    micros = to_ints(durations)
    hours, rest = np.divmod(np.abs(micros), 3_600_000_000)
    within_hour = pc.utf8_slice_codeunits(as_text(pa.array(rest).cast(pa.time64("us"))), 2)
    text = join(pc.if_else(micros < 0, "-", ""), pa.array(hours).cast(pa.string()), within_hour)
    return pc.if_else(present(durations), text, None)
