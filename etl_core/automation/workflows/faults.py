"""What can go wrong with a workflow."""

import re

from etl_core.errors import SheetdockError


class WorkflowError(SheetdockError):
    """A workflow file is missing or wrong. Nothing has run."""


class NothingToRun(WorkflowError):
    """The file has no section. It may be notes, or a library of SQL blocks."""


class StepFailed(SheetdockError):
    """A step failed. The message goes into the log."""


class StatementRefused(StepFailed):
    """The database refused a statement."""

    def __init__(self, reason: str, kind: str, text: str) -> None:
        super().__init__(f"{reason.rstrip('!')}.")
        # The driver echoes the statement, which a pattern must not mistake for the error.
        text = text.partition("\nLINE ")[0].strip()
        self._spellings = (text, reason, f"{kind}: {text}")

    def matches(self, pattern: str) -> bool:
        return any(re.search(pattern, spelling) for spelling in self._spellings)
