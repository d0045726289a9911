"""Several files through one job: a folder's for an owner, or uploads for anyone who may load."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from filelock import Timeout

from etl_core.api.background import Background
from etl_core.api.permissions import Permissions
from etl_core.automation.after import batch_warning, follow_batch, told_to
from etl_core.automation.batches.work import JOB_CHANGED, Progress, give_up, open_batch, run_batch
from etl_core.config.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import batches as records
from etl_core.ledger import version_of
from etl_core.ledger.batches import Batch, BatchFile, Stage
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs import recovery
from etl_core.runs.storage import HANDOVER_SECONDS
from etl_core.runs.uploads import File
from etl_core.runs.waiting import silently
from etl_core.runs.workspace_folder import WorkspaceFolder

__all__ = ["Batch", "BatchFile", "Batches"]


@dataclass(frozen=True)
class Batches:
    """`uploads` are paths, or open files with a `name`. Without them, the job's folder is taken."""

    folder: WorkspaceFolder
    permissions: Permissions

    # In this process

    def run(
        self,
        job: str,
        choices: Choices | None = None,
        scheduler: str | None = None,
        progress: Progress = silently,
    ) -> Batch:
        """Load the job's folder with nobody looking."""
        with ExitStack() as lock:
            return self._work(self._open(lock, job, None, choices, "loading"), scheduler, progress)

    def check(
        self,
        job: str,
        uploads: Iterable[File] | None = None,
        choices: Choices | None = None,
        scheduler: str | None = None,
        progress: Progress = silently,
    ) -> Batch:
        """Make a plan for each file against the tables as they are now, and change nothing."""
        with ExitStack() as lock:
            batch = self._open(lock, job, uploads, choices, "checking")
            return self._work(batch, scheduler, progress)

    def load(
        self, seen: Batch | str, scheduler: str | None = None, progress: Progress = silently
    ) -> Batch:
        """Load the files that were found ready, in order. A second call does nothing.

        A batch's id stands for the plans that it has at this moment.
        """
        seen = self.get(seen) if isinstance(seen, str) else seen
        with ExitStack() as lock:
            batch = self._confirm(lock, seen)
            return self._work(batch, scheduler, progress) if batch else self.get(seen.id)

    # In a worker. Each gives the batch's id at once; poll `get` while the batch is `at_work`.

    def start_check(
        self, job: str, uploads: Iterable[File] | None = None, choices: Choices | None = None
    ) -> str:
        with ExitStack() as lock:
            return self._start(lock, self._open(lock, job, uploads, choices, "checking"))

    def start_load(self, seen: Batch | str) -> str:
        seen = self.get(seen) if isinstance(seen, str) else seen
        with ExitStack() as lock:
            batch = self._confirm(lock, seen)
            return self._start(lock, batch) if batch else seen.id

    # Looking

    def get(self, batch_id: str) -> Batch:
        """Return a batch, with each file's run as it is now."""
        batch = next(iter(records.find(self.folder.ledger, id=batch_id)), None)
        if not (batch and self._may_see(batch)):
            raise AccessDenied(f'You have no batch "{batch_id}".')
        if batch.at_work:
            with self.folder.storage.if_abandoned(batch.id) as abandoned:
                if abandoned:
                    recovery.recover_abandoned(self.folder)
                    give_up(self.folder, batch_id)
                    batch = next(iter(records.find(self.folder.ledger, id=batch_id)), batch)
        due = batch_warning(self.folder, batch.id) if batch.stage == "done" else None
        return self._told(replace(batch, warning=due or batch.warning))

    def recent(self, job: str, limit: int = 10) -> list[Batch]:
        """List the batches of the job's folder, newest first."""
        self.permissions.require_owner("see batches")
        return records.find(self.folder.ledger, limit, job=job, uploaded=False)

    def report(self, item: BatchFile) -> Report | None:
        """Return a file's report, or None if it was passed over or not reached."""
        if item.passed or not item.run:
            return None
        return self.folder.ledger.report(self.permissions.run(item.run_id))

    def verdict(self, item: BatchFile) -> str:
        """Say what was found or done, followed by the first error of a file that stopped."""
        verdict, error = self.outcome(item)
        return f"{verdict} {error.message}" if error else verdict

    def outcome(self, item: BatchFile) -> tuple[str, Problem | None]:
        """Return the two parts of `verdict`."""
        if item.passed or not (run := item.run):
            return item.passed or "The batch has not come to this file.", None
        if run.status not in ("halted", "failed") or not (report := self.report(item)):
            return run.summary.verdict, None
        return report.verdict, next(iter(report.errors[:1]), None)

    def to_json(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """Yield each file's report in turn, since together their errors may not fit in memory."""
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
        lock: ExitStack,
        job: str,
        uploads: Iterable[File] | None,
        choices: Choices | None,
        stage: Stage,
    ) -> Batch:
        if uploads is None:
            self.permissions.require_owner("run batches")
        self.permissions.job_text(job, "load")
        person = self.permissions.person.name
        return open_batch(self.folder, lock, job, person, uploads, choices or Choices(), stage)

    def _confirm(self, lock: ExitStack, seen: Batch) -> Batch | None:
        """Mark a checked batch as loading. None if it has been confirmed already."""
        batch = self.get(seen.id)
        text = self.permissions.job_text(batch.job, "load")
        if not self.permissions.person.acts_for(batch.person):
            raise AccessDenied(f"This batch belongs to {batch.person}. Check the files yourself.")
        if batch.stage != "checked":
            return None
        if version_of(text) != batch.job_version:
            raise UsageError(JOB_CHANGED)
        if batch.fingerprints != seen.fingerprints:
            raise UsageError("A file has been checked again since. Look at its plan, then confirm.")
        try:
            lock.enter_context(self.folder.storage.holding(batch.id, "queue", HANDOVER_SECONDS))
        except Timeout:
            return None
        batch = replace(batch, stage="loading" if batch.items else "done")
        return batch if records.save(self.folder.ledger, batch, "checked") and batch.items else None

    def _start(self, lock: ExitStack, batch: Batch) -> str:
        work = partial(self._work, batch, None, silently)
        return Background(self.folder, self.permissions).start(batch.id, lock, work)

    def _work(self, batch: Batch, scheduler: str | None, progress: Progress) -> Batch:
        person = self.permissions.person.name
        batch = run_batch(self.folder, batch, person, scheduler, progress, after=follow_batch)
        return self._told(batch)

    def _told(self, batch: Batch) -> Batch:
        warning = batch.warning and told_to(self.permissions.is_owner, batch.warning)
        return replace(batch, warning=warning)
