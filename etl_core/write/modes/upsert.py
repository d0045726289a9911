from typing import Any, Literal

from pydantic import StrictBool

from etl_core.databases import Sql
from etl_core.model import Misplaced
from etl_core.write.modes.diff_query import Action, DiffQuery, Labels
from etl_core.write.modes.mode import Mode


class Upsert(Mode):
    """Inserts new keys and updates changed rows."""

    mode: Literal["upsert"]
    delete_missing: StrictBool = False
    """Also delete the keys that the file lacks."""

    takes = ("source_filter", "destination_scope", "merge_key", "hard_delete", "row_version")
    matches = True
    updates = True

    @property
    def removes(self) -> bool:
        return self.delete_missing

    def labels(self, diff: DiffQuery) -> Labels:
        return diff.file_rows(
            (diff.absent, Action.INSERT),
            (diff.gone & diff.in_scope & diff.not_older(self.row_version), Action.DELETE),
            (~diff.gone & diff.changed(self.row_version), Action.UPDATE),
        )

    def deletions(self, diff: DiffQuery) -> list[Sql]:
        return [diff.missing] if self.delete_missing else []

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.merge_key and not self.delete_missing:
            raise Misplaced("merge_key does nothing here without delete_missing: true", "merge_key")
