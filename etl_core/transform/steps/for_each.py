from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, WithJsonSchema, field_validator

from etl_core.results.rows import Rows
from etl_core.transform.expressions import totals
from etl_core.transform.expressions.syntax import NAME, parse
from etl_core.transform.expressions.values import Operand, Unevaluable, Value, from_yaml
from etl_core.transform.expressions.variables import RESERVED, good_cells, split
from etl_core.transform.steps.step import (
    MOST_RUNS,
    Context,
    Step,
    check_all,
    count_run,
    run_all,
    setting,
)

if TYPE_CHECKING:
    from etl_core.transform.steps.entry import Entry


def _list_or_expression(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return tuple(given)
    if not isinstance(given, str):
        raise ValueError("in takes a list, or an expression such as $extras.regions")
    parse(given)
    return given


Items = Annotated[
    tuple[Any, ...] | str,
    PlainValidator(_list_or_expression),
    WithJsonSchema({"type": ["array", "string"]}),
]


class ForEach(Step):
    """Runs its steps once for each value. Each round takes the rows that the last one left."""

    items: Items = Field(alias="in")
    """A list, or an expression that gives one. A column gives its distinct values."""
    variable: str = Field("item", alias="as", pattern=f"^{NAME}$")
    """The variable that holds the value."""
    steps: tuple["Entry", ...]

    @field_validator("variable")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if name in RESERVED:
            raise ValueError(f"${name} has a meaning already; choose another name")
        return name

    def check(self, rows: Rows, context: Context) -> None:
        with setting("in"):
            self._values(rows, context)
        check_all(self.steps, rows, self._with(None, context))

    def run(self, rows: Rows, context: Context) -> Rows:
        for value in self._values(rows, context):
            count_run(context)
            rows = run_all(self.steps, rows, self._with(value, context))
        return rows

    def _with(self, value: "Operand | None", context: Context) -> Context:
        return replace(context, bound={**context.bound, self.variable: value})

    def _values(self, rows: Rows, context: Context) -> list[Operand]:
        if not isinstance(self.items, str):
            return [from_yaml(item) for item in self.items]
        found = context.evaluation(self.items, rows).for_table()
        if isinstance(found, list):
            return found
        if isinstance(found, Value) and found.shape != "one":
            cells = good_cells(found, rows) if found.shape == "rows" else found
            firsts = totals.first_of_each(cells)[0][: MOST_RUNS + 1]
            return [cells.take(np.array([at]), "one") for at in firsts]
        if isinstance(found, Value) and found.spelling is not None and parse(self.items).path:
            return split(found.spelling)
        raise Unevaluable(f"`{self.items}` is not a list or a column")
