"""Plans files in order, each on the result of those before, without writing to their tables."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from etl_core.config.jobs import Job
from etl_core.databases import Database, TableName, TableSchema
from etl_core.errors import DatabaseBusy
from etl_core.ledger import Run
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem
from etl_core.runs.outcome import Outcome
from etl_core.runs.pipeline import run_stages
from etl_core.runs.repeating import Planned
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.validate.lookups import resolve
from etl_core.wording import counted, listed
from etl_core.write import copies
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action
from etl_core.write.statements import RowsNotWritten

_MOST_NAMED = 3


@dataclass
class Rehearsal:
    """Its copies last only as long as the connection, except in DuckDB."""

    folder: WorkspaceFolder
    scratch: Path
    """A file for the copies, where a connection cannot be held."""
    last_runs: dict[str, str]
    """For each table, in lower case, the run of the last file that goes into it."""
    tables: dict[str, TableSchema] = field(default_factory=dict)
    """As the files so far leave them, by the job's names."""
    remarks: dict[str, str] = field(default_factory=dict)
    """For each run, what it does to the rows of earlier files."""
    _files: list[str] = field(default_factory=list)
    _writers: dict[str, list[int]] = field(default_factory=dict)
    _appends: dict[str, Planned] = field(default_factory=dict)

    def concerns(self, run: Run, job: Job) -> bool:
        """Whether another file goes into one of the job's tables, before this one or after."""
        return any(table.table in self.tables for table in job.tables) or self._leads(run, job)

    def _leads(self, run: Run, job: Job) -> bool:
        return any(self.last_runs.get(t.table.lower(), run.id) != run.id for t in job.tables)

    def plan(self, database: Database, run: Run, reading: Reading) -> Outcome:
        """Work out a file's load, and keep its result for the files that follow."""
        with database.scratch(self.scratch) as place:
            with self._on_copies(database, reading.job), database.transaction():
                database.freeze()
                outcome = run_stages(self.folder, database, run, reading, False, self._appends)
                self._follow(database, run, outcome)
                is_carried = self._leads(run, reading.job) and _changes_something(outcome)
                for change in outcome.changes if is_carried else ():
                    if not change.table.write.empties:
                        change.old(Action.DELETE)  # fetched while its staged rows are there
            if is_carried:
                self._carry(database, run, outcome, place)
        return outcome

    def close(self) -> None:
        for path in self.scratch.parent.glob(f"{self.scratch.name}*"):
            path.unlink(missing_ok=True)

    @contextmanager
    def _on_copies(self, database: Database, job: Job) -> Iterator[None]:
        schemas = filter(None, (self.tables.get(table.table) for table in job.tables))
        database.catalog.copies = {schema.name: schema for schema in schemas}
        try:
            yield
        finally:
            database.catalog.copies = {}

    def _follow(self, database: Database, run: Run, outcome: Outcome) -> None:
        """Say which files a plan rests on, and what it does to their rows."""
        tables = (table.table for table in outcome.reading.job.tables)
        if not (before := sorted({at for t in tables for at in self._writers.get(t, ())})):
            return
        names = listed([self._files[at] for at in before], _MOST_NAMED)
        remarks = []
        if not outcome.halted:
            outcome.foreseen = foreseen(database, outcome)
            for action, noun in ((Action.DELETE, "deletions"), (Action.UPDATE, "updates")):
                counts = Counter[int]()
                for change in outcome.changes:
                    counts.update(copies.rows_by_file(database, change, action))
                if counts:
                    rows = counted(counts.total(), "row")
                    files = listed([self._files[at] for at in sorted(counts)], _MOST_NAMED)
                    remarks.append(f"Its {noun} include {rows} from {files}.")
        self.remarks[run.id] = " ".join(remarks)
        text = " ".join([f"This file was checked as if {names} had been loaded.", *remarks])
        outcome.notices.append(Problem("run_remark", text))

    def _carry(self, database: Database, run: Run, outcome: Outcome, place: TableName) -> None:
        changes = {change.table.table: change for change in outcome.changes}
        parents, number = {link.in_job for link in outcome.links}, len(self._files)
        with database.transaction():
            database.read_without_locks()
            tables = {
                name: copies.prepare(database, change, place, name in parents)
                for name, change in changes.items()
            }
            for name, change in changes.items():
                for link in outcome.links:
                    if link.kind == "lookup" and link.child == name and link.in_job:
                        to_copy = replace(link, parent=tables[link.in_job])
                        zone = outcome.reading.job.timezone
                        change = resolve(database, change, to_copy, changes[link.in_job], zone)
                try:
                    copies.apply(database, change, tables[name], number)
                except RowsNotWritten:
                    raise DatabaseBusy(f"The database is busy: {name} keeps changing.") from None
            database.commit()
        self.tables |= tables
        self._files.append(run.file_name)
        for name in tables:
            self._writers.setdefault(name, []).append(number)
        if outcome.repeats:
            outcome.repeats.foresee(outcome.changes)


def _changes_something(outcome: Outcome) -> bool:
    return not outcome.halted and any(
        shown.creates or shown.adds or any((c.inserted, c.updated, c.deleted))
        for shown, c in ((shown, shown.counts) for shown in outcome.previews)
    )


def foreseen(database: Database, outcome: Outcome) -> list[ChangeSet]:
    """Reduce an outcome's changes to what a rehearsal can know of them."""
    lookups = [link for link in outcome.links if link.kind == "lookup" and link.in_job]
    return [
        copies.foreseeable(
            database, change, [k.fields[0] for k in lookups if k.child == change.table.table]
        )
        for change in outcome.changes
    ]
