"""A table's typed rows, each still tied to the cells it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.errors import SlowPattern
from etl_core.results.codes import Code
from etl_core.results.private_names import instants_of, untouched_of
from etl_core.results.problems import Problem, Problems
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    by_value,
    find_rows,
    has_column,
    join,
    occurrence,
    row_codes,
    spread,
    to_mask,
    whole,
    with_column,
)
from etl_core.tabular.display import as_text

_LONGEST_QUOTE = 80
_OF_ONE_CELL = ("broken_rule", "does_not_fit", "unknown_reference")
"""The faults that an edited download's untouched cells may keep."""
BrokenGroups = Iterable[tuple[Mask, str | None, str]]
"""For each check: the rows that fail it without the rejected ones, its column, and its words."""


@dataclass(frozen=True, eq=False)
class Elsewhere:
    """The cells that hold one column's values, where these are not straight below its header."""

    of_row: Ints
    row: Ints
    column: Ints


@dataclass(frozen=True)
class Origin:
    """Where a run of rows has its cells: one sheet, or one grid column of a sheet."""

    sheet: str | None
    columns: Mapping[str, int]
    """The sheet column of each job column that has one."""
    pinned: Mapping[str, int] = field(default_factory=dict)
    """The sheet row of each job column that is one cell for all rows, such as a title."""
    is_turned: bool = False
    """The records run across, so each row here is a column of the sheet, and each column a row."""
    elsewhere: Mapping[str, Elsewhere] = field(default_factory=dict)
    """By job column, for a label that is filled down or staggered."""


@dataclass(frozen=True)
class Rows:
    """Rejected rows stay here, flagged, because they still hold their keys. Skipped rows go."""

    table: str
    values: pa.Table
    origins: tuple[Origin, ...]
    origin: Ints
    """Each row's position in `origins`."""
    row: Ints
    """Each row's number in its sheet."""
    rejected: Mask
    faulty: Mapping[str, Mask] = field(default_factory=dict)
    """By column, the cells that have an error already."""
    read: int = 0
    skipped: int = 0
    errors: Problems = field(default_factory=Problems)
    notices: Problems = field(default_factory=Problems)
    shown_at: Mapping[str, str] = field(default_factory=dict)
    """For a column with no cell of its own, the column whose cells its errors point at."""
    before_windows: "Rows | None" = None
    """The rows without the table's `formulas_after_skipping`, if it has any."""

    @classmethod
    def none(cls) -> "Rows":
        """No rows at all, on which a job's expressions are tried when it is read."""
        none = np.zeros(0, dtype=np.int64)
        return cls("", pa.table({}), (), none, none, none > 0)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, column: str) -> pa.Array:
        return whole(self.values[column])

    def __contains__(self, column: str) -> bool:
        return has_column(self.values, column)

    def instants(self, column: str) -> pa.Array | None:
        """Return the instants of a column's values that had an offset, if any had."""
        name = instants_of(column)
        return self[name] if has_column(self.values, name) else None

    def with_column(self, column: str, values: pa.Array) -> "Rows":
        return replace(self, values=with_column(self.values, column, values))

    def is_faulty(self, *columns: str) -> Mask:
        mask = np.zeros(len(self), dtype=bool)
        for column in columns:
            mask |= self.faulty.get(column, False)
        return mask

    def is_untouched(self, column: str) -> Mask:
        """Mark the cells of an edited download that are not written."""
        name = untouched_of(column)
        return to_mask(self[name]) if name in self else np.zeros(len(self), dtype=bool)

    @property
    def in_own_rows(self) -> "Rows":
        """For faults of a row, which must not point to the cell that a label is filled from."""

        def own(origin: Origin) -> Origin:
            cells = {name: replace(one, row=one.of_row) for name, one in origin.elsewhere.items()}
            return replace(origin, elsewhere=cells)

        return replace(self, origins=tuple(map(own, self.origins)))

    def take(self, positions: Ints) -> "Rows":
        """These rows only. The counts are left to the caller."""
        return replace(
            self,
            values=self.values.take(positions),
            origin=self.origin[positions],
            row=self.row[positions],
            rejected=self.rejected[positions],
            faulty={column: mask[positions] for column, mask in self.faulty.items()},
        )

    def positions_in(self, others: "Rows") -> Ints:
        """Find these rows among the same file's rows at an earlier stage."""
        if len(self) == len(others):
            return np.arange(len(self))
        return find_rows(*([pa.array(rows.origin), pa.array(rows.row)] for rows in (self, others)))

    def with_values_of(self, earlier: "Rows") -> "Rows":
        return replace(self, values=earlier.values.take(self.positions_in(earlier)))

    def skip(self, mask: Mask) -> "Rows":
        """Sets rows aside on purpose. A row that is already rejected stays so."""
        mask = mask & ~self.rejected
        if not mask.any():
            return self
        return replace(self.take(np.flatnonzero(~mask)), skipped=self.skipped + int(mask.sum()))

    def note(self, code: Code, message: str) -> "Rows":
        notice = Problem(code, message, table=self.table)
        return replace(self, notices=self.notices + [notice])

    def reject(
        self,
        mask: Mask,
        code: Code,
        column: str | None,
        cause: str | pa.Array,
        expected: str | None = None,
        *,
        received: pa.Array | None = None,
        detail: str | pa.Array = "",
        suggestions: pa.Array | None = None,
        link: str = "",
    ) -> "Rows":
        """Leaves rows out, with an error at `column` in each. A cell gets one error at most.

        The message reads `B4 (column): found "x", CAUSE.DETAIL`, or `Row 4: CAUSE.DETAIL` without
        a column. `link`, such as "but ", leads into a cause that does not start with "expected".
        Arrays hold one item for each true place in the mask.
        """
        if not mask.any():
            return self
        at = np.flatnonzero(mask)
        if column is not None and received is None:
            received = as_text(self[column].take(at))
        placed = self if code in ("wrong_type", *_OF_ONE_CELL) else self.in_own_rows
        errors = placed.problems(
            at, code, column, cause, expected, received, detail, suggestions, link
        )
        faulty = dict(self.faulty)
        if column is not None and code in _OF_ONE_CELL and untouched_of(column) in self:
            mask = mask & ~self.is_untouched(column)
            errors, at = errors.filter(mask[at]), np.flatnonzero(mask)
        if column is not None:
            errors = errors.filter(~self.is_faulty(column)[at] & placed._first_of_cell(at, column))
            faulty[column] = self.is_faulty(column) | mask
        rejected = self.rejected | mask
        return replace(self, rejected=rejected, faulty=faulty, errors=self.errors + errors)

    def blame(
        self,
        mask: Mask,
        code: Code,
        column: str | None,
        cause: str | pa.Array,
        detail: str | pa.Array = "",
    ) -> "Rows":
        """Leaves rows out for a fault of the whole row, which `column` only helps to find."""
        if not mask.any():
            return self
        errors = self.in_own_rows.problems(np.flatnonzero(mask), code, column, cause, detail=detail)
        return replace(self, rejected=self.rejected | mask, errors=self.errors + errors)

    def problems(
        self,
        at: Ints,
        code: Code,
        column: str | None,
        cause: str | pa.Array,
        expected: str | None = None,
        received: pa.Array | None = None,
        detail: str | pa.Array = "",
        suggestions: pa.Array | None = None,
        link: str = "",
    ) -> Problems:
        sheets, letters, rows = self.cells(at, column)
        quoted = "" if received is None else _quoted(received)
        name = f" ({column})" if column else ""
        stop = "" if isinstance(cause, str) and cause.endswith(("?", "!")) else "."
        message = join(self.addresses(at, column), f"{name}: ", quoted, link, cause, stop, detail)
        return Problems.from_columns(
            len(at),
            code=code,
            message=message,
            sheet=sheets,
            row=rows,
            column=letters,
            table=self.table,
            expected=expected,
            received=received,
            field=column,
            cause=cause,
            suggestions=suggestions,
        )

    def cells(self, at: Ints, column: str | None) -> tuple[pa.Array, pa.Array, pa.Array]:
        """The sheet, column letter and row number of some rows' cells in one column."""
        origin = self.origin[at]
        sheets = pa.array([o.sheet for o in self.origins], pa.string())
        name = self.shown_at.get(column or "", column or "")
        indexes = np.array([o.columns.get(name, -1) for o in self.origins], np.int64)[origin]
        pinned = np.array([o.pinned.get(name, 0) for o in self.origins], np.int64)[origin]
        rows = np.where(pinned > 0, pinned, self.row[at])
        for number, one in enumerate(self.origins):
            if cells := one.elsewhere.get(name):
                here = origin == number
                own = np.searchsorted(cells.of_row, rows[here])
                rows[here], indexes[here] = cells.row[own], cells.column[own]
        if self.origins and self.origins[0].is_turned:
            rows, indexes = np.maximum(indexes, 0) + 1, rows - 1
        letters = by_value(pa.array(indexes, mask=indexes < 0), column_letter)
        return sheets.take(origin), letters, pa.array(rows)

    def locate(self, error: SlowPattern, column: str, text: pa.Array) -> None:
        """Tell the error which cell of the column holds the text that its pattern stopped at."""
        at = np.array([pc.index(text, error.text).as_py()])
        sheet, letter, row = (part[0].as_py() for part in self.cells(at, column))
        error.cell = sheet, row, letter

    def addresses(self, at: Ints, column: str | None) -> pa.Array:
        """Such as "Orders!E14", or "Orders row 14" where the column has no cell."""
        sheets, letters, rows = self.cells(at, column)
        cell = join(pc.binary_join_element_wise(sheets, "!", ""), letters)
        line = pc.binary_join_element_wise(sheets, " row ", "").fill_null("Row ")
        return join(pc.if_else(letters.is_valid(), cell, line), rows.cast(pa.string()))

    def places_of_faults(self, positions: Ints) -> pa.Array:
        """Name each row's first faulty cell, or else the row, within a sentence. -1 gives null."""
        at = positions[positions >= 0]
        places = pc.replace_substring_regex(self.addresses(at, None), r"^Row (\d+)$", r"row \1")
        for name, faulty in reversed(list(self.faulty.items())):
            if any(name in origin.columns for origin in self.origins):
                places = pc.if_else(faulty[at], self.addresses(at, name), places)
        return spread(places, positions >= 0)

    def _first_of_cell(self, at: Ints, column: str) -> Mask:
        """Several rows share a cell where it is a title, filled down, or beside a grid."""
        if len(self.origins) == 1 and not (self.origins[0].pinned or self.origins[0].elsewhere):
            return np.ones(len(at), dtype=bool)
        return np.asarray(occurrence(row_codes(self.cells(at, column))) == 0)


def _quoted(received: pa.Array) -> pa.Array:
    cut = pc.utf8_slice_codeunits(received, 0, _LONGEST_QUOTE)
    end = pc.if_else(pc.equal(cut, received), '", ', '…", ')
    quote = pc.binary_join_element_wise('found "', cut, end, "")
    return quote.fill_null("found an empty cell, ")
