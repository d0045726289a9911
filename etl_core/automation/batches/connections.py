"""Holds the connections across files, and lets go of them often enough for others to get in."""

import time
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from etl_core.databases import connect
from etl_core.databases.duckdb.database import DuckDB
from etl_core.errors import DatabaseUnavailable
from etl_core.results.problems import Problem
from etl_core.runs.waiting import in_turns
from etl_core.runs.workspace_folder import WorkspaceFolder

_HOLD_SECONDS = 3.0  # each time that DuckDB is closed, it writes a checkpoint
_IDLE_SECONDS = 0.5
_PAUSE_SECONDS = 0.025  # longer than those who wait for DuckDB take to look again
_PATIENCE = 10


@dataclass
class HeldConnections:
    folder: WorkspaceFolder
    url: sa.URL
    _held: ExitStack = field(default_factory=ExitStack)
    _ends: float = 0
    _down: Problem | None = None

    def renew(self) -> Problem | None:
        """Call it before each file. Gives the problem if the database cannot be used."""
        if time.monotonic() < self._ends:
            return self._down
        if self._ends:
            self.close()
            time.sleep(_PAUSE_SECONDS)
        self._held.enter_context(self.folder.ledger.held())
        started, self._down = time.monotonic(), None
        try:
            database = in_turns(self.folder, lambda: self._held.enter_context(connect(self.url)))
            if isinstance(database, DuckDB):
                self._held.enter_context(database.steady())
            self._ends = time.monotonic() + _HOLD_SECONDS
        except DatabaseUnavailable as error:
            # Or a server that never answers would make each file wait as long again.
            self._ends = time.monotonic() + (time.monotonic() - started) * _PATIENCE
            self._down = Problem(error.code, str(error))
        return self._down

    def wait_for(self, future: "Future[Any]") -> None:
        """Nobody else is kept waiting while a large file is read."""
        if not self._down and wait([future], _IDLE_SECONDS).not_done:
            self.close()
        wait([future])

    def close(self) -> None:
        self._held.close()
        self._ends = 0
