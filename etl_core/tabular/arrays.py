"""Operations on whole columns that Arrow and NumPy lack."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def to_mask(flags: pa.Array) -> Mask:
    """Turn Arrow's booleans into a mask. Null counts as false."""
    flags = whole(flags)
    filled = flags.fill_null(False) if flags.null_count else flags
    return np.array(filled.to_numpy(zero_copy_only=False), dtype=bool)


def present(array: pa.Array) -> Mask:
    return to_mask(array.is_valid()) if array.null_count else np.ones(len(array), dtype=bool)


def to_ints(array: pa.Array, null: int = 0) -> Ints:
    ints = whole(array) if array.type == pa.int64() else pc.cast(whole(array), pa.int64())
    return np.array((ints.fill_null(null) if ints.null_count else ints).to_numpy(), dtype=np.int64)


def matches(text: pa.Array, pattern: str) -> Mask:
    """Return where the whole text matches an RE2 pattern."""
    return to_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def has(data: bytes | pa.Buffer, pattern: str) -> bool:
    """Searches with RE2, which is several times faster than `re` and frees the interpreter."""
    return bool(pc.match_substring_regex(as_one_value(data), pattern)[0].as_py())


def as_one_value(data: bytes | pa.Buffer) -> pa.Array:
    """Let Arrow's kernels work on bytes, without copying them."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])


def may_hold(text: pa.Array, pattern: str) -> bool:
    """Search the bytes of all values at once, quickly. False is certain; true is not."""
    data = text.buffers()[2]
    return data is not None and has(data, pattern)


def is_ascii(text: pa.Array) -> bool:
    """Look at the bytes of all values at once, quickly. True is certain; false is not."""
    return bool(_bytes_of(text).max(initial=0) < 128)


def is_figures(text: pa.Array) -> bool:
    """Likewise for text of just digits, spaces and `+,-./:`. It is far quicker than a search."""
    codes = _bytes_of(text)
    if codes[:100].max(initial=0) > ord(":") or codes.max(initial=0) > ord(":"):
        return False
    return bool(codes.min(initial=255) >= ord("+") or (codes[codes < ord("+")] == ord(" ")).all())


def may_start_with_a_space(text: pa.Array) -> bool:
    """Look at the first byte of each value, quickly. False is certain; true is not."""
    first = _bytes_at(text, _offsets(text)[:-1])
    return bool(((first <= 32) | (first == 0xC2) | (first == 0xE2) | (first == 0xE3)).any())


def may_need_trimming(text: pa.Array) -> bool:
    """Likewise for a space at either end of a value, or a value with nothing in it."""
    offsets = _offsets(text)
    if ((offsets[1:] == offsets[:-1]) & present(text)).any():
        return True
    if _bytes_of(text).view(np.int8).min(initial=127) > 32:  # neither a space nor past ASCII
        return False
    ends = (_bytes_at(text, at).view(np.int8) for at in (offsets[:-1], offsets[1:] - 1))
    return any(bool(codes.min(initial=127) <= 32) for codes in ends)


def _offsets(text: pa.Array) -> NDArray[np.int32]:
    offsets = np.frombuffer(text.buffers()[1] or bytes(4), np.int32)
    return offsets[text.offset : text.offset + len(text) + 1]


def _bytes_of(text: pa.Array) -> NDArray[np.uint8]:
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def _bytes_at(text: pa.Array, places: NDArray[np.int32]) -> NDArray[np.uint8]:
    return np.frombuffer(text.buffers()[2] or b"0", np.uint8).take(places, mode="clip")


def only(array: pa.Array, mask: Mask) -> pa.Array:
    """Return the array with null wherever the mask is false."""
    return array if mask.all() else pc.if_else(mask, array, pa.scalar(None, array.type))


def spread(values: pa.Array, mask: Mask) -> pa.Array:
    """Undo a filter: put `values` at the true places, and null elsewhere."""
    return values if mask.all() else values.take(pa.array(np.cumsum(mask) - 1, mask=~mask))


def put(array: pa.Array, mask: Mask, values: pa.Array) -> pa.Array:
    """Return the array with `values`, in turn, at the true places."""
    return pc.if_else(mask, spread(values, mask), array) if mask.any() else array


def join(*parts: pa.Array | str) -> pa.Array:
    """Concatenates text row by row. A null part adds nothing."""
    return pc.binary_join_element_wise(*parts, "", null_handling="replace")


def by_value(
    array: pa.Array, function: Callable[[Any], Any], result: pa.DataType | None = None
) -> pa.Array:
    """Applies a Python function once to each distinct value, for what no kernel can do."""
    encoded = whole(array).dictionary_encode()
    results = [function(value) for value in encoded.dictionary.to_pylist()]
    return pa.array(results, result or pa.string()).take(encoded.indices)


def row_codes(columns: Sequence[pa.Array]) -> Ints:
    """Numbers the distinct rows from 0. Null equals null."""
    codes: Ints = np.zeros(0, dtype=np.int64)
    for position, column in enumerate(columns):
        column = whole(column)
        if pa.types.is_floating(column.type):
            column = pc.add(column, 0.0)  # so that -0.0 is 0.0
        encoded = column.dictionary_encode(null_encoding="encode")
        so_far = to_ints(encoded.indices)
        if position:
            pairs = pa.array(codes * len(encoded.dictionary) + so_far)
            so_far = to_ints(pairs.dictionary_encode().indices)
        codes = so_far
    return codes


def find_rows(rows: Sequence[pa.Array], among: Sequence[pa.Array]) -> Ints:
    """Return, for each row, the position of an equal row in `among`, or -1."""
    pairs = zip(rows, among, strict=True)
    codes = row_codes([pa.concat_arrays([whole(a), whole(b).cast(a.type)]) for a, b in pairs])
    count = len(rows[0])
    position = np.full(len(codes), -1, dtype=np.int64)
    position[codes[count:]] = np.arange(len(codes) - count)
    return position[codes[:count]]


def pair_equal_rows(
    rows: Sequence[pa.Array], among: Sequence[pa.Array], paired: Ints | None = None
) -> Ints:
    """Like `find_rows`, but no row is found twice. The pairs in `paired` are kept."""
    paired = np.full(len(rows[0]), -1) if paired is None else paired.copy()
    left = np.flatnonzero(paired < 0)
    free = np.flatnonzero(~flags_at(paired[paired >= 0], len(among[0])))
    if len(left) and len(free):
        sides = zip(rows, among, strict=True)
        codes = row_codes(
            [pa.concat_arrays([whole(a).take(left), whole(b).take(free)]) for a, b in sides]
        )
        ours, theirs = (
            side * len(codes) + occurrence(side) for side in np.split(codes, [len(left)])
        )
        paired[left] = np.append(free, -1)[to_ints(pc.index_in(ours, pa.array(theirs)), -1)]
    return paired


def differing(texts: pa.Array, others: pa.Array | str) -> Mask:
    """Mark where two texts differ. Null differs from everything."""
    return ~to_mask(pc.equal(texts, others))


def occurrence(codes: Ints) -> Ints:
    """Count, for each code, the equal ones that come before it."""
    order = np.argsort(codes, kind="stable")
    ordered, steps = codes[order], np.arange(len(codes))
    starts = np.ones(len(codes), dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    result = np.empty(len(codes), dtype=np.int64)
    result[order] = steps - np.maximum.accumulate(np.where(starts, steps, 0))
    return result


def flags_at(positions: Ints, length: int) -> Mask:
    mask = np.zeros(length, dtype=bool)
    mask[positions] = True
    return mask


def latest(mask: Mask) -> Ints:
    """Return, for each place, the last true one up to there, or -1."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))


def has_column(table: pa.Table, name: str) -> bool:
    """Ask without `column_names`, which lists them all anew each time."""
    return bool(table.schema.get_field_index(name) >= 0)


def with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    """Sets a column, whether or not the table has it yet."""
    if (at := table.schema.get_field_index(name)) >= 0:
        return table.set_column(at, name, values)
    return table.append_column(name, values)


def overlaid(rows: pa.Table, new: pa.Table) -> pa.Table:
    """Return `rows` with the columns of `new` added, or put in place of their namesakes."""
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    return pa.table(columns | dict(zip(new.column_names, new.columns, strict=True)))
