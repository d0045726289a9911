"""`DATA_QUALITY`: counts faults, tries the fix, and fails on those that remain."""

import math
from decimal import Decimal

from etl_core.automation.workflows.faults import Failed
from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.scripts import Sql
from etl_core.automation.workflows.settings import Item
from etl_core.automation.workflows.transaction import Transaction, column_of, told
from etl_core.wording import counted


class DataQuality(Item):
    query: Sql
    fix_quality_err: Sql = ()

    def run(self, scope: Scope) -> None:
        scope.step("check", self.frame, self._check)

    def _check(self, transaction: Transaction) -> str:
        if not (found := self._total(transaction)):
            return "Found no faults."
        faults = counted(found, "fault")
        if not self.fix_quality_err:
            raise Failed(f"Found {faults}.")
        transaction.run(self.fix_quality_err)
        if left := self._total(transaction):
            raise Failed(f"Found {faults}. The fix left {left:,}, and was rolled back.")
        return f"Found {faults}, and the fix left none."

    def _total(self, transaction: Transaction) -> int:
        found = transaction.query(self.query)
        totals = found[0].to_pylist() if found.num_columns == 1 else column_of(found, "total")
        if totals == [None]:  # a sum over no rows
            return 0
        if not totals or len(totals) > 1 or type(totals[0]) not in (int, float, Decimal):
            raise Failed(f"The query must return one number as total, and returned {told(found)}.")
        return max(math.ceil(Decimal(totals[0])), 0)
