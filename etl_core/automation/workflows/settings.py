"""The settings that every section and item takes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BeforeValidator, StrictBool, model_validator

from etl_core.automation.workflows.scripts import Script, Sql
from etl_core.model import Misplaced, Model, Name, Regex

if TYPE_CHECKING:
    from etl_core.automation.workflows.scope import Scope

Names = Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""One, or a list."""


@dataclass(frozen=True)
class Frame:
    """What stands around the main work of a step."""

    connection: str | None = None
    before: Script = ()
    condition: Script = ()
    condition_key: str = "condition"
    condition_msg: str | None = None
    after: Script = ()
    pattern: str | None = None
    handler: Script = ()


class Common(Model):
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

    @property
    def frame(self) -> Frame:
        return Frame(
            before=self.before_sql,
            condition=self.condition,
            condition_msg=self.condition_msg,
            after=self.after_sql,
            pattern=self.on_err_patt,
            handler=self.on_err_sql,
        )

    @property
    def connections(self) -> dict[str, str]:
        """Each that is named here, by its key."""
        return {key: name for key, name in self if key.endswith(("connection", "_conn")) and name}

    @property
    def own_file(self) -> str | None:
        return self.file

    @model_validator(mode="after")
    def _handlers_are_whole(self) -> Self:
        for pattern in (key for key in type(self).model_fields if key.endswith("_patt")):
            handler = pattern.replace("_patt", "_sql")
            for given, other in ((pattern, handler), (handler, pattern)):
                if getattr(self, given) and not getattr(self, other):
                    raise Misplaced(f'"{given}" needs "{other}" beside it', given)
        return self


class SectionSettings(Common):
    runs_as: str | None = None


class Item(Common):
    """Each kind of section has its own."""

    def run(self, scope: "Scope") -> None:
        raise NotImplementedError
