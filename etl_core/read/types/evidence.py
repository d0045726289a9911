"""What a column's own text shows about its day order and its decimal mark."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.types import moments, numerals
from etl_core.tabular.arrays import Mask, matches, to_mask


@dataclass(frozen=True)
class Evidence:
    """The cells of one column that can be read only one way, only the other, and either way."""

    one: Mask
    other: Mask
    open: Mask

    @property
    def lead(self) -> int:
        return int(self.one.sum()) - int(self.other.sum())

    @property
    def telling(self) -> Mask:
        return self.one | self.other


def order_evidence(text: pa.Array) -> Evidence:
    numeric = to_mask(pc.invert(pc.ascii_is_decimal(pc.utf8_slice_codeunits(text, 0, 3))))
    masks = np.zeros((3, len(text)), dtype=bool)
    if numeric.any():
        encoded = text.filter(numeric).dictionary_encode()
        masks[:, numeric] = np.array(moments.order_evidence(encoded.dictionary))[
            :, encoded.indices.to_numpy()
        ]
    return Evidence(*masks)


def mark_evidence(text: pa.Array) -> Evidence:
    # The plainest evidence, such as 12.5, needs no grammar.
    point = matches(text, r"-?\d+\.(?:\d\d?|\d{4,})")
    comma, either = np.zeros(len(text), dtype=bool), np.zeros(len(text), dtype=bool)
    rest = ~point & to_mask(pc.match_substring_regex(text, "[.,]"))
    if rest.any():
        first, second = (numerals.readable_with(text.filter(rest), mark) for mark in (".", ","))
        point[rest], comma[rest], either[rest] = first & ~second, second & ~first, first & second
    return Evidence(point, comma, either)


def is_usual(text: pa.Array, column_type: str) -> Mask:
    """Return where a mark has its usual sense: 1.234 as a fraction, 1,234 as an integer."""
    return to_mask(pc.match_substring_regex(text, r"\d," if column_type == "integer" else r"\d\."))


def fits_as_cents(text: pa.Array, scale: int) -> Mask:
    """Return where a text such as 4.000 has more places than its column, yet would load as 4."""
    if scale >= 3:
        return np.zeros(len(text), dtype=bool)
    return to_mask(pc.match_substring_regex(text, rf"\.\d{{{scale}}}0{{{3 - scale}}}"))
