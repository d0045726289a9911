"""The text of a `log` or a `halt`."""

import re
from typing import Annotated

from pydantic import Field

from etl_core.transform.expressions.syntax import NAME
from etl_core.transform.expressions.values import Unevaluable, Value
from etl_core.transform.expressions.variables import Variables

Message = Annotated[
    str,
    Field(min_length=1, description="A variable such as $extras.region is filled in."),
]


def filled_in(message: str, variables: Variables) -> str:
    """Whatever is not a variable with one value stays as it is written, such as $5 or $US."""

    def fill(match: re.Match[str]) -> str:
        try:
            found = variables.get(match[1].split("."))
        except Unevaluable:
            return match[0]
        return str(found) if isinstance(found, Value) and found.shape == "one" else match[0]

    return re.sub(rf"\$({NAME}(?:\.\w+)*)", fill, message)
