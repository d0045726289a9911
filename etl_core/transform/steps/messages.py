"""The steps that tell the person something: `log` and `halt`."""

import re
from typing import Annotated, Literal

from pydantic import Field

from etl_core.results.rows import Rows
from etl_core.transform.expressions.syntax import NAME
from etl_core.transform.expressions.values import Unevaluable, Value
from etl_core.transform.expressions.variables import Variables
from etl_core.transform.steps.step import Halted, Step, StepContext

Message = Annotated[
    str,
    Field(min_length=1, description="A variable such as $extras.region is filled in."),
]
_OPENINGS = {"warning": "Warning: ", "error": "Error: "}


class Log(Step):
    """Adds a notice, which blocks nothing."""

    level: Literal["debug", "info", "warning", "error"] = "info"
    message: Message

    def run(self, rows: Rows, context: StepContext) -> Rows:
        message = _filled_in(self.message, context.variables(rows))
        return rows.note("step_remark", _OPENINGS.get(self.level, "") + message)


class Halt(Step):
    """Stops the load. Nothing is written."""

    message: Message = "A step of this job stopped the load."

    def run(self, rows: Rows, context: StepContext) -> Rows:
        raise Halted(_filled_in(self.message, context.variables(rows)), rows)


def _filled_in(message: str, variables: Variables) -> str:
    """Fill in the variables that have one value. Anything else stays, such as $5 or $US."""

    def fill(match: re.Match[str]) -> str:
        try:
            value = variables.get(match[1].split("."))
        except Unevaluable:
            return match[0]
        return str(value) if isinstance(value, Value) and value.shape == "one" else match[0]

    return re.sub(rf"\$({NAME}(?:\.\w+)*)", fill, message)
