"""Tells whether a type that parses text has kept all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases.table_schema import TargetColumn
from etl_core.tabular.arrays import Mask, to_mask

JSON_STRING = r'"(\\.|[^"\\])*"'


class Stager(Protocol):
    """The part of `Transfer` with which a dialect tries texts out."""

    def stage(self, columns: Sequence[TargetColumn], rows: pa.Table) -> sa.TableClause: ...

    def fetch(self, query: sa.Select[Any]) -> pa.Table: ...


@dataclass(frozen=True)
class Parsed:
    """What a column would make of some texts."""

    stored: pa.Array
    """As the database would print each, or null where it refuses one."""
    lossy: Mask
    """Where it would round or drop a part."""
    reasons: pa.Array | None = None
    """The database's own words for each refusal."""


def drops_digits(given: pa.Array, stored: pa.Array) -> Mask:
    """Mark where a digit has gone, as in rounding. Zeros and exponents are only spelling."""
    given = pc.replace_substring_regex(given, r"(\d)[eE][+-]?\d+", r"\1")
    return reduce(np.logical_or, (has_fewer(given, stored, digit) for digit in "123456789"))


def has_fewer(given: pa.Array, stored: pa.Array, pattern: str) -> Mask:
    """Mark where a pattern occurs less often in what is stored than in what was given."""
    return to_mask(pc.less(*(pc.count_substring_regex(text, pattern) for text in (stored, given))))
