"""`SCRIPTS`: any SQL."""

from etl_core.workflows.scope import Scope
from etl_core.workflows.scripts import Sql
from etl_core.workflows.settings import Item


class Scripts(Item):
    script_sql: Sql = ()

    def run(self, scope: Scope) -> None:
        scope.step("script", self.frame, lambda transaction: transaction.run(self.script_sql))
