"""Finds the lines of a dated statement that give its balance, and are none of its entries.

Such a line has no date, or the word for a balance. As with a total, arithmetic must agree.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from etl_core.read.structure.body import Body
from etl_core.read.structure.sums import Numbers, ReadNumbers, telling_digits
from etl_core.read.structure.words import Kind, kind_of
from etl_core.tabular.arrays import Ints, Mask, flags_at, matches

_ROWS_AT_AN_END, _ROWS_SAMPLED, _MOST_AMOUNTS, _SURE_DIGITS = 3, 200, 12, 4
_WORD = (
    r"(?is).*(?:balance|\bforward\b|\b[bc]/[fd]\b|sald[oa]|solde|kontostand|übertrag|vortrag"
    r"|egyenleg|zůstatek|bakiye|остаток|сальдо|залишок|υπόλοιπο|رصيد|残高|繰越|余额|餘額|잔액).*"
)
_PHRASE = (
    r"(?is)(?:(?:opening|closing|beginning|starting|ending|previous) balance"
    r"|(?:balance )?(?:brought|carried) forward|balance (?:forward|[bc]/[fd])"
    r"|saldo (?:ini|fin|anterior)\w*|solde (?:initial|final)|(?:anfangs|end|schluss)saldo)\b.*"
)
_MOVEMENT = (
    r"(?is).*(?:\b(?:transfer|payment|fee|charge|interest|pag(?:o|ament[oi])|trasferiment[oi]"
    r"|transfer[eê]ncia|comisi[oó]n|paiement|virement|transfert|frais)s?\b|zahlung|gebühr|zinsen).*"
)
"""In the languages of `_PHRASE`, the words that make an entry of a line with `_WORD`."""


@dataclass(frozen=True)
class Balances:
    rows: Mask
    doubtful: Mask
    """The first and last rows that are plainly called a balance, though nothing bears that out."""


def find_balances(body: Body, read: ReadNumbers, is_data: Mask, is_footer: Mask) -> Balances:
    """`is_footer` marks the totals and notes, since a closing balance may have passed for one."""
    at, nothing = np.flatnonzero(is_data), np.zeros(len(body), dtype=bool)
    ends = np.union1d(at[:_ROWS_AT_AN_END], at[-_ROWS_AT_AN_END:])
    if not (body.dates and any(_is_marked(body, row) for row in ends.tolist())):
        return Balances(nothing, nothing)
    is_undated, has_word, called = _undated(body), _labelled(body, _WORD), _labelled(body, _PHRASE)
    # A balance transfer and the purchases after it add up to the payment of the balance.
    has_word &= called | ~_labelled(body, _MOVEMENT)
    if (has_word | is_undated)[at].all():  # a word that every entry has marks none
        has_word = called = nothing
    is_marked = (is_undated | has_word) & ~body.has_total_word
    rows = _in_columns_of_their_own(body, is_data, is_undated)
    if 0 < len(body.amounts) <= _MOST_AMOUNTS:
        numbers = read(np.arange(len(body)))
        running = _of_a_running_balance(body, numbers, is_data & ~rows, is_marked, has_word)
        if running is None:
            return Balances(rows, nothing)
        rows |= running
        is_marked &= (is_data | is_footer) & ~rows
        rows |= _around_the_entries(numbers, is_data & ~rows, is_marked, called)
    called &= is_data & flags_at(ends, len(body)) & (body.count(body.amounts) > 0)
    return Balances(rows & is_data, called & ~rows)


def _is_marked(body: Body, row: int) -> bool:
    """Look at one row alone, so that a long list of plain records takes no time."""
    texts = {
        index: text
        for index in {*body.words, *body.dates}
        if "text" in body.cells[index].kinds
        and (text := body.cells[index].kinds["text"][row].as_py()) is not None
    }
    has_date = any(
        re.search(r"\d", texts[index])
        if index in texts
        else any(values[row].is_valid for values in body.cells[index].kinds.values())
        for index in body.dates
    )
    return not has_date or any(re.fullmatch(_WORD, text) for text in texts.values())


def _undated(body: Body) -> Mask:
    undated = np.ones(len(body), dtype=bool)
    for cells in (body.cells[index] for index in body.dates):
        undated &= ~cells.filled() | matches(cells.get("text"), r"\D*")
    return undated


def _labelled(body: Body, pattern: str) -> Mask:
    texts = (body.cells[index].trimmed().get("text") for index in body.words)
    return np.asarray(np.any([matches(text, pattern) for text in texts], axis=0))


def _in_columns_of_their_own(body: Body, is_data: Mask, is_undated: Mask) -> Mask:
    """Mark the lines above and below the entries whose one figure has a column to itself."""
    entries, found = np.flatnonzero(is_data & ~is_undated), np.zeros(len(body), dtype=bool)
    if not len(entries):
        return found
    filled = {index: cells.filled() & is_data for index, cells in body.cells.items()}
    own = [index for index in filled if filled[index].sum() == 1]
    own = [index for index in own if not filled[index][entries[0] : entries[-1] + 1].any()]
    at = np.flatnonzero((body.count(own) > 0) & (body.count(own) == body.count(list(filled))))
    for row in at[is_data[at]].tolist():
        texts = (body.text([index], np.array([row]))[0].as_py() for index in own)
        found[row] = [*map(kind_of, texts)].count(Kind.NUMBER) == 1
    # Below a single dated row, such a line may be its detail.
    return found & bool(len(entries) > 1 or found[: entries[0]].any())


def _movements(numbers: Numbers, columns: list[int]) -> Iterator[tuple[list[int], Numbers]]:
    """Yield what may move a balance: money in less money out, two signed amounts, or one."""
    for one, other in combinations(columns, 2):
        yield [one, other], np.abs(numbers[:, one]) - np.abs(numbers[:, other])
        yield [one, other], numbers[:, one] + numbers[:, other]
    for one in columns:
        yield [one], numbers[:, one]


def _steps(balance: Numbers, at: Ints, movement: Numbers) -> tuple[Mask, Mask]:
    """From each balance to the next: whether the movement explains it, and whether there is any."""
    moved = np.abs(np.diff(np.cumsum(movement)[at]))
    return np.abs(np.abs(np.diff(balance[at])) - moved) < 1e-3, moved > 1e-3


def _running_balance(numbers: Numbers) -> tuple[int, list[int], int] | None:
    """Return the column of a running balance, those that move it, and -1 if it runs upward."""
    best, most, amounts = None, 0, np.nan_to_num(numbers)
    for column in range(numbers.shape[1]):
        others = [other for other in range(numbers.shape[1]) if other != column]
        for way in (1, -1):
            at = np.flatnonzero(~np.isnan(numbers[::way, column]))
            for moving, movement in _movements(amounts[::way], others) if len(at) > 1 else ():
                agrees, moves = _steps(numbers[::way, column], at, movement)
                if (count := int((agrees & moves).sum())) > max(most, moves.sum() / 2):
                    best, most = (column, moving, way), count
    return best


def _of_a_running_balance(
    body: Body, numbers: Numbers, is_data: Mask, is_marked: Mask, has_word: Mask
) -> Mask | None:
    """Mark the lines that state the running balance and move nothing.

    Return None for a ledger of several accounts, where each opening balance is worth a row.
    """
    rows = np.flatnonzero(is_data)
    if (running := _running_balance(numbers[rows[:_ROWS_SAMPLED]])) is None:
        return np.zeros(len(body), dtype=bool)
    column, moving, way = running
    rows = rows[::way]
    amounts = np.nan_to_num(numbers[rows])
    at = np.flatnonzero(~np.isnan(numbers[rows, column]))
    steps = (_steps(amounts[:, column], at, one)[0] for _, one in _movements(amounts, moving))
    agrees = max(steps, key=np.count_nonzero)
    follows, leads, rows = np.append(False, agrees), np.append(agrees, False), rows[at]
    is_blank = body.count([body.amounts[place] for place in moving])[rows] == 0
    is_zero = ~amounts[at][:, moving].any(axis=1)
    is_still = is_marked[rows] & (is_blank | (is_zero & has_word[rows]))
    is_still &= ~_has_another_amount(amounts, column, moving)[at]
    if (is_still & leads & ~follows)[1:].any():
        return None
    is_first, is_last = (np.logical_and.accumulate(is_still[::to])[::to] for to in (1, -1))
    is_balance = is_first & (leads | has_word[rows])
    is_balance |= is_still & follows & (is_last | has_word[rows])
    return flags_at(rows[is_balance], len(body))


def _has_another_amount(amounts: Numbers, balance: int, moving: list[int]) -> Mask:
    """Mark the rows with a figure such as a fee. One that all have may be an account number."""
    others = np.delete(amounts, [balance, *moving], axis=1)
    others = others[:, ~others.all(axis=0)]
    return np.asarray(((others != 0) & (others != amounts[:, [balance]])).any(axis=1))


def _around_the_entries(numbers: Numbers, is_data: Mask, is_marked: Mask, called: Mask) -> Mask:
    """Mark the balances that stand among the amounts, and differ by the entries between them."""
    amounts = np.nan_to_num(numbers)
    stated = amounts[np.arange(len(amounts)), np.abs(amounts).argmax(axis=1)]
    has_one_value = ((amounts == 0) | (amounts == stated[:, None])).all(axis=1)
    marked = np.flatnonzero(is_marked & has_one_value & ~np.isnan(numbers).all(axis=1))
    # An entry between them may have the word too.
    for at in (marked, marked[[0, -1]]) if len(marked) > 1 else ():
        found = flags_at(at, len(numbers))
        entries = amounts * (is_data & ~found)[:, None]
        is_long = max(map(telling_digits, stated[at])) >= _SURE_DIGITS
        is_sure = called[at].all() or (is_long and entries.any(axis=1).sum() > 1)
        if is_sure and not (entries[: at[0]].any() or entries[at[-1] :].any()):
            for _, movement in _movements(entries, list(range(numbers.shape[1]))):
                agrees, moves = _steps(stated, at, movement)
                if agrees.all() and moves.any():
                    return found
    return np.zeros(len(numbers), dtype=bool)
