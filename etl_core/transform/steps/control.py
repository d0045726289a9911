"""A list of steps: what it may hold, how it runs, and the two steps that hold further lists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from etl_core.model import Model
from etl_core.results.details import Branch
from etl_core.results.rows import Rows
from etl_core.transform.expressions import totals
from etl_core.transform.expressions.expression import Expression, names_in, parse
from etl_core.transform.expressions.syntax import NAME
from etl_core.transform.expressions.values import (
    Operand,
    Unevaluable,
    Value,
    from_yaml,
    read_as,
    single,
)
from etl_core.transform.expressions.variables import RESERVED, good_cells, typed_list
from etl_core.transform.steps.calculate import Calculate
from etl_core.transform.steps.cube import Cube
from etl_core.transform.steps.filter import Filter
from etl_core.transform.steps.impute import Impute
from etl_core.transform.steps.messages import Halt, Log
from etl_core.transform.steps.step import Halted, Step, StepContext, setting

DEEPEST = 16
MOST_STEPS = 1_000
MOST_RUNS = 10_000
_FORM = "a step is one name with its settings, such as filter: {where: status = open}"


class StepList(Model):
    steps: tuple["AnyStep", ...] = ()


class ExecuteIf(Step):
    """Runs one of two lists of steps."""

    condition: Expression
    """True or false for the table as a whole."""
    then: StepList | None = None
    otherwise: StepList | None = Field(None, alias="else")

    @property
    def names(self) -> set[str]:
        return names_in(self.condition)

    def check(self, rows: Rows, context: StepContext) -> None:
        for key, path in {"then": self.then, "else": self.otherwise}.items():
            with setting(key):
                check_all(path.steps if path else (), rows, context)

    def run(self, rows: Rows, context: StepContext) -> Rows:
        evaluation = context.evaluation(self.condition, rows)
        try:
            value, reason = _decide(evaluation.for_table()), _evidence(evaluation.seen)
        except Unevaluable as fault:
            value, reason = None, _sentence(fault)
            opening = f"The condition `{self.condition}` cannot be evaluated and counts as false"
            rows = rows.note("step_remark", f"{opening}: {reason}")
        path = self.then if value else self.otherwise
        taken: Literal["then", "else", "none"] = "then" if value else "else"
        context.branches.append(
            Branch(
                table=rows.table,
                condition=self.condition,
                value=value,
                taken=taken if path else "none",
                reason=reason,
            )
        )
        return run_all(path.steps, rows, context) if path else rows


def _decide(operand: Operand) -> bool:
    value = single(operand)
    if value.shape == "rows":
        raise Unevaluable("it has a value for each row; use count, min, max, sum or contains")
    if value.failures and value.result.failed.any():
        raise Unevaluable(f"it {value.failures[0]}")
    if not value.known.all():
        raise Unevaluable("a value that it needs is empty")
    return bool(read_as(value, "boolean").data[0].as_py())


def _evidence(seen: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} is {str(value) or 'empty'}" for name, value in seen.items())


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
    steps: tuple["AnyStep", ...]

    @field_validator("variable")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if name in RESERVED:
            raise ValueError(f"${name} has a meaning already; choose another name")
        return name

    @property
    def names(self) -> set[str]:
        return names_in(self.items) if isinstance(self.items, str) else set()

    def check(self, rows: Rows, context: StepContext) -> None:
        with setting("in"):
            self._values(rows, context)
        check_all(self.steps, rows, self._with(None, context))

    def run(self, rows: Rows, context: StepContext) -> Rows:
        for value in self._values(rows, context):
            _count_run(context)
            rows = run_all(self.steps, rows, self._with(value, context))
        return rows

    def _with(self, value: "Operand | None", context: StepContext) -> StepContext:
        return replace(context, bound={**context.bound, self.variable: value})

    def _values(self, rows: Rows, context: StepContext) -> list[Operand]:
        if not isinstance(self.items, str):
            return [from_yaml(item) for item in self.items]
        operand = context.evaluation(self.items, rows).for_table()
        if isinstance(operand, list):
            return operand
        if isinstance(operand, Value) and operand.shape != "one":
            cells = good_cells(operand, rows) if operand.shape == "rows" else operand
            firsts = totals.first_of_each(cells)[0][: MOST_RUNS + 1]
            return [cells.take(np.array([at]), "one") for at in firsts]
        if isinstance(operand, Value) and operand.spelling is not None and parse(self.items).path:
            return typed_list(operand.spelling)
        raise Unevaluable(f"`{self.items}` is not a list or a column")


class AnyStep(Model):
    """One step, under its name. The fields are the registry of steps."""

    model_config = ConfigDict(json_schema_extra={"minProperties": 1, "maxProperties": 1})

    execute_if: ExecuteIf | None = Field(None, alias="executeIf")
    for_each: ForEach | None = Field(None, alias="forEach")
    filter: Filter | None = None
    calculate: Calculate | None = None
    impute: Impute | None = None
    cube: Cube | None = None
    log: Log | None = None
    halt: Halt | None = None

    @property
    def name(self) -> str:
        return next(iter(self._given()))

    @property
    def step(self) -> Step:
        return self._given()[self.name]

    def _given(self) -> dict[str, Step]:
        fields = type(self).model_fields
        return {fields[key].alias or key: step for key, step in self if step is not None}

    @model_validator(mode="before")
    @classmethod
    def _is_bounded(cls, given: Any) -> Any:
        """Limit the nesting before inner steps are read: YAML aliases can make it endless."""
        if not isinstance(given, dict | cls):
            raise ValueError(_FORM)
        level, total = [given], 0
        for _ in range(DEEPEST):
            level = [inner for entry in level for inner in _inner_entries(entry)]
            if (total := total + len(level)) > MOST_STEPS:
                raise ValueError(f"this step holds over {MOST_STEPS:,} others; use forEach")
            if not level:
                return given
        raise ValueError(f"steps are nested over {DEEPEST} deep; join conditions with &&")

    @model_validator(mode="after")
    def _is_one_step(self) -> Self:
        if len(self._given()) != 1:
            raise ValueError(f"{_FORM}; start each with a dash")
        return self


def _inner_entries(entry: Any) -> list[Any]:
    holders = [*_inside(entry), *(path for step in _inside(entry) for path in _inside(step))]
    lists = [holder.get("steps") for holder in holders]
    return [inner for steps in lists if isinstance(steps, list | tuple) for inner in steps]


def _inside(settings: Any) -> list[dict[Any, Any]]:
    values = settings.values() if isinstance(settings, dict) else ()
    return [value for value in values if isinstance(value, dict)]


# These two name `AnyStep` before it exists.
StepList.model_rebuild()
ForEach.model_rebuild()


def check_all(entries: Sequence[AnyStep], rows: Rows, context: StepContext) -> None:
    for position, entry in enumerate(entries):
        with setting("steps", position, entry.name):
            entry.step.check(rows, context)


def run_all(entries: Sequence[AnyStep], rows: Rows, context: StepContext) -> Rows:
    for entry in entries:
        try:
            _count_run(context)
            rows = entry.step.run(rows, context)
        except Unevaluable as fault:
            message = f"The {entry.name} step of {rows.table} cannot run: {_sentence(fault)}"
            raise Halted(message, rows) from None
    return rows


def _count_run(context: StepContext) -> None:
    if next(context.runs) >= MOST_RUNS:
        raise Unevaluable(f"steps would run over {MOST_RUNS:,} times; loop over fewer values")


def _sentence(fault: Exception) -> str:
    return str(fault) if str(fault).endswith((".", "?")) else f"{fault}."
