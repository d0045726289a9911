"""Reads XML in the regular form of `xlsx_form` by position, all tags of a kind at once."""

import html
import re
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl_core.read.formats.superscripts import RAISED
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    by_value,
    flags_at,
    join,
    matches,
    may_hold,
    put,
    to_mask,
)

CELL, ROW, STRING, FONT_OR_PHONETIC, VERTICAL_ALIGN, STRIKE, FORMULA, VALUE, TEXT = range(1, 10)
"""The kinds of tag. Those from VALUE on are followed by a value. Any other tag is 0."""
_LONG_TAG_LENGTH = len('<t xml:space="preserve">')
_ESCAPE = "_x[0-9A-Fa-f]{4}_"


def by_two_letters(codes: dict[str, int]) -> NDArray[np.uint8]:
    """Make a table in which to look up what `Tags.pair` gives."""
    table = np.zeros(1 << 16, np.uint8)
    table[np.frombuffer("".join(codes).encode(), "<u2")] = list(codes.values())
    return table


_ONE_LETTER_NAMES = {"c": CELL, "f": FORMULA, "v": VALUE, "t": TEXT}
_NAMES = by_two_letters(
    {"ro": ROW, "si": STRING, "rP": FONT_OR_PHONETIC, "ve": VERTICAL_ALIGN, "st": STRIKE}
    | {name + end: code for name, code in _ONE_LETTER_NAMES.items() for end in " />"}
)


class Tags:
    """The tags of one piece. `at` has the byte at which each starts, and `names` has its kind."""

    def __init__(self, piece: bytes) -> None:
        self._data = piece + b"<".ljust(2 * _LONG_TAG_LENGTH)  # so that no read runs past the end
        self._bytes = np.frombuffer(self._data, np.uint8)
        self.at = np.flatnonzero(self._bytes == ord("<"))
        self.names = _NAMES.take(self.pair(self.at, 1))

    def find(self, name: int) -> Ints:
        """Return the indexes, in `at`, of the tags of one kind."""
        return np.flatnonzero(self.names == name)

    def byte(self, at: Ints, offset: int) -> NDArray[np.uint8]:
        return self._bytes[offset:].take(at)

    def pair(self, at: Ints, offset: int) -> NDArray[np.integer]:
        """Return the two bytes that start `offset` after each position, as one number."""
        return self.byte(at, offset + 1).astype(np.uint16) << 8 | self.byte(at, offset)

    def number(self, at: Ints) -> tuple[Ints, Ints]:
        """Read up to seven digits at each position. Also return where their closing quote is."""
        # Take eight bytes as one integer, and shift out the quote and all that follows it.
        word = np.ndarray(len(self._data) - 8, "<u8", self._data, strides=(1,))[at]
        quotes = ~word & 0x1010101010101010  # every digit has this bit, and a quote lacks it
        bits = np.bitwise_count((quotes - 1) & ~quotes) & 0x38  # eight for each digit
        word <<= 64 - bits
        # Add up neighbouring digits, then neighbouring pairs, then fours.
        for width, mask in ((1, 0x0F0F0F0F0F0F0F0F), (2, 0x00FF00FF00FF00FF), (4, 0xFFFF0000FFFF)):
            word &= mask
            word *= (10**width << 8 * width) + 1
            word >>= 8 * width
        return word.view(np.int64), at + (bits >> 3)

    def between(self, starts: Ints, stops: Ints) -> pa.Array:
        """Return the text of each span. The spans are in order, and do not overlap."""
        # View the piece as an array of gaps and spans in turn, and take every second item.
        offsets = np.zeros(2 * len(starts) + 1, np.int64)
        offsets[1::2], offsets[2::2] = starts, stops
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._data)]
        with_gaps = pa.Array.from_buffers(pa.large_string(), 2 * len(starts), buffers)
        return with_gaps.take(np.arange(1, len(with_gaps), 2)).cast(pa.string())

    def source(self, tags: Ints) -> pa.Array:
        """Return each tag as it is written, with the text that follows it."""
        return self.between(self.at[tags], self.at[tags + 1])

    def contents(self, holders: Ints) -> tuple[Ints, pa.Array, Ints, Ints]:
        """Read the values of these cells or shared strings.

        Return which of them have a value, those values (still escaped), which have inline text,
        and which have a part that is struck through. "Which" means indexes into `holders`.
        """
        tags = np.flatnonzero(self.names >= VALUE)
        owners = np.repeat(np.arange(len(holders)), np.diff(holders, append=len(self.at)))
        owners = owners[tags - holders[0]] if len(tags) else tags
        inline = self.names[tags] == TEXT
        with_text = owners[inline]
        if in_runs := (self.names == FONT_OR_PHONETIC).any() or (owners[1:] == owners[:-1]).any():
            # Drop phonetic readings, and the <v> of a cell that has inline text as well.
            phonetic = self.pair(self.at[tags - 1], 2) == int.from_bytes(b"Ph", "little")
            kept = ~phonetic & (inline | ~flags_at(with_text, len(holders))[owners])
            tags, owners = tags[kept], owners[kept]
        starts, stops = self.at[tags] + len("<v>"), self.at[tags + 1]
        # A tag that is longer than <v> is either empty or has xml:space="preserve".
        if len(other := np.flatnonzero(self._bytes[starts - 1] != ord(">"))):
            after = starts[other] - len("<v>") + _LONG_TAG_LENGTH
            has_text = self.pair(after - 2, 0) == int.from_bytes(b'">', "little")
            starts[other] = np.minimum(np.where(has_text, after, stops[other]), stops[other])
        texts = self.between(starts, stops)
        if not in_runs:
            return owners, texts, with_text, owners[:0]
        if (raised := self._in_run_with(VERTICAL_ALIGN, '.* val="superscript".*', tags)).any():
            texts = _with_superscripts(texts, raised, owners)
        struck = self._in_run_with(STRIKE, '<strike(.* val="(1|true)".*| ?/?>)', tags)
        struck[struck] = ~_is_blank(texts.filter(struck))
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        runs = pa.LargeListArray.from_arrays(np.append(firsts, len(owners)), texts)
        return owners[firsts], pc.binary_join(runs, ""), with_text, owners[struck]

    def _in_run_with(self, name: int, pattern: str, tags: Ints) -> Mask:
        """Return which tags are in a run whose font has this setting."""
        settings = self.find(name)
        if not len(settings := settings[matches(self.source(settings), pattern)]):
            return np.zeros(len(tags), bool)
        # A setting lasts until the next </r>.
        ends = np.flatnonzero(self.pair(self.at, 2) == int.from_bytes(b"r>", "little"))
        ends = ends[self.byte(self.at[ends], 1) == ord("/")]
        stops = ends[np.searchsorted(ends, settings)]
        return np.asarray(np.searchsorted(settings, tags) > np.searchsorted(stops, tags))


def _with_superscripts(texts: pa.Array, raised: Mask, owners: Ints) -> pa.Array:
    """Do what `superscripts.joined` does, for the runs of many cells at once."""
    raised = raised & flags_at(owners[~raised & ~_is_blank(texts)], owners[-1] + 1)[owners]
    runs = unescaped(texts.filter(raised))
    written = by_value(runs, lambda run: escape(run.translate(RAISED), {"\r": "&#13;"}))
    return put(texts, raised, written)


def _is_blank(texts: pa.Array) -> Mask:
    return to_mask(pc.equal(pc.utf8_trim_whitespace(unescaped(texts)), ""))


def unescaped(texts: pa.Array) -> pa.Array:
    """Undo XML's line ends and references, then Excel's escapes such as _x000D_."""
    texts.validate(full=True)
    if _has_byte(texts, b"\r"):
        texts = pc.replace_substring(pc.replace_substring(texts, "\r\n", "\n"), "\r", "\n")
    if _has_byte(texts, b"&"):
        # Each part after an "&" starts with a reference's name, which ends at the first ";".
        split = pc.split_pattern(texts, "&")
        later = ~flags_at(split.offsets.to_numpy()[:-1], len(split.values))
        halves = pc.split_pattern(split.values.filter(later), ";", max_splits=1)
        read = join(by_value(pc.list_element(halves, 0), _character), pc.list_element(halves, 1))
        split = pa.ListArray.from_arrays(split.offsets, put(split.values, later, read))
        texts = pc.binary_join(split, "")
    if _has_byte(texts, b"_") and may_hold(texts, _ESCAPE):
        escaped = to_mask(pc.match_substring_regex(texts, _ESCAPE))
        texts = put(texts, escaped, by_value(texts.filter(escaped), _without_escapes))
    return texts


def _has_byte(texts: pa.Array, byte: bytes) -> bool:
    return bool((np.frombuffer(texts.buffers()[2] or b"", np.uint8) == ord(byte)).any())


def _character(name: str) -> str:
    """Return the character for a reference such as amp, #10 or #xA."""
    if not name.startswith("#"):
        return html.unescape(f"&{name};")
    return chr(int(name[2:], 16) if name[1] == "x" else int(name[1:]))


def _without_escapes(text: str) -> str:
    """Decode escapes such as _x000D_. Half of a surrogate pair stays as an escape."""

    def decoded(run: re.Match[str]) -> str:
        units = bytes.fromhex(re.sub("[_x]", "", run[0])).decode("utf-16-be", "surrogatepass")
        return re.sub("[\ud800-\udfff]", lambda half: f"_x{ord(half[0]):04X}_", units)

    return re.sub(f"(?:{_ESCAPE})+", decoded, text)


def captured(texts: pa.Array, pattern: str) -> pa.Array:
    """Return what the pattern's group named "it" matches in each text, or null."""
    return pc.struct_field(pc.extract_regex(texts, pattern), "it")
