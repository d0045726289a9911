"""Reading and parsing one file, in a thread, a process or a cluster. It needs no database."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from etl_core.config.facts import Facts
from etl_core.config.jobs import Job
from etl_core.errors import SheetdockError, UnreadableFile, UsageError
from etl_core.read import reader
from etl_core.read.formats import Limits, on_disk
from etl_core.read.layout.file import Schemas, open_file
from etl_core.read.reader import Reading
from etl_core.runs.workers import Pool

_WORTH_PROCESSES = 2 << 20
"""Fewer bytes than these are read before a process could start."""
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@dataclass(frozen=True)
class Order:
    job: Job
    facts: Facts
    limits: Limits
    schemas: Schemas
    file: Path | bytes


class Reader(Protocol):
    @property
    def width(self) -> int:
        """How many files it reads at once."""

    def read(self, order: Order) -> Reading:
        """Called from several threads. Raises `SheetdockError` where the file is not at fault."""


def fill(order: Order) -> Reading:
    try:
        with on_disk(order.file) as path:
            return reader.read(open_file(order.job, path, order.limits, order.facts), order.schemas)
    except UnreadableFile as error:
        return reader.unreadable(order.job, error)
    except Exception as error:  # one file never stops the others
        raise SheetdockError(
            f"Reading the file broke off ({type(error).__name__}). "
            "To see where, check it alone with SHEETDOCK_DEBUG=1."
        ) from None


@dataclass(frozen=True)
class Threads:
    width: int

    def read(self, order: Order) -> Reading:
        return fill(order)


@dataclass(frozen=True)
class Processes:
    """They leave this process's interpreter to the loading. Until they are up, it reads too."""

    pool: Pool
    started: "Future[Any]"
    width: int

    def read(self, order: Order) -> Reading:
        if not self.started.done():
            return fill(order)
        result: Reading = self.pool.submit("", fill, order).result()
        return result


@dataclass(frozen=True)
class Cluster:
    client: Any
    width: int

    def read(self, order: Order) -> Reading:
        """The file goes with the task, so the scheduler can give a dead worker's to another."""
        assert isinstance(order.file, Path)
        sent = replace(order, file=order.file.read_bytes())
        try:
            key = f"sheetdock-{order.facts.run_id}-{id(sent)}"
            # Wrapped, or Dask would take the order apart in search of tasks.
            return self._result(self.client.submit(_Task(sent), key=key))
        except SheetdockError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise SheetdockError(
                f"The cluster did not read the file: {cause}. Its scheduler and workers need this "
                "release of Sheetdock. Run the batch again, or without --scheduler."
            ) from None

    def _result(self, future: Any) -> Reading:
        while True:
            try:
                result: Reading = future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                if not self.client.nthreads():
                    future.cancel()
                    raise TimeoutError("it has no workers left") from None
            else:
                return result


@dataclass(frozen=True, repr=False)
class _Task:
    order: Order

    def __call__(self) -> Reading:
        return fill(self.order)


@contextmanager
def reader_for(sizes: Sequence[int], most: int, scheduler: str | None) -> Iterator[Reader]:
    """For files of these sizes. Raises `UsageError` for a cluster that cannot be used."""
    spare = min(most, (os.cpu_count() or 1) - 1, len(sizes) - 1)
    if scheduler is not None and sizes:
        with _cluster(scheduler) as cluster:
            yield cluster
    elif spare < 1 or sum(sizes) - max(sizes) < _WORTH_PROCESSES:
        yield Threads(most)
    else:
        with closing(Pool(spare, niceness=0)) as pool:
            yield Processes(pool, pool.submit("", os.getpid), spare + 1)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Cluster]:
    if not scheduler.strip():  # Dask would start a cluster of its own
        raise UsageError("--scheduler needs an address, such as tcp://host:8786.")
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs: pip install 'sheetdock[dask]'") from None
    with ExitStack() as stack:
        large = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        stack.enter_context(dask.config.set(large))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that the workers have pandas, and we do not
                client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.callback(client.close)
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"The Dask scheduler at {scheduler} cannot be used: {str(error).rstrip('.')}."
            ) from None
        yield Cluster(client, max(sum(client.nthreads().values()), 2))
