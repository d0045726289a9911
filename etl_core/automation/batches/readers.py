"""Reading and parsing one file, in a thread, a process or a cluster. It needs no database."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from etl_core.config.facts import RunFacts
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


@dataclass(frozen=True, repr=False)  # Dask would log the file's bytes
class ReadRequest:
    job: Job
    facts: RunFacts
    limits: Limits
    schemas: Schemas
    file: Path | bytes


@dataclass(frozen=True)
class FileReader:
    read: Callable[[ReadRequest], Reading]
    """Called from several threads. Raises `SheetdockError` where the file is not at fault."""
    files_at_once: int


def _read_here(request: ReadRequest) -> Reading:
    try:
        with on_disk(request.file) as path:
            file = open_file(request.job, path, request.limits, request.facts)
            return reader.read(file, request.schemas)
    except UnreadableFile as error:
        return reader.unreadable(request.job, error)
    except Exception as error:  # one file never stops the others
        raise SheetdockError(
            f"Reading the file broke off ({type(error).__name__}). "
            "To see where, check it alone with SHEETDOCK_DEBUG=1."
        ) from None


def _read_in_pool(pool: Pool, started: "Future[Any]", request: ReadRequest) -> Reading:
    """Read in another process, to leave this one to the loading. Until that is up, read here."""
    if not started.done():
        return _read_here(request)
    reading: Reading = pool.submit("", _read_here, request).result()
    return reading


def _read_in_cluster(client: Any, request: ReadRequest) -> Reading:
    """Send the file with its task, so that the scheduler can give a dead worker's to another."""
    assert isinstance(request.file, Path)
    sent = replace(request, file=request.file.read_bytes())
    try:
        key = f"sheetdock-{request.facts.run_id}-{id(sent)}"
        # As an argument, Dask would take the request apart in search of tasks.
        return _result(client, client.submit(partial(_read_here, sent), key=key))
    except SheetdockError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise SheetdockError(
            f"The cluster did not read the file: {cause}. Its scheduler and workers need this "
            "release of Sheetdock. Run the batch again, or without --scheduler."
        ) from None


def _result(client: Any, future: Any) -> Reading:
    while True:
        with suppress(TimeoutError):
            return cast(Reading, future.result(timeout=_WORKER_SECONDS))
        if not client.nthreads():
            future.cancel()
            raise TimeoutError("it has no workers left")


@contextmanager
def reader_for(sizes: Sequence[int], most: int, scheduler: str | None) -> Iterator[FileReader]:
    """Choose where to read files of these sizes. Raises `UsageError` for an unusable cluster."""
    spare = min(most, (os.cpu_count() or 1) - 1, len(sizes) - 1)
    if scheduler is not None and sizes:
        with _cluster(scheduler) as cluster:
            yield cluster
    elif spare < 1 or sum(sizes) - max(sizes) < _WORTH_PROCESSES:
        yield FileReader(_read_here, most)
    else:
        with closing(Pool(spare, niceness=0)) as pool:
            yield FileReader(partial(_read_in_pool, pool, pool.submit("", os.getpid)), spare + 1)


@contextmanager
def _cluster(scheduler: str) -> Iterator[FileReader]:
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
        yield FileReader(partial(_read_in_cluster, client), max(sum(client.nthreads().values()), 2))
