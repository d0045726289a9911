"""A section or an item while it runs: its connection, its placeholders and its place in the log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from etl_core.automation.workflows.connections import Connections
from etl_core.automation.workflows.placeholders import Placeholders
from etl_core.automation.workflows.settings import Common, Frame
from etl_core.automation.workflows.statements import split
from etl_core.automation.workflows.transaction import Main, Step, Transaction
from etl_core.errors import SheetdockError
from etl_core.ledger.batches import Batch
from etl_core.ledger.workflows import Journal, StepStatus
from etl_core.results.report import Report
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.wording import counted


class Loader(Protocol):
    """How `LOAD` items reach the workspace. Neither way runs the job's `after`."""

    def file(self, job: str, file: Path) -> Report: ...

    def batch(self, job: str) -> Batch: ...


class Stopped(Exception):
    """A step has failed, and the log says so."""


@dataclass(frozen=True)
class Scope:
    folder: WorkspaceFolder
    journal: Journal
    connections: Connections
    loader: Loader
    values: Placeholders
    given_file: str | None
    logged: dict[tuple[str, str], int]
    """How much of the log each table of a `LOGS` item has been given."""
    section: str = ""
    item: str | None = None
    connection: str = "default"

    def enter(self, section: str, item: str | None, settings: Common) -> "Scope":
        values = filled(self.values, item or section, settings, self.given_file)
        connection = settings.connection or self.connection
        return replace(self, section=section, item=item, connection=connection, values=values)

    def path(self, text: str) -> Path:
        return self.folder.root / Path(self.values.text(text)).expanduser()

    def shown(self, path: Path) -> str:
        root = self.folder.root
        return self.values.secrets.hide(
            str(path.relative_to(root) if path.is_relative_to(root) else path)
        )

    def log(self, step: str, status: StepStatus, message: str) -> None:
        self.journal.add(self.section, self.item, step, status, message)

    def step(self, name: str, frame: Frame, main: Main) -> bool:
        """Runs `main` within the frame's SQL, all in one transaction. False if it was skipped."""
        if (said := self._transact(name, frame, main)) is not None:
            self.log(name, "succeeded", said)
        return said is not None

    def act(self, name: str, frame: Frame, work: Callable[[], str]) -> None:
        """For work outside the database, which holds no transaction and is never repeated."""

        def body() -> None:
            with self._attempting(name):
                said = work()
            self.log(name, "succeeded", said)

        self.around(name, frame, body)

    def around(self, name: str, frame: Frame, body: Callable[[], None]) -> None:
        """The frame's SQL before and after steps that have transactions of their own."""
        said: str | None = ""
        if frame.before or frame.condition:
            first = "before_sql" if frame.before else "condition"
            said = self._transact(first, replace(frame, after=()), lambda _: "", skips=name)
            if frame.before and said is not None:
                self.log(first, "succeeded", f"Done. {said}".strip())
        try:
            if said is not None:
                body()
        except Stopped:
            self._detach(frame)
            raise
        if frame.after:
            closing = Frame(pattern=frame.pattern, handler=frame.handler)
            self.step("after_sql", closing, lambda transaction: transaction.run(frame.after))

    def _transact(self, name: str, frame: Frame, main: Main, skips: str = "") -> str | None:
        with self._attempting(name):
            connection = self.values.text(frame.connection or self.connection)
            step = None
            try:
                with self.connections.use(connection) as session:
                    step = Step(
                        session, self.values, frame, partial(self.connections.free_files, session)
                    )
                    said = step.run(main)
            finally:
                if step and step.last:
                    self._log_generated(step.last)
        if said is None:
            name = skips or name
            standard = f"Condition '{frame.condition_key}' was not met. Skipping step '{name}'."
            self.log(name, "skipped", self.values.prose(frame.condition_msg or "") or standard)
        return said

    def _log_generated(self, transaction: Transaction) -> None:
        for name, statements in transaction.generated:
            lines = map(self.values.secrets.hide, statements)
            title = f"Generated {counted(len(statements), 'statement')}{':' if statements else '.'}"
            self.log(f"get_dyn_queries[{name}]", "succeeded", "\n".join([title, *lines]))

    def _detach(self, frame: Frame) -> None:
        """So that `LOGS` and `NOTIFY` can attach what a failed section had attached."""
        if not any("detach" in piece.sql.lower() for piece in frame.after):
            return
        connection = self.values.text(self.connection)
        with suppress(SheetdockError), self.connections.use(connection) as session:
            sql = "\n;".join(self.values.sql(piece.sql, session.dialect) for piece in frame.after)
            with session.transaction():
                for statement in split(sql, session.dialect):
                    if statement.starts("DETACH"):
                        session.run(statement)
                session.commit()

    @contextmanager
    def _attempting(self, name: str) -> Iterator[None]:
        self.journal.begin(self.section, self.item, name)
        try:
            yield
        except Exception as error:  # whatever it is, LOGS and NOTIFY must still get their turn
            self.log(name, "failed", self.values.secrets.hide(self._explain(error)))
            raise Stopped from None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, SheetdockError):
            return str(error)
        if isinstance(error, OSError) and error.filename:
            return f'"{self.shown(Path(error.filename))}" cannot be used: {error.strerror}.'
        return f"{type(error).__name__}: {error}".partition("\n")[0]


def filled(values: Placeholders, title: str, settings: Common, file: str | None) -> Placeholders:
    """The placeholders within a section or an item. Its `table` and `file` may hold others."""
    values = replace(values, table=title, file=file)
    values = replace(values, table=values.text(settings.table)) if settings.table else values
    return replace(values, file=values.text(settings.own_file)) if settings.own_file else values
