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
from etl_core.automation.notifications.courier import send_soon
from etl_core.config.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import Run, version_of
from etl_core.ledger import batches as records
from etl_core.ledger.batches import Batch, BatchFile, Stage
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Report
from etl_core.runs import recovery
from etl_core.runs.storage import HANDOVER_SECONDS
from etl_core.runs.uploads import File
from etl_core.runs.waiting import silently
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.wording import listed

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
            batch = self._open(lock, job, None, choices, "loading")
            # Tell of those that were killed now, since this one may be killed in the same way.
            for unfinished in records.unfinished(self.folder.ledger, job) - {batch.id}:
                self._give_up_if_abandoned(unfinished)
            send_soon(self.folder)
            return self._work(batch, scheduler, progress)

    def check(
        self,
        job: str,
        uploads: Iterable[File] | None = None,
        choices: Choices | None = None,
        scheduler: str | None = None,
        progress: Progress = silently,
    ) -> Batch:
        """Plan each file on the result of those before it, and change nothing."""
        with ExitStack() as lock:
            batch = self._open(lock, job, uploads, choices, "checking")
            return self._work(batch, scheduler, progress)

    def check_again(self, batch_id: str) -> Batch:
        """Plan in order the files that are still open, each with its fixes and answers."""
        with ExitStack() as lock:
            batch = self._reopen(lock, batch_id)
            return self._work(batch, None, silently) if batch else self.get(batch_id)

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

    def start_check_again(self, batch_id: str) -> str:
        with ExitStack() as lock:
            batch = self._reopen(lock, batch_id)
            return self._start(lock, batch) if batch else batch_id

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
        if batch.at_work and self._give_up_if_abandoned(batch.id):
            batch = next(iter(records.find(self.folder.ledger, id=batch_id)), batch)
        due = batch_warning(self.folder, batch.id) if batch.stage == "done" else None
        return self._as_shown(replace(batch, warning=due or batch.warning))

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
            removes = item.plan and (run.total("deleted") or run.total("updated"))
            return self._summary(run).verdict + f" {run.summary.action}." * bool(removes), None
        return report.verdict, next(iter(report.errors[:1]), None)

    def caution(self, batch: Batch) -> str | None:
        """Name the files whose verdicts have a caution."""
        runs = (item.run for item in batch.items if item.run and not item.passed)
        summaries = ((run.file_name, self._summary(run)) for run in runs)
        cautioned = [(name, report.details) for name, report in summaries if report.caution]
        sentences = []
        if names := [name for name, details in cautioned if details.unexplained]:
            sentences += [f"The job has no place for some values in {listed(names, 3)}."]
        if names := [name for name, details in cautioned if details.has_doubtful_rows]:
            sentences += [f"Some rows of {listed(names, 3)} may be totals or balances."]
        return " ".join(sentences) or None

    def _summary(self, run: Run) -> Report:
        """Return a run's report without its errors and notices, which may be many."""
        self.permissions.require_sight(run.job)
        if not self.permissions.visible([run]):
            raise AccessDenied(f'You have no run "{run.id}". Ask an owner for access.')
        return replace(run.summary, details=self.folder.ledger.details(run))

    def to_json(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """Yield each file's report in turn, since together their errors may not fit in memory."""
        for item in batch.items:
            if report := self.report(item):
                document = report.to_json()
            else:
                reason = Problems.of([Problem("file_not_taken", self.verdict(item), item.name)])
                document = Report("", "ready", notices=reason).to_json()
                document |= {"run_id": None, "status": item.status}
            yield {"file": item.name, **document, "path": item.path, "note": item.notes or None}

    def _give_up_if_abandoned(self, batch_id: str) -> bool:
        with self.folder.storage.if_abandoned(batch_id) as abandoned:
            if abandoned:
                recovery.recover_abandoned(self.folder)
                give_up(self.folder, batch_id)
        return abandoned

    def _may_see(self, batch: Batch) -> bool:
        rights, parts = self.permissions.rights(batch.job), batch.choices.parts
        is_seen = batch.uploaded and self.permissions.sees_parts(rights, parts, batch.person)
        return self.permissions.is_owner or is_seen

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
        self.permissions.require(job, "load")
        person = self.permissions.person.name
        choices = self.permissions.confined(job, choices or Choices())
        return open_batch(self.folder, lock, job, person, uploads, choices, stage)

    def _confirm(self, lock: ExitStack, seen: Batch) -> Batch | None:
        """Mark a checked batch as loading. None if it has been confirmed already."""
        if not (batch := self._own(seen.id, "checked")):
            return None
        if batch.fingerprints != seen.fingerprints:
            raise UsageError("A file has been checked again since. Look at its plan, then confirm.")
        return self._move(lock, batch, "loading" if batch.items else "done")

    def _reopen(self, lock: ExitStack, batch_id: str) -> Batch | None:
        """Mark a batch as being checked. None if it is at work, or has no file left to plan."""
        batch = self._own(batch_id, "checked", "done")
        if not (batch and (batch.stage == "checked" or batch.offer)):
            return None
        return self._move(lock, replace(batch, fault=None), "checking")

    def _own(self, batch_id: str, *stages: Stage) -> Batch | None:
        """Return a batch that this person may go on with, if it is at one of these stages."""
        batch = self.get(batch_id)
        self.permissions.require(batch.job, "load")
        if not self.permissions.person.acts_for(batch.person):
            raise AccessDenied(f"This batch belongs to {batch.person}. Check the files yourself.")
        if batch.stage not in stages:
            return None
        if version_of(self.folder.job_text(batch.job)) != batch.job_version:
            raise UsageError(JOB_CHANGED)
        return batch

    def _move(self, lock: ExitStack, batch: Batch, stage: Stage) -> Batch | None:
        """Take a batch to its next stage. None if there is no work, or someone else has it."""
        try:
            lock.enter_context(self.folder.storage.holding(batch.id, "queue", HANDOVER_SECONDS))
        except Timeout:
            return None
        moved = replace(batch, stage=stage)
        return (
            moved if records.save(self.folder.ledger, moved, batch.stage) and batch.items else None
        )

    def _start(self, lock: ExitStack, batch: Batch) -> str:
        work = partial(self._work, batch, None, silently)
        return Background(self.folder, self.permissions).start(batch.id, lock, work)

    def _work(self, batch: Batch, scheduler: str | None, progress: Progress) -> Batch:
        person = self.permissions.person.name
        try:
            batch = run_batch(self.folder, batch, person, scheduler, progress, after=follow_batch)
        finally:
            send_soon(self.folder)
        return self._as_shown(batch)

    def _as_shown(self, batch: Batch) -> Batch:
        """Word the warning for this person, and note whether confirming only asks for approval."""
        warning = batch.warning and told_to(self.permissions.is_owner, batch.warning)
        run = next((item.run for item in batch.having("ready")), None)
        if batch.stage == "checked" and run:
            batch = replace(batch, needs_approval=bool(self.folder.job_of(run).access.approve))
        return replace(batch, warning=warning)
