from typing import Literal

from etl_core.write.modes.diff_query import Action, DiffQuery, Labels
from etl_core.write.modes.mode import Mode


class InsertOnly(Mode):
    """Inserts new keys, and leaves the others as they are."""

    mode: Literal["insert-only"]

    takes = ("source_filter", "hard_delete", "destination_scope")
    matches = True

    def labels(self, diff: DiffQuery) -> Labels:
        return diff.file_rows(
            (diff.absent, Action.INSERT), (diff.gone & diff.in_scope, Action.DELETE)
        )
