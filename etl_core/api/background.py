"""The workspace's requests, done in worker processes. Each returns the run's id at once."""

from concurrent.futures import Future
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from etl_core.api.access import Person
from etl_core.api.run_requests import File, RunRequests, Ticket, carry_out
from etl_core.config.choices import Choices
from etl_core.errors import UsageError
from etl_core.ledger.run import Phase
from etl_core.results.report import Report
from etl_core.runs import recovery
from etl_core.runs.workers import Pool, pool_for
from etl_core.runs.workspace_folder import WorkspaceFolder


@dataclass(frozen=True)
class Background:
    requests: RunRequests

    @property
    def pool(self) -> Pool:
        """Its workers start on first use, and are shared by the whole process."""
        return pool_for(self.requests.folder.settings.workers.count)

    def check(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> str:
        return self._queue(self.requests.new(job, file, choices or Choices(), name, "check"))

    def recheck(self, run_id: str, choices: Choices) -> str:
        return self._queue(self.requests.recheck(run_id, choices))

    def load(self, run_id: str, shown: str | None = None) -> str:
        """`shown` is the run's `fingerprint` as the person saw it. A second call does nothing."""
        return self._queue(self.requests.confirm(run_id, shown=shown))

    def approve(self, run_id: str, comment: str = "", shown: str | None = None) -> str:
        return self._queue(self.requests.approve(run_id, comment, shown))

    def undo(self, run_id: str) -> str:
        """An undo that is refused later leaves an `undo refused` event with the reasons."""
        answer = self.requests.undo(run_id)
        if isinstance(answer, Report):
            raise UsageError(answer.errors[0].message)
        return self._queue(answer)

    def ahead_of(self, run_id: str) -> int | None:
        """How many are before a run in this server's queue. None once it has left the queue."""
        return self.pool.ahead_of(run_id)

    def call(self, method: str, *arguments: Any, **named: Any) -> "Future[Any]":
        """Calls a `Workspace` method, such as "draft", in a worker and as this person."""
        permissions = self.requests.permissions
        return self.pool.submit(
            "", _call, permissions.folder.root, permissions.person, method, arguments, named
        )

    def _queue(self, ticket: Ticket | Report) -> str:
        if isinstance(ticket, Report):
            return ticket.run_id
        folder, run = self.requests.folder, ticket.run

        def finish(future: "Future[Any]") -> None:
            with ticket.held:
                if future.exception():  # the worker may have died, and then settled nothing
                    with folder.storage.holding(run.id):
                        recovery.settle(folder, run.id)

        self.pool.submit(run.id, _perform, folder.root, run.id, ticket.read).add_done_callback(
            finish
        )
        return run.id


def _perform(root: Path, run_id: str, read: Any) -> None:
    folder = WorkspaceFolder.open(root)
    with folder.ledger.held():
        run = folder.ledger.get(run_id)

        def progress(phase: Phase) -> None:
            folder.ledger.change(run, phase=phase)

        if run.task:
            carry_out(folder, run, read, progress, cached=True)


def _call(
    root: Path, person: Person, method: str, arguments: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    from etl_core.api.workspace import Workspace

    return attrgetter(method)(Workspace(root, person))(*arguments, **named)
