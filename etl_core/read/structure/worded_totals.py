"""Tells "North total" from "Total Energies": labels that have the word for a total, and more."""

import numpy as np

from etl_core.read.structure.sums import Agreement, Numbers, agreement, last_places
from etl_core.read.structure.total_clues import Clues
from etl_core.tabular.arrays import Ints, Mask

_MOST_COMPARED, _MOST_IN_DOUBT = 20, 5


def totals_stand_above(clues: Clues, numbers: Numbers, counts: Mask) -> bool:
    """Return whether the table starts with such a total, and they add up the rows below them."""
    at = np.flatnonzero(clues.worded & counts)
    if not len(at) or at[0] != counts.argmax():
        return False
    groups = _groups_below(at, numbers, counts)
    if not (groups and groups[0].holds[0]):
        return False
    return bool(groups[0].convinces[0] or sum(group.holds[0] for group in groups) > 1)


def may_be_totals(clues: Clues, values: Numbers, totals: Mask) -> Mask:
    """Mark the few such rows that are not proved to be totals, where something suggests it.

    That is another such row that adds up, or a last row that is larger than all the others.
    """
    counts, numbers = ~np.isnan(values).all(axis=1) & ~clues.aside, np.nan_to_num(values)
    worded = clues.worded & counts
    unproved = worded & ~totals & ~clues.has_a_record_beside
    if not 0 < unproved.sum() <= _MOST_IN_DOUBT:
        return np.zeros_like(worded)
    groups = _groups_below(np.flatnonzero(worded), numbers, counts)
    if (worded & totals & ~clues.plainly_labelled).any() or any(g.holds[0] for g in groups):
        return np.asarray(unproved)
    sizes, last = np.abs(numbers).max(axis=1) * (counts & ~totals), np.flatnonzero(counts)[-1]
    return np.asarray(unproved & (np.arange(len(sizes)) == last) & (sizes.argmax() == last))


def _groups_below(at: Ints, numbers: Numbers, counts: Mask) -> list[Agreement]:
    """Compare each of these rows with those down to the next, if there are several."""
    units, groups = last_places(numbers), []
    for row, stop in zip(at[:_MOST_COMPARED], [*at[1:], len(numbers)], strict=False):
        parts = numbers[row + 1 : stop][counts[row + 1 : stop]]
        if len(parts) > 1:
            terms = np.array([len(parts)])
            groups.append(agreement(numbers[row], parts.sum(axis=0, keepdims=True), terms, units))
    return groups
