"""The public entry. Pages, commands and other programs all come in here."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from etl_core.api.access import Person, Rights
from etl_core.api.background import Background
from etl_core.api.history import History
from etl_core.api.permissions import Permissions
from etl_core.api.run_requests import File, RunRequests, Ticket, carry_out
from etl_core.api.samples import Sample, samples_of
from etl_core.config.choices import Choices
from etl_core.config.jobs import Job
from etl_core.config.settings import Settings, locate
from etl_core.errors import JobError, SettingsError
from etl_core.results.report import Report
from etl_core.runs import recovery, retention
from etl_core.runs.plan import Plan, Progress, silently
from etl_core.runs.verify import Verdict, verify
from etl_core.runs.workspace_folder import WorkspaceFolder

if TYPE_CHECKING:
    from etl_core.api.authoring import Authoring
    from etl_core.api.batches import Batches
    from etl_core.api.downloads import Downloads
    from etl_core.api.fixing import Fixing
    from etl_core.api.tables import Tables
    from etl_core.api.trends import Trends
    from etl_core.api.workflows import Workflows


@dataclass(frozen=True)
class JobFile:
    name: str
    job: Job | None
    error: str | None = None
    """Why there is no job."""

    @property
    def title(self) -> str:
        return self.job.title if self.job and self.job.title else self.name


class Workspace:
    """A workspace folder, as one person may use it: by default, the owner at this machine."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, person: Person | None = None
    ) -> None:
        self.permissions = Permissions(
            WorkspaceFolder.open(locate(path)), person or Person.at_this_machine()
        )
        self._requests = RunRequests(self.permissions)
        self.history = History(self.permissions)
        self.background = Background(self._requests)
        self.progress: Progress = silently
        """Called with each phase of a check or load that is done in this process."""

    @property
    def root(self) -> Path:
        return self.permissions.folder.root

    @property
    def settings(self) -> Settings:
        return self.permissions.folder.settings

    @property
    def person(self) -> Person:
        return self.permissions.person

    @property
    def is_owner(self) -> bool:
        return self.permissions.is_owner

    @cached_property
    def batches(self) -> "Batches":
        from etl_core.api.batches import Batches

        return Batches(self.permissions)

    @cached_property
    def fixing(self) -> "Fixing":
        from etl_core.api.fixing import Fixing

        return Fixing(self.permissions)

    @cached_property
    def workflows(self) -> "Workflows":
        from etl_core.api.workflows import Workflows

        return Workflows(self.permissions)

    @cached_property
    def downloads(self) -> "Downloads":
        from etl_core.api.downloads import Downloads

        return Downloads(self.permissions)

    @cached_property
    def tables(self) -> "Tables":
        from etl_core.api.tables import Tables

        return Tables(self.permissions)

    @cached_property
    def authoring(self) -> "Authoring":
        from etl_core.api.authoring import Authoring

        return Authoring(self.permissions)

    @cached_property
    def trends(self) -> "Trends":
        from etl_core.api.trends import Trends

        return Trends(self.permissions)

    def rights(self, job: str) -> Rights:
        return self.permissions.rights(job)

    # Jobs

    def jobs(self) -> list[JobFile]:
        """Those that this person may see. A broken one is listed with its error."""
        found = []
        for name in self.permissions.job_names():
            try:
                found.append(JobFile(name, self.permissions.job(name)))
            except JobError as error:
                found.append(JobFile(name, None, str(error)))
        return found

    def job(self, name: str) -> Job:
        return self.permissions.job(name)

    def samples(self, job: str) -> list[Sample]:
        return samples_of(self.permissions, job)

    def verify(self, name: str | None = None) -> list[Verdict]:
        """Holds one job, or all, against the live tables. With all, the workflows are read too."""
        self.permissions.require_owner("verify jobs")
        recovery.settle_all(self.permissions.folder)
        verdicts = []
        for own in [name] if name else self.permissions.job_names():
            try:
                self.workflows.require_after(own)
                verdicts.append(verify(self.permissions.folder, own, self.permissions.job(own)))
            except (JobError, SettingsError) as error:
                verdicts.append(Verdict(own, str(error)))
        return verdicts if name else verdicts + self.workflows.verify()

    # Runs

    def check(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> Plan:
        """Makes a plan, and changes nothing. `name` is for a file that is not given by its path."""
        with self.permissions.folder.ledger.held():
            return _as_plan(
                self._do(self._requests.new(job, file, choices or Choices(), name, "check"))
            )

    def recheck(self, plan: Report | str, choices: Choices) -> Plan:
        """Checks the same run again with other answers or fixes, and replaces its errors."""
        with self.permissions.folder.ledger.held():
            return _as_plan(self._do(self._requests.recheck(_id(plan), choices), cached=True))

    def load(self, plan: Report | str) -> Report:
        """Writes what the plan shows, once. If it is stale, `details.next_run` is a new plan."""
        read, shown = (plan.reading, plan.fingerprint) if isinstance(plan, Plan) else (None, None)
        with self.permissions.folder.ledger.held():
            return self._do(self._requests.confirm(_id(plan), read, shown))

    def check_and_load(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> Report:
        """For when nobody looks at the plan: it is made and written under one lock."""
        with self.permissions.folder.ledger.held():
            report = self._do(self._requests.new(job, file, choices or Choices(), name, "load"))
            return self.load(report) if report.status == "ready" else report

    def approve(self, plan: Report | str, comment: str = "") -> Report:
        return self._do(self._requests.approve(_id(plan), comment))

    def decline(self, plan: Report | str, comment: str) -> Report:
        return self._requests.decline(_id(plan), comment)

    def undo(self, run: Report | str) -> Report:
        """The report is `undone`, or else `halted` with the reasons why the run stands."""
        return self._do(self._requests.undo(_id(run)))

    def _do(self, ticket: Ticket | Report, cached: bool = False) -> Report:
        if isinstance(ticket, Report):
            return ticket
        with ticket.held:
            report = carry_out(
                self.permissions.folder, ticket.run, ticket.read, self.progress, cached
            )
        retention.expire(self.permissions.folder)
        return report


def _id(plan: Report | str) -> str:
    return plan if isinstance(plan, str) else plan.run_id


def _as_plan(report: Report) -> Plan:
    return report if isinstance(report, Plan) else Plan(**vars(report))
