"""The workspace's workflows, which only an owner may see and run."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from etl_core.api.after import outcome_of
from etl_core.api.background import Background
from etl_core.api.batches import Batch, Batches
from etl_core.api.permissions import Permissions
from etl_core.api.run_requests import RunRequests, Ticket, carry_out
from etl_core.automation.workflows import records, workflow_files
from etl_core.automation.workflows.document import Workflow, parse_workflow
from etl_core.automation.workflows.needs import unmet
from etl_core.automation.workflows.workflow_files import WorkflowFile
from etl_core.config.choices import Choices
from etl_core.config.jobs import line_of
from etl_core.errors import JobError
from etl_core.ledger import workflows as stored
from etl_core.ledger.workflows import Journal, WorkflowReport, WorkflowRun
from etl_core.results.report import Report
from etl_core.runs import plan
from etl_core.runs.verify import Verdict
from etl_core.wording import suggest

_DEED = "use workflows"


@dataclass(frozen=True)
class Workflows:
    permissions: Permissions

    def files(self) -> list[WorkflowFile]:
        self.permissions.require_owner(_DEED)
        return workflow_files.files(self.permissions.folder)

    def takes_file(self, workflow: Workflow) -> bool:
        """Whether it cannot run without being given a file."""
        folder = self.permissions.folder
        return unmet(folder, workflow, None) != unmet(folder, workflow, "file")

    def verify(self) -> list[Verdict]:
        """What only a run can supply, such as a variable, is a notice."""
        return [
            Verdict(
                f"workflows/{own.name}.md",
                own.error,
                notices=tuple(
                    unmet(self.permissions.folder, own.workflow, "file").unfilled
                    if own.workflow
                    else ()
                ),
            )
            for own in self.files()
        ]

    def require_after(self, job: str) -> None:
        """Raises `JobError` unless the job's `after` names a workflow that needs no file."""
        folder = self.permissions.folder
        if not (name := self.permissions.job(job).after):
            return
        found = {own.name: own.workflow for own in self.files()}
        if name not in found:
            fault = f'there is no workflow "{name}".{suggest(name, found)}'
        elif (workflow := found[name]) and self.takes_file(workflow):
            fault = (
                f'"{name}" needs a file, and is given none after a load. Give its items a "file".'
            )
        else:
            return
        line = line_of(YAML(typ="safe", pure=True).compose(folder.job_text(job)), ("after",))
        raise JobError.at_lines(f"jobs/{job}.yaml", [(line, fault)])

    def run(self, name: str, file: str | os.PathLike[str] | None = None) -> WorkflowReport:
        """In this process. Raises `WorkflowError` for what is wrong before anything has run."""
        with ExitStack() as held:
            return self.carry_on(self._open(name, file, held))

    def start(self, name: str, file: str | os.PathLike[str] | None = None) -> str:
        """In a worker. Gives the run's id at once; a second click gives the same one."""
        for run in self.runs(name, 5):
            same = (run.person, run.file, run.cause) == (
                self.permissions.person.name,
                file and str(file),
                None,
            )
            if same and run.status == "running":
                return run.id
        with ExitStack() as held:
            run_id = self._open(name, file, held)
            future = Background(RunRequests(self.permissions)).call("workflows.carry_on", run_id)
            release = held.pop_all().close
        future.add_done_callback(lambda _: release())
        return run_id

    def carry_on(self, run_id: str) -> WorkflowReport:
        """Does a run that `start` has queued."""
        self.permissions.require_owner(_DEED)
        return records.carry_on(self.permissions.folder, run_id, Loads(self.permissions, run_id))

    def runs(self, name: str, limit: int | None = None) -> list[WorkflowRun]:
        """Newest first."""
        self.permissions.require_owner(_DEED)
        folder = self.permissions.folder
        return [
            records.settled(folder, r) for r in stored.find(folder.ledger, limit, workflow=name)
        ]

    def report(self, run_id: str) -> WorkflowReport:
        """Quick enough to poll."""
        self.permissions.require_owner(_DEED)
        return records.report(self.permissions.folder, run_id)

    def after(self, run_id: str) -> tuple[str, str] | None:
        """The status and verdict of the workflow after a load, for anyone who may see the load."""
        return outcome_of(self.permissions, run_id)

    def to_come(self, report: WorkflowReport) -> list[tuple[str, str]]:
        """The section and the title of each item that a run at work has not come to."""
        self.permissions.require_owner(_DEED)
        folder, run = self.permissions.folder, report.run
        if run.status != "running":
            return []
        workflow = parse_workflow(run.workflow, stored.text_of(folder.ledger, run), folder.root)
        met = {(run.section, run.item), *((entry.section, entry.item) for entry in report.log)}
        skipped = {e.section for e in report.log if e.item is None and e.status == "skipped"}
        places = ((s.title, task.title) for s in workflow.sections for task in s.items)
        return [place for place in places if place not in met and place[0] not in skipped]

    def _open(self, name: str, file: str | os.PathLike[str] | None, held: ExitStack) -> str:
        self.permissions.require_owner(_DEED)
        folder, given = self.permissions.folder, os.fspath(file) if file else None
        workflow_files.prepared(folder, name, text := workflow_files.text_of(folder, name), given)
        run = WorkflowRun(plan.new_id(), name, self.permissions.person.name, given)
        held.enter_context(folder.storage.holding(run.id, "queue"))
        Journal.open(folder.ledger, run, text)
        return run.id


@dataclass(frozen=True)
class Loads:
    """The loads of one workflow run. Each is noted as a batch of its own, so that none runs a
    job's `after`, even when it is approved later."""

    permissions: Permissions
    run_id: str

    def file(self, job: str, file: Path) -> Report:
        requests, folder = RunRequests(self.permissions), self.permissions.folder
        stored.note_batch(folder.ledger, self.run_id, batch := plan.new_id())
        ticket = requests.new(job, file, Choices(), None, "load")
        with ticket.held:
            run = folder.ledger.change(ticket.run, batch=batch) or ticket.run
            report = carry_out(folder, run, ticket.read)
        if report.status == "ready":  # the job needs approval, so this only asks for it
            answer = requests.confirm(report.run_id)
            assert not isinstance(answer, Ticket)
            return answer
        return report

    def batch(self, job: str) -> Batch:
        batch = Batches(self.permissions).run(job, after=False)
        stored.note_batch(self.permissions.folder.ledger, self.run_id, batch.id)
        return batch
