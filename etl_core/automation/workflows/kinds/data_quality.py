"""`DATA_QUALITY`: counts faults, tries the fix, and fails on those that remain."""

import math
from decimal import Decimal

from etl_core.automation.workflows.context import WorkflowContext, WorkflowItem
from etl_core.automation.workflows.faults import StepFailed
from etl_core.automation.workflows.scripts import Sql
from etl_core.automation.workflows.transaction import Transaction, column_of, describe
from etl_core.wording import counted


class DataQuality(WorkflowItem):
    query: Sql
    fix_quality_err: Sql = ()

    def run(self, context: WorkflowContext) -> None:
        context.sql_step("check", self, self._check)

    def _check(self, transaction: Transaction) -> str:
        if not (total := self._total(transaction)):
            return "Found no faults."
        faults = counted(total, "fault")
        if not self.fix_quality_err:
            raise StepFailed(f"Found {faults}.")
        transaction.run(self.fix_quality_err)
        if left := self._total(transaction):
            raise StepFailed(f"Found {faults}. The fix left {left:,}, and was rolled back.")
        return f"Found {faults}, and the fix left none."

    def _total(self, transaction: Transaction) -> int:
        result = transaction.query(self.query)
        totals = result[0].to_pylist() if result.num_columns == 1 else column_of(result, "total")
        if totals == [None]:  # a sum over no rows
            return 0
        if not totals or len(totals) > 1 or type(totals[0]) not in (int, float, Decimal):
            raise StepFailed(
                f"The query must return one number as total, and returned {describe(result)}."
            )
        return max(math.ceil(Decimal(totals[0])), 0)
