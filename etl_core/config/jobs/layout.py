"""A table's settings for workbooks that are not one tidy table."""

from pydantic import Field, field_validator

from etl_core.model import Model, Name, Regex
from etl_core.read.types.column import Word
from etl_core.tabular.addresses import split_address


class Sheets(Model):
    match: Word = "*"
    """A wildcard for the names of visible sheets."""
    excepted: tuple[Word, ...] = Field((), alias="except")
    """Names or wildcards to leave out."""


class RowMatch(Model):
    column: Name
    matches: Regex
    """Searched for in the column's text."""


class Unpivot(Model):
    into: Name
    """The column that takes each grid column's header."""
    value: Name
    """The column that takes the cells beneath."""


class ControlTotal(Model):
    column: Name
    cell: str
    """Where each sheet states the column's sum."""

    @field_validator("cell")
    @classmethod
    def _is_address(cls, cell: str) -> str:
        split_address(cell)
        return cell
