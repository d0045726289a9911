"""The settings that every section and item takes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, StrictBool, model_validator

from etl_core.automation.workflows.scripts import Sql
from etl_core.model import Misplaced, Model, Name, Regex

Names = Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""One, or a list."""
AfterHandler = Literal["retry", "continue", "stop"]


class CommonSettings(Model):
    description: str = ""
    active: StrictBool = True
    connection: Name | None = None
    table: Name | None = None
    file: Name | None = None
    condition: Sql = ()
    condition_msg: str | None = None
    before_sql: Sql = ()
    after_sql: Sql = ()
    on_err_patt: Regex | None = None
    on_err_sql: Sql = ()
    on_err_then: AfterHandler | None = None

    @property
    def connections(self) -> dict[str, str]:
        """The connections that are named here, by their keys."""
        return {key: name for key, name in self if key.endswith(("connection", "_conn")) and name}

    @property
    def named_file(self) -> str | None:
        """The setting that <fname> stands for."""
        return self.file

    @model_validator(mode="after")
    def _handlers_are_whole(self) -> Self:
        for pattern in (key for key in type(self).model_fields if key.endswith("_patt")):
            handler = pattern.replace("_patt", "_sql")
            for given, other in ((pattern, handler), (handler, pattern)):
                if getattr(self, given) and not getattr(self, other):
                    raise Misplaced(f'"{given}" needs "{other}" beside it', given)
            then = pattern.replace("_match", "").replace("_patt", "_then")
            if then in self.model_fields_set and not (getattr(self, pattern) or self.on_err_patt):
                raise Misplaced(f'"{then}" needs "{pattern}" and "{handler}" beside it', then)
        return self


class SectionSettings(CommonSettings):
    runs_as: str | None = None
