"""`LOAD`: a file or a batch, through a job, like any other load."""

from pathlib import Path

from etl_core.automation.workflows.faults import Failed
from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.settings import Item
from etl_core.model import Name
from etl_core.results.report import LOADED, Report

_MOST_NAMED = 10


class Load(Item):
    job: Name

    def run(self, scope: Scope) -> None:
        scope.act("load", self.frame, lambda: self._load(scope))

    def _load(self, scope: Scope) -> str:
        scope.connections.free_files()
        file = scope.values.file
        if file and (self.file or not scope.folder.job(self.job).files):
            return self._file(scope, scope.folder.root / file)
        return self._batch(scope)

    def _file(self, scope: Scope, path: Path) -> str:
        report = scope.loader.file(self.job, path)
        if report.status not in LOADED:
            raise Failed(_outcome(path.name, report))
        scope.journal.note_rejected(report.total("rejected"))
        return scope.values.secrets.hide(_outcome(path.name, report))

    def _batch(self, scope: Scope) -> str:
        batch, ledger = scope.loader.batch(self.job), scope.folder.ledger
        scope.journal.note_rejected(sum(i.total("rejected") for i in batch.having(*LOADED)))
        unloaded = [item for item in batch.items if item.status not in (*LOADED, "skipped")]
        if batch.fault or unloaded:
            named = unloaded[:_MOST_NAMED]
            lines = [_outcome(item.name, ledger.report(item.run)) for item in named if item.run]
            raise Failed("\n".join([batch.verdict, *lines]))
        return batch.verdict


def _outcome(name: str, report: Report) -> str:
    first = f" {report.errors[0].message}" if report.errors and report.status not in LOADED else ""
    return f"{name}: {report.verdict}{first} See run {report.run_id[:8]}."
