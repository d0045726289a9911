"""A workbook holds dates, times and codes such as 00501 as numbers. Their format tells which."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl_core.read.formats.sheet import Style
from etl_core.tabular.arrays import Mask, join, present, spread
from etl_core.tabular.cells import KINDS, Cells

BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"},
    **{48: "##0.0E+0", 49: "@"},
    **dict.fromkeys((5, 6, 42), '"$"#,##0'),
    **dict.fromkeys((7, 8, 44), '"$"#,##0.00'),
    **dict.fromkeys((37, 38, 41), "#,##0"),
    **dict.fromkeys((39, 40, 43), "#,##0.00"),
    **dict.fromkeys((20, 32), "h:mm"),
    **dict.fromkeys((21, 33), "h:mm:ss"),
    **dict.fromkeys((14, *range(27, 32), *range(34, 37), *range(50, 59)), "yyyy-mm-dd"),
}
"""The formats that a workbook gives by number alone. Their exact look depends on the locale."""
_LITERAL = r'"[^"]*"|\\.|[-+ ()/]'
# A colour, a locale or a gap does not change the digits shown.
_DECOR = r"\[(?:[A-Za-z]{3,}\d*|\$-\w+)\]|_."
_DAY_MS = 86_400_000
_YEAR_10000_MS = 2_932_897 * _DAY_MS
_LONGEST_DAYS = 1e8


def formatted(
    numbers: pa.Array, style_ids: NDArray[np.integer], styles: Sequence[Style], date1904: bool
) -> Cells:
    """Turn floats, which may be null, into the cells that their styles' number formats show."""
    values, filled = numbers.to_numpy(zero_copy_only=False), present(numbers)
    finite = np.isfinite(values)
    ids_of: dict[str | tuple[str, ...], list[int]] = {}
    for style in np.flatnonzero(np.bincount(style_ids)).tolist():
        ids_of.setdefault(_meaning(styles[style].number_format), []).append(style)
    parts = []
    if (odd := filled & ~finite).any():  # Excel has no NaN or infinity, but programs write them
        parts.append((odd, Cells.of("error", numbers.filter(odd).cast(pa.string()))))
    for meaning, ids in ids_of.items():
        if meaning == "number":
            continue
        mask = finite & np.isin(style_ids, ids) if len(ids_of) > 1 else finite.copy()
        if isinstance(meaning, tuple):
            mask &= (values >= 0) & (values < 1e15) & (np.floor(values) == values)
            parts.append((mask, padded(numbers.filter(mask), list(meaning))))
        else:
            mask &= np.abs(values) < _LONGEST_DAYS
            parts.append((mask, _moments(values[mask], meaning, date1904)))
    for mask, _ in parts:
        filled &= ~mask
    plain = Cells.of("number", _where(filled, values, "number") if parts else numbers)
    return Cells.overlaid(len(numbers), [*(cells.spread(mask) for mask, cells in parts), plain])


@lru_cache(maxsize=1024)
def _meaning(format: str) -> str | tuple[str, ...]:
    """Say what a format makes of a number: a word, or the tokens that pad it."""
    if tokens := padding(format):
        return tuple(tokens)
    decoration = r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^]]*\]|general|standard'
    bare = re.sub(decoration, "", format.lower()).partition(";")[0]
    # The letters in a format such as 0.00 USD are not those of a date.
    if re.search(r"#|^[^a-z]*0|(?<![s\]])\.0", bare) or not re.search("[dmyhs]", bare):
        return "number"
    return "duration" if "[" in bare else "date" if "yy" in bare else "moment"


def _moments(serials: NDArray[np.float64], meaning: str, date1904: bool) -> Cells:
    """Read counts of days, to the millisecond, which is as far as Excel goes."""
    ms = np.rint(serials * _DAY_MS).astype(np.int64)
    if meaning == "duration":
        return Cells.of("duration", pa.array(ms * 1000, KINDS["duration"]))
    # Excel counts a 29 February 1900, which never was.
    leap = (serials >= 60) & (serials < 61) & (not date1904)
    since_1970 = ms - (24_107 if date1904 else 25_569 - (serials < 60)) * _DAY_MS
    false = leap | (serials < 0) | ((serials == 0) & (meaning == "date"))
    late = since_1970 >= _YEAR_10000_MS
    time = ~false & (serials < 1)
    day = ~(false | late | time)
    whole = np.floor(serials) == serials
    kinds = {}
    if (day & whole).any():
        kinds["date"] = _where(day & whole, (since_1970 // _DAY_MS).astype(np.int32), "date")
    if (day & ~whole).any():
        kinds["datetime"] = _where(day & ~whole, since_1970 * 1000, "datetime")
    if time.any():
        kinds["time"] = _where(time, ms % _DAY_MS * 1000, "time")
    if late.any():
        kinds["number"] = _where(late, serials, "number")
    if false.any():
        days = join("day ", pa.array(serials[false]).cast(pa.string()))
        kinds["error"] = spread(pc.if_else(leap[false], "29 February 1900", days), false)
    return Cells(len(serials), kinds)


def _where(mask: Mask, values: np.ndarray, kind: str) -> pa.Array:
    return pa.array(values, KINDS[kind], mask=None if mask.all() else ~mask)


def padding(format: str) -> list[str] | None:
    """Splits a format such as 000-00 into its digits and literals. None for any other format."""
    tokens = re.findall(rf"0|{_LITERAL}|{_DECOR}|.", format.split(";")[0].lstrip("#"))
    tokens = [token for token in tokens if not re.fullmatch(_DECOR, token)]
    if tokens.count("0") < 2 or not all(re.fullmatch(f"0|{_LITERAL}", t) for t in tokens):
        return None
    return tokens


def padded(numbers: pa.Array, tokens: list[str]) -> Cells:
    """Give whole numbers from 0 up the text that Excel shows for them."""
    left = tokens.count("0")
    digits = pc.ascii_lpad(numbers.cast(pa.int64()).cast(pa.string()), left, "0")
    parts: list[pa.Array | str] = []
    start = 0  # the first 0 takes any digits that the format has no room for
    for token in tokens:
        if token == "0":
            left -= 1
            parts.append(pc.utf8_slice_codeunits(digits, start, -left or None))
            start = -left
        else:
            parts.append(token[1:-1] if token[0] == '"' else token[-1])
    cells = pa.StructArray.from_arrays([numbers, join(*parts)], type=KINDS["padded"])
    return Cells.of("padded", cells)
