"""Reads a few files ahead of the one that is being loaded, and hands them over in order."""

from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from etl_core.automation.batches.connections import HeldConnections
from etl_core.automation.batches.inbox import CHANGED, Changed, Inbox
from etl_core.automation.batches.readers import FileReader, ReadRequest
from etl_core.config.facts import RunFacts
from etl_core.config.jobs import Job
from etl_core.databases import TableSchema
from etl_core.errors import DatabaseUnavailable, SheetdockError, UnreadableFile
from etl_core.ledger import now
from etl_core.ledger.batches import Batch, BatchFile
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
class PrefetchedFile:
    """A file on its way to its run."""

    item: BatchFile
    job: Job
    """With `table_name` in place of its *."""
    facts: RunFacts
    table_name: str | None
    read: Reading
    schemas: Schemas
    """The tables as they were when it was read."""
    file_hash: str | None = None
    stop: Problem | None = None
    """What keeps it from the database, through no fault in its cells."""


@dataclass(frozen=True)
class Prefetcher:
    folder: WorkspaceFolder
    job: Job
    batch: Batch
    inbox: Inbox | None
    reader: FileReader
    connections: HeldConnections
    planned: Mapping[str, TableSchema]
    """The tables as the files so far would leave them."""

    def files(self, items: Sequence[BatchFile]) -> Generator[PrefetchedFile]:
        waiting, in_progress = deque(items), deque[tuple[int, Future[PrefetchedFile]]]()
        threads = ThreadPoolExecutor(self.reader.files_at_once)
        try:
            while waiting or in_progress:
                while waiting and self._has_room([size for size, _ in in_progress], waiting[0]):
                    file = self._prepared(waiting.popleft())
                    in_progress.append((file.item.size, threads.submit(self._copy_and_read, file)))
                yield self._wait_for(in_progress.popleft()[1], threads)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _has_room(self, sizes: list[int], item: BatchFile) -> bool:
        fits = len(sizes) <= 2 * self.reader.files_at_once and sum(sizes) + item.size <= _MOST_BYTES
        return fits or not sizes

    def _prepared(self, item: BatchFile) -> PrefetchedFile:
        if run := item.run:
            facts, name, file_hash = run.facts, run.table_name, run.file_hash
        else:
            facts = RunFacts(item.run_id, self.batch.person, item.name, now(), self.batch.choices)
            name, file_hash = naming.name_for(self.folder, self.job, item.name).name, item.file_hash
        job = self.job.named(name) if name else self.job
        if job.is_wildcard:
            return PrefetchedFile(
                item, job, facts, None, naming.unnamed(self.folder, job, item.name), {}
            )
        return PrefetchedFile(item, job, facts, name, Reading(job), self._schemas(job), file_hash)

    def _schemas(self, job: Job) -> Schemas:
        """Empty while the database cannot be asked, which then stops the file in its turn."""
        with suppress(DatabaseUnavailable):
            if reader.needs_schemas(job) and not self.connections.renew():
                live = live_schemas(self.folder, job)
                return {name: self.planned.get(name, table) for name, table in live.items()}
        return {}

    def _wait_for(
        self, future: "Future[PrefetchedFile]", threads: ThreadPoolExecutor
    ) -> PrefetchedFile:
        """Wait for a file, and read it again if an earlier one has since changed its table."""
        self.connections.wait_for(future)
        file = future.result()
        job = file.job
        if file.stop or job.is_wildcard or (schemas := self._schemas(job)) == file.schemas:
            return file
        again = replace(file, schemas=schemas, read=Reading(job))
        self.connections.wait_for(future := threads.submit(self._copy_and_read, again))
        return future.result()

    def _copy_and_read(self, file: PrefetchedFile) -> PrefetchedFile:
        item, job = file.item, file.job
        if job.is_wildcard:
            return file
        try:
            if item.unreadable:
                raise UnreadableFile(item.unreadable)
            if self.inbox and not file.file_hash:
                file = replace(file, file_hash=self.inbox.keep(item))
            path = self.folder.storage.original(str(file.file_hash))
            if not path.is_file():
                raise SheetdockError("The file is not kept any more. Check it again.")
            request = ReadRequest(job, file.facts, self.folder.settings.limits, file.schemas, path)
            return replace(file, read=self.reader.read(request))
        except UnreadableFile as error:
            return replace(file, read=reader.unreadable(job, error))
        except Changed:
            message = CHANGED
        except SheetdockError as error:
            message = str(error)
        return replace(file, stop=Problem("file_not_taken", message))
