"""The formats that a query's rows are exported in. In each, text stays text."""

import datetime as dt
import math
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl_core.csv_text import to_csv
from etl_core.display import EXCEL_DIGITS, as_text
from etl_core.workflows.faults import Failed

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_384, 32_767
_FIRST_DAY = dt.date(1900, 3, 1)  # before it, Excel's calendar is wrong or has no days
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)


def _parquet(rows: pa.Table, path: Path) -> None:
    import pyarrow.parquet

    columns = [_text(c) if pa.types.is_interval(c.type) else c for c in rows.columns]
    pyarrow.parquet.write_table(pa.table(columns, rows.column_names), path)


def _csv(rows: pa.Table, path: Path) -> None:
    columns = [c if any(test(c.type) for test in _NUMERIC) else _text(c) for c in rows.columns]
    path.write_bytes(to_csv(pa.table(columns, rows.column_names)))


def _text(column: pa.ChunkedArray) -> pa.Array:
    if isinstance(column.type, pa.BaseExtensionType) or pa.types.is_interval(column.type):
        return pa.array([_spelt(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return as_text(column)


def _spelt(value: Any) -> str | None:
    if isinstance(value, pa.MonthDayNano):
        seconds = Decimal(value.nanoseconds) / 10**9
        return f"P{value.months}M{value.days}DT{seconds:f}S"
    return None if value is None else str(value)


def _xlsx(rows: pa.Table, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    if len(rows) > _MOST_ROWS or rows.num_columns > _MOST_COLUMNS:
        raise Failed(
            f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns, and the query "
            f"returned {len(rows):,} of {rows.num_columns:,}. Export to CSV or Parquet."
        )
    columns = [_for_excel(*named) for named in zip(rows.column_names, rows.columns, strict=True)]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Export")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        own = WriteOnlyCell(sheet, _UNWRITABLE.sub(lambda c: f"_x{ord(c[0]):04X}_", value))
        own.data_type = "s"  # or else =1+1 is a formula and #N/A an error
        return own

    headers = [cell(name) for name in rows.column_names]
    for number, (header, values) in enumerate(zip(headers, columns, strict=True), 1):
        header.font = Font(bold=True)
        widest = max(len(str(value)) for value in (header.value, *values[:200]))
        sheet.column_dimensions[get_column_letter(number)].width = min(widest + 3, 60)
    sheet.append(headers)
    for row in zip(*columns, strict=True):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _for_excel(name: str, column: pa.ChunkedArray) -> list[Any]:
    """A value that a cell would round or cannot hold goes in as text."""
    texts: list[Any] = _text(column).to_pylist()
    if any(len(text) > _LONGEST_CELL for text in texts if text):
        raise Failed(
            f'The column "{name}" has text longer than the {_LONGEST_CELL:,} characters '
            "that a cell holds. Export to CSV or Parquet."
        )
    if not any(
        test(column.type) for test in (*_NUMERIC, pa.types.is_decimal, pa.types.is_temporal)
    ):
        return texts
    try:
        values = column.to_pylist()
    except (OverflowError, ValueError):  # a year or a nanosecond that Python does not have
        return texts
    return [value if _fits(value) else text for value, text in zip(values, texts, strict=True)]


def _fits(value: Any) -> bool:
    match value:
        case float():
            return math.isfinite(value)
        case int() | Decimal():
            return (
                len("".join(map(str, Decimal(value).as_tuple().digits)).rstrip("0")) <= EXCEL_DIGITS
            )
        case dt.datetime():
            return _fits(value.date()) and _fits(value.timetz())
        case dt.date():
            return value >= _FIRST_DAY
        case dt.time():
            return value.tzinfo is None and not value.microsecond % 1000
    return False


WRITERS: dict[str, Callable[[pa.Table, Path], None]] = {
    ".xlsx": _xlsx,
    ".csv": _csv,
    ".parquet": _parquet,
}
