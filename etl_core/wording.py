"""Small pieces of English that messages share."""

import difflib
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 10, last: str = "and") -> str:
    """Gives "a, b and c", cut short after `most`."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(items: Iterable[object]) -> list[str]:
    return [f'"{item}"' for item in items]


def nearest(word: str, choices: Iterable[str], most: int = 1, cutoff: float = 0.6) -> list[str]:
    """The choices most like `word`, best first, whatever their letter case."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[c] for c in difflib.get_close_matches(word.casefold(), folded, most, cutoff)]


def did_you_mean(word: str, choices: Iterable[str], most: int = 1) -> str:
    """A sentence to append, with its leading space, or nothing where no choice is near."""
    return asking_about(nearest(word, choices, most))


def asking_about(near: Sequence[str]) -> str:
    return f" Did you mean {listed(quoted(near), last='or')}?" if near else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Like `did_you_mean`, but lists the choices where none is near."""
    names = list(choices)
    everything = f" Choose from {listed(names, 30, 'or')}." if names else ""
    return did_you_mean(word, names) or everything
