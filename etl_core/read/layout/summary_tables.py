"""Finds a summary that stands under a table's own columns, and gives its amounts once more.

It may be above or below the records, or in a block or on a sheet of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.read.layout.amounts import amount_columns, numbers_of
from etl_core.read.layout.sheet_layout import SheetLayout
from etl_core.read.structure.roles import READ_AS_DATA, Doubt, Role
from etl_core.read.structure.sums import Numbers, agreement, last_places, telling_digits
from etl_core.read.structure.words import names_a_total, without_total_word
from etl_core.tabular.arrays import Ints, Mask, find_rows, latest, to_mask
from etl_core.tabular.cells import Cells

_LONGEST_SUMMARY, _RUNS_AT_AN_END = 200, 3
_NEARLY_ALL, _SURE_DIGITS = 0.8, 4


@dataclass(frozen=True)
class _Rows:
    """The rows of all of a table's blocks, one below another."""

    blocks: Sequence[SheetLayout]
    table: Table

    def split(self, mask: Mask) -> list[Mask]:
        return np.split(mask, np.cumsum([len(block.row) for block in self.blocks])[:-1])

    @cached_property
    def names(self) -> list[str]:
        """The job's columns that label a row."""
        columns = self.blocks[0].columns
        return [name for name in sorted(columns, key=columns.__getitem__) if self._is_label(name)]

    def _is_label(self, name: str) -> bool:
        return not self.table.is_amount(name) and all(name in one.columns for one in self.blocks)

    @cached_property
    def has_label(self) -> list[Mask]:
        """For each of `names`, the rows that have one of their own."""
        return [
            np.concatenate([b.found.body.cells[b.columns[name]].filled() for b in self.blocks])
            for name in self.names
        ]

    @cached_property
    def is_record(self) -> Mask:
        return np.concatenate(
            [
                ~b.skipped & (b.found.body.count(amount_columns(b, self.table)) > 0)
                for b in self.blocks
            ]
        )

    @cached_property
    def labels(self) -> list[pa.Array]:
        return [_comparable(self.cells(name)) for name in self.names]

    def cells(self, name: str) -> Cells:
        return Cells.concat([block.cells[block.columns[name]] for block in self.blocks])

    @cached_property
    def places(self) -> list[pa.Array]:
        """Each row's sheet, title and heading, by which a summary may name it too."""
        parts = []
        for block in self.blocks:
            body, above = block.found.body, latest(_is_lone(block))
            headings = body.text(list(body.cells), np.unique(above[above >= 0]))
            at = np.searchsorted(np.unique(above[above >= 0]), above)
            names = (Cells.of_text(n).repeated(len(body)) for n in (block.sheet.name, block.title))
            parts.append([*names, Cells.of("text", headings.take(pa.array(at, mask=above < 0)))])
        return [_comparable(Cells.concat(column)) for column in zip(*parts, strict=True)]

    @cached_property
    def numbers(self) -> Numbers:
        parts = [
            numbers_of(b, self.table, {i: b.cells[i] for i in amount_columns(b, self.table)})
            for b in self.blocks
        ]
        return np.nan_to_num(np.concatenate(parts))


def _comparable(cells: Cells) -> pa.Array:
    """Return the letters and digits of labels, in lower case."""
    encoded = cells.shown().dictionary_encode()
    plain = pc.replace_substring_regex(pc.utf8_lower(encoded.dictionary), r"[^\pL\pN]+", "")
    return plain.take(encoded.indices)


def _is_lone(block: SheetLayout) -> Mask:
    """Mark the rows with one label and nothing else, as a heading has."""
    body = block.found.body
    return np.asarray((body.count(list(body.cells)) == 1) & (body.count(body.words) == 1))


def without_summary_tables(blocks: Sequence[SheetLayout], table: Table) -> list[SheetLayout]:
    """Set aside the rows that are sure to be a summary, and doubt those that may be one."""
    if len(blocks) == 1 and _is_one_list(blocks[0]):
        return list(blocks)
    counts = {len(amount_columns(block, table)) for block in blocks}
    if len(counts) != 1 or 0 in counts or blocks[0].block.is_download:
        return list(blocks)
    rows = _Rows(blocks, table)
    if not rows.names or len(runs := _runs(rows)) < 2:
        return list(blocks)
    sure, doubtful = np.zeros((2, len(rows.is_record)), dtype=bool)
    longest = max(runs, key=len)
    usual = [has for has in rows.has_label if has[longest].mean() >= _NEARLY_ALL]
    for run in runs[:_RUNS_AT_AN_END] + runs[_RUNS_AT_AN_END:][-_RUNS_AT_AN_END:]:
        if 1 < len(run) <= _LONGEST_SUMMARY:
            lacking = [has for has in usual if not has[run].any()]
            is_record = np.logical_and.reduce([rows.is_record, *lacking])
            is_record[run] = False
            sure[run], doubtful[run] = _judge(rows, run, np.flatnonzero(is_record), bool(lacking))
    parts = zip(blocks, rows.split(sure), rows.split(doubtful), strict=True)
    return [_marked(*part) for part in parts]


def _is_one_list(block: SheetLayout) -> bool:
    """Return quickly whether the rows have no break, and no column that ends before the rest."""
    for cells in block.found.body.cells.values():
        filled = sum(len(values) - values.null_count for values in cells.kinds.values())
        if 0 < filled < cells.length and not cells.slice(filled, cells.length).kinds:
            return False
    return block.block.is_tidy and not block.skipped.any()


def _runs(rows: _Rows) -> list[Ints]:
    """Split the records at each break, and above the last ones if only they lack some label."""
    at = np.flatnonzero(rows.is_record)
    starts = np.concatenate([np.diff(block.row, prepend=-1) != 1 for block in rows.blocks])
    is_break = np.concatenate([block.skipped | _is_lone(block) for block in rows.blocks])
    starts[1:] |= is_break[:-1]
    for has in rows.has_label if len(at) else ():
        if not has[at[-1]] and (own := has[at])[: (count := np.count_nonzero(own))].all():
            starts[at[count]] = True
    return np.split(at, np.flatnonzero(np.diff(np.cumsum(starts)[at])) + 1)


def _judge(rows: _Rows, run: Ints, records: Ints, lacks_a_label: bool) -> tuple[Mask, Mask]:
    """Mark those of a run's rows that sum up the records for sure, and those that may.

    Rows with all of a record's labels are never sure to: they may be the payments of its invoices.
    """
    nothing = np.zeros(len(run), dtype=bool)
    for groups in _groupings(rows, run, records):
        agrees = _are_sums(rows.numbers[run], rows.numbers[records], groups)
        if lacks_a_label and agrees.sum() > max(1, len(run) / 2):
            return agrees, ~agrees
        if agrees.mean() >= _NEARLY_ALL or (lacks_a_label and 2 * agrees.sum() >= len(run)):
            return nothing, ~nothing
    if not (lacks_a_label and len(records) > len(run)):
        return nothing, nothing
    # It may group them by something that they do not spell out, such as the month.
    stated, sums = rows.numbers[run].sum(axis=0), rows.numbers[records].sum(axis=0, keepdims=True)
    agreed = agreement(stated, sums, np.array([len(run)]), last_places(rows.numbers[run]))
    return nothing, nothing | agreed.convinces[0]


def _groupings(rows: _Rows, run: Ints, records: Ints) -> Iterator[Ints]:
    """Yield each way in which the run's labels group the records: for each, its row there or -1."""
    used = [at for at, has in enumerate(rows.has_label) if has[run].all()]
    if not used:
        return
    own, texts = [rows.labels[at] for at in used], rows.cells(rows.names[used[0]]).take(run).shown()
    # "Total Sales" may stand for the records that have Sales.
    named = [without_total_word(t) if t and names_a_total(t) else t for t in texts.to_pylist()]
    first = _comparable(Cells.of_text(*named))
    ways = [([theirs], [first]) for theirs in (*rows.labels, *rows.places)]
    for theirs, ours in [(own, [one.take(run) for one in own]), *ways] if len(own) > 1 else ways:
        groups = np.full(len(records), -1)
        may_match = to_mask(pc.is_in(theirs[0], ours[0]))[records]
        groups[may_match] = find_rows([one.take(records[may_match]) for one in theirs], ours)
        sizes = np.bincount(groups[groups >= 0], minlength=len(run))
        if sizes.max() > 1 and 2 * np.count_nonzero(sizes) >= len(run):
            yield groups


def _are_sums(stated: Numbers, numbers: Numbers, groups: Ints) -> Mask:
    """Mark the stated rows that add up their groups, if together they do so beyond chance."""
    sums = np.zeros_like(stated)
    np.add.at(sums, groups[groups >= 0], numbers[groups >= 0])
    rounding = np.minimum(last_places(stated) / 2, np.abs(stated) / 500) + 1e-6
    hits = (stated != 0) & (np.abs(sums - stated) <= rounding)
    agrees = hits.any(axis=1) & (2 * hits.sum(axis=1) >= (stated != 0).sum(axis=1))
    has_several = np.bincount(groups[groups >= 0], minlength=len(stated)) > 1
    digits = sum(map(telling_digits, stated[agrees][hits[agrees]][:_SURE_DIGITS]))
    return np.asarray(agrees & (digits >= _SURE_DIGITS and (agrees & has_several).any()))


def _marked(block: SheetLayout, sure: Mask, doubtful: Mask) -> SheetLayout:
    """Return a block with its summary set aside, and the summary's title too."""
    if not (sure | doubtful).any():
        return block
    found, is_lone = block.found, _is_lone(block)
    is_apart = found.body.gap | np.append(True, block.skipped[:-1])
    is_title = is_lone & is_apart & np.append(sure[1:], False)
    roles = np.where(sure, Role.TOTAL, block.roles)
    roles[is_title & ~block.skipped] = Role.NOTE
    has_other_headings = bool((is_lone & ~is_title).any() or found.parents.any())
    found = replace(
        found,
        roles=roles,
        doubts=np.where(doubtful, Doubt.SUMMARY, found.doubts) * np.isin(roles, READ_AS_DATA),
        has_evident_sections=found.has_evident_sections and has_other_headings,
    )
    return replace(block, roles=roles, found=found)
