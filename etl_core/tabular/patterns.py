"""Runs the regular expressions that people write, within a limit of time.

They are in the dialect of Python's `re`, which cannot be stopped once it has begun to backtrack.
The `regex` library can, so each is respelt wherever the two would read it differently.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from etl_core.errors import SlowPattern
from etl_core.tabular.arrays import Mask, to_mask, whole

if TYPE_CHECKING:
    from regex import Match, Pattern

# In processor time, so that a busy machine halts no load.
_SECONDS = 2.0
_SECONDS_PER_TEXT, _SECONDS_PER_CHARACTER = 20e-6, 1e-6

# To `re`, ² is a letter and a combining accent is none. To `regex` it is the other way round.
_CLASSES = {
    r"\w": r"\p{L}\p{N}_",
    r"\W": r"\p{M}\p{S}\p{Z}\p{C}\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}"
    r"\u203f\u2040\u2054\ufe33\ufe34\ufe4d-\ufe4f\uff3f",
    r"\s": r"\s\x1c-\x1f",
    r"\S": r"\p{L}\p{N}\p{M}\p{P}\p{S}\p{Cf}\p{Co}\p{Cn}\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f",
    "[": r"\[",
}
_WORD = r"[\p{L}\p{N}_]"
_ALONE = {
    r"\w": _WORD,
    r"\W": r"[^\p{L}\p{N}_]",
    r"\s": r"[\s\x1c-\x1f]",
    r"\S": r"[^\s\x1c-\x1f]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    "{": r"\{",
}
_TOKEN = r"(?s)\\N\{.*?\}|\\.|\(\?#.*?\)|\[\^?+\]?+(?:\\.|[^\]\\])*+\]|\{(?!\d*,?\d*\})"


def run(pattern: str, texts: Sequence[str], full: bool = False) -> "Iterator[Match[str] | None]":
    """Search each text, or with `full` match all of it. Raises `SlowPattern`.

    There is a limit for each text, and one for all, which grows with their number and length.
    """
    compiled = _compiled(pattern)
    find: Any = compiled.fullmatch if full else compiled.search
    clock, limit = time.monotonic, _SECONDS
    started, look_at = time.thread_time(), clock() + limit
    for done, text in enumerate(texts, 1):
        try:
            match = find(text, None, None, False, False, limit)  # naming them is slower
        except TimeoutError:
            raise SlowPattern(pattern, text) from None
        if clock() > look_at:  # the wall clock is much cheaper to read than the processor's
            characters = sum(map(len, texts[:done]))
            allowed = limit + _SECONDS_PER_TEXT * done + _SECONDS_PER_CHARACTER * characters
            if (left := started + allowed - time.thread_time()) < 0:
                raise SlowPattern(pattern, text)
            look_at = clock() + max(left, limit / 10)
        yield match


def picked(pattern: str, text: str) -> str | None:
    """Return the pattern's first group, or its whole match where it has no group."""
    return _part(next(run(pattern, [text])))


def picked_from(text: pa.Array, pattern: str) -> pa.Array:
    """Return what `picked` does, for a column."""
    return _for_column(text, pattern, _part, pa.string())


def searched(text: pa.Array, pattern: str, full: bool = False) -> Mask:
    """Return where the pattern occurs in a column, or with `full` where it is the whole text."""
    return to_mask(_for_column(text, pattern, bool, pa.bool_(), full))


def _part(match: "Match[str] | None") -> str | None:
    return match[1 if match.re.groups else 0] if match else None


def _for_column(
    text: pa.Array, pattern: str, take: Callable[[Any], Any], kind: pa.DataType, full: bool = False
) -> pa.Array:
    encoded = whole(text).dictionary_encode()
    matches = run(pattern, encoded.dictionary.to_pylist(), full)
    return pa.array(list(map(take, matches)), kind).take(encoded.indices)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> "Pattern[str]":
    import regex  # here, so that a job without patterns starts no later

    flags = re.compile(pattern).flags
    comment = r"|#[^\n]*" if flags & re.VERBOSE else ""

    def respelt(token: str, spellings: dict[str, str]) -> str:
        return token if flags & re.ASCII and token[0] == "\\" else spellings.get(token, token)

    def token(match: re.Match[str]) -> str:
        if match[0][0] != "[":
            return respelt(match[0], _ALONE)
        return "[" + re.sub(r"(?s)\\.|\[", lambda m: respelt(m[0], _CLASSES), match[0][1:])

    return regex.compile(re.sub(_TOKEN + comment, token, pattern), regex.VERSION0)
