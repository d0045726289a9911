"""The part of a sheet that a table's `range` chooses, turned if it has `transpose`."""

from etl_core.config.jobs import Table
from etl_core.read.formats import Book, Sheet
from etl_core.read.formats.book import NamedRange
from etl_core.read.formats.sheet import Merge
from etl_core.read.structure.area import END, EVERYTHING, cropped, turned
from etl_core.tabular.addresses import AREA, column_index


def ranges_named(book: Book, table: Table) -> list[NamedRange] | None:
    """Return the ranges of the name that `range` gives, or None where it gives no name."""
    if table.range is None or AREA.fullmatch(table.range):
        return None
    wanted = table.range.casefold()
    return [one for one in (*book.tables, *book.defined_names) if one.name.casefold() == wanted]


def table_view(book: Book, sheet: Sheet, table: Table) -> Sheet:
    """Return a sheet as a table sees it."""
    view = cropped(sheet, _area(book, sheet, table))
    return turned(view) if table.transpose else view


def ends_at_its_last_row(book: Book, view: Sheet, table: Table) -> bool:
    """Return whether `range` ends right at a filled row, and so says where the data ends."""
    is_last = len(view.row) and view.row[-1] == _area(book, view, table).bottom
    return bool(is_last and not table.transpose)


def whole_columns(table: Table) -> Merge | None:
    """Return the columns in which a table is looked for, unless `range` chooses rows as well."""
    if table.range and (table.transpose or any(map(str.isdigit, table.range))):
        return None
    return _addressed(table) if not table.range or AREA.fullmatch(table.range) else None


def _area(book: Book, sheet: Sheet, table: Table) -> Merge:
    for named in ranges_named(book, table) or ():
        if named.sheet == sheet.name:
            return named.cells_above_totals
    return _addressed(table)


def _addressed(table: Table) -> Merge:
    if not (corners := AREA.fullmatch(table.range or "")):
        return EVERYTHING
    left, right = sorted((column_index(corners[1]), column_index(corners[3])))
    top, bottom = sorted((int(corners[2] or 1), int(corners[4] or END)))
    return Merge(top, left, bottom, right)
