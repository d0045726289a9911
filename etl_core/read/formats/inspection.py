"""A file's cells as they are read, before any job applies."""

from typing import Any

import numpy as np

from etl_core.errors import UnreadableFile
from etl_core.read.formats.book import Book
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.arrays import present
from etl_core.wording import suggest


def inspect(book: Book, name: str | None, rows: int) -> dict[str, Any]:
    """Describe one sheet's first rows that hold anything. The default is the first visible."""
    names = [sheet for sheet in book.visible if sheet is not None]
    if names and name is not None and name not in names:
        raise UnreadableFile(f'The file has no sheet "{name}".{suggest(name, names)}')
    chosen = name if names and name else max(book.visible, key=book.visible.__getitem__)
    sheet = book.read([chosen])[0]
    filled = [cells.filled() for cells in sheet.columns.values()]
    shown = np.flatnonzero(np.logical_or.reduce(filled))[:rows]
    by_place = {}
    for index, cells in sheet.columns.items():
        for kind, values in cells.take(shown).kinds.items():
            numbers = sheet.row[shown][present(values)].tolist()
            for row, value in zip(numbers, values.drop_null().to_pylist(), strict=True):
                if value != "":
                    by_place[row, index] = _cell(kind, value)
    by_address = {f"{column_letter(c)}{r}": by_place[r, c] for r, c in sorted(by_place)}
    return {"sheets": names, "sheet": chosen, "cells": by_address}


def _cell(kind: str, value: Any) -> dict[str, Any]:
    if kind == "digits":
        kind, value = "number", int(value) if value.lstrip("-").isdigit() else float(value)
    elif kind in ("number", "padded"):
        number = value["number"] if kind == "padded" else value
        kind, value = (
            "number",
            int(number) if number.is_integer() and abs(number) < 1e15 else number,
        )
    elif kind == "duration":
        value = value.total_seconds()
    elif kind in ("date", "datetime", "time"):
        value = value.isoformat()
    return {"kind": kind, "value": value}
