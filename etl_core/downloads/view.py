"""Which of a table's rows a person wants to see, and in what order."""

from dataclasses import dataclass
from typing import Literal, get_args

Test = Literal["contains", "is", "is not", "is at least", "is at most", "is empty", "is not empty"]
TESTS: tuple[Test, ...] = get_args(Test)
WITHOUT_VALUE: tuple[Test, ...] = ("is empty", "is not empty")


@dataclass(frozen=True)
class Filter:
    field: str
    test: Test
    value: str = ""
    """Spelt as the table shows it. Letter case does not count."""


@dataclass(frozen=True)
class View:
    search: str = ""
    """Text that any one of a row's cells contains."""
    filters: tuple[Filter, ...] = ()
    """A row must meet them all."""
    sort: str | None = None
    """A field. Empty cells come last."""
    descending: bool = False

    @property
    def narrows(self) -> bool:
        return bool(self.search or self.filters)
