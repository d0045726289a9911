"""The arithmetic that shows a row of numbers to be the total of others."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from etl_core.tabular.arrays import Ints, Mask

Numbers = NDArray[np.float64]
"""One row for each of a table's, and one column for each amount. An empty cell is 0."""
ReadNumbers = Callable[[Ints], Numbers]
"""Reads the amounts of some rows, with NaN for no number."""

_CONVINCING_DIGITS = 4
_MOST_ROUNDING = 0.002
_LOOKED_BACK, _MOST_TERMS = 300, 5


@dataclass(frozen=True)
class Agreement:
    """How a stated row compares with each of several sums."""

    hits: Ints
    misses: Ints
    digits: Ints
    """How many significant digits agree. A few can do so by chance."""

    @property
    def holds(self) -> Mask:
        """Rates, prices and balances do not add up, so half of the numbers are enough."""
        return (self.hits > 0) & (self.hits >= self.misses)

    @property
    def convinces(self) -> Mask:
        return self.holds & (self.digits >= _CONVINCING_DIGITS)


def last_places(numbers: Numbers) -> Numbers:
    """Return the value of each column's last decimal place, by which it may have been rounded."""
    units = np.zeros(numbers.shape[1])
    for unit in (0.001, 0.01, 0.1, 1.0):
        scaled = numbers[:2000] / unit
        units[(np.abs(scaled - np.rint(scaled)) < 1e-6).all(axis=0)] = unit
    return units


def agreement(
    stated: Numbers, sums: Numbers, terms: Ints, units: Numbers, moot: Mask | bool = False
) -> Agreement:
    """Compare a row with sums of so many terms each. `moot` columns do not count against it."""
    rounding = np.minimum(np.sqrt(terms)[:, None] * units, np.abs(stated) * _MOST_ROUNDING)
    error = np.abs(sums - stated)
    is_exact = error <= np.abs(stated) * 1e-9 + 1e-7
    is_near = (stated != 0) & (is_exact | ((error <= rounding) & (terms > 1)[:, None]))
    digits = np.zeros(len(stated), dtype=np.int64)
    for column in np.flatnonzero(is_near.any(axis=0)):
        digits[column] = telling_digits(stated[column])
    misses = (stated != 0) & ~is_near & ~np.asarray(moot)
    return Agreement(
        is_near.sum(axis=1), misses.sum(axis=1), (is_near * (digits - ~is_exact)).sum(axis=1)
    )


def exact_agreement(stated: Numbers, sums: Numbers) -> Agreement:
    """Compare a row with several sums, and allow for no rounding."""
    return agreement(stated, sums, np.ones(len(sums), dtype=np.int64), np.zeros(len(stated)))


def telling_digits(number: float) -> int:
    """Count a number's digits. Round numbers often agree by chance, so their zeros count half."""
    digits = len(f"{abs(number):.9e}"[:11].replace(".", "").rstrip("0"))
    return digits + max(len(str(int(abs(number)))) - digits, 0) // 2


def equal_a_run(numbers: Numbers, counts: Mask, above: bool) -> Mask:
    """Mark, quickly, the rows that may be the exact sum of some rows right above or below them."""
    hits = np.zeros(len(numbers), dtype=np.int64)
    for column in numbers.T:
        units = np.rint(np.clip(column * counts, -1e12, 1e12) * 100).astype(np.int64)
        sums = np.append(0, np.cumsum(units))
        edge = sums[:-1] - units if above else sums[1:] + units
        hits += np.isin(edge, sums) & (units != 0)
    return np.asarray((hits > 0) & (2 * hits >= (numbers != 0).sum(axis=1)))


class RunningSums:
    """Adds up a table from the top. A total takes the place of the rows that it covers."""

    def __init__(self, numbers: Numbers) -> None:
        self._sums = np.zeros((len(numbers) + 1, numbers.shape[1]))
        self._is_total = np.zeros(len(numbers) + 1, dtype=bool)
        self._count = 0
        self._starts = [0]
        self.units = last_places(numbers)

    def add(self, numbers: Numbers, counts: Mask, starts: Mask) -> None:
        """Add the rows that count. `starts` are those at which a group of rows may begin."""
        places = self._count + np.cumsum(counts) - counts
        self._starts += [
            at for at in dict.fromkeys(places[starts].tolist()) if at > self._starts[-1]
        ]
        new = slice(self._count + 1, self._count + 1 + int(counts.sum()))
        self._sums[new] = self._sums[self._count] + np.cumsum(numbers[counts], axis=0)
        self._is_total[new] = False
        self._count = new.stop - 1

    def replace(self, start: int, stated: Numbers) -> None:
        """Put a total in place of the terms from `start` on."""
        while self._starts and self._starts[-1] >= start:
            self._starts.pop()
        self._starts += [start, start + 1]
        self._count = start + 1
        self._sums[self._count] = self._sums[start] + stated
        self._is_total[self._count] = True

    @property
    def last_start(self) -> int:
        return self._starts[-1]

    @property
    def ends_in_a_total(self) -> bool:
        return bool(self._is_total[self._count])

    def is_last_group(self, stated: Numbers) -> bool:
        """Return whether a row is the exact sum of the terms since the last start."""
        sums = self._sums[self._count] - self._sums[self.last_start]
        return bool(np.abs(sums - stated).max() < 1e-6 < np.abs(stated).max())

    def spans(self, stated: Numbers) -> "Spans":
        """Compare a row with the last term, the last two, and so on."""
        count, known = self._count, [0, *self._starts[-_LOOKED_BACK:]]
        starts = np.union1d(known, np.arange(max(count - _LOOKED_BACK, 0), count))[::-1]
        starts = starts[starts < count]
        # A year or a code is repeated in a total's row, and not added up.
        moot = np.isclose(self._sums[count] - self._sums[max(count - 1, 0)], stated, rtol=1e-9)
        sums, terms = self._sums[count] - self._sums[starts], count - starts
        agreed = agreement(stated, sums, terms, self.units, moot)
        return Spans(starts, terms, np.isin(starts, known), agreed)

    def result_of(self, stated: Numbers) -> int | None:
        """Return where the last few terms start, if adding and subtracting them gives a row."""
        terms = np.diff(self._sums[max(self._count - _MOST_TERMS, 0) : self._count + 1], axis=0)
        for count in range(2, len(terms) + 1):
            signs = np.array([(1, *rest) for rest in product((1, -1), repeat=count - 1)])
            agreed = exact_agreement(stated, signs @ terms[-count:])
            if (agreed.convinces & (3 * agreed.misses <= agreed.hits)).any():
                return self._count - count
        return None

    def balance_of(self, stated: Numbers) -> int | None:
        """Return the place of a total that gives a row, with all later terms added or taken off.

        There are few such sums, so a short number is enough. The first term counts as a total.
        """
        totals = np.flatnonzero(self._is_total[1 : self._count + 1])[-2:]
        for start in [*totals[::-1].tolist(), 0] if self._count else ():
            first = self._sums[start + 1] - self._sums[start]
            rest = self._sums[self._count] - self._sums[start + 1]
            # Costs with no income beside them give a net amount too.
            sums = [first - rest, first + rest] if start + 1 < self._count else [-first]
            agreed = exact_agreement(stated, np.array(sums))
            if (agreed.holds & (agreed.digits > 1)).any():
                return start
        return None


@dataclass(frozen=True)
class Spans:
    """Runs of terms that end just above a row, the shortest first."""

    start: Ints
    terms: Ints
    is_group: Mask
    """The run starts where a group of rows does."""
    agreed: Agreement

    def best(self, allowed: Mask) -> int | None:
        merit = np.where(allowed, 2 * self.agreed.hits + self.is_group, -1)
        return int(self.start[merit.argmax()]) if allowed.any() else None
