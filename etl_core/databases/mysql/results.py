"""Types whole columns of a result. The driver takes a Python call for each cell."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE as Code

from etl_core.databases.transfer import to_arrow
from etl_core.tabular.arrays import whole

Decoders = Mapping[int, Callable[[Any], Any]]
"""The driver's way to read a value, by the protocol's code for its type."""

_TYPES = {
    **dict.fromkeys(
        (Code.TINY, Code.SHORT, Code.INT24, Code.LONG, Code.LONGLONG, Code.YEAR), pa.int64()
    ),
    **dict.fromkeys((Code.FLOAT, Code.DOUBLE), pa.float64()),
    **dict.fromkeys((Code.TIMESTAMP, Code.DATETIME), pa.timestamp("us")),
    Code.DATE: pa.date32(),
}
_TEXT_OR_BYTES = (
    *(Code.VARCHAR, Code.VAR_STRING, Code.STRING, Code.JSON),
    *(Code.TINY_BLOB, Code.BLOB, Code.MEDIUM_BLOB, Code.LONG_BLOB),
)


def typed(texts: Sequence[Any], description: Sequence[Any], decoders: Decoders) -> pa.Array:
    """Give one column, as the server sent it, the values that the driver would have made."""
    code, scale = description[1], description[5]
    values = whole(pa.array(texts))
    if code in _TEXT_OR_BYTES or code not in decoders or values.null_count == len(values):
        return values
    kind = pa.decimal128(38, scale) if code == Code.NEWDECIMAL else _TYPES.get(code)
    if kind and not _is_beyond(values, kind):
        with suppress(pa.ArrowInvalid):  # as for a date with no month, or a huge unsigned number
            return values.cast(kind)
    return to_arrow([None if text is None else decoders[code](text) for text in texts])


def _is_beyond(texts: pa.Array, kind: pa.DataType) -> bool:
    """Whether Arrow would take a value that it cannot give back: the year 0, or many digits."""
    if pa.types.is_temporal(kind):
        return bool(pc.any(pc.starts_with(texts, "0000")).as_py())
    return pa.types.is_decimal(kind) and bool(pc.max(pc.binary_length(texts)).as_py() > 38)
