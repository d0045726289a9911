"""Tells "North total" from "Total Energies": labels that have the word for a total, and more."""

import numpy as np

from etl_core.read.structure.sums import Agreement, Numbers, agreement, last_places
from etl_core.read.structure.total_clues import Clues
from etl_core.tabular.arrays import Ints, Mask

_MOST_COMPARED = 20
"""The first groups show how a table is laid out, and a list of firms may have thousands."""
_MOST_IN_DOUBT = 5
"""Where more such rows fail to add up, the word is only part of their names."""
_NEARLY = 0.75


def totals_stand_above(clues: Clues, numbers: Numbers, counts: Mask) -> bool:
    """Return whether the table starts with such a total, and they add up the rows below them."""
    at, rows = np.flatnonzero(clues.worded & counts), np.flatnonzero(counts)
    if not (len(at) and at[0] == rows[0] and (groups := _groups_below(at, numbers, counts))):
        return False
    holding = _holding(groups)
    if groups[0].holds[0]:
        return bool(groups[0].convinces[0] or holding > 1)
    # The first is wrong, or is the total of all. If the last row is a total, they stand below.
    return bool(holding > 1 and at[-1] != rows[-1])


def may_be_totals(clues: Clues, values: Numbers, totals: Mask) -> Mask:
    """Mark such rows that are not proved to be totals, where something suggests that they are."""
    counts, numbers = ~np.isnan(values).all(axis=1) & ~clues.aside, np.nan_to_num(values)
    worded = clues.worded & counts
    unproved, at = worded & ~totals & ~clues.has_a_record_beside, np.flatnonzero(worded)
    if not unproved.any():
        return np.asarray(unproved)
    holding = _holding(_groups_below(at, numbers, counts))
    if unproved.sum() > _MOST_IN_DOUBT:
        return np.asarray(unproved & (2 * holding > min(len(at), _MOST_COMPARED)))
    if holding:
        return np.asarray(unproved)
    others_add_up, last = (worded & totals & ~clues.plainly_labelled).any(), counts.nonzero()[0][-1]
    for row in np.flatnonzero(unproved).tolist():
        start = at[at < row].max(initial=-1) + 1
        above = numbers[start:row][counts[start:row]]
        unproved[row] = (others_add_up or row == last) and _is_as_large(numbers[row], above)
    return np.asarray(unproved)


def _is_as_large(stated: Numbers, parts: Numbers) -> bool:
    """Return whether a row is, in most of its columns, nearly as large as a total would be.

    A total may be out of date, and lack the largest of several parts.
    """
    largest = np.abs(parts).max(axis=0) if len(parts) > 2 else 0
    is_large = (np.abs(stated) >= _NEARLY * (np.abs(parts.sum(axis=0)) - largest))[stated != 0]
    return bool(2 * is_large.sum() >= len(is_large))


def _holding(groups: list[Agreement]) -> int:
    return sum(bool(group.holds[0]) for group in groups)


def _groups_below(at: Ints, numbers: Numbers, counts: Mask) -> list[Agreement]:
    """Compare each of these rows with those down to the next, if there are several."""
    units, groups = last_places(numbers), []
    for row, stop in zip(at[:_MOST_COMPARED], [*at[1:], len(numbers)], strict=False):
        parts = numbers[row + 1 : stop][counts[row + 1 : stop]]
        if len(parts) > 1:
            terms = np.array([len(parts)])
            groups.append(agreement(numbers[row], parts.sum(axis=0, keepdims=True), terms, units))
    return groups
