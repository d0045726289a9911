"""`SCRIPTS`: any SQL."""

from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.scripts import Sql
from etl_core.automation.workflows.settings import Item


class Scripts(Item):
    script_sql: Sql = ()

    def run(self, scope: Scope) -> None:
        scope.step("script", self.frame, lambda transaction: transaction.run(self.script_sql))
