"""One entry in a list of steps. Its fields are the registry of steps."""

from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from etl_core.model import Model
from etl_core.transform.steps.calculate import Calculate
from etl_core.transform.steps.cube import Cube
from etl_core.transform.steps.execute_if import ExecuteIf, Path
from etl_core.transform.steps.filter import Filter
from etl_core.transform.steps.for_each import ForEach
from etl_core.transform.steps.halt import Halt
from etl_core.transform.steps.impute import Impute
from etl_core.transform.steps.log import Log
from etl_core.transform.steps.step import Step

DEEPEST = 16
MOST_STEPS = 1_000
_SHAPE = "a step is one name with its settings, such as filter: {where: status = open}"


class Entry(Model):
    """One step, under its name."""

    model_config = ConfigDict(json_schema_extra={"minProperties": 1, "maxProperties": 1})

    execute_if: ExecuteIf | None = Field(None, alias="executeIf")
    for_each: ForEach | None = Field(None, alias="forEach")
    filter: Filter | None = None
    calculate: Calculate | None = None
    impute: Impute | None = None
    cube: Cube | None = None
    log: Log | None = None
    halt: Halt | None = None

    @property
    def name(self) -> str:
        return next(iter(self._given()))

    @property
    def step(self) -> Step:
        return self._given()[self.name]

    def _given(self) -> dict[str, Step]:
        fields = type(self).model_fields
        return {fields[key].alias or key: step for key, step in self if step is not None}

    @model_validator(mode="before")
    @classmethod
    def _is_bounded(cls, given: Any) -> Any:
        """Before any inner step is read: YAML aliases can make a few lines endless."""
        if not isinstance(given, dict | cls):
            raise ValueError(_SHAPE)
        level, total = [given], 0
        for _ in range(DEEPEST):
            level = [inner for entry in level for inner in _inner_entries(entry)]
            if (total := total + len(level)) > MOST_STEPS:
                raise ValueError(f"this step holds over {MOST_STEPS:,} others; use forEach")
            if not level:
                return given
        raise ValueError(f"steps are nested over {DEEPEST} deep; join conditions with &&")

    @model_validator(mode="after")
    def _is_one_step(self) -> Self:
        if len(self._given()) != 1:
            raise ValueError(f"{_SHAPE}; start each with a dash")
        return self


def _inner_entries(entry: Any) -> list[Any]:
    holders = [*_inside(entry), *(path for step in _inside(entry) for path in _inside(step))]
    lists = [holder.get("steps") for holder in holders]
    return [inner for steps in lists if isinstance(steps, list | tuple) for inner in steps]


def _inside(settings: Any) -> list[dict[Any, Any]]:
    values = settings.values() if isinstance(settings, dict) else ()
    return [value for value in values if isinstance(value, dict)]


# These hold entries in their turn, and could not import the name.
for _model in (Path, ForEach):
    _model.model_rebuild(_types_namespace={"Entry": Entry})
