from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import StrictBool, model_validator

from etl_core.model import Misplaced
from etl_core.read.types.column import Column, Parsed, Reader, Spelling, Word, as_it_is
from etl_core.tabular.display import as_excel_text
from etl_core.wording import listed


class Boolean(Column):
    type: Literal["boolean"]
    true_values: tuple[Word, ...] = ("true", "yes", "y", "t", "1")
    """The words for true, in any letter case."""
    false_values: tuple[Word, ...] = ("false", "no", "n", "f", "0")
    """The words for false, in any letter case."""
    allowed: tuple[StrictBool, ...] | None = None

    wanted = "true or false"
    arrow_type: ClassVar = pa.bool_()

    def cause(self, kind: str) -> str:
        return f"expected {listed([*self.true_values, *self.false_values], 12, 'or')}"

    def readers(self) -> Mapping[str, Reader]:
        return {
            "boolean": as_it_is,
            "text": self._from_text,
            "digits": self._from_text,
            "number": lambda numbers, spelling: self._from_text(as_excel_text(numbers), spelling),
        }

    def _from_text(self, text: pa.Array, spelling: Spelling) -> Parsed:
        words = pa.array([*self.true_values, *self.false_values], pa.string())
        position = pc.index_in(pc.utf8_lower(text), pc.utf8_lower(words))
        return Parsed(pc.less(position, len(self.true_values)))

    @model_validator(mode="after")
    def _words_differ(self) -> Self:
        both = {w.lower() for w in self.true_values} & {w.lower() for w in self.false_values}
        if both:
            raise Misplaced(f'"{min(both)}" cannot mean both true and false', "true_values")
        return self
