"""Parquet. The column names are row 1, and the first record is row 2."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.limits import Limits
from etl_core.read.formats.book import Book
from etl_core.read.formats.sheet import Sheet
from etl_core.tabular.arrays import only, to_mask, whole
from etl_core.tabular.cells import KINDS, Cells
from etl_core.tabular.display import as_text


def open_parquet(path: Path, limits: Limits) -> Book:
    import pyarrow.parquet

    with path.open("rb") as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            facts = file.metadata
            limits.allow_cells(facts.num_rows * facts.num_columns)
            groups = map(facts.row_group, range(facts.num_row_groups))
            limits.allow_unpacked(sum(group.total_byte_size for group in groups))
            table = file.read()
            table.validate(full=True)
        except OSError as error:  # how Arrow reports bytes that it cannot decode
            raise ValueError(str(error)) from error
    columns = {
        index: Cells.concat([Cells.of_text(name), _cells(whole(table.column(index)))])
        for index, name in enumerate(table.column_names)
    }
    sheet = Sheet(row=np.arange(1, table.num_rows + 2), columns=columns)
    return Book(path, limits, cache={None: sheet})


def _cells(values: pa.Array) -> Cells:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _cells(values.dictionary_decode())
    if pa.types.is_floating(kind):
        finite = to_mask(pc.is_finite(values.cast(pa.float64())))
        text = values.cast(pa.string())
        # A single-precision 0.1 means 0.1, not the double nearest to it.
        numbers = values if kind == pa.float64() else text.cast(pa.float64())
        return Cells(len(values), {"number": only(numbers, finite), "error": only(text, ~finite)})
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return Cells.of("digits", as_text(values))
    if pa.types.is_timestamp(kind) and kind.tz:
        return Cells.of("text", as_text(values.cast(pa.timestamp(kind.unit, "UTC"))))
    if kind == pa.uuid():
        return Cells.of_text(*(value and str(value) for value in values.to_pylist()))
    for name, test in _SAME.items():
        if test(kind):
            try:
                same = values.cast(KINDS[name])
                if name in ("date", "datetime"):
                    pc.min_max(same).as_py()
            except (pa.ArrowInvalid, OverflowError):
                # Nanoseconds, or a year past 9999: as text, each is refused by its address.
                return Cells.of("text", values.cast(pa.string()))
            return Cells.of(name, same)
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return Cells.of("error", pc.if_else(values.is_valid(), f"a value of type {kind}", None))
    return Cells.of("text", values.cast(pa.string()))


_SAME = {
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "datetime": pa.types.is_timestamp,
    "time": pa.types.is_time,
    "duration": pa.types.is_duration,
}
