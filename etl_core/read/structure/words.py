"""What a single cell's text looks like, with no job to go by."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.types import NUMBER_TYPES
from etl_core.tabular.arrays import Mask, by_value, is_figures, may_hold, to_mask
from etl_core.tabular.footnotes import SIGNS, without_marks
from etl_core.tabular.threads import for_each


class Kind(IntEnum):
    EMPTY = 0
    WORD = 1
    MARK = 2
    """It stands in for a value, as a dash, N/A, tbc or an error does."""
    NUMBER = 3
    DATE = 4


FIGURE_TYPES = (*NUMBER_TYPES, "date", "datetime")
"""The types of column whose cells are figures: numbers and dates, and not words."""
NO_VALUE = re.compile(
    r"[^\w\\]+|_+|[(\[]\w{1,4}[)\]](?<!\d.)|[A-Zx]|#[^\d\W].*"
    r"|(?i:n[./ ]?[ad]\.?|nan|null|nil|none|n/?m|missing|not (?:available|applicable))"
)
"""Marks that say that there is no value."""
TO_COME = re.compile(r"(?i)t\.?b\.?[acd]\.?|pending|unknown|todo|\?+")
"""Words that say that a value is still to come."""
RULE = re.compile(r"[-_=*~─━═—][-_=*~─━═—+| ]{3,}")
"""A line that is drawn with characters."""
YEAR = re.compile(r"(?:18|19|20)\d\d")

_CURRENCY = r"(?:[A-Z]{3}|[A-Z]{0,2}\$|Rs?\.?|kr\.?|zł|Kč|Ft)"
_NUMBER = re.compile(
    rf"[\W]{{0,4}}?(?:{_CURRENCY} ?)?[-−(]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"
    rf"(?:{_CURRENCY}|(?i:cr|dr)\.?)?[\W{SIGNS}]{{0,6}}(?: ?[(\[][a-z][)\]])?"
)
_MONTH = "(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
# These start like an amount in some currency.
_CODE = re.compile(rf"[A-Z]{{1,3}}-?\d+|{_MONTH}\W*\d+|\d+ {_MONTH}")
_DATE = re.compile(
    r"(?:\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?![\d.,])|\d\d?[-/ .]+[^\W\d]{3,9}[-/ .,]+\d\d(?:\d\d)?\b"
    r"|[^\W\d]{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d)(?!.*[^\W\d]{4}).*"
)
_LONGEST_FIGURE = 48
_SEARCHED_AT_ONCE = 50_000


@lru_cache(maxsize=8192)
def kind_of(text: str) -> Kind:
    """Tell what a trimmed text is. This is looser than reading it, which a column's type does."""
    if not text or len(text) > _LONGEST_FIGURE:
        return Kind.WORD if text else Kind.EMPTY
    if _DATE.fullmatch(text):
        return Kind.DATE
    if _NUMBER.fullmatch(text) and not _CODE.fullmatch(text):
        return Kind.NUMBER
    is_mark = (NO_VALUE.fullmatch(text) and not text.isalpha()) or TO_COME.fullmatch(text)
    return Kind.MARK if is_mark or text.lower() in ("na", "nan", "null") else Kind.WORD


_TOTAL_WORDS = [
    "total",
    "totaal",
    "totaux",
    "totais",
    "sum",
    "soma",
    "somme",
    "somma",
    "gesamt",
    "zusammen",
    "razem",
    "ogółem",
    "celkem",
    "spolu",
    "összesen",
    "yhteensä",
    "ialt",
    "toplam",
    "jumlah",
    "tổng",
    "ukupno",
    "skupaj",
    "kokku",
    "kopā",
    "итог",
    "всего",
    "усього",
    "всього",
    "разом",
    "общо",
    "σύνολο",
    "إجمالي",
    "اجمالي",
    "مجموع",
    'סה"כ',
    "कुल",
    "รวม",
    "合計",
    "合计",
    "总计",
    "總計",
    "総計",
    "小計",
    "小计",
    "합계",
    "소계",
    "총계",
    "i alt",
]
_WHOLE_WORD = (
    r"(?:sub|sous|grand|eind|del|mezi)?-?tota+l(?:e?s|[eit]|en)?|(?:sous-)?tot(?:aux|ais)"
    r"|\w*summ(?:e|en|a)|sum[as]?|som(?:a|m[ae])|(?:ins)?gesamt\w*|итого?|подытог|"
    + "|".join(word for word in _TOTAL_WORDS if word not in ("sum", "total"))
)
# Chinese, Japanese, Korean and Thai have no spaces, and Arabic joins its article to the word.
_BOUNDED = r"(?<![^\W\d_\u0600-\uffff])(?i:{})(?![^\W\d_\u0600-\uffff])"
_TOTAL = re.compile(_BOUNDED.format(_WHOLE_WORD))
_TOTAL_OF = re.compile(r"(?i)\s*(?:sub-?total|grand total|total for|summe für|total pour)\b")
_BESIDE_TOTAL = re.compile(
    r"(?i)[\W_]+|\b(?:grand|sub|sous|g[eé]n[eé]rale?|geral|genel|for|für|de|of)\b|^ال"
)
_LONGER_PERIOD = re.compile(
    r"(?i)\b(?:[qhts][1-4]|[1-4]q|fy\d*|[ylq]td|year(?:ly)?|annual|quarter|qtr|half|jahr|année|año)\b"
    r"|^\W*\d{4}\W*$"
)
_RESULT = (
    r"(?i)(?:^|\PL)(?:profit|loss|surplus|deficit|margin|result|ebitd?a?|(?:income|earnings) before"
    r"|(?:net|operating)(?: \pL+)* (?:income|earnings|assets|cash|sales|revenues?)"
    r"|\pL*(?:ergebnis|gewinn|überschuss|resultaat|winst)|r[ée]sultat|bénéfice|marge|resultado"
    r"|beneficio|utilidad|lucro|risultato|utile|zysk|прибыль)(?:$|\PL)|利益|利润"
)
_ANY_STEM = "(?i)" + "|".join(_TOTAL_WORDS)
_STEM = re.compile(_ANY_STEM)
_ANY_STEM_AS_BYTES = "(?i)" + "|".join(
    dict.fromkeys(
        "".join(chr(byte) if byte < 128 else f"\\x{byte:x}" for byte in form.encode())
        for word in _TOTAL_WORDS
        for form in ([word] if word.isascii() else [word, word.upper(), word.title()])
    )
)


@lru_cache(maxsize=8192)
def names_a_total(text: str) -> bool:
    """Return whether a label has the word for a total, in any of some thirty languages."""
    return bool(_STEM.search(text) and _TOTAL.search(without_marks(text)))


@lru_cache(maxsize=8192)
def without_total_word(text: str) -> str:
    """Return the letters and digits that a label has besides, in lower case."""
    return _BESIDE_TOTAL.sub("", _TOTAL.sub(" ", without_marks(text))).casefold()


def names_a_longer_period(text: str) -> bool:
    """Return whether a header could stand for the sum of the periods beside it, as Q1 does."""
    return bool(_LONGER_PERIOD.search(text))


def is_only_a_total(text: str) -> bool:
    """Return whether a label can be nothing but a total's: "Grand total", or "Total for Acme"."""
    return names_a_total(text) and bool(not without_total_word(text) or _TOTAL_OF.match(text))


def starts_or_ends_as_a_total(text: str) -> bool:
    """Tell "Total rent" and "Rent total" from "Lump sum payment"."""
    words = re.findall(r"[\w-]+", without_marks(text))
    return any(map(names_a_total, words[:1] + words[-1:]))


def result_words(labels: pa.Array) -> Mask:
    """Mark the labels that name what a statement's lines come to, such as "Net profit"."""
    return to_mask(pc.match_substring_regex(labels, _RESULT))


def total_words(columns: Sequence[pa.Array], length: int) -> Mask:
    """Mark the rows in which any of these columns of text names a total."""
    columns = [text for text in columns if not is_figures(text)]
    # Preparing the search takes longer than running it on a short column.
    is_short = 0 < length * len(columns) < _SEARCHED_AT_ONCE
    texts = [pa.concat_arrays(columns)] if is_short else columns
    suspects = for_each(range(len(texts)), lambda n: may_hold(texts[n], _ANY_STEM_AS_BYTES), length)
    found = [np.zeros(length, dtype=bool)]
    for text, is_suspect in zip(texts, suspects.values(), strict=True):
        if is_suspect:
            has = to_mask(pc.match_substring_regex(text, _ANY_STEM))
            has[has] = to_mask(by_value(text.filter(has), names_a_total, pa.bool_()))
            found += list(has.reshape(-1, length))
    return np.asarray(np.any(found, axis=0))
