"""The parts of a report: each table's counts and preview, and what else the run found."""

import datetime as dt
from collections.abc import Iterable
from typing import Literal

from etl_core.model import Model
from etl_core.results.set_aside import SetAside


class Counts(Model):
    table: str
    read: int = 0
    rejected: int = 0
    skipped: int = 0
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0

    def with_more_deleted(self, count: int) -> "Counts":
        return self.model_copy(update={"deleted": self.deleted + count})

    def unwritten(self) -> "Counts":
        """For a run that wrote nothing: its good rows were all set aside."""
        aside = self.skipped + self.inserted + self.updated + self.unchanged
        return Counts(table=self.table, read=self.read, rejected=self.rejected, skipped=aside)


COUNTS = tuple(name for name in Counts.model_fields if name != "table")


def total(tables: Iterable[Counts], *names: str) -> int:
    """Add up the named counts of all the tables."""
    return sum(getattr(counts, name) for counts in tables for name in names)


class CellChange(Model):
    address: str
    key: str
    column: str
    old: str | None
    new: str | None


class Total(Model):
    """A number column's sum over the rows that the load touches."""

    column: str
    before: str
    after: str


class Preview(Model):
    """What a load changes in one table. The lists of rows and cells are the first few."""

    counts: Counts
    mode: str
    creates: bool = False
    adds: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    inserted: tuple[tuple[str | None, ...], ...] = ()
    """Each row's address, then its values in `columns`."""
    deleted: tuple[tuple[str | None, ...], ...] = ()
    cells: tuple[CellChange, ...] = ()
    cell_count: int = 0
    totals: tuple[Total, ...] = ()

    @property
    def deleted_as(self) -> str:
        """What becomes of the `deleted` rows, in a word."""
        return "closed" if self.mode == "scd2" else "deleted"


class Question(Model):
    """Something that only the analyst can settle. The answer goes under `setting`."""

    setting: str
    prompt: str
    choices: dict[str, str] = {}
    """Each possible answer with its label, best guess first. Empty where any text will do."""


class Branch(Model):
    """One evaluation of an `executeIf`."""

    table: str
    condition: str
    value: bool | None
    """None where it could not be evaluated, which counts as false."""
    taken: Literal["then", "else", "none"]
    reason: str = ""
    """The values that decided it, or why it could not be evaluated."""


Repetition = Literal["repeat", "correction", "overlap"]


class LoadedBefore(Model):
    """The rows of one table's part of a file that earlier runs have loaded."""

    table: str
    runs: tuple[str, ...]
    """The runs that the file may be meant to replace."""
    kind: Repetition | None = None
    """What the file looks like, where that halts the load."""
    skippable: int = 0
    """How many rows `only_new` would set aside."""


class Contribution(Model):
    """What a run of a collection does to one part of one period."""

    period: dt.date
    """Its first day."""
    part: str | None
    rows_in: int
    total_in: str | None
    rows_out: int
    """The rows that go or are written over. One that stays as it is counts both in and out."""
    total_out: str | None
    rejected: int


class Details(Model):
    previews: tuple[Preview, ...] = ()
    questions: tuple[Question, ...] = ()
    branches: tuple[Branch, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    contributions: tuple[Contribution, ...] = ()
    repeats: str | None = None
    """Where repeated rows halt the load: the earlier run that loaded the most of them."""
    loaded_before: tuple[LoadedBefore, ...] = ()
    forceable: bool = False
    """Only guards that `force` passes stand in the way."""
    warning_count: int = 0
    """For the verdict, which is also given where the notices are not at hand."""
    has_doubtful_rows: bool = False
    """Some rows load that may be totals or the like."""
    undoable: bool = True
    next_run: str | None = None
    """The new plan, where this one went stale."""
    completes: str | None = None
    """Which run's file this one corrects, and what becomes of its other rows, in words."""
    is_download: bool = False
    """The file is an edited download or page of the tables, so it can replace no load."""
    is_undo: bool = False
    """The report answers a request to undo the run."""

    @property
    def explained(self) -> list[SetAside]:
        return [area for area in self.set_aside if area.is_explained]

    @property
    def unexplained(self) -> list[SetAside]:
        return [area for area in self.set_aside if not area.is_explained]
