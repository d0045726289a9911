"""Reads a few files ahead of the one that is being loaded, and hands them over in order."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from etl_core.automation.batches.connections import Turns
from etl_core.automation.batches.inbox import CHANGED, Changed, Inbox
from etl_core.automation.batches.readers import Order, Reader
from etl_core.config.facts import Facts
from etl_core.config.jobs import Job
from etl_core.errors import SheetdockError, UnreadableFile
from etl_core.ledger import now
from etl_core.ledger.batches import Batch, Item
from etl_core.read import reader
from etl_core.read.layout.file import Schemas
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.runs import naming
from etl_core.runs.file_reading import live_schemas
from etl_core.runs.workspace_folder import WorkspaceFolder

_MOST_BYTES = 64 << 20
"""Of the files that are in memory together. A larger one is read alone."""


@dataclass(frozen=True)
class Parcel:
    """A file on its way to its run."""

    item: Item
    facts: Facts
    table_name: str | None
    read: Reading
    schemas: Schemas
    """The tables as they were when it was read."""
    file_hash: str | None = None
    stop: Problem | None = None
    """What keeps it from the database, through no fault in its cells."""


@dataclass(frozen=True)
class Ahead:
    folder: WorkspaceFolder
    job: Job
    batch: Batch
    inbox: Inbox | None
    reader: Reader
    turns: Turns

    def parcels(self, items: Sequence[Item]) -> Generator[Parcel]:
        waiting, flying = deque(items), deque[tuple[int, Future[Parcel]]]()
        threads = ThreadPoolExecutor(self.reader.width)
        try:
            while waiting or flying:
                while waiting and self._has_room([size for size, _ in flying], waiting[0]):
                    parcel = self._addressed(waiting.popleft())
                    flying.append((parcel.item.size, threads.submit(self._fetched, parcel)))
                yield self._current(flying.popleft()[1], threads)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _has_room(self, sizes: list[int], item: Item) -> bool:
        fits = len(sizes) <= 2 * self.reader.width and sum(sizes) + item.size <= _MOST_BYTES
        return fits or not sizes

    def _addressed(self, item: Item) -> Parcel:
        if run := item.run:
            facts, name, file_hash = run.facts, run.table_name, run.file_hash
        else:
            facts = Facts(item.run_id, self.batch.person, item.name, now(), self.batch.choices)
            name, file_hash = naming.name_for(self.folder, self.job, item.name).name, item.file_hash
        job = self.job.named(name) if name else self.job
        if job.is_wildcard:
            return Parcel(item, facts, None, naming.unnamed(self.folder, job, item.name), {})
        return Parcel(item, facts, name, Reading(job), self._schemas(job), file_hash)

    def _schemas(self, job: Job) -> Schemas:
        known = reader.needs_schemas(job) and not self.turns.take()
        return live_schemas(self.folder, job) if known else {}

    def _job(self, parcel: Parcel) -> Job:
        return self.job.named(parcel.table_name) if parcel.table_name else self.job

    def _current(self, future: "Future[Parcel]", threads: ThreadPoolExecutor) -> Parcel:
        """A file is read again if one before it has meanwhile created or widened its table."""
        self.turns.wait_for(future)
        parcel = future.result()
        job = self._job(parcel)
        if parcel.stop or job.is_wildcard or (schemas := self._schemas(job)) == parcel.schemas:
            return parcel
        again = replace(parcel, schemas=schemas, read=Reading(job))
        self.turns.wait_for(future := threads.submit(self._fetched, again))
        return future.result()

    def _fetched(self, parcel: Parcel) -> Parcel:
        item, job = parcel.item, self._job(parcel)
        if job.is_wildcard:
            return parcel
        try:
            if item.unreadable:
                raise UnreadableFile(item.unreadable)
            if self.inbox and not parcel.file_hash:
                parcel = replace(parcel, file_hash=self.inbox.keep(item))
            path = self.folder.storage.original(str(parcel.file_hash))
            if not path.is_file():
                raise SheetdockError("The file is not kept any more. Check it again.")
            order = Order(job, parcel.facts, self.folder.settings.limits, parcel.schemas, path)
            return replace(parcel, read=self.reader.read(order))
        except UnreadableFile as error:
            return replace(parcel, read=reader.unreadable(job, error))
        except Changed:
            message = CHANGED
        except SheetdockError as error:
            message = str(error)
        return replace(parcel, stop=Problem("file_not_taken", message))
