"""What a mode sees of a change set, which itself knows the job and so cannot be imported here."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from etl_core.databases import Target
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Ints, Mask
from etl_core.write.modes.diff_query import Action


class Part(NamedTuple):
    """Rows to write, under the database's column names."""

    positions: Ints
    """Where each is among the file's rows; -1 for a row of the table alone."""
    values: pa.Table


class Changes(Protocol):
    @property
    def target(self) -> Target: ...
    @property
    def rows(self) -> Rows: ...
    @property
    def stamps(self) -> Mapping[str, Any]: ...
    @property
    def written(self) -> list[str]: ...
    @property
    def audited(self) -> list[str]: ...
    def where(self, *actions: Action) -> Mask: ...
    def old(self, *actions: Action) -> pa.Table: ...
    def changed_cells(self, updated: pa.Table) -> dict[str, Mask]: ...
    def part(self, positions: Ints, fields: list[str]) -> Part: ...
