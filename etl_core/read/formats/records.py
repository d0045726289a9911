"""The records that xls and xlsb files are made of, read a field of many records at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etl_core.tabular.arrays import Ints, Mask

ERRORS = {
    0x00: "#NULL!",
    0x07: "#DIV/0!",
    0x0F: "#VALUE!",
    0x17: "#REF!",
    0x1D: "#NAME?",
    0x24: "#NUM!",
    0x2A: "#N/A",
}


@dataclass(frozen=True)
class Records:
    data: bytes
    kind: Ints
    start: Ints
    """Where each record's fields begin in `data`."""
    stop: Ints

    def where(self, chosen: Mask | Ints) -> "Records":
        return Records(self.data, self.kind[chosen], self.start[chosen], self.stop[chosen])

    def of(self, *kinds: int) -> "Records":
        return self.where(np.isin(self.kind, kinds))

    def field(self, offset: int | Ints, dtype: str) -> NDArray[Any]:
        """Return one field of every record. Whole numbers are widened, so that sums are safe."""
        size, at = np.dtype(dtype).itemsize, self.start + offset
        if (at + size > self.stop).any():
            raise ValueError("a record is too short")
        count = max(len(self.data) - size + 1, 0)
        values: NDArray[Any] = np.ndarray(count, f"<{dtype}", self.data, strides=(1,))[at]
        return values if dtype == "f8" else values.astype(np.int64)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        places = zip(self.kind.tolist(), self.start.tolist(), self.stop.tolist(), strict=True)
        return ((kind, self.data[start:stop]) for kind, start, stop in places)


def short_numbers(packed: Ints) -> NDArray[np.float64]:
    """Unpack the numbers that take four bytes: two flags, and an integer or half of a float."""
    floats = ((packed & ~3) << 32).view(np.float64)
    numbers = np.where(packed & 2, packed >> 2, floats)
    return np.where(packed & 1, numbers / 100, numbers)
