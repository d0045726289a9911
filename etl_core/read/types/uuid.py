import uuid
from collections.abc import Mapping
from typing import ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc

from etl_core.read.types.column import Column, Parsed, Reader, Spelling
from etl_core.tabular.arrays import join, matches, only

_HEX = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}"


class Uuid(Column):
    type: Literal["uuid"]
    allowed: tuple[uuid.UUID, ...] | None = None

    wanted = "a UUID such as 123e4567-e89b-12d3-a456-426614174000"
    arrow_type: ClassVar = pa.string()

    def readers(self) -> Mapping[str, Reader]:
        return {"text": _from_text}

    def allowed_values(self) -> pa.Array:
        return pa.array([str(value) for value in self.allowed or ()], pa.string())


def _from_text(text: pa.Array, spelling: Spelling) -> Parsed:
    text = pc.ascii_lower(text)
    valid = matches(text, rf"(?:urn:uuid:)?(?:{_HEX})|\{{(?:{_HEX})\}}")
    bare = pc.replace_substring(pc.ascii_trim(text, "{}"), "urn:uuid:", "")
    bare = pc.replace_substring(bare, "-", "")
    parts = [pc.utf8_slice_codeunits(bare, *at) for at in [(0, 8), (8, 12), (12, 16), (16, 20)]]
    dashed = [piece for part in parts for piece in (part, "-")]
    return Parsed(only(join(*dashed, pc.utf8_slice_codeunits(bare, 20)), valid))
