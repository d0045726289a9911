"""CSV for people to open in a spreadsheet, where text must not turn into a formula."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_NUMBER = r"^-?\d+(\.\d+)?$"


def to_csv(table: pa.Table) -> bytes:
    """Write UTF-8 with the byte-order mark that Excel needs. A formula gets an apostrophe."""
    names = _inert(pa.array(table.column_names, pa.string())).to_pylist()
    columns = [_inert(c) if pa.types.is_string(c.type) else c for c in table.columns]
    sink = pa.BufferOutputStream()
    sink.write("\ufeff".encode())
    pyarrow.csv.write_csv(pa.table(columns, names), sink)
    return bytes(sink.getvalue())


def _inert(text: pa.Array) -> pa.Array:
    risky = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
