"""Rights, enforced. Everything that a person does in a workspace passes through here."""

from dataclasses import dataclass
from typing import Literal

from etl_core.api.access import Person, Rights, is_owner, rights
from etl_core.config.jobs import Job
from etl_core.errors import AccessDenied, JobError, UsageError
from etl_core.ledger import Run
from etl_core.runs.workspace_folder import WorkspaceFolder

Right = Literal["see", "load", "approve", "undo"]


@dataclass(frozen=True)
class Permissions:
    folder: WorkspaceFolder
    person: Person

    @property
    def is_owner(self) -> bool:
        return is_owner(self.person, self.folder.settings.access)

    def require_owner(self, deed: str) -> None:
        if not self.is_owner:
            raise AccessDenied(f"Only an owner may {deed}.")

    def rights(self, name: str) -> Rights:
        """By the job file as it is now, also for old runs."""
        try:
            job = self.folder.job(name)
        except JobError:
            job = None
        return rights(self.person, self.folder.settings.access, job)

    def may_go_on_with(self, run: Run) -> bool:
        """Whether this person can fix the run, check it again and confirm it."""
        return run.is_open and self.person.acts_for(run.person) and self.rights(run.job).load

    def job_names(self) -> list[str]:
        return [name for name in self.folder.job_files() if self.is_owner or self.rights(name).see]

    def require_sight(self, name: str) -> None:
        """To someone who may not see a job, it looks the same as one that does not exist."""
        if not self.is_owner and not self.rights(name).see:
            raise AccessDenied(f'You have no job "{name}". Ask an owner for access.')

    def job_text(self, name: str, right: Right = "see") -> str:
        self.require_sight(name)
        self._require(name, right)
        return self.folder.job_text(name)

    def job(self, name: str, right: Right = "see") -> Job:
        return self.folder.job(name, self.job_text(name, right))

    def run(self, run_id: str, right: Right = "see") -> Run:
        hidden = AccessDenied(f'You have no run "{run_id}". Ask an owner for access.')
        try:
            run = self.folder.ledger.get(run_id)
        except UsageError:
            if self.is_owner:
                raise
            raise hidden from None
        if not self.is_owner and not self.rights(run.job).see:
            raise hidden
        self._require(run.job, right)
        return run

    def _require(self, name: str, right: Right) -> None:
        if (right == "approve" or not self.is_owner) and not getattr(self.rights(name), right):
            deed = {"load": "load files with", "approve": "approve runs of", "undo": "undo runs of"}
            raise AccessDenied(f'You may not {deed[right]} the job "{name}". Ask an owner.')
