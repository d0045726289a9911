from collections.abc import Iterator
from typing import Literal

from etl_core.modes.mode import Mode
from etl_core.modes.scene import Action, Labels, Scene


class InsertOnly(Mode):
    """Inserts new keys, and leaves the others as they are."""

    mode: Literal["insert-only"]

    takes = ("source_filter", "hard_delete", "destination_scope")
    matches = True

    def labels(self, scene: Scene) -> Iterator[Labels]:
        yield scene.file_rows(
            (scene.absent, Action.INSERT), (scene.gone & scene.in_scope, Action.DELETE)
        )
