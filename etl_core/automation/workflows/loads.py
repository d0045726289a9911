"""How a workflow's `LOAD` items load files."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from etl_core.automation.batches.work import open_batch, run_batch
from etl_core.config.choices import Choices
from etl_core.ledger import new_id, workflows
from etl_core.ledger.batches import Batch
from etl_core.results.report import Report
from etl_core.runs import tasks
from etl_core.runs.lifecycle import Consent
from etl_core.runs.uploads import keep_file, start_run
from etl_core.runs.workspace_folder import WorkspaceFolder


@dataclass(frozen=True)
class Loads:
    """The loads of one workflow run. Each is noted as a batch of its own, so that none runs a
    job's `after`, even when it is approved later."""

    folder: WorkspaceFolder
    person: str
    run_id: str

    def file(self, job: str, file: Path) -> Report:
        folder, ledger = self.folder, self.folder.ledger
        workflows.note_batch(ledger, self.run_id, batch := new_id())
        kept = keep_file(folder, file)
        queued = start_run(folder, job, self.person, kept, Choices(), unattended=True, batch=batch)
        with queued.lock, tasks.working(folder, queued.run.id):
            report = tasks.perform(folder, queued.run, queued.reading)
        if report.status != "ready":
            return report
        consent = Consent(self.person, report.fingerprint)
        folder.lifecycle.confirm(ledger.get(report.run_id), consent, needs_approval=True)
        return ledger.report(ledger.get(report.run_id))

    def batch(self, job: str) -> Batch:
        with ExitStack() as lock:
            batch = open_batch(self.folder, lock, job, self.person, None, Choices(), "loading")
            workflows.note_batch(self.folder.ledger, self.run_id, batch.id)
            return run_batch(self.folder, batch, self.person)
