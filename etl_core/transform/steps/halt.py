from etl_core.results.rows import Rows
from etl_core.transform.steps.message import Message, filled_in
from etl_core.transform.steps.step import Context, Halted, Step


class Halt(Step):
    """Stops the load. Nothing is written."""

    message: Message = "A step of this job stopped the load."

    def run(self, rows: Rows, context: Context) -> Rows:
        raise Halted(filled_in(self.message, context.variables(rows)), rows)
