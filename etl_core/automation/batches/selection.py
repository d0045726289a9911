"""Which files a job's `files` block takes, and in which order."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from etl_core.automation.batches.folders import FileSystem, fixed_part
from etl_core.config.jobs.files import Files, Order
from etl_core.errors import JobError
from etl_core.ledger.batches import BatchFile

_LOCK_FILE = "~$"
_MEASURES: dict[Order, Callable[[BatchFile], float]] = {
    "oldest": lambda item: item.modified or 0,
    "newest": lambda item: -(item.modified or 0),
    "largest": lambda item: -item.size,
    "smallest": lambda item: item.size,
}


def select(files: Files, source: FileSystem, done: FileSystem | None) -> list[BatchFile]:
    """`done` is where files are moved to. What is there is never taken again."""
    items = [item for item in source.find(source.path) if _is_wanted(files, item)]
    if done and type(done) is type(source):
        start, end = fixed_part(source.path), f"{done.path.rstrip('/')}/"
        if start == end or (start, end) == ("", "./"):
            raise JobError("move_to is the folder that the files come from. Name another.")
        if end.startswith(start):
            items = [item for item in items if not f"{item.path}/".startswith(end)]
    return in_order(items, files.order)


def in_order(items: Iterable[BatchFile], order: Order) -> list[BatchFile]:
    """Files that are equal by age or size go by name."""
    by_name = sorted(items, key=lambda item: (item.name, item.path), reverse=order == "descending")
    return sorted(by_name, key=_MEASURES[order]) if order in _MEASURES else by_name


def _is_wanted(files: Files, item: BatchFile) -> bool:
    # What cannot be read may be a folder, and then nobody knows the names of its files.
    paths = [f"/{item.path}", f"/{item.path}/"] if item.unreadable else [f"/{item.path}"]

    def among(patterns: Iterable[str]) -> bool:
        return any(
            item.name == pattern
            or fnmatchcase(item.name, pattern)
            or ("/" in pattern and any(fnmatchcase(p, f"*/{pattern.lstrip('/')}") for p in paths))
            for pattern in patterns
        )

    included = not files.include or bool(item.unreadable) or among(files.include)
    return included and not among(files.exclude) and not item.name.startswith(_LOCK_FILE)
