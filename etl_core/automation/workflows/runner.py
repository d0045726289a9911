"""Runs a workflow's sections in the file's order."""

import datetime as dt
import tempfile
import threading
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager

from filelock import FileLock

from etl_core.automation.workflows.connections import Connections
from etl_core.automation.workflows.document import Section, Task, Workflow
from etl_core.automation.workflows.placeholders import Placeholders, Secrets
from etl_core.automation.workflows.scope import Loader, Scope, Stopped
from etl_core.ledger.workflows import Journal
from etl_core.runs.workspace_folder import WorkspaceFolder

_AFTER_FAILURE = ("LOGS", "NOTIFY")
_INACTIVE, _NOT_RUN = "It is switched off by active: false.", "Not run, because a step has failed."
_in_workspace = threading.RLock()


def run_workflow(
    folder: WorkspaceFolder, workflow: Workflow, journal: Journal, loader: Loader
) -> None:
    """The outcome is in the journal."""
    with (
        _turn(folder, workflow.name),
        tempfile.TemporaryDirectory(prefix="sheetdock-") as tmp,
        closing(Connections(folder)) as connections,
    ):
        values = Placeholders(dt.date.today(), tmp, Secrets())
        scope = Scope(folder, journal, connections, loader, values, journal.run.file, {})
        for section in workflow.sections:
            _section(scope, section)


@contextmanager
def _turn(folder: WorkspaceFolder, name: str) -> Iterator[None]:
    """Runs of one workflow take turns.

    DuckDB resolves the paths in COPY and ATTACH from the working directory and has no setting
    for it. A process has only one, so its threads take turns too.
    """
    lock = FileLock(folder.storage.folder / "locks" / f"workflow-{name}")
    with _in_workspace, lock, chdir(folder.root):
        yield


def _section(scope: Scope, section: Section) -> None:
    journal, persists = scope.journal, section.kind in _AFTER_FAILURE
    if not section.settings.active:
        journal.add(section.title, None, "section", "skipped", _INACTIVE)
        return
    waiting = list(section.items)

    def items() -> None:
        while waiting:
            try:
                _item(inner, section, waiting.pop(0))
            except Stopped:
                if not persists:
                    raise

    if persists or not journal.has_failed:
        inner = scope.enter(section.title, None, section.settings)
        try:
            inner.around(section.title, section.settings.frame, items)
            return
        except Stopped:
            pass
    for task in waiting:
        journal.add(section.title, task.title, "item", "skipped", _NOT_RUN)


def _item(scope: Scope, section: Section, task: Task) -> None:
    if task.settings.active:
        task.settings.run(scope.enter(section.title, task.title, task.settings))
    else:
        scope.journal.add(section.title, task.title, "item", "skipped", _INACTIVE)
