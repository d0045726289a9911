"""The names of the months, in English and other languages."""

import functools
import unicodedata

_ENGLISH = "january february march april may june july august september october november december"
_IN_ENGLISH = {"sept": 9} | {
    word: number for number, name in enumerate(_ENGLISH.split(), 1) for word in (name, name[:3])
}
_LANGUAGES = "cs da de de_AT el es fi fr hr hu id it nb nl pl pt ro ru sv tr uk"
UNKNOWN, AMBIGUOUS = 0, -1


def month_number(name: str) -> int:
    """Return a month's number, or `UNKNOWN`, or `AMBIGUOUS` where languages disagree."""
    return _IN_ENGLISH.get(name.lower()) or _in_other_languages().get(_folded(name), UNKNOWN)


def _folded(name: str) -> str:
    """Drop letter case, accents and points, which exports keep or lose at will."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", name.upper())))


@functools.cache
def _in_other_languages() -> dict[str, int]:
    from babel.dates import get_month_names

    numbers: dict[str, int] = {}
    for language in _LANGUAGES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    if numbers.setdefault(_folded(name), number) != number:
                        numbers[_folded(name)] = AMBIGUOUS
    return numbers
