"""Several files through one job: a folder's for an owner, or uploads for anyone who may load."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from filelock import Timeout

from etl_core.api.access import Person
from etl_core.api.after import follow
from etl_core.api.permissions import Permissions
from etl_core.api.run_requests import File, name_of
from etl_core.automation.batches.selection import in_order
from etl_core.automation.batches.work import JOB_CHANGED, Progress, conclude, give_up, work
from etl_core.config.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import batches as records
from etl_core.ledger.batches import Batch, Item, Stage
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs import naming, plan, recovery
from etl_core.runs.workers import pool_for
from etl_core.runs.workspace_folder import WorkspaceFolder, version_of

__all__ = ["Batch", "Batches", "Item"]

_HANDOVER_SECONDS = 10


def _silently(item: Item, number: int, count: int) -> None:
    """For callers who show no progress."""


@dataclass(frozen=True)
class Batches:
    """`uploads` are paths, or open files with a `name`. Without them, the job's folder is taken."""

    permissions: Permissions

    # In this process

    def run(
        self,
        job: str,
        choices: Choices | None = None,
        scheduler: str | None = None,
        progress: Progress = _silently,
        after: bool = True,
    ) -> Batch:
        """Loads the job's folder with nobody looking. `after` False leaves out its workflow."""
        with ExitStack() as held:
            batch = self._open(held, job, None, choices, "loading")
            return _work(self.permissions, batch, scheduler, progress, after)

    def check(
        self,
        job: str,
        uploads: Iterable[File] | None = None,
        choices: Choices | None = None,
        scheduler: str | None = None,
        progress: Progress = _silently,
    ) -> Batch:
        """Makes a plan for each file against the tables as they are now, and changes nothing."""
        with ExitStack() as held:
            batch = self._open(held, job, uploads, choices, "checking")
            return _work(self.permissions, batch, scheduler, progress)

    def load(
        self, batch_id: str, scheduler: str | None = None, progress: Progress = _silently
    ) -> Batch:
        """Loads the files that were found ready, in order. A second call does nothing."""
        with ExitStack() as held:
            batch = self._confirm(held, batch_id)
            return (
                _work(self.permissions, batch, scheduler, progress) if batch else self.get(batch_id)
            )

    # In a worker. Each gives the batch's id at once; poll `get` while the batch is `at_work`.

    def start_check(
        self, job: str, uploads: Iterable[File] | None = None, choices: Choices | None = None
    ) -> str:
        with ExitStack() as held:
            return self._queue(held, self._open(held, job, uploads, choices, "checking"))

    def start_load(self, batch_id: str) -> str:
        with ExitStack() as held:
            batch = self._confirm(held, batch_id)
            return self._queue(held, batch) if batch else batch_id

    # Looking

    def get(self, batch_id: str) -> Batch:
        """With each file's run as it is now."""
        folder = self.permissions.folder
        found = records.find(folder.ledger, id=batch_id)
        if not (found and self._may_see(found[0])):
            raise AccessDenied(f'You have no batch "{batch_id}".')
        if found[0].at_work:
            with folder.storage.if_abandoned(found[0].id) as abandoned:
                if abandoned:
                    recovery.settle_all(folder)
                    give_up(folder, batch_id)
                    found = records.find(folder.ledger, id=batch_id) or found
        return found[0]

    def recent(self, job: str, limit: int = 10) -> list[Batch]:
        """Of the job's folder, newest first."""
        self.permissions.require_owner("see batches")
        return records.find(self.permissions.folder.ledger, limit, job=job, uploaded=False)

    def report(self, item: Item) -> Report | None:
        """None for a file that was passed over, or not reached."""
        if item.passed or not item.run:
            return None
        return self.permissions.folder.ledger.report(self.permissions.run(item.run_id))

    def verdict(self, item: Item) -> str:
        """Say what was found or done, followed by the first error of a file that stopped."""
        verdict, error = self.outcome(item)
        return f"{verdict} {error.message}" if error else verdict

    def outcome(self, item: Item) -> tuple[str, Problem | None]:
        """Return the two parts of `verdict`."""
        if item.passed or not (run := item.run):
            return item.passed or "The batch has not come to this file.", None
        if run.status not in ("halted", "failed") or not (report := self.report(item)):
            return Report(run.id, run.status, run.last_row, run.tables).verdict, None
        return report.verdict, next(iter(report.errors[:1]), None)

    def to_json(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """One file at a time, since together their errors may not fit in memory."""
        for item in batch.items:
            if report := self.report(item):
                document = report.to_json()
            else:
                reason = Problems.of([Problem("file_not_taken", self.verdict(item), item.name)])
                document = Report("", "ready", notices=reason).to_json()
                document |= {"run_id": None, "status": item.status}
            yield {"file": item.name, **document, "path": item.path, "note": item.note or None}

    def _may_see(self, batch: Batch) -> bool:
        return self.permissions.is_owner or (
            batch.uploaded and self.permissions.rights(batch.job).see
        )

    def _open(
        self,
        held: ExitStack,
        name: str,
        uploads: Iterable[File] | None,
        choices: Choices | None,
        stage: Stage,
    ) -> Batch:
        folder, choices = self.permissions.folder, choices or Choices()
        if uploads is None:
            self.permissions.require_owner("run batches")
        text = self.permissions.job_text(name, "load")
        job = folder.job(name, text)
        folder.url(job.connection)
        naming.verify_script(job)
        choices.verify()
        if choices.replace_run or choices.fixes or choices.omissions:
            raise UsageError("Fixing cells and replacing a run are for one file at a time.")
        if uploads is None and not job.files:
            raise UsageError(
                f'The job "{name}" does not say which files to take. '
                'Add to it, for example: files: {from: "inbox/*.csv"}'
            )
        items = [_kept(folder, file) for file in uploads or ()]
        batch = Batch(
            plan.new_id(),
            name,
            version_of(text),
            self.permissions.person.name,
            uploads is not None,
            stage,
            choices,
            items=tuple(in_order(items, job.files.order) if job.files else items),
        )
        held.enter_context(folder.storage.holding(batch.id, "queue"))
        records.add(folder.ledger, batch)
        return batch

    def _confirm(self, held: ExitStack, batch_id: str) -> Batch | None:
        """None where it has been confirmed already."""
        folder, person, batch = self.permissions.folder, self.permissions.person, self.get(batch_id)
        text = self.permissions.job_text(batch.job, "load")
        if not (person.local or person.is_named(batch.person)):
            raise AccessDenied(f"This batch belongs to {batch.person}. Check the files yourself.")
        if batch.stage != "checked":
            return None
        if version_of(text) != batch.job_version:
            raise UsageError(JOB_CHANGED)
        try:
            held.enter_context(folder.storage.holding(batch.id, "queue", _HANDOVER_SECONDS))
        except Timeout:
            return None
        batch = replace(batch, stage="loading" if batch.items else "done")
        return batch if records.save(folder.ledger, batch, "checked") and batch.items else None

    def _queue(self, held: ExitStack, batch: Batch) -> str:
        folder = self.permissions.folder
        pool = pool_for(folder.settings.workers.count)
        future = pool.submit(batch.id, _perform, folder.root, self.permissions.person, batch)
        kept = held.pop_all()

        def finish(future: "Future[Any]") -> None:
            with kept:
                if error := future.exception():
                    give_up(folder, batch.id, error)

        future.add_done_callback(finish)
        return batch.id


def _kept(folder: WorkspaceFolder, file: File) -> Item:
    given: Path | IO[bytes] = Path(file) if isinstance(file, str | os.PathLike) else file
    file_hash, error = plan.keep_file(folder, given)
    size = folder.storage.original(file_hash).stat().st_size if file_hash else 0
    unreadable = str(error) if error else None
    return Item(name_of(given), plan.new_id(), size, file_hash=file_hash, unreadable=unreadable)


def _perform(root: Path, person: Person, batch: Batch) -> None:
    _work(Permissions(WorkspaceFolder.open(root), person), batch, None, _silently)


def _work(
    permissions: Permissions,
    batch: Batch,
    scheduler: str | None,
    progress: Progress,
    after: bool = True,
) -> Batch:
    folder = permissions.folder
    with folder.storage.holding(batch.id):
        try:
            batch = work(folder, batch, permissions.person.name, scheduler, progress)
            warning = after and follow(folder, batch.id, batch.loaded_runs)
            return conclude(folder, replace(batch, warning=warning) if warning else batch)
        except BaseException as error:
            give_up(folder, batch.id, error)
            raise
