from typing import Literal

from etl_core.results.rows import Rows
from etl_core.transform.steps.message import Message, filled_in
from etl_core.transform.steps.step import Context, Step

_OPENINGS = {"warning": "Warning: ", "error": "Error: "}


class Log(Step):
    """Adds a notice, which blocks nothing."""

    level: Literal["debug", "info", "warning", "error"] = "info"
    message: Message

    def run(self, rows: Rows, context: Context) -> Rows:
        message = filled_in(self.message, context.variables(rows))
        return rows.note("step_remark", _OPENINGS.get(self.level, "") + message)
