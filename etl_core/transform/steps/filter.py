from etl_core.results.rows import Rows
from etl_core.tabular.arrays import to_mask
from etl_core.transform.expressions.evaluation import Evaluation, Expression
from etl_core.transform.expressions.values import Value, read_as
from etl_core.transform.steps.step import Step, StepContext, note_absent, setting
from etl_core.transform.steps.storing import reject_faults


class Filter(Step):
    """Keeps the rows that match. The others count as absent from the file."""

    where: Expression

    def check(self, rows: Rows, context: StepContext) -> None:
        with setting("where"):
            _matches(context.evaluation(self.where, rows))

    def run(self, rows: Rows, context: StepContext) -> Rows:
        evaluation = context.evaluation(self.where, rows)
        matches = _matches(evaluation).for_rows(len(rows))
        subject = f"the filter `{self.where}`"
        rows = note_absent(rows, evaluation.columns(), subject)
        rows = reject_faults(rows, matches, ~rows.rejected, "broken_rule", None, subject)
        return rows.skip(~to_mask(matches.data))


def _matches(evaluation: Evaluation) -> Value:
    evaluation.refuse_typos(constants=True)
    return read_as(evaluation.for_rows(), "boolean")
