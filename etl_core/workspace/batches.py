"""Several files through one job: a folder's for an owner, or uploads for anyone who may load."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from filelock import Timeout

from etl_core.access import Person
from etl_core.batches.selection import in_order
from etl_core.batches.work import JOB_CHANGED, Progress, conclude, give_up, work
from etl_core.choices import Choices
from etl_core.errors import AccessDenied, UsageError
from etl_core.ledger import batches as records
from etl_core.ledger.batches import Batch, Item, Stage
from etl_core.pool import pool_for
from etl_core.problems import Problem, Problems
from etl_core.report import Report
from etl_core.runs import naming, plan, recovery
from etl_core.runs.site import Site, version_of
from etl_core.workspace.after import follow
from etl_core.workspace.desk import File, name_of
from etl_core.workspace.gate import Gate

__all__ = ["Batch", "Batches", "Item"]

_HANDOVER_SECONDS = 10


def _silently(item: Item, number: int, count: int) -> None:
    """For callers who show no progress."""


@dataclass(frozen=True)
class Batches:
    """`uploads` are paths, or open files with a `name`. Without them, the job's folder is taken."""

    gate: Gate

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
            return _work(self.gate, batch, scheduler, progress, after)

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
            return _work(self.gate, batch, scheduler, progress)

    def load(
        self, batch_id: str, scheduler: str | None = None, progress: Progress = _silently
    ) -> Batch:
        """Loads the files that were found ready, in order. A second call does nothing."""
        with ExitStack() as held:
            batch = self._confirm(held, batch_id)
            return _work(self.gate, batch, scheduler, progress) if batch else self.get(batch_id)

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
        site = self.gate.site
        found = records.find(site.ledger, id=batch_id)
        if not (found and self._may_see(found[0])):
            raise AccessDenied(f'You have no batch "{batch_id}".')
        if found[0].at_work:
            with site.store.if_abandoned(found[0].id) as abandoned:
                if abandoned:
                    recovery.settle_all(site)
                    give_up(site, batch_id)
                    found = records.find(site.ledger, id=batch_id) or found
        return found[0]

    def recent(self, job: str, limit: int = 10) -> list[Batch]:
        """Of the job's folder, newest first."""
        self.gate.require_owner("see batches")
        return records.find(self.gate.site.ledger, limit, job=job, uploaded=False)

    def report(self, item: Item) -> Report | None:
        """None for a file that was passed over, or not reached."""
        if item.passed or not item.run:
            return None
        return self.gate.site.ledger.report(self.gate.run(item.run_id))

    def verdict(self, item: Item) -> str:
        """What was found or done, in a sentence or two."""
        if item.passed or not (run := item.run):
            return item.passed or "The batch has not come to this file."
        if run.status not in ("halted", "failed") or not (report := self.report(item)):
            return Report(run.id, run.status, run.last_row, run.tables).verdict
        return " ".join([report.verdict, *(problem.message for problem in report.errors[:1])])

    def to_json(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """One file at a time, since together their errors may not fit in memory."""
        for item in batch.items:
            if report := self.report(item):
                document = report.to_json()
            else:
                reason = Problems.of([Problem("LoadGuard", self.verdict(item), item.name)])
                document = Report("", "ready", notices=reason).to_json()
                document |= {"run_id": None, "status": item.status}
            yield {"file": item.name, **document, "path": item.path, "note": item.note or None}

    def _may_see(self, batch: Batch) -> bool:
        return self.gate.is_owner or (batch.uploaded and self.gate.rights(batch.job).see)

    def _open(
        self,
        held: ExitStack,
        name: str,
        uploads: Iterable[File] | None,
        choices: Choices | None,
        stage: Stage,
    ) -> Batch:
        site, choices = self.gate.site, choices or Choices()
        if uploads is None:
            self.gate.require_owner("run batches")
        text = self.gate.job_text(name, "load")
        job = site.job(name, text)
        site.url(job.connection)
        naming.verify_script(job)
        choices.verify()
        if choices.replace_run or choices.fixes or choices.omissions:
            raise UsageError("Fixing cells and replacing a run are for one file at a time.")
        if uploads is None and not job.files:
            raise UsageError(
                f'The job "{name}" does not say which files to take. '
                'Add to it, for example: files: {from: "inbox/*.csv"}'
            )
        items = [_kept(site, file) for file in uploads or ()]
        batch = Batch(
            plan.new_id(),
            name,
            version_of(text),
            self.gate.person.name,
            uploads is not None,
            stage,
            choices,
            items=tuple(in_order(items, job.files.order) if job.files else items),
        )
        held.enter_context(site.store.holding(batch.id, "queue"))
        records.add(site.ledger, batch)
        return batch

    def _confirm(self, held: ExitStack, batch_id: str) -> Batch | None:
        """None where it has been confirmed already."""
        site, person, batch = self.gate.site, self.gate.person, self.get(batch_id)
        text = self.gate.job_text(batch.job, "load")
        if not (person.local or person.is_named(batch.person)):
            raise AccessDenied(f"This batch belongs to {batch.person}. Check the files yourself.")
        if batch.stage != "checked":
            return None
        if version_of(text) != batch.job_version:
            raise UsageError(JOB_CHANGED)
        try:
            held.enter_context(site.store.holding(batch.id, "queue", _HANDOVER_SECONDS))
        except Timeout:
            return None
        batch = replace(batch, stage="loading" if batch.items else "done")
        return batch if records.save(site.ledger, batch, "checked") and batch.items else None

    def _queue(self, held: ExitStack, batch: Batch) -> str:
        site = self.gate.site
        pool = pool_for(site.settings.workers.count)
        future = pool.submit(batch.id, _perform, site.root, self.gate.person, batch)
        kept = held.pop_all()

        def finish(future: "Future[Any]") -> None:
            with kept:
                if error := future.exception():
                    give_up(site, batch.id, error)

        future.add_done_callback(finish)
        return batch.id


def _kept(site: Site, file: File) -> Item:
    given: Path | IO[bytes] = Path(file) if isinstance(file, str | os.PathLike) else file
    file_hash, error = plan.keep_file(site, given)
    size = site.store.original(file_hash).stat().st_size if file_hash else 0
    unreadable = str(error) if error else None
    return Item(name_of(given), plan.new_id(), size, file_hash=file_hash, unreadable=unreadable)


def _perform(root: Path, person: Person, batch: Batch) -> None:
    _work(Gate(Site.open(root), person), batch, None, _silently)


def _work(
    gate: Gate, batch: Batch, scheduler: str | None, progress: Progress, after: bool = True
) -> Batch:
    site = gate.site
    with site.store.holding(batch.id):
        try:
            batch = work(site, batch, gate.person.name, scheduler, progress)
            warning = after and follow(site, batch.id, batch.loaded_runs)
            return conclude(site, replace(batch, warning=warning) if warning else batch)
        except BaseException as error:
            give_up(site, batch.id, error)
            raise
