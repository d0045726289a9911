"""What can go wrong with a workflow."""

from etl_core.errors import SheetdockError, SlowPattern
from etl_core.tabular import patterns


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
        try:
            return any(patterns.run(pattern, self._spellings))
        except SlowPattern:
            raise StepFailed(
                f"{self} No handler was run: the pattern {pattern} takes too long on this error. "
                "Simplify it."
            ) from None
