"""A run's bad rows as they stand in the file, and the choices that edits to them make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from etl_core.config.choices import Choices, Fix, Omission, Replacement
from etl_core.errors import UsageError
from etl_core.tabular.addresses import column_index, column_letter


@dataclass(frozen=True)
class BadRow:
    number: int
    cells: Mapping[str, str | None]
    """By column letter, with the fixes so far."""
    faulty: frozenset[str]
    reasons: tuple[str, ...]
    is_data: bool
    """False for a title or a header, which cannot be left out."""


@dataclass(frozen=True)
class SheetFaults:
    """The bad rows under one header of a sheet."""

    sheet: str | None
    headers: Mapping[str, str]
    """By column letter."""
    rows: tuple[BadRow, ...]
    is_turned: bool = False
    """The records run across, so row 2 here is the sheet's column B, and column C its row 3."""

    def edited(
        self, choices: Choices, cells: Mapping[tuple[int, str], str], left_out: Iterable[int] = ()
    ) -> Choices:
        """Add edits, by row and column letter, to the choices. Raises `UsageError`."""
        fixes = {(fix.sheet, fix.row, fix.column): fix for fix in choices.fixes}
        for (number, letter), value in cells.items():
            row = self._row(number)
            if letter not in row.cells:
                raise UsageError(
                    f"Column {letter} is not in the grid, so it cannot be edited here."
                )
            was = row.cells[letter]
            number, letter = turned_cell(number, letter) if self.is_turned else (number, letter)
            earlier = fixes.get(place := (self.sheet, number, letter))
            was = earlier.was if earlier else was
            fixes[place] = Fix(sheet=self.sheet, row=number, column=letter, value=value, was=was)
        omissions = []
        for number in left_out:
            if not self._row(number).is_data:
                raise UsageError(f"Row {number} is not a row of data. Correct its cell instead.")
            omissions.append(Omission(sheet=self.sheet, row=number, is_column=self.is_turned))
        return leaving_out(_with(choices, fixes=tuple(fixes.values())), omissions)

    def _row(self, number: int) -> BadRow:
        if bad_row := next((row for row in self.rows if row.number == number), None):
            return bad_row
        raise UsageError(f"Row {number} is not in the grid, so it cannot be edited here.")


@dataclass(frozen=True)
class BadValue:
    """One wrong value of one of the job's columns, on whichever sheets it stands."""

    header: str
    text: str | None
    count: int
    columns: tuple[tuple[str | None, str], ...]
    """The sheet and letter of each column that holds it."""
    allowed: tuple[str, ...] = ()
    suggestion: str | None = None
    cells: tuple[tuple[str | None, int, str], ...] = ()
    """Its sheet, row and letter in each other column, where a heading or the like has it too."""
    map_of: tuple[str, str] | None = None
    """The table and column whose `map` could take this spelling."""

    def replaced(self, choices: Choices, value: str) -> Choices:
        added = (
            Replacement(sheet=sheet, column=letter, was=self.text, value=value)
            for sheet, letter in self.columns
        )
        # A fix is applied after the replacements, so one that typed this value must change too.
        fixes = {
            (fix.sheet, fix.row, fix.column): fix.model_copy(update={"value": value})
            if (fix.sheet, fix.column) in self.columns and fix.value.strip() == (self.text or "")
            else fix
            for fix in choices.fixes
        }
        for sheet, row, letter in self.cells:
            was = earlier.was if (earlier := fixes.get((sheet, row, letter))) else self.text
            fixes[sheet, row, letter] = Fix(
                sheet=sheet, row=row, column=letter, value=value, was=was
            )
        return _with(
            choices, replacements=(*choices.replacements, *added), fixes=tuple(fixes.values())
        )


@dataclass(frozen=True)
class Faults:
    grids: tuple[SheetFaults, ...] = ()
    values: tuple[BadValue, ...] = ()
    """Those worth replacing throughout, the most frequent first."""
    row_count: int = 0
    """Of all bad rows, of which the grids have the first."""


def turned_cell(row: int, letter: str) -> tuple[int, str]:
    """Swap a cell's row and column."""
    return column_index(letter) + 1, column_letter(row - 1)


def answered(choices: Choices, answers: Mapping[str, str]) -> Choices:
    return _with(choices, answers=dict(answers))


def leaving_out(choices: Choices, rows: Iterable[Omission]) -> Choices:
    return _with(choices, omissions=tuple(dict.fromkeys((*choices.omissions, *rows))))


def _with(choices: Choices, **changes: object) -> Choices:
    """Change the choices, and withdraw `force`: it was given for the rows as they were."""
    return choices.model_copy(update={**changes, "force": False, "reason": ""})
