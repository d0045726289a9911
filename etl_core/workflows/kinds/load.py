"""`LOAD`: a file or a batch, through a job, like any other load."""

from etl_core.model import Name
from etl_core.report import LOADED, Report
from etl_core.wording import counted
from etl_core.workflows.faults import Failed
from etl_core.workflows.scope import Scope
from etl_core.workflows.settings import Item


class Load(Item):
    job: Name

    def run(self, scope: Scope) -> None:
        scope.act("load", self.frame, lambda: self._load(scope))

    def _load(self, scope: Scope) -> str:
        scope.connections.free_files()
        file = scope.values.file
        if file and (self.file or not scope.site.job(self.job).files):
            path = scope.site.root / file
            loads = [(path.name, scope.loader.file(self.job, path))]
            lines = []
        else:
            found = scope.loader.batch(self.job)
            loads = [(name, report) for name, report in found if report]
            passed = (
                f", and passed over {len(found) - len(loads):,}" if len(found) > len(loads) else ""
            )
            lines = [f"Took {counted(len(loads), 'file')}{passed}."]
        lines += [_outcome(scope.values.secrets.hide(name), report) for name, report in loads]
        scope.journal.note_rejected(
            sum(r.total("rejected") for _, r in loads if r.status in LOADED)
        )
        if any(report.status not in LOADED for _, report in loads):
            raise Failed("\n".join(lines))
        return "\n".join(lines)


def _outcome(name: str, report: Report) -> str:
    first = f" {report.errors[0].message}" if report.errors and report.status not in LOADED else ""
    return f"{name}: {report.verdict}{first} See run {report.run_id[:8]}."
