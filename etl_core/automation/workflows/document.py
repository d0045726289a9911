"""Reads a workflow file, and refuses whatever is wrong in it before anything runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from etl_core.automation.workflows.faults import NothingToRun, WorkflowError
from etl_core.automation.workflows.kinds import KINDS
from etl_core.automation.workflows.kinds.requires import Requires
from etl_core.automation.workflows.outline import Block, Heading, outline
from etl_core.automation.workflows.scripts import Blocks
from etl_core.automation.workflows.settings import Common, Item, SectionSettings
from etl_core.config.jobs import line_of
from etl_core.model import Location, explain
from etl_core.wording import nearest, suggest

FOLDER = "workflows"
_Settings = TypeVar("_Settings", bound=Common)


@dataclass(frozen=True)
class Task:
    """An item. A section without items may hold one item's settings itself."""

    title: str
    settings: Item
    line_of: Callable[[Location], int]


@dataclass(frozen=True)
class Section:
    title: str
    kind: str
    settings: SectionSettings
    line_of: Callable[[Location], int]
    items: tuple[Task, ...]


@dataclass(frozen=True)
class Workflow:
    name: str
    text: str
    sections: tuple[Section, ...]
    required: tuple[Path, ...]

    @property
    def file(self) -> str:
        return f"{FOLDER}/{self.name}.md"


def read_text(path: Path, shown: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise WorkflowError(f"{shown} cannot be read: {why}.") from None


def parse_workflow(name: str, text: str, root: Path) -> Workflow:
    """Raises `WorkflowError`, naming the file and the line of each fault."""
    file = f"{FOLDER}/{name}.md"
    reader = _Reader(file, outline(text, file))
    required = {(root / file).resolve(): reader.top}
    reader.require(root, required)
    files = [top.family for top in required.values()]
    sections = tuple(reader.section(heading, kind, files) for heading, kind in reader.sections())
    if not reader.faults:
        reader.note_forgotten_settings()
    if not (sections or reader.faults):
        raise NothingToRun(
            f"{file}, line 1: there is nothing to run. Start a section, such as # ETL."
        )
    reader.stop_at_faults()
    return Workflow(name, text, sections, tuple(required)[1:])


@dataclass(frozen=True)
class _Reader:
    file: str
    top: Heading
    faults: list[tuple[int, str]] = field(default_factory=list)
    used: set[Block] = field(default_factory=set)

    def refuse(self, line: int, message: str) -> None:
        self.faults.append((line, message))

    def stop_at_faults(self) -> None:
        if self.faults:
            raise WorkflowError.at_lines(self.file, self.faults)

    def data(self, heading: Heading) -> dict[str, Any]:
        if not (block := heading.settings):
            return {}
        try:
            data = YAML(typ="safe", pure=True).load(block.text)
        except (YAMLError, ValueError, TypeError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            line = block.line + 1 + (mark.line if mark else 0)
            raise WorkflowError(
                f"{self.file}, line {line}: this is not valid YAML: {problem}."
            ) from None
        if not isinstance(data, dict | None):
            raise WorkflowError(f"{self.file}, line {block.line + 1}: write each as key: value.")
        return data or {}

    def sections(self) -> Iterator[tuple[Heading, str]]:
        """With their kinds. A heading over prose alone, such as a title, is no section."""
        for heading in self.top.items:
            given = self.data(heading).get("runs_as")
            kind = str(given or heading.title)
            if kind.upper() in KINDS:
                yield heading, kind.upper()
            elif given:
                message = f'unknown kind "{kind}".{suggest(kind, KINDS)}'
                self.refuse(_line(heading, ("runs_as",)), message)
            elif not heading.is_prose or (kind.isupper() and nearest(kind, KINDS)):
                hint = f"{suggest(kind, KINDS)} Or keep the heading, and add runs_as."
                self.refuse(heading.line, f'unknown kind "{kind}".{hint}')

    def section(self, heading: Heading, kind: str, files: list[list[Heading]]) -> Section:
        def read(model: type[_Settings], own: Heading, data: dict[str, Any]) -> _Settings:
            blocks = Blocks([[own], [heading], heading.family, *files], self.used)
            try:
                return model.model_validate(data, context=blocks)
            except ValidationError as error:
                self.faults.extend(explain(error, model, partial(_line, own)))
                return cast(_Settings, model.model_construct())  # never used: a fault stops all

        def task(own: Heading, data: dict[str, Any]) -> Task:
            return Task(own.title, read(KINDS[kind], own, data), partial(_line, own))

        data = self.data(heading)
        shared = {"table": data["table"]} if kind == "LOGS" and "table" in data else {}
        items = [task(item, shared | self.data(item)) for item in heading.items if item.settings]
        own = {key: value for key, value in data.items() if key != "runs_as"}
        if not items and (kind == "LOGS" or set(own) - set(Common.model_fields)):
            items, data = [task(heading, own)], {}
        settings = read(SectionSettings, heading, data)
        return Section(heading.title, kind, settings, partial(_line, heading), tuple(items))

    def require(self, root: Path, found: dict[Path, Heading]) -> None:
        """Adds the files that this one requires, and those that they do."""
        for section in self.top.items:
            data = self.data(section)
            if KINDS.get(str(data.get("runs_as") or section.title).upper()) is not Requires:
                continue
            for heading in section.family if data.get("active", True) else ():
                own = self.data(heading)
                if isinstance(own.get("path"), str) and own.get("active", True):
                    self._require(root, own["path"], _line(heading, ("path",)), found)

    def _require(self, root: Path, given: str, line: int, found: dict[Path, Heading]) -> None:
        places = (folder / given for folder in (root, root / FOLDER))
        if not (path := next((place.resolve() for place in places if place.is_file()), None)):
            hint = suggest(given, (f"{FOLDER}/{p.name}" for p in (root / FOLDER).glob("*.md")))
            raise WorkflowError(f'{self.file}, line {line}: there is no file "{given}".{hint}')
        if path not in found:
            found[path] = outline(read_text(path, given), given)
            _Reader(given, found[path]).require(root, found)

    def note_forgotten_settings(self) -> None:
        """An item whose SQL nothing runs would otherwise pass for done."""
        for section, _ in self.sections():
            for item in section.items:
                if item.blocks and not (item.settings or self.used & set(item.blocks.values())):
                    message = f'"{item.title}" has SQL but no yaml block, so it would never run.'
                    self.refuse(item.line, message)


def _line(heading: Heading, location: Location) -> int:
    if not (heading.settings and location):
        return heading.line
    tree = YAML(typ="safe", pure=True).compose(heading.settings.text)
    return heading.settings.line + line_of(tree, location)
