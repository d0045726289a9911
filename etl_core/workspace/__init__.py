"""The public entry. Pages, commands and other programs all come in here."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from etl_core.access import Person, Rights
from etl_core.choices import Choices
from etl_core.errors import JobError, SettingsError
from etl_core.jobs import Job
from etl_core.report import Report
from etl_core.runs import recovery, retention
from etl_core.runs.plan import Plan, Progress, silently
from etl_core.runs.site import Site
from etl_core.runs.verify import Verdict, verify
from etl_core.settings import Settings, locate
from etl_core.workspace.background import Background
from etl_core.workspace.desk import Desk, File, Ticket, carry_out
from etl_core.workspace.gate import Gate
from etl_core.workspace.history import History
from etl_core.workspace.samples import Sample, samples_of

if TYPE_CHECKING:
    from etl_core.workspace.authoring import Authoring
    from etl_core.workspace.batches import Batches
    from etl_core.workspace.downloads import Downloads
    from etl_core.workspace.fixing import Fixing
    from etl_core.workspace.tables import Tables
    from etl_core.workspace.trends import Trends
    from etl_core.workspace.workflows import Workflows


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
        self.gate = Gate(Site.open(locate(path)), person or Person.at_this_machine())
        self._desk = Desk(self.gate)
        self.history = History(self.gate)
        self.background = Background(self._desk)
        self.progress: Progress = silently
        """Called with each phase of a check or load that is done in this process."""

    @property
    def root(self) -> Path:
        return self.gate.site.root

    @property
    def settings(self) -> Settings:
        return self.gate.site.settings

    @property
    def person(self) -> Person:
        return self.gate.person

    @property
    def is_owner(self) -> bool:
        return self.gate.is_owner

    @cached_property
    def batches(self) -> "Batches":
        from etl_core.workspace.batches import Batches

        return Batches(self.gate)

    @cached_property
    def fixing(self) -> "Fixing":
        from etl_core.workspace.fixing import Fixing

        return Fixing(self.gate)

    @cached_property
    def workflows(self) -> "Workflows":
        from etl_core.workspace.workflows import Workflows

        return Workflows(self.gate)

    @cached_property
    def downloads(self) -> "Downloads":
        from etl_core.workspace.downloads import Downloads

        return Downloads(self.gate)

    @cached_property
    def tables(self) -> "Tables":
        from etl_core.workspace.tables import Tables

        return Tables(self.gate)

    @cached_property
    def authoring(self) -> "Authoring":
        from etl_core.workspace.authoring import Authoring

        return Authoring(self.gate)

    @cached_property
    def trends(self) -> "Trends":
        from etl_core.workspace.trends import Trends

        return Trends(self.gate)

    def rights(self, job: str) -> Rights:
        return self.gate.rights(job)

    # Jobs

    def jobs(self) -> list[JobFile]:
        """Those that this person may see. A broken one is listed with its error."""
        found = []
        for name in self.gate.job_names():
            try:
                found.append(JobFile(name, self.gate.job(name)))
            except JobError as error:
                found.append(JobFile(name, None, str(error)))
        return found

    def job(self, name: str) -> Job:
        return self.gate.job(name)

    def samples(self, job: str) -> list[Sample]:
        return samples_of(self.gate, job)

    def verify(self, name: str | None = None) -> list[Verdict]:
        """Holds one job, or all, against the live tables. With all, the workflows are read too."""
        self.gate.require_owner("verify jobs")
        recovery.settle_all(self.gate.site)
        verdicts = []
        for own in [name] if name else self.gate.job_names():
            try:
                self.workflows.require_after(own)
                verdicts.append(verify(self.gate.site, own, self.gate.job(own)))
            except (JobError, SettingsError) as error:
                verdicts.append(Verdict(own, str(error)))
        return verdicts if name else verdicts + self.workflows.verify()

    # Runs

    def check(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> Plan:
        """Makes a plan, and changes nothing. `name` is for a file that is not given by its path."""
        with self.gate.site.ledger.held():
            return _as_plan(
                self._do(self._desk.new(job, file, choices or Choices(), name, "check"))
            )

    def recheck(self, plan: Report | str, choices: Choices) -> Plan:
        """Checks the same run again with other answers or fixes, and replaces its errors."""
        with self.gate.site.ledger.held():
            return _as_plan(self._do(self._desk.recheck(_id(plan), choices), cached=True))

    def load(self, plan: Report | str) -> Report:
        """Writes what the plan shows, once. If it is stale, `details.next_run` is a new plan."""
        read, shown = (plan.reading, plan.fingerprint) if isinstance(plan, Plan) else (None, None)
        with self.gate.site.ledger.held():
            return self._do(self._desk.confirm(_id(plan), read, shown))

    def check_and_load(
        self, job: str, file: File, choices: Choices | None = None, name: str | None = None
    ) -> Report:
        """For when nobody looks at the plan: it is made and written under one lock."""
        with self.gate.site.ledger.held():
            report = self._do(self._desk.new(job, file, choices or Choices(), name, "load"))
            return self.load(report) if report.status == "ready" else report

    def approve(self, plan: Report | str, comment: str = "") -> Report:
        return self._do(self._desk.approve(_id(plan), comment))

    def decline(self, plan: Report | str, comment: str) -> Report:
        return self._desk.decline(_id(plan), comment)

    def undo(self, run: Report | str) -> Report:
        """The report is `undone`, or else `halted` with the reasons why the run stands."""
        return self._do(self._desk.undo(_id(run)))

    def _do(self, ticket: Ticket | Report, cached: bool = False) -> Report:
        if isinstance(ticket, Report):
            return ticket
        with ticket.held:
            report = carry_out(self.gate.site, ticket.run, ticket.read, self.progress, cached)
        retention.expire(self.gate.site)
        return report


def _id(plan: Report | str) -> str:
    return plan if isinstance(plan, str) else plan.run_id


def _as_plan(report: Report) -> Plan:
    return report if isinstance(report, Plan) else Plan(**vars(report))
