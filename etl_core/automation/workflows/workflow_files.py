"""The workflow files of a workspace."""

from dataclasses import dataclass
from pathlib import Path

from etl_core.automation.workflows.document import FOLDER, Workflow, parse_workflow, read_text
from etl_core.automation.workflows.faults import NothingToRun, WorkflowError
from etl_core.automation.workflows.readiness import missing_values, unknown_names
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
    """Parse a workflow for a run. Raises `WorkflowError` unless it has all that it needs."""
    workflow = parse_workflow(name, text, folder.root)
    if faults := [*unknown_names(folder, workflow), *missing_values(folder, workflow, file)]:
        raise WorkflowError.at_lines(workflow.file, faults)
    return workflow


def files(folder: WorkspaceFolder) -> list[WorkflowFile]:
    """List the workflows, broken ones with their error. A file of SQL blocks is left out."""
    listed = {path: file for name, path in _paths(folder).items() if (file := _file(folder, name))}
    required = {
        path for file in listed.values() if file.workflow for path in file.workflow.required
    }
    return [
        file for path, file in listed.items() if file.workflow or path.resolve() not in required
    ]


def _file(folder: WorkspaceFolder, name: str) -> WorkflowFile | None:
    text, workflow = "", None
    try:
        workflow = parse_workflow(name, text := text_of(folder, name), folder.root)
        if faults := list(unknown_names(folder, workflow)):
            raise WorkflowError.at_lines(workflow.file, faults)
    except NothingToRun:
        return None
    except WorkflowError as error:
        return WorkflowFile(name, text, workflow, str(error))
    return WorkflowFile(name, text, workflow)
