"""The currencies that amounts are written with."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from etl_core.tabular.arrays import by_value, is_ascii

DOTTED = "kr|Rs|Fr|руб"
"""Abbreviations that may end in a point, which is no decimal mark."""
# Other letters before a sign may be a multiple, as in 5 K$, 12 M€ or T€ 5.
_NATIONAL = r"(?:A|AR|AU|C|CA|CL|CO|EC|HK|MX|N|NT|NZ|R|RD|S|SG|TT|US)\$|(?:CN|JP)¥|(?:E|GB)£"
CURRENCY = rf"(?:{_NATIONAL}|\p{{Sc}}|[A-Z]{{3}}|(?:{DOTTED})\.?|zł|Kč|lei|Rp|RM|грн|円|元)"
"""A sign, or what may be an ISO code."""
_AROUND = "0123456789.,+-−()%'’ \u00a0\u202f\u2009"


def currencies_of(amounts: pa.Array) -> pa.Array:
    """Name each amount's currency, so that € and EUR are equal. A code that is none gives ""."""
    trim = pc.ascii_trim if is_ascii(amounts) else pc.utf8_trim
    words = trim(amounts, _AROUND).dictionary_encode()
    found = pc.extract_regex(words.dictionary, f"(?P<sign>{CURRENCY})")
    return by_value(pc.struct_field(found, "sign"), _usual_sign).take(words.indices)


def _usual_sign(written: str) -> str:
    if written in ("¢", "￠", "₥"):  # a part of a unit, which the bare number would not show
        return ""
    if not re.fullmatch("[A-Z]{3}", written):
        return "$" if written == "US$" else written.rstrip(".")
    from babel.numbers import get_currency_symbol, is_currency

    return get_currency_symbol(written, "en") if is_currency(written) else ""
