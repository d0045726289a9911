"""The ledger's records."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Json

from etl_core.config.choices import Choices
from etl_core.config.facts import Facts
from etl_core.ledger.schema import now
from etl_core.model import Model
from etl_core.results.report import LOADED, Counts, Status

Task = Literal["check", "load", "undo"]
Phase = Literal["queued", "reading", "comparing", "writing"]
PHASES: dict[Phase, str] = {
    "queued": "Waiting for its turn",
    "reading": "Reading the file",
    "comparing": "Comparing with the database",
    "writing": "Writing to the database",
}
Deed = Literal[
    "checked",
    "confirmed",
    "approved",
    "declined",
    "loaded",
    "undone",
    "undo refused",
    "restored",
    "interrupted",
    "workflow",
]


class Run(Model):
    id: str
    job: str
    job_version: str
    """A hash of the job's text."""
    table_name: str | None = None
    """In a batch, what stands for the * in the job's tables."""
    batch: str | None = None
    person: str
    started_at: dt.datetime
    finished_at: dt.datetime | None = None
    file_name: str
    file_hash: str | None = None
    status: Status
    task: Task | None = None
    """What some process is doing with it now."""
    phase: Phase | None = None
    actor: str | None = None
    """Who asked for that task."""
    choices: Json[Choices]
    last_row: int | None = None
    tables: Json[tuple[Counts, ...]]
    error_count: int = 0
    fingerprint: str | None = None
    """Of the plan that was shown."""
    confirmed_by: str | None = None
    approved_by: str | None = None
    undone_by: str | None = None
    has_original: bool = False
    has_undo: bool = False
    has_details: bool = True

    @property
    def facts(self) -> Facts:
        return Facts(self.id, self.person, self.file_name, self.started_at, self.choices)

    @property
    def is_loaded(self) -> bool:
        return self.status in LOADED

    @property
    def loaded_status(self) -> Status:
        return "completed_with_errors" if self.total("rejected") else "succeeded"

    @property
    def unwritten(self) -> tuple[Counts, ...]:
        """Its counts, for a report that says that nothing was written."""
        return tuple(counts.unwritten() for counts in self.tables)

    def total(self, count: str) -> int:
        return sum(getattr(counts, count) for counts in self.tables)


@dataclass(frozen=True)
class Event:
    person: str
    action: Deed
    comment: str = ""
    at: dt.datetime = field(default_factory=now)
