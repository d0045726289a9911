"""The workflow files of a workspace."""

from dataclasses import dataclass
from pathlib import Path

from etl_core.runs.site import Site
from etl_core.wording import suggest
from etl_core.workflows.document import FOLDER, Workflow, parse_workflow, read_text
from etl_core.workflows.faults import NothingToRun, WorkflowError
from etl_core.workflows.needs import unmet


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    text: str
    workflow: Workflow | None
    error: str | None = None
    """Why it cannot be run."""


def _paths(site: Site) -> dict[str, Path]:
    return {path.stem: path for path in sorted((site.root / FOLDER).glob("[!.]*.md"))}


def text_of(site: Site, name: str) -> str:
    paths = _paths(site)
    if name not in paths:
        raise WorkflowError(f'There is no workflow "{name}".{suggest(name, paths)}')
    return read_text(paths[name], f"{FOLDER}/{name}.md")


def prepared(site: Site, name: str, text: str, file: str | None) -> Workflow:
    """Raises `WorkflowError`, unless the workflow has all that it needs to run."""
    workflow = parse_workflow(name, text, site.root)
    needs = unmet(site, workflow, file)
    if faults := needs.lacking + needs.unfilled:
        raise WorkflowError("\n".join(faults))
    return workflow


def files(site: Site) -> list[WorkflowFile]:
    """A broken one is listed with its error. One that only lends its SQL blocks is left out."""
    found = {path: own for name, path in _paths(site).items() if (own := _file(site, name))}
    lent = {path for own in found.values() if own.workflow for path in own.workflow.required}
    return [own for path, own in found.items() if own.workflow or path.resolve() not in lent]


def _file(site: Site, name: str) -> WorkflowFile | None:
    text = ""
    try:
        workflow = parse_workflow(name, text := text_of(site, name), site.root)
    except NothingToRun:
        return None
    except WorkflowError as error:
        return WorkflowFile(name, text, None, str(error))
    return WorkflowFile(name, text, workflow, "\n".join(unmet(site, workflow, "").lacking) or None)
