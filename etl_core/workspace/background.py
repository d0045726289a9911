"""The workspace's requests, done in worker processes. Each returns the run's id at once."""

from concurrent.futures import Future
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from etl_core.access import Person
from etl_core.choices import Choices
from etl_core.errors import UsageError
from etl_core.ledger.run import Phase
from etl_core.pool import Pool, pool_for
from etl_core.report import Report
from etl_core.runs import recovery
from etl_core.runs.site import Site
from etl_core.workspace.desk import Desk, File, Ticket, carry_out


@dataclass(frozen=True)
class Background:
    desk: Desk

    @property
    def pool(self) -> Pool:
        """Its workers start on first use, and are shared by the whole process."""
        return pool_for(self.desk.site.settings.workers.count)

    def check(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> str:
        return self._queue(self.desk.new(job, file, choices or Choices(), name, "check"))

    def recheck(self, run_id: str, choices: Choices) -> str:
        return self._queue(self.desk.recheck(run_id, choices))

    def load(self, run_id: str, shown: str | None = None) -> str:
        """`shown` is the run's `fingerprint` as the person saw it. A second call does nothing."""
        return self._queue(self.desk.confirm(run_id, shown=shown))

    def approve(self, run_id: str, comment: str = "", shown: str | None = None) -> str:
        return self._queue(self.desk.approve(run_id, comment, shown))

    def undo(self, run_id: str) -> str:
        """An undo that is refused later leaves an `undo refused` event with the reasons."""
        answer = self.desk.undo(run_id)
        if isinstance(answer, Report):
            raise UsageError(answer.errors[0].message)
        return self._queue(answer)

    def ahead_of(self, run_id: str) -> int | None:
        """How many are before a run in this server's queue. None once it has left the queue."""
        return self.pool.ahead_of(run_id)

    def call(self, method: str, *arguments: Any, **named: Any) -> "Future[Any]":
        """Calls a `Workspace` method, such as "draft", in a worker and as this person."""
        gate = self.desk.gate
        return self.pool.submit("", _call, gate.site.root, gate.person, method, arguments, named)

    def _queue(self, ticket: Ticket | Report) -> str:
        if isinstance(ticket, Report):
            return ticket.run_id
        site, run = self.desk.site, ticket.run

        def finish(future: "Future[Any]") -> None:
            with ticket.held:
                if future.exception():  # the worker may have died, and then settled nothing
                    with site.store.holding(run.id):
                        recovery.settle(site, run.id)

        self.pool.submit(run.id, _perform, site.root, run.id, ticket.read).add_done_callback(finish)
        return run.id


def _perform(root: Path, run_id: str, read: Any) -> None:
    site = Site.open(root)
    with site.ledger.held():
        run = site.ledger.get(run_id)

        def progress(phase: Phase) -> None:
            site.ledger.change(run, phase=phase)

        if run.task:
            carry_out(site, run, read, progress, cached=True)


def _call(
    root: Path, person: Person, method: str, arguments: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    from etl_core.workspace import Workspace

    return attrgetter(method)(Workspace(root, person))(*arguments, **named)
