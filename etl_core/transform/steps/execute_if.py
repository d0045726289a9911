from typing import TYPE_CHECKING, Literal

from pydantic import Field

from etl_core.model import Model
from etl_core.results.report import Branch
from etl_core.results.rows import Rows
from etl_core.transform.expressions.evaluation import Evaluation
from etl_core.transform.expressions.syntax import Expression
from etl_core.transform.expressions.values import FAULTS, Unevaluable, read_as, single
from etl_core.transform.steps.step import Context, Step, check_all, run_all, sentence, setting

if TYPE_CHECKING:
    from etl_core.transform.steps.entry import Entry


class Path(Model):
    steps: tuple["Entry", ...] = ()


class ExecuteIf(Step):
    """Runs one of two lists of steps."""

    condition: Expression
    """True or false for the table as a whole."""
    then: Path | None = None
    otherwise: Path | None = Field(None, alias="else")

    def check(self, rows: Rows, context: Context) -> None:
        for key, path in {"then": self.then, "else": self.otherwise}.items():
            with setting(key):
                check_all(path.steps if path else (), rows, context)

    def run(self, rows: Rows, context: Context) -> Rows:
        evaluation = context.evaluation(self.condition, rows)
        try:
            value, reason = _decide(evaluation), _evidence(evaluation)
        except Unevaluable as fault:
            value, reason = None, sentence(fault)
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


def _decide(evaluation: Evaluation) -> bool:
    value = single(evaluation.for_table())
    if value.shape == "rows":
        raise Unevaluable("it has a value for each row; use count, min, max, sum or contains")
    if value.faults.any():
        raise Unevaluable(f"it {FAULTS[value.faults[0]]}")
    if not value.known.all():
        raise Unevaluable("a value that it needs is empty")
    return bool(read_as(value, "boolean").data[0].as_py())


def _evidence(evaluation: Evaluation) -> str:
    return ", ".join(
        f"{name} is {str(value) or 'empty'}" for name, value in evaluation.seen.items()
    )
