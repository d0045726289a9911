"""What the analyst decides for one run. The ledger keeps it."""

import codecs
from collections.abc import Collection, Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from etl_core.errors import UsageError
from etl_core.model import Model
from etl_core.tabular.addresses import column_letter
from etl_core.wording import listed, quoted, suggest

_ANSWERS = {
    "date_order": ("dmy", "mdy"),
    "decimal_mark": (".", ","),
    "currencies": ("mixed",),
    "completes": ("yes", "no"),
    "encoding": (),
    "quotes": ("text", "multiline"),
    "sheet": (),
    "column": (),
    "extras": (),
}
Letters = Annotated[str, Field(pattern="^[A-Z]{1,3}$")]


def _known_encoding(name: str) -> str:
    try:
        b"a".decode(codecs.lookup(name).name, "ignore")
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding; try one such as windows-1250') from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Fix(Model):
    """Another value for one cell, as if typed into it. Empty text empties the cell."""

    sheet: str | None = None
    row: int = Field(gt=0)
    column: Letters
    value: str
    was: str | None = None
    """What the cell held, for the record."""


class Replacement(Model):
    """Another value for every cell of a column, below its header, that shows `was`."""

    sheet: str | None = None
    column: Letters
    was: str | None
    value: str


class Omission(Model):
    """A row that is left out on purpose, and counts as skipped."""

    sheet: str | None = None
    row: int = Field(gt=0)
    is_column: bool = False
    """The records run across, and `row` counts the sheet's columns from 1."""

    def __str__(self) -> str:
        place = f"column {column_letter(self.row - 1)}" if self.is_column else f"row {self.row}"
        return f"{self.sheet}, {place}" if self.sheet else place


class Choices(Model):
    answers: dict[str, str] = {}
    """`date_order`, `decimal_mark`, `encoding`, `quotes`, `sheet`, `completes` or `extras.NAME`.
    An answer for one table or column names it: `sheet.TABLE`,
    `date_order.TABLE.COLUMN`, `column.TABLE.COLUMN`."""
    fixes: tuple[Fix, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    omissions: tuple[Omission, ...] = ()
    force: bool = False
    reason: str = ""
    """Why the guards were passed."""
    only_new: bool = False
    replace_run: str | tuple[str, ...] | None = None
    """The earlier run, or runs, that this one takes the place of."""
    parts: tuple[str, ...] | None = None
    """The parts of a collection that the run keeps to. Only an owner can choose them."""

    @classmethod
    def answering(cls, settings: Iterable[str]) -> Self:
        """Build choices from the NAME=VALUE words of a command."""
        pairs = [setting.partition("=") for setting in settings]
        if wrong := [name for name, equals, _ in pairs if not equals]:
            raise UsageError(f'Write --set {wrong[0]}=VALUE, with an "=".')
        return cls(answers={name.strip(): value for name, _, value in pairs})

    def answer(self, setting: str, *scope: str) -> str | None:
        """Return a setting's answer for the narrowest scope that has one."""
        names = (".".join((setting, *scope[:n])) for n in range(len(scope), -1, -1))
        return next((self.answers[name] for name in names if name in self.answers), None)

    @property
    def extras(self) -> dict[str, str]:
        named = (name for name in self.answers if name.startswith("extras."))
        return {name.removeprefix("extras."): self.answers[name] for name in named}

    @property
    def replaced_runs(self) -> tuple[str, ...]:
        runs = self.replace_run or ()
        return (runs,) if isinstance(runs, str) else runs

    def omitted_rows(self, sheet: str | None, is_turned: bool = False) -> list[int]:
        return [o.row for o in self.omissions if (o.sheet, o.is_column) == (sheet, is_turned)]

    def verify(self) -> None:
        """Raise `UsageError` for choices that mean nothing."""
        for name, value in self.answers.items():
            setting, _, rest = name.partition(".")
            if setting not in _ANSWERS:
                raise UsageError(f'"{name}" cannot be set.{suggest(setting, _ANSWERS)}')
            if setting in ("extras", "column") and not rest:
                raise UsageError(f'"{setting}" needs a name after it, as in {setting}.region.')
            if (valid := _ANSWERS[setting]) and value not in valid:
                raise UsageError(f"{setting} is {listed(quoted(valid), last='or')}, not {value}.")
        try:
            _known_encoding(self.answers.get("encoding", "utf-8"))
        except ValueError as error:
            raise UsageError(f"{error}.") from None


def parts_within(parts: Collection[str] | None, own: Collection[str] | None) -> bool:
    """Whether work that keeps to `parts` has only rows of `own`. None stands for all parts."""
    return own is None or (parts is not None and set(parts) <= set(own))
