"""What marks a row as a total, apart from its arithmetic."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from etl_core.read.structure.body import Body
from etl_core.read.structure.words import (
    is_only_a_total,
    result_words,
    starts_or_ends_as_a_total,
    total_words,
)
from etl_core.tabular.arrays import Ints, Mask

_LONGEST_REPORT = 2_000


@dataclass(frozen=True)
class Clues:
    """Each mask has one item for each row of the body."""

    body: Body
    headings: Mask
    aside: Mask
    """The rows that are no part of any sum, such as notes."""
    formulas: Mask
    """The rows with a SUM formula."""

    @cached_property
    def labels(self) -> Ints:
        """How many labels each row has. A number in the first column is one too."""
        return self.body.count(self.body.words)

    @cached_property
    def ends_a_block(self) -> Mask:
        body = self.body
        is_break = body.gap | self.headings | self.aside | body.has_total_word
        return np.append(is_break, True)[1:]

    @cached_property
    def starts_a_group(self) -> Mask:
        body = self.body
        starts = body.gap | self.headings | body.has_deeper_next
        starts |= np.append(False, body.has_deeper_next)[:-1]
        return np.asarray(starts | (body.count(body.written_once) > 0))

    @cached_property
    def unlabelled(self) -> Mask:
        unlabelled = self.labels == 0
        return np.asarray(unlabelled & (2 * unlabelled.sum() < len(unlabelled)))

    @cached_property
    def has_fewer_labels(self) -> Mask:
        """A label that is written once does not count, since most records lack it."""
        return np.diff(self.labels - self.body.count(self.body.written_once), prepend=0) < 0

    @cached_property
    def names_its_section(self) -> Mask:
        """The rows that bear the name of a heading above them, with or without the word total."""
        body, named = self.body, np.zeros(len(self.body), dtype=bool)
        heads = self.headings | body.has_deeper_next
        if heads.any():
            at = np.flatnonzero(heads | body.has_total_word | self.ends_a_block | self.outdented)
            seen = set()
            for row, name in zip(at.tolist(), body.names(at), strict=True):
                is_only_row = row and heads[row - 1] and not body.has_total_word[row]
                named[row] = name in seen and not (heads[row] or is_only_row)
                seen |= {name} if name and heads[row] else set()
        return named

    @cached_property
    def plainly_labelled(self) -> Mask:
        body = self.body
        at = np.flatnonzero(body.has_total_word)
        plain = self.names_its_section & body.has_total_word
        plain |= body.with_total_word(is_only_a_total)
        # So is a last row that has no other label, below rows that have several.
        last = at[np.append(body.gap[1:], True)[at] & (at > 0)]
        if len(last):
            own, above = (body.count_labels(rows) for rows in (last, last - 1))
            plain[last] |= (own == 1) & (above > 1) & (len(body.words) > 2)
        return plain

    @cached_property
    def worded(self) -> Mask:
        """The rows whose label starts or ends with the word for a total, but for whole records."""
        is_record = self.body.is_whole_record & ~self.stands_out & ~self.outdented
        return self.plainly_labelled | (
            self.body.with_total_word(starts_or_ends_as_a_total) & ~is_record
        )

    @cached_property
    def called_a_result(self) -> Mask:
        """The rows of a statement that have a label such as "Gross profit" or "Net income"."""
        body = self.body
        if body.dates or len(body) > _LONGEST_REPORT:
            return np.zeros(len(body), dtype=bool)
        called = result_words(body.text(body.words, np.arange(len(body))))
        # Right above a total, it is more likely the last part, as the year's profit is of equity.
        is_last_part = np.append(self.worded, False)[1:]
        return np.asarray(called & ~(body.is_whole_record | is_last_part | self.aside))

    @cached_property
    def stands_out(self) -> Mask:
        """Marks that a row of data seldom has."""
        return self.body.bold | self.unlabelled | self.names_its_section | self.formulas

    @cached_property
    def outdented(self) -> Mask:
        return np.diff(self.body.depth, prepend=0) < 0

    @cached_property
    def has_second_mark(self) -> Mask:
        """What tells "Total Fuel" for a total, and not a supplier, even below a single row."""
        closes_a_section = np.append([False, False], self.headings)[: len(self.body)]
        is_one_of_several = len(set(self.body.names(np.flatnonzero(self.worded)))) > 1
        marks = self.stands_out | self.has_fewer_labels | self.outdented | closes_a_section
        return np.asarray(marks | is_one_of_several)

    @cached_property
    def may_be_result(self) -> Mask:
        """The rows that are set off from the one above, as a profit is from the costs."""
        body = self.body
        is_first_bold = body.bold & ~np.append(False, body.bold[:-1])
        is_apart = body.gap & self.headings.any()
        return np.asarray(is_first_bold | self.outdented | is_apart | self.plainly_labelled)

    @cached_property
    def marked(self) -> Mask:
        body = self.body
        is_apart = self.ends_a_block & (body.gap | (self.has_fewer_labels & (self.labels < 2)))
        marked = body.has_total_word | self.stands_out | is_apart | self.outdented
        if self.headings.any():  # a statement's results stand outside its sections
            marked |= body.gap | np.append(False, marked[:-1])
        return np.asarray(marked & ~self.aside & ~self.headings)

    @cached_property
    def has_a_record_beside(self) -> Mask:
        """The rows in which one of two lists side by side has its total, and the other goes on."""
        body, found = self.body, np.zeros(len(self.body), dtype=bool)
        at, columns = np.flatnonzero(body.has_total_word[:-1]), sorted(body.cells)
        for last, label in pairwise(columns) if len(at) else ():
            if last in body.amounts and label in body.words:
                sides = [i for i in columns if i < label], [i for i in columns if i >= label]
                for one, other in (sides, sides[::-1]):
                    words = [index for index in other if index in body.words]
                    has_amount = body.count([i for i in other if i in body.amounts]) > 0
                    goes_on = (has_amount & (body.count(words) > 0))[[at, at + 1]].all(axis=0)
                    is_total = total_words([body.text(words, at)], len(at))
                    found[at] |= goes_on & ~is_total & (body.count(one)[at + 1] == 0)
        return found

    @cached_property
    def may_lead(self) -> Mask:
        body = self.body
        is_last_bold = body.bold & ~np.append(body.bold[1:], True)
        leads = body.has_deeper_next | is_last_bold | self.worded
        return np.asarray(leads & ~self.headings)
