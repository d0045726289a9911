"""Reads values back from a database, where a job's own spellings do not apply."""

import pyarrow as pa

from etl_core.read.types import NUMBER_TYPES, Column, Spelling
from etl_core.tabular.arrays import matches, only, whole
from etl_core.tabular.cells import Cells

_SPELLING_SETTINGS = ("format", "true_values", "false_values")


def from_database(text: pa.Array, column: Column, timezone: str) -> pa.Array:
    """Parse the text from `Database.as_text`. A value that the type cannot hold gives null."""
    text, fields = whole(text), type(column).model_fields
    plain = column.model_copy(
        update={n: fields[n].default for n in _SPELLING_SETTINGS if n in fields}
    )
    cells = Cells.of("text", text)
    if column.type in NUMBER_TYPES:
        cells = Cells.of("digits", only(text, matches(text, r"-?\d*\.?\d+(?:[eE][+-]?\d{1,3})?")))
    if not cells.filled().any():
        return pa.nulls(len(text), column.arrow_type)
    return plain.parse(cells, Spelling(timezone=timezone)).values
