"""Tells what was edited in a download: which remembered row each row is, and its changed cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from etl_core.config.jobs import Table
from etl_core.config.jobs.lookups import spelt_out
from etl_core.read import parsing
from etl_core.read.findings import Findings
from etl_core.read.layout.control_total import check_control_total
from etl_core.read.layout.file import OpenFile, TableLayout
from etl_core.read.layout.gather import TableCells, gather
from etl_core.read.layout.located import ROW_HEADER
from etl_core.read.remembered import cell_text, drawn_of
from etl_core.read.spelling import SpellingResolver
from etl_core.read.structure.roles import Role
from etl_core.read.types import Spelling
from etl_core.results.private_names import untouched_of
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import (
    Ints,
    Mask,
    differing,
    find_rows,
    flags_at,
    has_column,
    matches,
    only,
    pair_equal_rows,
    to_ints,
    whole,
)
from etl_core.tabular.cells import any_filled
from etl_core.wording import counted

SOURCE = "\0remembered row"
"""The private column for a row's position among the remembered rows; -1 for a new row."""
Texts = Mapping[str, pa.Array]


def typed_of(column: str) -> str:
    """The private column beside a column, for the `cell_text` of what the file has."""
    return f"\0typed {column}"


@dataclass(frozen=True)
class Original:
    """The words in which a conflict names what the edits were made to."""

    name: str
    within: str
    since: str


_DOWNLOAD = Original("the download", "in the download", "since the download")
_PAGE = Original("the page", "on the page", "since the editing began")


@dataclass(frozen=True)
class Edits:
    """What a table's edited and new rows, which are its `Rows`, do not say."""

    remembered: pa.Table
    fields: tuple[str, ...]
    """The columns whose cells the workbook shows."""
    untouched: int
    removed: Ints
    """The remembered rows that the file lacks, where the mode removes such rows."""
    original: Original


def parse_edits(
    file: OpenFile, layout: TableLayout, remembered: pa.Table
) -> tuple[Rows, Edits] | None:
    """Parse just the edited cells and the new rows, or return None where the findings halt."""
    table, findings = layout.table, layout.findings
    if findings.halts:
        return None
    gathered, skipped = _every_row(file, layout)
    if findings.halts:
        return None
    fields = tuple(name for name in gathered.cells if _is_shown(table, name))
    now = {name: cell_text(gathered.cells[name], table.columns[name]) for name in fields}
    was = {name: _as_drawn(remembered, name) for name in fields}
    numbers, listed = _row_numbers(layout, len(remembered))
    if table.unpivot:
        numbers = np.full(len(gathered.rows), -1)
    vacant = np.zeros(len(gathered.rows), dtype=bool)
    if table.unpivot:
        vacant = ~any_filled([gathered.cells[name] for name in table.unpivot.value], len(vacant))
    source, is_certain = _sources(table, now, was, numbers)
    if table.unpivot and table.write.removes_missing:  # a cleared grid cell is a removed row
        for value in table.unpivot.value:
            source[vacant & differing(now[value], _at(was[value], source))] = -1
    vacant &= source < 0
    missing = ~flags_at(source[source >= 0], len(remembered))
    # A row with nothing to show is there as long as its number is.
    blank = np.logical_and.reduce([~differing(text, "") for text in was.values()])
    missing &= ~(blank & (listed if listed.any() else True))
    is_new = (source < 0) & ~vacant & ~skipped
    if missing.any() and is_new.any() and not (is_certain or table.write.key):
        findings.halt("unusable_download", _UNCERTAIN[bool(table.unpivot)].format(table.table))
        return None
    touched = {name: (source < 0) | differing(now[name], _at(was[name], source)) for name in fields}
    untouched = ~np.logical_or.reduce(list(touched.values())) & (source >= 0)
    _check_control_total(file, layout, gathered.without(skipped | vacant))
    skipped &= ~untouched & ~vacant
    at = np.flatnonzero(~(untouched | vacant | skipped))
    if (rows := _parsed(file, layout, gathered, at, touched, source)) is None:
        return None
    for name in fields:
        rows = rows.with_column(typed_of(name), now[name].take(at))
    rows = replace(rows, read=int((~vacant).sum()), skipped=int(skipped.sum()))
    removed = _removed(table, now, was, missing, findings)
    original = _PAGE if file.download and file.download.is_page else _DOWNLOAD
    return rows, Edits(remembered, fields, int(untouched.sum()), removed, original)


_UNCERTAIN = (
    "Edited rows of {} cannot be told from new ones, since the hidden column "
    f'"{ROW_HEADER}" was deleted, or left out of a sort. Download the table again.',
    "Renamed rows or columns of the grid for {} cannot be told from new ones, since the job has "
    "no key. Upload the additions and the removals from a download each.",
)


def _is_shown(table: Table, name: str) -> bool:
    source = table.columns[name].source
    return source is None or source.kind in ("cell", "sheet_name")


def _as_drawn(remembered: pa.Table, name: str) -> pa.Array:
    held = next((n for n in (drawn_of(name), name) if has_column(remembered, n)), None)
    return whole(remembered[held]) if held else pa.repeat("", len(remembered))


def _at(texts: pa.Array, positions: Ints) -> pa.Array:
    return texts.take(pa.array(positions, mask=positions < 0)).fill_null("")


def _every_row(file: OpenFile, layout: TableLayout) -> tuple[TableCells, Mask]:
    """Gather the rows that are set aside too, and mark them: they have not been removed."""
    sheets = [replace(body, roles=np.full_like(body.roles, Role.DATA)) for body in layout.sheets]
    gathered = gather(file, replace(layout, sheets=sheets), empty_grid_cells=True)
    skipped = [np.repeat(body.skipped, len(body.grid.groups) or 1) for body in layout.sheets]
    return gathered, np.concatenate(skipped)


def _row_numbers(layout: TableLayout, count: int) -> tuple[Ints, Mask]:
    """Read the hidden column. Return each row's remembered position or -1, and all that occur."""
    numbers, listed = [], np.zeros(count, dtype=bool)
    for body in layout.sheets:
        sheet = body.sheet
        text = sheet.column(-1 if body.row_numbers is None else body.row_numbers).shown()
        given = to_ints(only(text, matches(text, r"\d{1,9}"))) - 1
        given[given >= count] = -1
        listed[given[given >= 0]] = True
        numbers.append(given[np.searchsorted(sheet.row, body.row)])
    return np.concatenate(numbers), listed


def _sources(table: Table, now: Texts, was: Texts, numbers: Ints) -> tuple[Ints, bool]:
    """Find each row among the remembered. Also say whether the hidden numbers can be trusted."""
    count = len(next(iter(was.values())))
    source, fields = np.full(len(numbers), -1), list(now)
    labels = [name for name in fields if table.unpivot and name not in table.unpivot.value]
    key = [name for name in spelt_out(table.columns, table.write.key) if name in now] or labels

    def paired(source: Ints, names: Sequence[str], by_number: bool = False) -> Ints:
        ours, theirs = [now[name] for name in names], [was[name] for name in names]
        if by_number:
            ours, theirs = [*ours, pa.array(numbers)], [*theirs, pa.arange(0, count)]
        return pair_equal_rows(ours, theirs, source)

    source = paired(source, fields, by_number=True)
    by_content = paired(source, fields)
    if key:
        by_content = paired(paired(by_content, key, by_number=True), key)
    # Rows that turn up beside other rows' numbers have been sorted without them.
    at = np.flatnonzero((by_content >= 0) & (numbers >= 0) & (by_content != numbers))
    at = at[np.isin(by_content[at], numbers)]
    moved = [differing(now[name].take(at), was[name].take(numbers[at])) for name in fields]
    is_certain = bool((numbers >= 0).any() and np.logical_or.reduce(moved).sum() < 2)
    if not is_certain:
        return by_content, False
    source = by_content if key else source
    taken = flags_at(source[source >= 0], count)
    at = np.flatnonzero((source < 0) & (numbers >= 0) & ~np.append(taken, True)[numbers])
    changed = {n: differing(now[n].take(at), was[n].take(numbers[at])) for n in fields}
    # Under another title or sheet name, the same key is another row.
    elsewhere = [changed[name] for name in key if table.columns[name].source]
    is_same = ~np.logical_or.reduce([np.zeros(len(at), dtype=bool), *elsewhere])
    # Of a row and its copies, the one with the fewest changes is the row itself.
    at = at[is_same][np.argsort(sum(changed.values(), np.zeros(len(at)))[is_same], kind="stable")]
    first = at[np.unique(numbers[at], return_index=True)[1]]
    source[first] = numbers[first]
    return paired(source, fields), True


def _spellings(
    file: OpenFile, table: Table, cells: TableCells, to: Findings
) -> dict[str, Spelling]:
    return dict(SpellingResolver(file.job, table, file.facts.choices, cells, to).spellings())


def _check_control_total(file: OpenFile, layout: TableLayout, gathered: TableCells) -> None:
    """Check the control total, which adds up the untouched rows too."""
    if (table := layout.table).control_total:
        cells = parsing.prepare(gathered, table, Findings())
        check_control_total(layout, cells, _spellings(file, table, cells, Findings()))


def _parsed(
    file: OpenFile,
    layout: TableLayout,
    gathered: TableCells,
    at: Ints,
    touched: Mapping[str, Mask],
    source: Ints,
) -> Rows | None:
    """Parse these rows, with their untouched cells left empty."""
    table, findings = layout.table, layout.findings
    edited = gathered.without(~flags_at(at, len(source)))
    given = {
        name: touched[name][at] if name in touched else source[at] < 0
        for name in edited.cells
        if not table.columns[name].is_audit
    }
    cells = {**edited.cells, **{name: edited.cells[name].only(given[name]) for name in given}}
    edited = parsing.prepare(replace(edited, cells=cells), table, findings, given)
    spellings = _spellings(file, table, edited, findings)
    if findings.halts:
        return None
    rows = parsing.parse(edited, table, spellings).with_column(SOURCE, pa.array(source[at]))
    for name, mask in given.items():
        rows = rows.with_column(untouched_of(name), pa.array(~mask))
    return rows


def _removed(table: Table, now: Texts, was: Texts, missing: Mask, findings: Findings) -> Ints:
    """List the missing rows that are to go, and note those that stay."""
    going = missing & table.write.removes_missing
    # A period that is a title or a sheet's name is out of the file altogether, as in any load.
    periods = [name for name in table.write.merge_key if name in now and table.columns[name].source]
    if periods and going.any():
        going &= find_rows([was[name] for name in periods], [now[name] for name in periods]) >= 0
    if staying := int((missing & ~going).sum()):
        rows = counted(staying, "row of the download is", "rows of the download are")
        message = f"{rows} not in this file. The job does not remove such rows from {table.table}."
        findings.note("unusual_rows", message)
    return np.flatnonzero(going)
