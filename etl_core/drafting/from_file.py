"""Drafts a job from a file. Every row is looked at, and the draft is then tried on the file."""

import datetime as dt
import re
from collections.abc import Collection
from pathlib import PurePath

import numpy as np

from etl_core.config.choices import Choices
from etl_core.config.facts import RunFacts
from etl_core.config.jobs import parse_job
from etl_core.config.jobs.table import folded
from etl_core.drafting.draft import Draft, flow, title_of
from etl_core.drafting.layout import TOTAL, find_notes, find_totals
from etl_core.drafting.survey import Survey, survey
from etl_core.read import reader
from etl_core.read.formats import Book
from etl_core.read.inference import Settings, column_name, from_cells, to_column
from etl_core.read.layout.file import OpenFile
from etl_core.read.layout.sheets import ADDED_SHEETS, data_sheets
from etl_core.read.types import Spelling
from etl_core.read.types.evidence import order_evidence
from etl_core.tabular.arrays import present
from etl_core.tabular.cells import Cells
from etl_core.tabular.patterns import searched
from etl_core.wording import counted, listed, quoted

_KEY = re.compile(r"(^|_)(id|no|number|code|key|sku)$")


def draft_from_file(
    book: Book,
    file_name: str,
    choices: Choices,
    table: str | None,
    taken: Collection[str],
    doubts: Collection[str] = (),
) -> str:
    """Draft a job's YAML. It avoids the `taken` tables, unless `table` names one."""
    sheets, stem = survey(book, choices.answer("sheet")), PurePath(file_name).stem
    draft = Draft(title_of(stem) or "New job", file_name)
    draft.job = {name: given for name in ("encoding", "quotes") if (given := choices.answer(name))}
    draft.hints += [f"To settle: {doubt}" for doubt in doubts]
    draft.table = {"table": table or column_name(re.sub(r"^[\W_]*(?=\d)", "table ", stem), taken)}
    _place(draft, book, sheets)
    draft.table |= {"create": True, "mode": "append"}
    draft.remarks |= {
        "create": "the first load makes the table",
        "mode": "or upsert, replace, scd2…",
    }
    names = _names(draft, sheets[0])
    sheets = _without_totals_and_notes(draft, sheets, names)
    cells = {}
    for index, name in names.items():
        header = sheets[0].headers[index]
        cells[name] = Cells.concat([sheet.columns[index] for sheet in sheets])
        settings = _typed(draft, name, cells[name], sheets[0], choices)
        draft.columns[name] = _header(name, header, sheets[0]) | settings
    if sheets[0].grid:
        _unpivot(draft, sheets, choices)
    else:
        _suggest_key(draft, cells)
    return _tried(draft, book, file_name)


def _place(draft: Draft, book: Book, sheets: list[Survey]) -> None:
    first, used = sheets[0], [sheet.sheet.name for sheet in sheets]
    others = [name for name in data_sheets(book) if name not in used]
    if len(sheets) > 1:
        excepted = [re.sub(r"[*?\[]", r"[\g<0>]", str(name)) for name in others]
        draft.table["sheets"] = {"match": "*", **({"except": excepted} if others else {})}
        draft.remarks["sheets"] = "they are laid out alike"
    elif len([name for name in book.visible if name not in ADDED_SHEETS]) > 1:
        draft.table["sheet"] = first.sheet.name
        draft.remarks["sheet"] = f"the file also has {listed(quoted(others), 5)}" if others else ""
    if len(first.header_rows) > 1:
        draft.table["header_row"] = first.header_rows
    if first.repeated:
        draft.hints.append(
            f"Left out, as the header of several columns: {listed(quoted(first.repeated))}."
        )


def _names(draft: Draft, first: Survey) -> dict[int, str]:
    names: dict[int, str] = {}
    for index, header in first.labels.items():
        if first.grid and re.search(TOTAL, header) and names:
            draft.hints.append(f'"{header}" is left out: it adds up the grid.')
        else:
            names[index] = column_name(header, names.values())
    return names


def _header(name: str, header: str, first: Survey) -> Settings:
    """Return the `header` setting, stripped unless only spaces tell it from another."""
    alike = (
        sum(folded(other) == folded(header) for other in (*first.headers.values(), *first.repeated))
        > 1
    )
    header = header if alike else header.strip()
    return {"header": header} if header != name else {}


def _without_totals_and_notes(
    draft: Draft, sheets: list[Survey], names: dict[int, str]
) -> list[Survey]:
    """Set `skip_rows` and `stop_at`, and return the sheets with the rows that they leave."""
    first = sheets[0]
    data = [np.ones(len(sheet.row), dtype=bool) for sheet in sheets]
    notes = find_notes(first.columns, first.row)
    totals = find_totals(first.columns, list(names))
    rules = {"skip_rows": (totals, "totals"), "stop_at": (notes, "notes below the table")}
    for setting, (rule, what) in rules.items():
        if not rule or rule[0] not in names:
            continue
        masks = []
        for sheet in sheets:
            hits = searched(sheet.columns[rule[0]].trimmed().shown(), rule[1])
            masks.append(np.logical_or.accumulate(hits) if setting == "stop_at" else hits)
        draft.table[setting] = {"column": names[rule[0]], "matches": rule[1]}
        draft.remarks[setting] = f"{what}: {counted(sum(int(m.sum()) for m in masks), 'row')}"
        data = [rows & ~mask for rows, mask in zip(data, masks, strict=True)]
    return [*map(Survey.only, sheets, data)]


def _typed(draft: Draft, name: str, cells: Cells, first: Survey, choices: Choices) -> Settings:
    cells = cells.trimmed()
    settings = from_cells(cells, first.sheet.separator == ";")
    if settings["type"] != "text":
        return settings
    if not cells.kinds:
        draft.column_remarks[name] = "empty in this file"
        return settings
    # Two readings are not for a draft to choose between.
    for kind in ("date", "datetime") if order_evidence(cells.get("text")).open.any() else ():
        values = to_column({"type": kind}).parse(cells, Spelling()).values
        if (present(values) == cells.filled()).all():
            if order := choices.answer("date_order"):
                return {"type": kind, "date_order": order}
            draft.column_remarks[name] = f"for dates, write type: {kind}, date_order: dmy or mdy"
            break
    return settings


def _unpivot(draft: Draft, sheets: list[Survey], choices: Choices) -> None:
    grid = sheets[0].grid
    assert grid
    if len(sheets) > 1:
        name = column_name("sheet", draft.columns)
        draft.columns = {name: {"type": "text", "from": "sheet_name"}, **draft.columns}
    into = column_name(grid.name, draft.columns)
    draft.columns[into] = grid.settings
    value = column_name("value", draft.columns)
    cells = [sheet.columns[i] for sheet in sheets if sheet.grid for i in sheet.grid.columns]
    draft.columns[value] = _typed(draft, value, Cells.concat(cells), sheets[0], choices)
    draft.table["unpivot"] = {"into": into, "value": value}
    draft.remarks["unpivot"] = "each cell of the grid becomes a row"


def _suggest_key(draft: Draft, cells: dict[str, Cells]) -> None:
    for name, column in cells.items():
        if (
            _KEY.search(name)
            and len(column.trimmed().shown().drop_null().unique()) == column.length > 1
        ):
            draft.hints.insert(0, f"key: {flow([name])}  # no two rows of this file share it")
            return


def _tried(draft: Draft, book: Book, file_name: str) -> str:
    """Notes what no type can mend, such as error cells, beside the column that has it."""
    facts = RunFacts("", "", file_name, dt.datetime.now(dt.UTC), Choices())
    read = reader.read(OpenFile(parse_job(draft.text(), "the draft"), book, facts), {})
    draft.hints += [f"To mend: {halt.message}" for halt in read.halts[:5]]
    for rows in read.rows.values():
        for group in rows.errors.groups():
            first = group.examples[0]
            remark = f"{counted(group.count, 'error')} in this file, such as {first.message}"
            if first.field:
                draft.column_remarks[first.field] = remark
            else:
                draft.hints.append(remark)
    return draft.text()
