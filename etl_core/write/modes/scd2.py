import datetime as dt
from collections.abc import Iterator, Mapping
from typing import Literal

from etl_core.model import Misplaced, Name
from etl_core.read.types import Column
from etl_core.write.modes.diff_query import Action, DiffQuery, Labels
from etl_core.write.modes.mode import Mode


class Scd2(Mode):
    """Keeps history: an update closes the old version and opens a new one, a deletion closes it."""

    mode: Literal["scd2"]
    valid_from: Name = "valid_from"
    valid_to: Name = "valid_to"
    active_until: dt.datetime | None = None
    """Marks an open version, in place of null."""
    boundary: dt.datetime | None = None
    """The moment of change. By default, the run's start."""

    takes = ("source_filter", "destination_scope", "merge_key", "hard_delete", "row_version")
    matches = True
    updates = True

    @property
    def removes(self) -> bool:
        return True

    @property
    def privileges(self) -> list[str]:
        return ["SELECT", "INSERT", "UPDATE"]

    def labels(self, diff: DiffQuery) -> Iterator[Labels]:
        changed = ~diff.gone & diff.changed(self.row_version)
        yield diff.file_rows(
            (diff.absent, Action.INSERT),
            (diff.gone & diff.in_scope & diff.not_older(self.row_version), Action.DELETE),
            (changed & diff.in_scope, Action.UPDATE),
            (changed, Action.OUT_OF_SCOPE),
        )
        yield diff.deletions(diff.missing)

    def verify(self, columns: Mapping[str, Column]) -> None:
        super().verify(columns)
        for name in (self.valid_from, self.valid_to):
            if name in columns or self.valid_from == self.valid_to:
                raise Misplaced(f'scd2 fills "{name}" itself; give it a column of its own', "mode")
