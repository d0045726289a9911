"""Waits for a busy database in short turns.

A run that stood in a lock's queue would stall every writer behind it. So the database gives up
after a moment, and the run lets go of everything, pauses, and tries again.
"""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from etl_core.errors import DatabaseBusy
from etl_core.ledger.run import Phase
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.wording import counted, listed

T = TypeVar("T")
Progress = Callable[[Phase], None]
_PAUSE_SECONDS = 1.5


def silently(*progress: object) -> None:
    """For callers who show no progress."""


def in_turns(
    folder: WorkspaceFolder,
    attempt: Callable[[], T],
    progress: Progress = silently,
    tables: Iterable[object] = (),
) -> T:
    """Make attempts until one is not busy. Raises `DatabaseBusy` past `limits.wait_seconds`."""
    deadline, start = None, time.monotonic()
    while True:
        try:
            return attempt()
        except DatabaseBusy as error:
            deadline = deadline or time.monotonic() + folder.settings.limits.wait_seconds
            if (left := deadline - time.monotonic()) <= 0:
                waited = counted(round(time.monotonic() - start), "second")
                wanted = listed(list(map(str, tables))) or "the database"
                raise DatabaseBusy(f"Waited {waited} for {wanted}. {error}") from None
            progress("busy")
            time.sleep(min(_PAUSE_SECONDS, left))
