"""`REQUIRES`: another file's named blocks. They are found when the workflow is read."""

from etl_core.model import Name
from etl_core.workflows.scope import Scope
from etl_core.workflows.settings import Item


class Requires(Item):
    path: Name

    def run(self, scope: Scope) -> None:
        scope.act("require", self.frame, lambda: f"The blocks of {self.path} are available.")
