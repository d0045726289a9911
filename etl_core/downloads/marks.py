"""Where a workbook's errors are to be marked, and what is said of each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.results.problems import Problems
from etl_core.tabular.addresses import column_index, column_letter
from etl_core.tabular.arrays import Ints, by_value, only, to_ints, to_mask, whole, with_column


@dataclass(frozen=True)
class Marks:
    table: pa.Table
    """sheet, row, column and message. Without a column, the whole row is marked."""

    @classmethod
    def of(cls, problems: Problems) -> "Marks":
        found = problems.arrow
        # A TargetMismatch's column is the database's, and it has no row.
        letters = pc.if_else(found["row"].is_valid(), found["column"], None)
        columns = {
            "sheet": found["sheet"].fill_null(""),
            "row": found["row"],
            "column": by_value(letters, column_index, pa.int64()),
            "message": found["message"],
        }
        return cls(pa.table(columns).combine_chunks())

    def moved(self, sheet: str | None, old: Ints, new: Ints) -> "Marks":
        rows = whole(self.table["row"])
        found = pa.array(new).take(pc.index_in(rows, pa.array(old)))
        here = pc.equal(self.table["sheet"], sheet or "")
        return Marks(with_column(self.table, "row", pc.if_else(here, found, rows)))

    def renamed(self, names: Mapping[str, str]) -> "Marks":
        """A mark on a sheet that is not among `names` keeps only its message."""
        sheets = by_value(self.table["sheet"], lambda name: names.get(name, ""))
        rows = only(whole(self.table["row"]), to_mask(pc.not_equal(sheets, "")))
        return Marks(with_column(with_column(self.table, "sheet", sheets), "row", rows))

    def cells(self, sheet: str) -> dict[int, set[int]]:
        """By row, the columns to colour. -1 stands for all."""
        own = self.table.filter((pc.field("sheet") == sheet) & pc.field("row").is_valid())
        found: dict[int, set[int]] = {}
        for row, column in np.column_stack(
            [to_ints(own["row"]), to_ints(own["column"], -1)]
        ).tolist():
            found.setdefault(row, set()).add(column)
        return found

    def first(self, count: int) -> list[tuple[str, str | None, str]]:
        """Each one's sheet, cell and message."""
        columns = self.table.slice(0, count).to_pydict().values()
        return [
            (sheet, row and f"{column_letter(column or 0)}{row}", message)
            for sheet, row, column, message in zip(*columns, strict=True)
        ]
