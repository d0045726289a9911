"""Tells an amount such as 2030 from the year that heads a column."""

import re
from collections.abc import Iterable

import numpy as np

from etl_core.read.inference import numbers_in
from etl_core.read.structure.excerpt import Excerpt
from etl_core.read.structure.periods import is_period
from etl_core.read.structure.words import Kind
from etl_core.tabular.arrays import Mask
from etl_core.tabular.footnotes import without_marks

_LINES_ADDED_UP = 100
_MOST_IN_ORDER_BY_CHANCE = 2
_HALF_A_CENT = 0.005
_CAPTION = re.compile(
    r"(?i)(?:tab(?:le|leau|elle|ell?a?|la)?|fig(?:ure|ura)?|chart|annex|appendix|exhibit|schedule"
    r"|page|sheet|cuadro|таблица)\.?(?: no\.?)? \d\d?(?:\.\d\d?)?"
)
_FORMAT_OF_AN_AMOUNT = re.compile(r"0\.0|#,#")


def amounts_like_years(excerpt: Excerpt, periods: Mask) -> Mask:
    """Mark the cells among `periods` that look like years, but are amounts."""
    amounts, years = np.zeros_like(periods), periods & excerpt.years
    in_doubt = years.any(axis=1) & (excerpt.count > 1)
    in_doubt[in_doubt] = [
        not _are_a_series(excerpt.text[n, periods[n]]) for n in np.flatnonzero(in_doubt)
    ]
    for place in np.flatnonzero(years[in_doubt].any(axis=0)).tolist():
        for line in np.flatnonzero(years[:, place] & in_doubt).tolist():
            if not (
                _follows_amounts(excerpt, line, place, amounts)
                or _follows_a_whole_header(excerpt, line, years[line])
                or _is_formatted_as_an_amount(excerpt, line, place)
                or _is_added_up(excerpt, line, place)
            ):
                break  # one year heads this column, so others may too
            amounts[line, place] = True
    return amounts


def _are_a_series(periods: Iterable[str]) -> bool:
    """Return whether a line's years follow each other, or are too many in order for chance."""
    texts = list(dict.fromkeys(map(without_marks, periods)))
    steps = np.diff([int(text) for text in texts if text.isdecimal()])
    is_in_order = len(texts) > _MOST_IN_ORDER_BY_CHANCE and len(set(np.sign(steps))) < 2
    return bool(is_in_order or (np.abs(steps) == 1).any())


def _follows_a_whole_header(excerpt: Excerpt, line: int, years: Mask) -> bool:
    """Return whether a line has a label and several years, right below a finished header."""
    if (
        not line
        or excerpt.gap[line]
        or years.sum() < 2
        or not excerpt.words[line, : years.argmax()].any()
    ):
        return False
    names, kinds = excerpt.text[line - 1, years], excerpt.kind[line - 1, years]
    if not all(names) or len(set(names)) < len(names) or excerpt.bold[line, years].all():
        return False
    is_dated = ((kinds == Kind.DATE) | excerpt.years[line - 1, years]).all()
    covers_the_line = (excerpt.filled[line - 1] >= excerpt.filled[line]).all()
    are_round = all(text.endswith(("00", "50")) for text in excerpt.text[line, years])
    are_unlikely_years = are_round or len(set(excerpt.text[line, years])) > 2
    return bool(
        is_dated or (are_unlikely_years and (covers_the_line or all(map(is_period, names))))
    )


def _follows_amounts(excerpt: Excerpt, line: int, place: int, amounts: Mask) -> bool:
    """Return whether a line has the same kinds of cell as the line of data above it."""
    above = next((other for other in range(line - 1, -1, -1) if excerpt.count[other] > 1), None)
    if above is None or excerpt.gap[line] or excerpt.all_bold[line] > excerpt.all_bold[above]:
        return False
    is_alike = (excerpt.kind[line] == excerpt.kind[above]).all()
    is_amount = amounts[above, place] or not excerpt.years[above, place]
    is_first = not (excerpt.count[:above] > 1).any()
    is_caption = is_first and _CAPTION.fullmatch(" ".join(excerpt.texts(above).values()))
    return bool(is_alike and is_amount and not (excerpt.has_colon(above) or is_caption))


def _is_formatted_as_an_amount(excerpt: Excerpt, line: int, place: int) -> bool:
    sheet, index = excerpt.sheet, int(excerpt.columns[place])
    at = sheet.position(int(excerpt.row[line]))
    if (
        index not in sheet.style_ids
        or "number" not in sheet.cell(int(excerpt.row[line]), index).kinds
    ):
        return False
    return bool(_FORMAT_OF_AN_AMOUNT.search(sheet.styles[sheet.style_ids[index][at]].number_format))


def _is_added_up(excerpt: Excerpt, line: int, place: int) -> bool:
    """Return whether a number further down is the sum of this one and those between."""
    lines = line + np.flatnonzero(excerpt.kind[line : line + _LINES_ADDED_UP, place] == Kind.NUMBER)
    cells = excerpt.sheet.columns[int(excerpt.columns[place])]
    at = np.searchsorted(excerpt.sheet.row, excerpt.row[lines])
    numbers = numbers_in(cells.take(at)).to_numpy(False)
    return bool((np.abs(np.cumsum(numbers)[1:-1] - numbers[2:]) < _HALF_A_CENT).any())
