"""Explains each of a job's columns in words: where it goes, what it holds, and its rules."""

from collections.abc import Iterator
from typing import Any

from etl_core.config.jobs import Job, Table
from etl_core.downloads.sheet_template import Place, SheetTemplate, place_of, sheet_templates
from etl_core.downloads.values import surrounded
from etl_core.read.types import Column, Decimal
from etl_core.wording import counted, listed

HEADERS = ("Sheet", "Column", "Holds", "Required", "Rules", "Notes")


def explained(job: Job) -> list[tuple[str | None, ...]]:
    """Return a row of headers, then a row for each thing that a file must hold."""
    return [
        HEADERS,
        *dict.fromkeys(
            line for template in sheet_templates(job) for line in _rows_for_sheet(template)
        ),
    ]


def _rows_for_sheet(template: SheetTemplate) -> Iterator[tuple[str | None, ...]]:
    sheet = "Each sheet" if template.tables[0].sheets else template.name()
    seen: set[Place | str] = set()
    for table in template.tables:
        for name, column in table.columns.items():
            place = place_of(table, name)
            if (where := _where(table, name)) and (place or where) not in seen:
                seen.add(place or where)
                is_needed = column.required or name in table.write.needed
                needed = "Yes" if is_needed and column.default is None else None
                rules = "; ".join(_rules(table, name, column)) or None
                yield (
                    sheet,
                    where,
                    what_it_holds(table, name),
                    needed,
                    rules,
                    column.description or None,
                )
        if total := table.control_total:
            yield sheet, f"Cell {total.cell}", f"The total of {total.column}", "Yes", None, None


def _where(table: Table, name: str) -> str | None:
    """Say where a file has a column's values, if it has them."""
    header, column, place = table.header(name), table.columns[name], place_of(table, name)
    if column.position:
        return f"{header}, in column {column.position.upper()}"
    kind = place.kind if place else column.source.kind if column.source else ""
    return {
        "header": f"{header}, along a row" if table.transpose else header,
        "cell": f"{header}, in cell {place and place.name}",
        "sheet": f"{header}, as the sheet's name",
        "grid header": f"{header}, {'down the side' if table.transpose else 'across the top'}",
        "grid": f"{header}, in the grid",
        "section": f"{header}, as a heading of level {column.source and column.source.section}",
        "section_path": f"{header}, as the headings above its rows",
        "title": f"{header}, as the table's title",
    }.get(kind)


def what_it_holds(table: Table, name: str) -> str:
    column = table.columns[name]
    for looked_up in (name, *table.columns):
        lookup = table.columns[looked_up].lookup
        if not lookup:
            continue
        in_lookup_table, in_file = lookup.main_part(looked_up)
        if in_file == name:
            others = [table.header(p) for p in lookup.parts(looked_up).values() if p != name]
            within = f", for its {listed(others)}" if others else ""
            return f"A {in_lookup_table} from {lookup.table}{within}"
    text = column.wanted[0].upper() + column.wanted[1:]
    if getattr(column, "format", None):
        text = column.cause("text").replace("expected a", "A", 1)
    if column.model_fields_set & {"true_values", "false_values"}:
        text = column.cause("text").replace("expected", "One of", 1)
    if isinstance(column, Decimal) and not column.round:
        text += f" with at most {counted(column.scale, 'decimal place')}"
    return f'{text}, written as "{surrounded(column.extract, "…")}"' if column.extract else text


def _rules(table: Table, name: str, column: Column) -> Iterator[str]:
    key = table.write.key
    others = [table.header(other) for other in key if other != name]
    settings: dict[str, Any] = {
        "one of {}": column.allowed and listed(column.allowed, most=12, last="or"),
        "at least {}": column.limits[0],
        "at most {}": column.limits[1],
        "at most {} characters": getattr(column, "max_length", None),
        "matches {}": getattr(column, "pattern", None),
        "must be in {}": column.references,
    }
    yield from (words.format(value) for words, value in settings.items() if value is not None)
    if column.unique or (name in key and not table.distinct and not table.write.dedup):
        yield f"unique with {listed(others)}" if others and not column.unique else "unique"
    if column.fill:
        yield "an empty cell takes the value above it"
    if column.default is not None:
        yield f'an empty cell is read as "{column.default}"'
    if spellings := [f'"{old}" as "{new or ""}"' for old, new in column.map.items()]:
        yield f"reads {listed(spellings, most=5)}"
    if column.continues:
        yield "the text may run on in the next rows"
    if column.optional:
        yield "the column may be left out"
