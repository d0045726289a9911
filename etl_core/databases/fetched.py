"""What a driver fetched, as Arrow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from etl_core.tabular.arrays import occurrence, whole


def to_arrow(values: Sequence[Any]) -> pa.Array:
    """Keeps each value's own type: an SQLite column may hold several."""
    classes = list(set(map(type, values)) - {type(None)})
    if len(classes) < 2:
        try:
            return whole(pa.array(values))
        except OverflowError:
            return pa.array(values, pa.uint64())
    codes = np.array([0 if v is None else classes.index(type(v)) for v in values], np.int8)
    objects = np.fromiter(values, object, len(values))
    parts = [to_arrow(objects[codes == code].tolist()) for code in range(len(classes))]
    offsets = pa.array(occurrence(codes.astype(np.int64)), pa.int32())
    return pa.UnionArray.from_dense(pa.array(codes), offsets, parts)
