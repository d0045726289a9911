"""What `$extras.data_quality` measures, as percentages of the cells read from good rows."""

from collections.abc import Callable, Mapping
from fractions import Fraction

import numpy as np
import pyarrow as pa

from etl_core.read.types import Column
from etl_core.results.rows import Rows
from etl_core.transform.expressions.values import of_column


def _outliers(cells: pa.Array) -> int:
    """Count the numbers that lie over 1.5 interquartile ranges outside the quartiles."""
    values = of_column(cells.drop_null())
    if values.kind != "number" or not len(values.data):
        return 0
    # Use the numerators, so that rounding cannot push a value that is exactly on a limit past it.
    numbers = np.array(values.data.top if values.is_exact else values.data, dtype=np.float64)
    with np.errstate(all="ignore"):
        low, high = np.percentile(numbers, [25, 75])
        reach = 1.5 * (high - low)
        return int(((numbers < low - reach) | (numbers > high + reach)).sum())


MEASURES: dict[str, Callable[[pa.Array], int]] = {
    "missing_values": lambda cells: int(cells.null_count),
    "outliers": _outliers,
}


def measure(name: str, rows: Rows, columns: Mapping[str, Column]) -> Fraction:
    read = [rows[key] for key, column in columns.items() if column.in_file and key in rows]
    good = [cells.filter(~rows.rejected) for cells in read]
    return Fraction(100 * sum(map(MEASURES[name], good)), sum(map(len, good)) or 1)
