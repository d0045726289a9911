"""After the database has refused a load: finds the rows that it refuses, by halving."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from etl_core.databases import ROW
from etl_core.tabular.arrays import Ints, flags_at, to_ints
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Action

Attempt = Callable[[Sequence[ChangeSet]], str | None]
"""Writes, rolls back, and gives the database's reason if it refused."""

_SECONDS = 20


def reject_refused_rows(changes: Sequence[ChangeSet], attempt: Attempt) -> list[ChangeSet]:
    """Reject the rows that the database refuses. The search stops after a while."""
    deadline = time.monotonic() + _SECONDS
    done = list(changes)
    for at, change in enumerate(changes):

        def refusal(positions: Ints, at: int = at) -> str | None:
            # Later tables still make room by their deletions, but write nothing.
            later = [_only(other, positions[:0]) for other in changes[at + 1 :]]
            return attempt([*changes[:at], _only(changes[at], positions), *later])

        marks = to_ints(change.matched(Action.DELETE)[ROW])
        rows = np.union1d(
            np.flatnonzero(change.where(Action.INSERT, Action.UPDATE)), marks[marks >= 0]
        )
        if not refusal(rows):
            continue
        reasons = {} if refusal(rows[:0]) else _search(rows, rows[:0], refusal, deadline)
        result = change.rows
        for position, reason in sorted(reasons.items()):
            mask = flags_at(np.array([position]), len(result))
            result = result.blame(mask, "refused_row", None, f"the database refused it: {reason}")
        done[at] = change.with_rows(result)
        break
    return done


def _only(change: ChangeSet, positions: Ints) -> ChangeSet:
    others = ~flags_at(positions, len(change.rows))
    return change.with_rows(replace(change.rows, rejected=others))


def _search(
    rows: Ints, beside: Ints, refusal: Callable[[Ints], str | None], deadline: float
) -> dict[int, str]:
    """Find the refused among `rows`, which fail when written with `beside`; that alone passes."""
    if len(rows) == 1:
        return {int(rows[0]): refusal(np.union1d(beside, rows)) or "no reason given"}
    reasons: dict[int, str] = {}
    halves = np.array_split(rows, 2)
    for half in halves:
        if (not reasons or time.monotonic() < deadline) and refusal(np.union1d(beside, half)):
            reasons |= _search(half, beside, refusal, deadline)
    # Each half passes alone, so a row in the second clashes with the first.
    return reasons or _search(halves[1], np.union1d(beside, halves[0]), refusal, deadline)
