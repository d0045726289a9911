"""`REQUIRES`: another file's named blocks. They are found when the workflow is read."""

from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.settings import Item
from etl_core.model import Name


class Requires(Item):
    path: Name

    def run(self, scope: Scope) -> None:
        scope.act("require", self.frame, lambda: f"The blocks of {self.path} are available.")
