"""The cells in one piece of a worksheet, read all at once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl_core.config.limits import Limits
from etl_core.read.formats.grid import ranked
from etl_core.read.formats.sheet import Merge, no_rows
from etl_core.read.formats.xlsx_index import WorkbookIndex
from etl_core.read.formats.xlsx_results import Formulas
from etl_core.read.formats.xlsx_tags import (
    CELL,
    FORMULA,
    ROW,
    STRING,
    Tags,
    by_two_letters,
    captured,
    unescaped,
)
from etl_core.read.formats.xlsx_totals import Totals, find_totals
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    flags_at,
    matches,
    may_hold,
    spread,
    to_ints,
    to_mask,
)
from etl_core.tabular.cells import NO_RESULT

EMPTY, NUMBER, BOOLEAN, SHARED, TEXT, ERROR, ISO_DATE = range(7)
"""The kinds of cell. From SHARED on, a cell's value is the place of its text in a list."""
# Both are looked up by the first two characters of a cell's t attribute, closing quote included.
_KINDS = by_two_letters(
    {'n"': NUMBER, 'b"': BOOLEAN, 's"': SHARED, "st": TEXT, "in": TEXT, 'e"': ERROR, 'd"': ISO_DATE}
)
_EXTRA_LETTERS = by_two_letters({"st": len("str") - 1, "in": len("inlineStr") - 1})
_FLOAT = r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)"


@dataclass(frozen=True)
class Context:
    """What the rest of the workbook says about a sheet's cells."""

    index: WorkbookIndex
    limits: Limits
    string_sizes: Ints
    struck_strings: Ints
    tables: Mapping[str, Merge | None]
    """The cells of each Excel table, by its name in capitals. None if it is on another sheet."""


@dataclass
class Block:
    """The rows and columns of a piece that hold anything.

    `kinds`, `values` and `styles` are grids, indexed by column and then by row.
    """

    rows: Ints = field(init=False)
    columns: Ints = field(init=False)
    kinds: NDArray[np.uint8] = field(init=False)
    values: NDArray[np.float64] = field(init=False)
    styles: NDArray[Any] = field(init=False)
    """A cell that is partly struck through has the number of styles added to its own index."""
    texts: pa.Array = field(init=False)
    text_bytes: int = 0
    hidden: Ints = field(default_factory=no_rows)
    outline: dict[int, int] = field(default_factory=dict)
    totals: Totals | None = None
    formulas: Formulas | None = None
    """Kept only if some of the formulas may have no result."""


def read_strings(piece: bytes) -> tuple[pa.Array, Mask]:
    """Return the shared strings, and which of them are partly struck through."""
    tags = Tags(piece)
    owners, texts, _, struck = tags.contents(strings := tags.find(STRING))
    texts = spread(unescaped(texts), flags_at(owners, len(strings))).fill_null("")
    return texts, flags_at(struck, len(strings))


def read_block(piece: bytes, row_before: int, context: Context) -> Block:
    tags, block = Tags(piece), Block()
    cells = tags.find(CELL)
    rows, columns, after = _addresses(tags, cells, _rows(tags, row_before, block))
    styles, kinds = _styles_and_kinds(tags, after)
    # `owners` has the index of the cell to which each of the texts belongs.
    owners, texts, inline, struck = tags.contents(cells)
    kinds[inline] = TEXT  # whatever type the cell claims
    if len(formulas := tags.find(FORMULA)):
        at, source = np.searchsorted(cells, formulas) - 1, tags.source(formulas)
        texts = spread(texts, flags_at(owners, len(cells)))
        missing, zeros = _doubtful_results(texts.take(at), kinds, at, context.index.recalculates)
        if context.index.recalculates or missing.any():
            block.formulas = Formulas(rows[at], columns[at], source, missing, zeros)
        if missing.any():
            texts = pc.if_else(flags_at(at[missing], len(texts)), NO_RESULT, texts)
        owners = np.arange(len(cells))
        block.totals = find_totals(source, rows[at], columns[at], context.tables)
    if not (filled := to_mask(pc.greater(pc.binary_length(texts), 0))).all():
        owners, texts = owners[filled], texts.filter(filled)
    if len(owners) < len(cells):
        rows, columns, styles, kinds = rows[owners], columns[owners], styles[owners], kinds[owners]
    values, block.texts = _values(texts, kinds)
    shared = values[kinds == SHARED]
    exists = (shared >= 0) & (shared < len(context.string_sizes)) & (shared == shared.round())
    if not exists.all():
        raise ValueError("a cell has no such shared string")
    block.text_bytes = block.texts.nbytes + int(context.string_sizes[shared.astype(int)].sum())
    (block.rows, down), (block.columns, across) = ranked(rows), ranked(columns)
    context.limits.allow_cells(len(block.rows) * len(block.columns))
    place = across * len(block.rows) + down

    def grid(of_cells: NDArray[Any]) -> NDArray[Any]:
        laid_out = np.zeros((len(block.columns), len(block.rows)), of_cells.dtype)
        laid_out.reshape(-1)[place] = of_cells
        return laid_out

    count = len(context.index.styles)
    styles = np.minimum(styles, count - 1).astype(np.min_scalar_type(2 * count))
    if len(struck) or len(context.struck_strings):
        shares_struck = (kinds == SHARED) & np.isin(values, context.struck_strings)
        styles[shares_struck | np.isin(owners, struck)] += count
    block.kinds, block.values, block.styles = grid(kinds), grid(values), grid(styles)
    return block


def last_row(piece: bytes, row_before: int) -> int:
    """Return the number of a piece's last row. A row with no number follows the one before."""
    if last := re.match(rb'(?s).*<row[^>]* r="(\d+)', piece):
        return int(last[1]) + piece.count(b"<row", last.end())
    return row_before + piece.count(b"<row")


def _rows(tags: Tags, row_before: int, block: Block) -> Ints:
    """Number the rows, and note those that are hidden or grouped."""
    rows = tags.find(ROW)
    at = tags.at[rows] + len("<row")
    numbers, after = tags.number(at + len(' r="'))
    if (tags.pair(at, 1) != int.from_bytes(b"r=", "little")).any():
        # Some rows have their number after another attribute, or have none.
        after, given = at, captured(tags.source(rows), r' r="(?P<it>\d+)"')
        numbers = _numbered_on(to_ints(given, row_before + 1), to_mask(given.is_valid()))
    source = tags.between(after, tags.at[rows + 1])
    if may_hold(source.unique(), 'hidden="[1t]|outlineLevel="[1-9]'):
        block.hidden = numbers[to_mask(pc.match_substring_regex(source, ' hidden="(1|true)"'))]
        levels = to_ints(captured(source, r' outlineLevel="(?P<it>\d{1,3})"'))
        block.outline = dict(np.column_stack([numbers, levels])[levels > 0].tolist())
    return numbers


def _addresses(tags: Tags, cells: Ints, row_numbers: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each cell's row and column, and where its other attributes start."""
    at = tags.at[cells] + len("<c")
    has_address = tags.byte(at, 1) == ord("r")
    # In <c r="AB12">, the column's one to three letters start 4 bytes after "<c".
    columns, digits = tags.byte(at, 4).astype(np.int64) - ord("A"), at + len(' r="A')
    longer = has_address
    for letter in tags.byte(at, 5), tags.byte(at, 6):
        if (longer := longer & (letter >= ord("A"))).any():
            columns = np.where(longer, (columns + 1) * 26 + letter - ord("A"), columns)
            digits += longer
    rows, quote = tags.number(digits)
    if has_address.all():
        return rows, columns, quote + 1
    # A cell with no address follows the one before it, or is the first of its row.
    in_row = np.searchsorted(tags.find(ROW), cells) - 1
    columns = _numbered_on(columns * has_address, has_address | (np.diff(in_row, prepend=-1) > 0))
    return (
        np.where(has_address, rows, row_numbers[in_row]),
        columns,
        np.where(has_address, quote + 1, at),
    )


def _numbered_on(numbers: Ints, known: Mask) -> Ints:
    """Make each unknown number one more than the one before. The first is taken as known."""
    steps = np.arange(len(numbers))
    last = np.maximum.accumulate(steps * known)
    return np.asarray(numbers[last] + steps - last)


def _styles_and_kinds(tags: Tags, at: Ints) -> tuple[Ints, NDArray[np.uint8]]:
    """Read each cell's s and t attributes, which come in either order. Moves `at` past them."""
    styles, kinds = np.zeros(len(at), np.int64), np.full(len(at), NUMBER, np.uint8)
    for _ in range(2):
        name = tags.byte(at, 1)
        styled, typed = np.flatnonzero(name == ord("s")), np.flatnonzero(name == ord("t"))
        if not len(styled) + len(typed):
            break
        if len(styled):
            styles[styled], quote = tags.number(at[styled] + len(' s="'))
            at[styled] = quote + 1
        letters = tags.pair(at[typed], len(' t="'))
        kinds[typed] = _KINDS.take(letters)
        at[typed] += len(' t="s"') + _EXTRA_LETTERS.take(letters)
    return styles, kinds


def _values(texts: pa.Array, kinds: NDArray[np.uint8]) -> tuple[NDArray[np.float64], pa.Array]:
    """Return each cell's value, and the list of texts.

    A cell that claims to be a number but holds something else is changed to text in `kinds`.
    """
    is_text = kinds >= TEXT
    digits = texts.filter(~is_text) if is_text.any() else texts
    try:
        numbers = digits.cast(pa.float64())
    except pa.ArrowInvalid:
        digits = pc.utf8_trim_whitespace(unescaped(digits))
        for word, digit in ("true", "1"), ("false", "0"):
            is_word = matches(digits, f"(?i){word}") & (kinds[~is_text] == BOOLEAN)
            digits = pc.if_else(is_word, digit, digits)
        valid = matches(digits, _FLOAT)
        not_numbers = np.flatnonzero(~is_text)[~valid]
        if (kinds[not_numbers] == SHARED)[~matches(digits.filter(~valid), "")].any():
            raise
        kinds[not_numbers], is_text[not_numbers] = TEXT, True
        numbers = digits.filter(valid).cast(pa.float64())
    if not is_text.any():
        return numbers.to_numpy(), texts[:0].take(no_rows())
    values = np.cumsum(is_text, dtype=np.float64) - 1
    values[~is_text] = numbers.to_numpy()
    return values, unescaped(texts.filter(is_text))


def _doubtful_results(
    results: pa.Array, kinds: NDArray[np.uint8], at: Ints, recalculates: bool
) -> tuple[Mask, Mask]:
    """Mark the formulas with no result, and those whose 0 may never have been calculated.

    A result that is missing, or is such as #N/A, is changed to an error in `kinds`.
    """
    missing = to_mask(results.is_null()) | (to_mask(pc.equal(results, "")) & (kinds[at] != TEXT))
    failed = to_mask(pc.starts_with(results, "#"))
    failed[failed] = matches(results.filter(failed), "#(N/A|[A-Z/_0]+[!?])")
    kinds[at[missing | failed]] = ERROR
    return missing, to_mask(pc.is_in(results, pa.array(["0", "0.0"]))) & recalculates
