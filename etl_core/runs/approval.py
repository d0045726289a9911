"""Whether a run needs a second person, and what became of one that was sent to them."""

from collections.abc import Sequence

from etl_core.errors import JobError
from etl_core.ledger import Event, Run
from etl_core.runs.workspace_folder import WorkspaceFolder

_DECISIONS = ("approved", "declined", "withdrawn", "returned")


def needs_approval(folder: WorkspaceFolder, run: Run) -> bool:
    """Go by the job as it is now. While that is broken, go by the one that the run had."""
    try:
        return bool(folder.job(run.job).access.approve)
    except JobError:
        return bool(folder.job_of(run).access.approve)


def unstranded(folder: WorkspaceFolder, run: Run) -> Run:
    """Return a run, first handing it back to its sender if it waits for approval in vain."""
    if run.status != "awaiting_approval" or needs_approval(folder, run):
        return run
    folder.lifecycle.return_to_sender(run)
    return folder.ledger.get(run.id)


def standing_decision(events: Sequence[Event]) -> Event | None:
    """Return how a run's wait ended, unless it has been checked or sent again since."""
    steps = (e for e in reversed(events) if e.action in (*_DECISIONS, "checked", "confirmed"))
    last = next(steps, None)
    return last if last and last.action in _DECISIONS else None


def in_words(decision: Event) -> str:
    """Such as "Declined by bob@example.com: Wrong month"."""
    if decision.action == "returned":
        return decision.comment
    deed = f"{decision.action.capitalize()} by {decision.person}"
    return f"{deed}: {decision.comment}" if decision.comment else deed
