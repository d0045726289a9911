"""`ETL`: up to three steps, each a transaction of its own."""

from operator import methodcaller
from typing import Any

from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.scripts import Sql
from etl_core.automation.workflows.settings import Frame, Item
from etl_core.model import Name, Regex

_STEPS = ("extract", "transform", "load")


class Etl(Item):
    extract_conn: Name | None = None
    extract_before_sql: Sql = ()
    extract_condition: Sql = ()
    extract_condition_msg: str | None = None
    extract_sql: Sql = ()
    extract_after_sql: Sql = ()
    extract_on_err_match_patt: Regex | None = None
    extract_on_err_match_sql: Sql = ()

    transform_conn: Name | None = None
    transform_before_sql: Sql = ()
    transform_condition: Sql = ()
    transform_condition_msg: str | None = None
    transform_sql: Sql = ()
    transform_after_sql: Sql = ()
    transform_on_err_match_patt: Regex | None = None
    transform_on_err_match_sql: Sql = ()

    load_conn: Name | None = None
    load_before_sql: Sql = ()
    load_condition: Sql = ()
    load_condition_msg: str | None = None
    load_sql: Sql = ()
    load_after_sql: Sql = ()
    load_on_err_match_patt: Regex | None = None
    load_on_err_match_sql: Sql = ()

    def run(self, scope: Scope) -> None:
        def steps() -> None:
            for step in _STEPS:
                frame, sql = self._frame(step), getattr(self, f"{step}_sql")
                if sql or frame.before or frame.after:
                    scope.step(step, frame, methodcaller("run", sql))

        scope.around(str(scope.item), self.frame, steps)

    def _frame(self, step: str) -> Frame:
        def own(key: str) -> Any:
            return getattr(self, f"{step}_{key}")

        return Frame(
            connection=own("conn"),
            before=own("before_sql"),
            condition=own("condition"),
            condition_key=f"{step}_condition",
            condition_msg=own("condition_msg") or self.condition_msg,
            after=own("after_sql"),
            pattern=own("on_err_match_patt") or self.on_err_patt,
            handler=own("on_err_match_sql") or self.on_err_sql,
        )
