from pydantic import Field

from etl_core.model import Name
from etl_core.results.private_names import instants_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Mask
from etl_core.transform.expressions.expression import Expression, names_in, parse
from etl_core.transform.expressions.values import Unevaluable, Value
from etl_core.transform.steps.step import Step, StepContext, note_absent, setting
from etl_core.transform.steps.storing import admitted, store, with_faulty
from etl_core.wording import did_you_mean


class Calculate(Step):
    """Sets columns, one after another."""

    assign: dict[Name, Expression] = Field(min_length=1)
    """An expression for each column. A new column is declared with computed: true."""

    @property
    def names(self) -> set[str]:
        return set(self.assign).union(*map(names_in, self.assign.values()))

    def check(self, rows: Rows, context: StepContext) -> None:
        context.assigned.update(self.assign)
        for name in self.assign:
            with setting("assign", name):
                self._value(name, rows, context)

    def run(self, rows: Rows, context: StepContext) -> Rows:
        good = ~rows.rejected
        for name in self.assign:
            rows = self._set(name, rows, good, context)
        return rows

    def _value(self, name: str, rows: Rows, context: StepContext) -> Value:
        inputs = context.inputs
        if name not in inputs.columns:
            remedy = did_you_mean(name, inputs.columns) or " Add it there, with computed: true."
            raise Unevaluable(f'"{name}" is not among the columns.{remedy}')
        value = context.evaluation(self.assign[name], rows).for_rows()
        return admitted(value, name, inputs)

    def _set(self, name: str, rows: Rows, good: Mask, context: StepContext) -> Rows:
        value = self._value(name, rows, context).for_rows(len(rows))
        sources = context.evaluation(self.assign[name], rows).columns()
        rows = note_absent(rows, sources, f"the calculation of {name}")
        if name not in rows and not value.known.any() and not value.result.failed.any():
            return rows  # so that the load still leaves this optional column alone
        # What is worked out from an unreadable cell is unknown, and that cell has the error.
        unsound = rows.is_faulty(*sources)
        subject, marked = f"`{self.assign[name]}`", with_faulty(rows, name, unsound)
        result = store(marked, name, value, context.inputs, subject, good & ~unsound)
        # A plain copy keeps the offsets, which tell the two halves of a repeated hour apart.
        offsets = (
            instants_of(sources[0]) if sources and not parse(self.assign[name]).children else ""
        )
        if offsets in rows and context.inputs.column(name).type == "datetime":
            return result.with_column(instants_of(name), rows[offsets])
        return result
