"""One of a table's `checks`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import pyarrow as pa

from etl_core.model import Model
from etl_core.read.types import Column
from etl_core.results.rows import Rows
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints
from etl_core.transform.engine.result import Result

if TYPE_CHECKING:
    from etl_core.transform.engine.syntax import Tree


class Check(Model):
    """The engine is imported only once a check is used, since it brings sqlglot."""

    expression: str
    """DuckDB SQL over a row, or with window functions over several. False rejects the row."""
    message: str | None = None
    """What the analyst reads."""
    level: Literal["error", "warning"] = "error"
    """A warning is a notice at the cell, and the row loads."""

    @property
    def tree(self) -> "Tree":
        from etl_core.transform.engine.syntax import parse

        return parse(self.expression)

    def evaluate(
        self, rows: Rows, columns: Mapping[str, Column], timezone: str
    ) -> tuple[Result, Ints]:
        """Return its value in each row, and the faulty row that its windows take in, or -1."""
        from etl_core.transform.engine.engine import over_rows

        return over_rows(self.tree, rows, columns, timezone)

    def fault(self, columns: Mapping[str, Column]) -> str | None:
        """Say why it would fail in every run, if it would."""
        try:
            result, _ = self.evaluate(Rows.none(), columns, "UTC")
        except sql.SqlError as error:
            return f"this check cannot run: {sql.reason(error)}"
        is_condition = getattr(result.values, "type", None) == pa.bool_()
        return None if is_condition else "a check must be true or false for each row"
