"""`ETL`, `SCRIPTS` and `REQUIRES`: the kinds that only run or lend SQL."""

from operator import methodcaller
from typing import Any

from etl_core.automation.workflows.context import WorkflowContext, WorkflowItem
from etl_core.automation.workflows.scripts import Sql
from etl_core.automation.workflows.settings import AfterHandler, CommonSettings
from etl_core.model import Name, Regex


class Etl(WorkflowItem):
    """Up to three steps, each a transaction of its own."""

    extract_conn: Name | None = None
    extract_before_sql: Sql = ()
    extract_condition: Sql = ()
    extract_condition_msg: str | None = None
    extract_sql: Sql = ()
    extract_after_sql: Sql = ()
    extract_on_err_match_patt: Regex | None = None
    extract_on_err_match_sql: Sql = ()
    extract_on_err_then: AfterHandler | None = None

    transform_conn: Name | None = None
    transform_before_sql: Sql = ()
    transform_condition: Sql = ()
    transform_condition_msg: str | None = None
    transform_sql: Sql = ()
    transform_after_sql: Sql = ()
    transform_on_err_match_patt: Regex | None = None
    transform_on_err_match_sql: Sql = ()
    transform_on_err_then: AfterHandler | None = None

    load_conn: Name | None = None
    load_before_sql: Sql = ()
    load_condition: Sql = ()
    load_condition_msg: str | None = None
    load_sql: Sql = ()
    load_after_sql: Sql = ()
    load_on_err_match_patt: Regex | None = None
    load_on_err_match_sql: Sql = ()
    load_on_err_then: AfterHandler | None = None

    def run(self, context: WorkflowContext) -> None:
        def steps() -> None:
            for step in ("extract", "transform", "load"):
                settings, sql = self._settings_of(step), getattr(self, f"{step}_sql")
                if sql or settings.before_sql or settings.after_sql:
                    context.sql_step(step, settings, methodcaller("run", sql), f"{step}_")

        context.around(str(context.item), self, steps)

    def _settings_of(self, step: str) -> CommonSettings:
        """Return a step's settings under their common names. It inherits the item's handler."""

        def setting(key: str) -> Any:
            return getattr(self, f"{step}_{key}")

        inherited_then = None if setting("on_err_match_patt") else self.on_err_then
        return CommonSettings.model_construct(
            connection=setting("conn"),
            before_sql=setting("before_sql"),
            condition=setting("condition"),
            condition_msg=setting("condition_msg") or self.condition_msg,
            after_sql=setting("after_sql"),
            on_err_patt=setting("on_err_match_patt") or self.on_err_patt,
            on_err_sql=setting("on_err_match_sql") or self.on_err_sql,
            on_err_then=setting("on_err_then") or inherited_then,
        )


class Scripts(WorkflowItem):
    script_sql: Sql = ()

    def run(self, context: WorkflowContext) -> None:
        context.sql_step("script", self, methodcaller("run", self.script_sql))


class Requires(WorkflowItem):
    """Lends another file's named blocks, which are found when the workflow is read."""

    path: Name

    def run(self, context: WorkflowContext) -> None:
        context.plain_step("require", self, lambda: f"The blocks of {self.path} are available.")
