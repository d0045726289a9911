"""Finds the rows that are totals: arithmetic shows it, and something else marks them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from etl_core.read.structure.body import Body
from etl_core.read.structure.summaries import find_summaries
from etl_core.read.structure.sums import (
    Numbers,
    ReadNumbers,
    RunningSums,
    agreement,
    equal_a_run,
    exact_agreement,
    last_places,
)
from etl_core.read.structure.total_clues import Clues
from etl_core.read.structure.unmarked_sums import find_unmarked_sums
from etl_core.read.structure.worded_totals import may_be_totals, totals_stand_above
from etl_core.tabular.arrays import Ints, Mask, latest

_MOST_WRONG_TOTALS, _MOST_LOOKED_AT = 5, 300
_BY_CHANCE, _FEWEST_DIGITS_AND_TERMS = 30, 4
_NEARLY_ALL = 0.8
_NESTED_WITHIN = 5
"""A total of totals stands within so many rows of one of them."""


@dataclass(frozen=True)
class Totals:
    rows: Mask
    above_their_rows: Mask
    """Those of them that head the rows that they add up."""
    plainly_labelled: Mask
    """The rows that are called a total, or a section's total, and nothing else."""
    worded: Mask
    """The rows with the word for a total in a longer label, where that may well be meant."""
    may_sum_up: Mask
    """The last rows, where they may be a summary of those above but are not sure to."""
    sums_of_others: Mask
    """The rows that those next to them give, but that have no sure mark of a total."""


def find_totals(
    body: Body, numbers: ReadNumbers, headings: Mask, aside: Mask, formulas: Mask
) -> Totals:
    """`formulas` have a SUM, and `aside` is no part of any sum."""
    clues = Clues(body, headings, aside, formulas)
    totals, leading, plain, worded, results = np.zeros((5, len(body)), dtype=bool)
    if (clues.marked | clues.may_lead | clues.called_a_result).any():
        values = numbers(np.arange(len(body)))
        totals, leading, plain = _marked_totals(clues, values)
        totals |= _carried_outward(clues, values, totals)
        totals &= ~clues.has_a_record_beside
        worded = may_be_totals(clues, values, totals)
        results = _like_results(clues, values, totals)
        if not clues.worded.any():  # where no row is called a total, every line may be wanted
            results |= totals & ~(clues.marked | leading) & clues.called_a_result
        numbers = values.__getitem__
    unmarked = find_unmarked_sums(clues, numbers, totals)
    totals = (totals & ~results) | (unmarked.totals & ~clues.has_a_record_beside)
    summaries = find_summaries(body, numbers, ~(totals | plain | headings | aside), totals)
    parents = leading & totals & ~body.has_total_word
    return Totals(
        totals | summaries.rows, parents, plain, worded, summaries.doubtful, unmarked.rows | results
    )


def _marked_totals(clues: Clues, values: Numbers) -> tuple[Mask, Mask, Mask]:
    """Return the totals, the rows that add up those below them, and the plainly labelled rows."""
    body, headings, formulas = clues.body, clues.headings, clues.formulas
    has_number = ~np.isnan(values).all(axis=1) & ~clues.aside
    values = np.nan_to_num(values)
    leading = _leading(clues, values, has_number)
    trailing = _trailing(clues, values, has_number & ~leading)
    totals, plain = leading | trailing, clues.plainly_labelled
    # In a list of statistics, Total may be one more value of a column, beside Men and Women.
    alike = plain & ~clues.stands_out & ~clues.has_fewer_labels
    if (alike & ~totals).sum() > max(_MOST_WRONG_TOTALS, (alike & totals).sum()):
        totals, plain = totals & ~alike, plain & ~alike
    if (clues.unlabelled & has_number & ~totals).sum() >= (clues.unlabelled & totals).sum():
        totals &= ~clues.unlabelled | clues.ends_a_block | formulas  # labels are often missing here
    # In a long list, a mark that seldom goes with a sum does so by chance.
    unsure = (clues.marked | clues.may_lead) & ~(plain | body.bold | formulas | headings.any())
    if _BY_CHANCE * (unsure & totals).sum() < unsure.sum():
        totals &= ~unsure
    return totals, leading, plain


def _like_results(clues: Clues, values: Numbers, totals: Mask) -> Mask:
    """Mark the rows between sections that the two totals above give, in however few digits."""
    found = np.zeros(len(totals), dtype=bool)
    if not clues.headings.any():
        return found
    numbers = np.nan_to_num(values)
    has_amount = np.asarray(numbers.any(axis=1))
    rows = np.flatnonzero(has_amount | clues.headings)
    for first, second in pairwise(np.flatnonzero(totals[rows[:-1]]).tolist()):
        if has_amount[row := rows[second + 1]]:
            one, other = numbers[rows[first]], numbers[rows[second]]
            sums = np.abs([one - other, one + other])
            found[row] = exact_agreement(np.abs(numbers[row]), sums).holds.any()
    return found & ~totals


def _carried_outward(clues: Clues, values: Numbers, totals: Mask) -> Mask:
    """Find the sums of an inner column that stand in the next, as in an accountant's statement."""
    carried, is_number = np.zeros(len(values), dtype=bool), ~np.isnan(values)
    is_single = is_number.sum(axis=1) == 1
    column = np.where(is_single & ~clues.aside, is_number.argmax(axis=1), -1)
    # Debits and credits look alike, but there each column has a total of its own.
    if clues.body.dates or not totals.any() or not (is_single | ~is_number.any(axis=1)).all():
        return carried
    outermost, units = column[totals].max(), last_places(np.nan_to_num(values))
    if (column[totals] == column[column >= 0].min()).any():
        return carried
    starts = np.flatnonzero(np.diff(column, prepend=-2))
    for start, row in pairwise(starts.tolist()):
        if 0 <= column[start] < column[row] <= outermost and row - start > 1:
            total, terms = values[start:row, column[start]].sum(), np.array([row - start])
            own = slice(column[row], column[row] + 1)
            carried[row] = agreement(
                values[row, own], np.array([[total]]), terms, units[own]
            ).holds[0]
    return carried


def _trailing(clues: Clues, numbers: Numbers, counts: Mask) -> Mask:
    """Find the totals that stand below the rows that they add up."""
    sums, done = RunningSums(numbers), 0
    totals = np.zeros(len(numbers), dtype=bool)
    is_empty_total = clues.plainly_labelled & clues.names_its_section
    at = np.flatnonzero((clues.marked | clues.called_a_result) & (counts | is_empty_total))
    is_likely = _likely(at, numbers, counts, above=True) | clues.plainly_labelled
    last, section = -_NESTED_WITHIN, latest(clues.headings)
    starts = clues.starts_a_group | np.append(False, clues.worded[:-1])  # even below a wrong total
    for row in at.tolist():
        if not is_likely[row] and row - last > _NESTED_WITHIN:
            continue
        sums.add(numbers[done:row], counts[done:row], starts[done:row])
        start = _start_of_total(clues, row, numbers[row], sums) if clues.marked[row] else None
        is_in_a_section = section[row] > max(last, -1) and not clues.outdented[row]
        if start is None and clues.called_a_result[row] and not is_in_a_section:
            start = sums.balance_of(numbers[row])
        totals[row] = start is not None
        if start is None and clues.plainly_labelled[row]:
            start = sums.last_start  # so that the totals around a wrong one still add up
        if start is not None:
            sums.replace(start, numbers[row])
            last = row
        done = row + (start is not None)
    return totals


def _likely(at: Ints, numbers: Numbers, counts: Mask, above: bool) -> Mask:
    """Narrow very many marked rows down to those that are worth a closer look."""
    if len(at) <= _MOST_LOOKED_AT:
        return np.ones(len(numbers), dtype=bool)
    return equal_a_run(numbers, counts, above)


def _start_of_total(clues: Clues, row: int, stated: Numbers, sums: RunningSums) -> int | None:
    """Return the first term that a row adds up. The weaker its marks, the more must agree."""
    if clues.plainly_labelled[row] and sums.is_last_group(stated):
        return sums.last_start
    spans = sums.spans(stated)
    agreed, several = spans.agreed, spans.terms > 1
    has_word = clues.worded[row]
    if clues.plainly_labelled[row]:
        has_nothing_to_add = agreed.misses.min(initial=int(not clues.names_its_section[row])) == 0
        if has_nothing_to_add and not agreed.hits.any():
            return sums.last_start
        enough = (agreed.holds & spans.is_group) | ((agreed.hits > 0) & several) | agreed.convinces
    elif has_word and clues.has_second_mark[row]:
        enough = (agreed.holds & spans.is_group) | (agreed.convinces & several)
    elif has_word:
        enough = (agreed.holds & spans.is_group | agreed.convinces) & several
    else:
        is_set_off = clues.unlabelled[row] or (clues.stands_out[row] and clues.ends_a_block[row])
        # A short number is enough there, unless a blank label just means the one above.
        is_short_enough = agreed.holds & (agreed.digits + spans.terms >= _FEWEST_DIGITS_AND_TERMS)
        is_short_enough &= is_set_off and not clues.body.written_once
        enough = spans.is_group & (agreed.convinces | is_short_enough) & several
    enough |= agreed.convinces & ~several & sums.ends_in_a_total  # a total that is carried on
    start = spans.best(enough)
    # Right above a total, a row is more likely its last part than the difference of others.
    is_between_sections = clues.headings.any() and not clues.worded[row + 1 : row + 2].any()
    follows_a_total = sums.ends_in_a_total and (
        has_word or clues.stands_out[row] or is_between_sections
    )
    may_be_result = follows_a_total or clues.may_be_result[row]
    return sums.result_of(stated) if start is None and may_be_result else start


def _leading(clues: Clues, numbers: Numbers, counts: Mask) -> Mask:
    """Find the totals that stand above the rows that they add up, from the bottom up."""
    body, units = clues.body, last_places(numbers)
    at = np.flatnonzero(clues.may_lead & counts & ~clues.names_its_section)
    totals, repeats_its_row = np.zeros((2, len(body)), dtype=bool)
    breaks = np.append(np.flatnonzero(body.has_total_word | body.bold | clues.headings), len(body))
    is_likely, last = _likely(at, numbers, counts, above=False), len(body) + _NESTED_WITHIN
    stand_above = totals_stand_above(clues, numbers, counts)
    for row in at[::-1].tolist():
        if not is_likely[row] and last - row > _NESTED_WITHIN:
            continue
        is_parent = body.has_deeper_next[row]
        stop = (
            body.group_ends[row]
            if is_parent
            else breaks[np.searchsorted(breaks, row, side="right")]
        )
        if stop < len(body) and clues.names_its_section[stop]:
            continue  # its own amount is one of those that the total below adds up
        is_only_worded = body.has_total_word[row] and not is_parent
        if is_only_worded and not (stand_above or _starts_a_block(clues, row)):
            continue
        # The first may be the total of all, or of its own group.
        below = slice(row + 1, len(body) if is_only_worded and not row else stop)
        members = counts[below] & ~body.has_total_word[below]
        highest = body.depth[below] == body.depth[below].min(initial=2**62)
        is_near = np.arange(below.start, below.stop) < stop
        parts = np.array([members & ~totals[below], members & highest, members & highest & is_near])
        terms = parts.sum(axis=1)
        agreed = agreement(numbers[row], parts @ numbers[below], terms, units)
        is_called_so = clues.plainly_labelled[row] or (stand_above and clues.worded[row])
        is_enough = agreed.convinces | (agreed.holds & (terms > 1) & is_called_so)
        is_enough |= (agreed.misses == 0) & agreed.holds & (terms > 1) & is_parent
        totals[row] = (is_enough & ((terms > 1) | (is_parent and agreed.hits[0] > 1))).any()
        repeats_its_row[row] = (
            is_parent and terms[0] == 1 and agreed.hits[0] and not agreed.misses[0]
        )
        last = row if totals[row] else last
    # One equal number proves little, unless nearly every such row adds up the rows below it.
    parents, added_up = body.has_deeper_next & counts, totals | repeats_its_row
    is_the_rule = (parents & added_up).sum() >= max(2, _NEARLY_ALL * parents.sum())
    return added_up if is_the_rule else totals


def _starts_a_block(clues: Clues, row: int) -> bool:
    follows_a_break = row == 0 or clues.headings[row - 1] or clues.aside[row - 1]
    return bool(follows_a_break or clues.starts_a_group[row])
