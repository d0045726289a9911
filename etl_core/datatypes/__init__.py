"""The types of a job's columns. A type parses cells and knows nothing of where they are."""

from typing import Annotated

from pydantic import Field

from etl_core.datatypes.boolean import Boolean
from etl_core.datatypes.column import Column, Parsed, Spelling
from etl_core.datatypes.date import Date
from etl_core.datatypes.datetime import Datetime
from etl_core.datatypes.decimal import Decimal
from etl_core.datatypes.duration import Duration
from etl_core.datatypes.float import Float
from etl_core.datatypes.integer import Integer
from etl_core.datatypes.text import Text
from etl_core.datatypes.time import Time
from etl_core.datatypes.uuid import Uuid

AnyColumn = Annotated[
    Text | Integer | Decimal | Float | Boolean | Date | Datetime | Time | Duration | Uuid,
    Field(discriminator="type"),
]
NUMBER_TYPES = ("integer", "decimal", "float")

__all__ = ["NUMBER_TYPES", "AnyColumn", "Column", "Decimal", "Parsed", "Spelling", "Text"]
