"""`ACTIONS`: copies, packs and unpacks files."""

import glob
import shutil
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from etl_core.automation.workflows import archives
from etl_core.automation.workflows.faults import Failed
from etl_core.automation.workflows.files import replacing
from etl_core.automation.workflows.scope import Scope
from etl_core.automation.workflows.settings import Item, Names
from etl_core.model import Misplaced, Model, Name
from etl_core.wording import counted


class Params(Model):
    """`files` and `input` are other words for `source`, and `output` for `target`."""

    source: Names = ()
    files: Names = ()
    input: Names = ()
    target: Name | None = None
    output: Name | None = None
    compression: Literal["zip", "gz"] | None = None

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        ends: dict[str, list[Any]] = {
            '"source", "files" or "input"': [self.source, self.files, self.input],
            '"target" or "output"': [self.target, self.output],
        }
        for keys, values in ends.items():
            if sum(map(bool, values)) != 1:
                raise Misplaced(f"params needs exactly one of {keys}")
        return self


class Action(Item):
    type: Literal["copy_file", "compress", "decompress"]
    params: Params

    def run(self, scope: Scope) -> None:
        scope.act(self.type, self.frame, lambda: self._act(scope))

    def _act(self, scope: Scope) -> str:
        params = self.params
        given = params.source or params.files or params.input
        sources = [path for text in given for path in _matching(scope, text)]
        target = scope.path(named := str(params.target or params.output))
        is_folder = named.endswith("/") or target.is_dir()
        if self.type == "compress":
            count = archives.pack(sources, target, params.compression)
            return f"Packed {counted(count, 'file')} into {scope.shown(target)}."
        if self.type == "decompress":
            limits = scope.folder.settings.limits
            count = sum(archives.unpack(s, target, is_folder, limits) for s in sources)
            return f"Unpacked {counted(count, 'file')} to {scope.shown(target)}."
        _copy(sources, target, is_folder or len(sources) > 1)
        return f"Copied {counted(len(sources), 'file')} to {scope.shown(target)}."


def _matching(scope: Scope, text: str) -> list[Path]:
    """Only a * that the owner wrote is a wildcard: one in a file's name is not."""
    if "*" not in text:
        return [scope.path(text)]
    pattern = "*".join(glob.escape(scope.values.text(part)) for part in text.split("*"))
    found = glob.glob(pattern, root_dir=scope.folder.root)  # noqa: PTH207  (it may be absolute)
    if not found:
        raise Failed(f'No file matches "{text}".')
    return [scope.folder.root / name for name in sorted(found)]


def _copy(sources: list[Path], target: Path, is_folder: bool) -> None:
    if len({source.name for source in sources}) < len(sources):
        raise Failed("Two of the files have the same name, so one would replace the other.")
    for source in sources:
        with replacing(target / source.name if is_folder else target) as partial:
            shutil.copyfile(source, partial)
