from typing import Literal

from etl_core.write.modes.mode import Mode


class Append(Mode):
    """Inserts every row. A key that the table has already is found with the other refusals."""

    mode: Literal["append"] = "append"

    takes = ("source_filter",)
