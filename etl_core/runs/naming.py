"""What a file's name puts in place of the * in a job's tables."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from etl_core.config.jobs import Job
from etl_core.databases import TableName
from etl_core.errors import JobError, SlowPattern
from etl_core.ledger.schema import metadata
from etl_core.read.reader import Reading
from etl_core.results.problems import Problem, Problems
from etl_core.runs.workspace_folder import WorkspaceFolder
from etl_core.tabular import patterns

_LONGEST = 255
_SCRIPT_SECONDS, _SCRIPT_BYTES, _SCRIPT_STACK = 1, 32 << 20, 96 << 10
_SYSTEM_PREFIXES = {"duckdb": "duckdb_", "postgresql": "pg_", "sqlite": "sqlite_"}


class _Unfit(Exception):
    """The end of a sentence that says why a file's name gives no table."""


@dataclass(frozen=True)
class Naming:
    name: str | None = None
    fault: str | None = None


def name_for(folder: WorkspaceFolder, job: Job, file_name: str) -> Naming:
    """Derive the table name from the file name. A job without a * gets no name and no fault."""
    if not job.is_wildcard:
        return Naming()
    try:
        name = _made_of(job, file_name)
        _verify(folder, job, name)
    except _Unfit as why:
        return Naming(
            fault=f'The name "{file_name}" gives no table: {why}. '
            "Rename the file, or ask an owner to change table_name in the job."
        )
    return Naming(name)


def unnamed(folder: WorkspaceFolder, job: Job, file_name: str) -> Reading:
    """Halt a run whose file's name has put nothing in place of the job's *."""
    fault = name_for(folder, job, file_name).fault
    message = fault or "The job now names its tables after the file. Upload the file again."
    return Reading(job, halts=Problems.of([Problem("unusable_file_name", message)]))


def verify_script(job: Job) -> None:
    """Try a job's `table_name` script. Raises `JobError` if it can name no file at all."""
    if script := job.files and job.files.table_name and job.files.table_name.javascript:
        try:
            _evaluate("new Function(name), null", script)
        except _Unfit as why:
            raise JobError(f"table_name cannot be used: {why}.") from None


def _made_of(job: Job, file_name: str) -> str:
    stem, rule = PurePath(file_name).stem, job.files.table_name if job.files else None
    if rule is None:
        return stem
    if rule.regex is None:
        value = _evaluate(str(rule.javascript), stem)
        if type(value) not in (str, int):
            raise _Unfit("the script's last value is not text")
        return str(value)
    # A pattern may look at the extension, but the name never comes from it.
    for text in (stem, file_name):
        try:
            match = next(patterns.run(rule.regex, [text]))
        except SlowPattern:
            raise _Unfit(f"the pattern {rule.regex} takes too long") from None
        if match and match.end(group := min(match.re.groups, 1)) <= len(stem):
            return match[group] or ""
    raise _Unfit(f"it does not match the pattern {rule.regex}")


def _evaluate(script: str, name: str) -> Any:
    """Run a script in a new engine, which has no way to reach a file or a network."""
    try:
        import quickjs
    except ImportError:
        raise JobError(
            "table_name uses javascript, which needs: pip install 'sheetdock[javascript]'"
        ) from None
    engine = quickjs.Context()
    engine.set("name", name)
    engine.set_time_limit(_SCRIPT_SECONDS)
    engine.set_memory_limit(_SCRIPT_BYTES)
    engine.set_max_stack_size(_SCRIPT_STACK)
    try:
        return engine.eval(script)
    except (quickjs.JSException, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        slow = reason.endswith("interrupted")
        raise _Unfit(f"the script {'ran too long' if slow else f'failed ({reason})'}") from None


def _verify(folder: WorkspaceFolder, job: Job, name: str) -> None:
    if not name.strip():
        raise _Unfit("nothing is left of it")
    if len(name) > _LONGEST or re.search("[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise _Unfit("the table's name would be too long or hold a control character")
    url = folder.url(job.connection)
    prefixes = ("sheetdock_", _SYSTEM_PREFIXES.get(url.get_backend_name(), "sheetdock_"))
    with_ledger = folder.ledger.url.database == url.database
    tables = [table.table.lower() for table in job.named(name).tables]
    for given, table in zip(job.tables, tables, strict=True):
        bare_name = TableName.parse(table).name
        if "*" not in given.table:
            continue
        if bare_name.startswith(prefixes) or (with_ledger and bare_name in metadata.tables):
            raise _Unfit(f'"{bare_name}" is kept for Sheetdock or the database itself')
        if tables.count(table) > 1:
            raise _Unfit(f'the job loads another sheet into "{table}"')
