"""Work on several long columns at once. Arrow and DuckDB free the interpreter as they work."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Key = TypeVar("Key")
T = TypeVar("T")
_PARALLEL_ROWS = 20_000


def for_each(keys: Iterable[Key], function: Callable[[Key], T], rows: int) -> dict[Key, T]:
    """Apply a function to each key, in threads where there are so many rows that it pays."""
    keys = list(keys)
    if rows < _PARALLEL_ROWS or len(keys) < 2:
        return {key: function(key) for key in keys}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(keys, pool.map(function, keys), strict=True))


def one_ahead(function: Callable[[Key], T], keys: Sequence[Key]) -> Generator[T]:
    """Apply a function to each key in turn, and to the next while the caller uses the result."""
    if not keys:
        return
    with ThreadPoolExecutor(1) as thread:
        result = function(keys[0])
        for key in keys[1:]:
            coming = thread.submit(function, key)
            yield result
            result = coming.result()
        yield result
