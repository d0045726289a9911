"""Columns of fractions, so that 0.1 * 3 is 0.3 and 1 / 3 * 3 is 1.

They are held in 64-bit integers while every result is sure to fit, and in Python's beyond that.
"""

from dataclasses import dataclass
from decimal import ROUND_05UP, Context, Decimal
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from etl_core.tabular.arrays import Ints, Mask, join, present, to_ints

Whole = NDArray[Any]
_MACHINE = 2**63
_HUGE = 10**150


def _size(numbers: Whole) -> int:
    return max(int(numbers.max(initial=0)), -int(numbers.min(initial=0)))


def _fit(numbers: Whole, size: int) -> Whole:
    """Cast to a type that holds results up to `size`."""
    return numbers.astype(np.int64 if size < _MACHINE else object, copy=False)


def _one(number: int) -> Whole:
    return _fit(np.array([number], dtype=object), abs(number))


def _times(left: Whole, right: Whole) -> Whole:
    size = max(_size(left), 1) * max(_size(right), 1)
    return np.asarray(_fit(left, size) * _fit(right, size))


def _plus(left: Whole, right: Whole) -> Whole:
    size = _size(left) + _size(right)
    return np.asarray(_fit(left, size) + _fit(right, size))


def _digits(numbers: Whole) -> pa.Array:
    plain = numbers.dtype != object
    return pa.array(numbers if plain else numbers.astype(str)).cast(pa.string())


@dataclass(frozen=True)
class Exact:
    top: Whole
    bottom: Whole
    """Above zero. Usually one number for the whole column."""
    known: Mask
    """False for an empty cell."""

    @classmethod
    def of(cls, number: Fraction | None) -> Self:
        top, bottom = (number or 0).as_integer_ratio()
        return cls(_one(top), _one(bottom), np.array([number is not None]))

    @classmethod
    def from_arrow(cls, numbers: pa.Array) -> Self:
        if not pa.types.is_decimal(numbers.type):
            top = to_ints(numbers)
            return cls(_fit(top, _size(top)), _one(1), present(numbers))
        units = numbers.view(pa.decimal128(38, 0))
        try:
            top = to_ints(units)
        except pa.ArrowInvalid:
            top = np.array([int(unit or 0) for unit in units.to_pylist()], dtype=object)
        return cls(_fit(top, _size(top)), _one(10**numbers.type.scale), present(numbers))

    def __len__(self) -> int:
        return len(self.top)

    def take(self, positions: Ints) -> "Exact":
        bottom = self.bottom if len(self.bottom) == 1 else self.bottom[positions]
        return Exact(self.top[positions], bottom, self.known[positions])

    def only(self, mask: Mask) -> "Exact":
        return Exact(self.top, self.bottom, self.known & mask)

    def __neg__(self) -> "Exact":
        return Exact(-self.top, self.bottom, self.known)

    def __add__(self, other: "Exact") -> "Exact":
        left, right, bottom = self._aligned(other)
        return Exact(_plus(left, right), bottom, self.known & other.known)

    def __sub__(self, other: "Exact") -> "Exact":
        return self + -other

    def __mul__(self, other: "Exact") -> "Exact":
        top, bottom = _times(self.top, other.top), _times(self.bottom, other.bottom)
        return Exact(top, bottom, self.known & other.known)

    def __truediv__(self, other: "Exact") -> "Exact":
        """Divide. The result is empty where `other` is zero."""
        zero = other.top == 0
        top = np.where(other.top < 0, -other.bottom, other.bottom)
        return self * Exact(top, np.where(zero, 1, abs(other.top)), other.known & ~zero)

    def __mod__(self, other: "Exact") -> "Exact":
        """Take the remainder, with the sign of `other` as in Excel. Empty where that is zero."""
        left, right, bottom = self._aligned(other)
        zero = right == 0
        return Exact(left % np.where(zero, 1, right), bottom, self.known & other.known & ~zero)

    def _aligned(self, other: "Exact") -> tuple[Whole, Whole, Whole]:
        shared = np.gcd(self.bottom, other.bottom)
        mine, theirs = other.bottom // shared, self.bottom // shared
        return _times(self.top, mine), _times(other.top, theirs), _times(self.bottom, mine)

    def where(self, mask: Mask, other: "Exact") -> "Exact":
        """Pick this where the mask is true, else the other. Empty where either is."""
        left, right, bottom = self._aligned(other)
        return Exact(np.where(mask, left, right), bottom, self.known & other.known)

    def bounded(self) -> "Exact":
        """Empties what has grown beyond all use, before it slows every later operation."""
        if max(_size(self.top), _size(self.bottom)) < _HUGE:
            return self
        top, bottom = self._lowest_terms()
        sane = (abs(top) < _HUGE) & (bottom < _HUGE)
        return Exact(np.where(sane, top, 0), np.where(sane, bottom, 1), self.known & sane)

    def _lowest_terms(self) -> tuple[Whole, Whole]:
        shared = np.gcd(self.top, self.bottom)
        return self.top // shared, self.bottom // shared

    def sums(self, groups: Ints, count: int) -> "Exact":
        """Sum each group of a column with one denominator. Only empty cells give an empty sum."""
        top = _fit(np.where(self.known, self.top, 0), _size(self.top) * len(self))
        totals = np.zeros(count, dtype=top.dtype)
        np.add.at(totals, groups, top)
        return Exact(totals, self.bottom, np.bincount(groups[self.known], minlength=count) > 0)

    def fractions(self) -> list[Fraction]:
        """The cells that are not empty."""
        top, bottom = (a[self.known].tolist() for a in np.broadcast_arrays(self.top, self.bottom))
        return list(map(Fraction, top, bottom))

    def keys(self) -> pa.Array:
        """Text that is equal where the numbers are."""
        top, bottom = self._lowest_terms()
        return join(_digits(top), "/", _digits(bottom)).take(self._known_positions())

    def _known_positions(self) -> pa.Array:
        return pa.array(np.arange(len(self)), mask=~self.known)

    def floats(self) -> pa.Array:
        return pa.array((self.top / self.bottom).astype(np.float64), mask=~self.known)

    def decimals(self, kind: pa.DataType, *, round: bool = False) -> pa.Array:
        """Convert to decimals, null where one does not fit. Rounding is half away from zero."""
        scaled = _times(abs(self.top), _one(10**kind.scale))
        units, rest = scaled // self.bottom, scaled % self.bottom
        if round:
            units = _plus(units, (rest >= self.bottom - rest).astype(np.int64))
        fits = self.known & (units < 10**kind.precision) & ((rest == 0) | round)
        units = np.where(fits, np.where(self.top < 0, -units, units), 0)
        units = _fit(units, _size(units))
        array = _digits(units) if units.dtype == object else pa.array(units)
        wide = array.cast(pa.decimal128(38, 0)).view(kind)
        return wide if fits.all() else wide.take(self.only(fits)._known_positions())

    def text(self, digits: int) -> pa.Array:
        """Write each out, up to so many digits. A cut never ends in 0, so that it shows."""
        context = Context(prec=digits, rounding=ROUND_05UP)
        top, bottom = (terms.tolist() for terms in self._lowest_terms())
        texts = [f"{context.divide(Decimal(t), b):f}" for t, b in zip(top, bottom, strict=True)]
        return pa.array(texts, pa.string(), mask=~self.known)
