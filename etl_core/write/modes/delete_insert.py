from typing import Any, Literal

from etl_core.databases import Sql
from etl_core.model import Misplaced
from etl_core.write.modes.diff_query import DiffQuery
from etl_core.write.modes.mode import Mode


class DeleteInsert(Mode):
    """Deletes the rows that match the file on `key` or `merge_key`, then inserts the file's."""

    mode: Literal["delete-insert"]

    takes = ("source_filter", "destination_scope", "merge_key", "hard_delete")

    @property
    def removes(self) -> bool:
        return True

    @property
    def removes_missing(self) -> bool:
        return bool(self.merge_key)

    def deletions(self, diff: DiffQuery) -> list[Sql]:
        # Two conditions and not an OR, so that each can use an index.
        if not self.key:
            return [diff.in_merge_key]
        return [diff.in_file, diff.missing] if self.merge_key else [diff.in_file]

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if not (self.key or self.merge_key):
            raise Misplaced("delete-insert needs a key or a merge_key", "mode")
