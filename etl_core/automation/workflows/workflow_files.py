"""The workflow files of a workspace."""

from dataclasses import dataclass
from pathlib import Path

from etl_core.automation.workflows.document import FOLDER, Workflow, parse_workflow, read_text
from etl_core.automation.workflows.faults import NothingToRun, WorkflowError
from etl_core.automation.workflows.needs import unmet
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.wording import suggest


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    text: str
    workflow: Workflow | None
    error: str | None = None
    """Why it cannot be run."""


def _paths(folder: WorkspaceFolder) -> dict[str, Path]:
    return {path.stem: path for path in sorted((folder.root / FOLDER).glob("[!.]*.md"))}


def text_of(folder: WorkspaceFolder, name: str) -> str:
    paths = _paths(folder)
    if name not in paths:
        raise WorkflowError(f'There is no workflow "{name}".{suggest(name, paths)}')
    return read_text(paths[name], f"{FOLDER}/{name}.md")


def prepared(folder: WorkspaceFolder, name: str, text: str, file: str | None) -> Workflow:
    """Raises `WorkflowError`, unless the workflow has all that it needs to run."""
    workflow = parse_workflow(name, text, folder.root)
    needs = unmet(folder, workflow, file)
    if faults := needs.lacking + needs.unfilled:
        raise WorkflowError("\n".join(faults))
    return workflow


def files(folder: WorkspaceFolder) -> list[WorkflowFile]:
    """A broken one is listed with its error. One that only lends its SQL blocks is left out."""
    found = {path: own for name, path in _paths(folder).items() if (own := _file(folder, name))}
    lent = {path for own in found.values() if own.workflow for path in own.workflow.required}
    return [own for path, own in found.items() if own.workflow or path.resolve() not in lent]


def _file(folder: WorkspaceFolder, name: str) -> WorkflowFile | None:
    text = ""
    try:
        workflow = parse_workflow(name, text := text_of(folder, name), folder.root)
    except NothingToRun:
        return None
    except WorkflowError as error:
        return WorkflowFile(name, text, None, str(error))
    return WorkflowFile(
        name, text, workflow, "\n".join(unmet(folder, workflow, "").lacking) or None
    )
