"""What a workflow needs from outside its file: connections, jobs, a file and variables."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from etl_core.automation.workflows.connections import DUCKDB
from etl_core.automation.workflows.document import Workflow
from etl_core.automation.workflows.kinds.load import Load
from etl_core.automation.workflows.placeholders import Placeholders, Secrets
from etl_core.automation.workflows.scope import filled
from etl_core.automation.workflows.scripts import Piece
from etl_core.automation.workflows.settings import Common
from etl_core.errors import SheetdockError
from etl_core.model import Location, Model
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.wording import suggest

_NOT_FILLED = ("description", "_patt")
_PROSE = ("subject", "body", "condition_msg")


@dataclass(frozen=True)
class Needs:
    """Each entry is a message with its line."""

    lacking: list[str] = field(default_factory=list)
    """From the workspace."""
    unfilled: list[str] = field(default_factory=list)
    """From whoever starts the run: a file, or an environment variable."""


def unmet(folder: WorkspaceFolder, workflow: Workflow, file: str | None) -> Needs:
    needs = Needs()
    for title, settings, line_of in _active(workflow):
        values = Placeholders(dt.date.today(), "tmp", Secrets())
        unfilled = [*_unfilled(values, title, settings, file), *_fileless(folder, settings, file)]
        lacking = list(_lacking(folder, settings))
        for faults, found in ((needs.unfilled, unfilled), (needs.lacking, lacking)):
            for key, message in found:
                faults.append(f"{workflow.file}, line {line_of((key,))}: {message}")
    return needs


def _active(workflow: Workflow) -> Iterator[tuple[str, Common, Callable[[Location], int]]]:
    for section in workflow.sections:
        if section.settings.active:
            yield section.title, section.settings, section.line_of
            yield from (
                (t.title, t.settings, t.line_of) for t in section.items if t.settings.active
            )


def _unfilled(
    values: Placeholders, title: str, settings: Common, file: str | None
) -> Iterator[tuple[str, str]]:
    try:
        values = filled(values, title, settings, file)
    except SheetdockError as error:
        yield "file", str(error)
        return
    for key, value in settings:
        try:
            if key.endswith(_PROSE):
                values.prose(value or "")
            elif not key.endswith(_NOT_FILLED):
                _fill(values, value)
        except SheetdockError as error:
            yield key, str(error)


def _fileless(
    folder: WorkspaceFolder, settings: Common, file: str | None
) -> Iterator[tuple[str, str]]:
    if isinstance(settings, Load) and file is None and not settings.file:
        with suppress(SheetdockError):  # a job that cannot be read is reported as lacking
            if not folder.job(settings.job).files:
                remedy = 'Give the item a "file", or pass --file.'
                yield "job", f'the job "{settings.job}" has no "files" for a batch. {remedy}'


def _fill(values: Placeholders, value: Any) -> None:
    match value:
        case str():
            values.text(value)
        case Piece():
            values.sql(value.sql, "duckdb")
            _fill(values, value.before + value.after)
        case tuple():
            for part in value:
                _fill(values, part)
        case Model():
            _fill(values, tuple(vars(value).values()))


def _lacking(folder: WorkspaceFolder, settings: Common) -> Iterator[tuple[str, str]]:
    for key, name in settings.connections.items():
        if not (
            name.startswith(DUCKDB) or "@ENV." in name or name in folder.settings.connection_names
        ):
            hint = suggest(name, [*folder.settings.connection_names, DUCKDB])
            yield key, f'sheetdock.toml has no connection "{name}".{hint}'
    if isinstance(settings, Load):
        try:
            folder.job(settings.job)
        except SheetdockError as error:
            yield "job", str(error)
