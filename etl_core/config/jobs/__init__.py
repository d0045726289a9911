"""Job files: YAML 1.2, validated strictly."""

from functools import lru_cache, partial
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from etl_core.config.jobs.job import Job
from etl_core.config.jobs.table import Table
from etl_core.errors import JobError
from etl_core.model import Location, explain

__all__ = ["Job", "Table", "parse_job"]


@lru_cache(maxsize=256)
def parse_job(text: str, file: str) -> Job:
    """Parse and validate a job's YAML. Raises `JobError`, naming `file` and the line."""
    try:
        data = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        fault = f"this is not valid YAML: {problem}."
        if mark is None:
            raise JobError(f"{file}: {fault}") from None
        raise JobError.at_lines(file, [(mark.line + 1, fault)]) from None
    try:
        return Job.model_validate({} if data is None else data)
    except ValidationError as error:
        tree = YAML(typ="safe", pure=True).compose(text)
        raise JobError.at_lines(file, explain(error, Job, partial(line_of, tree))) from None


def line_of(node: Any, location: Location) -> int:
    """Find the line of a location's deepest key, passing over pydantic's tags."""
    line = node.start_mark.line if node else 0
    for part in location:
        if node is not None and node.id == "mapping":
            for key, value in node.value:
                if key.value == str(part):
                    line, node = key.start_mark.line, value
                    break
        elif node is not None and node.id == "sequence" and part in range(len(node.value)):
            node = node.value[part]
            line = node.start_mark.line
    return int(line) + 1
