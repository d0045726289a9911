"""A table to read. Search, filters and sorting all go to the database, and cover every row."""

import math
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from etl_core.api.tables import TablePage
from etl_core.downloads.view import TESTS, WITHOUT_VALUE, Filter
from etl_core.wording import counted
from pages.parts.tables.address import Address, following
from pages.parts.text import distinct, plain

PAGE_ROWS = 100
_MOST_ROWS_WITHOUT_SCROLLING, _SCROLLING_HEIGHT = 12, 490
_MOST_PAGE_BUTTONS, _PAGE_BUTTON_WIDTH, _ARROWS_WIDTH = 7, 40, 90
# The grid's own search, sorting and statistics would see one page only.
# Of its toolbar only "Add row" stays, always in view and with its name.
_STYLE = """<style>
.st-key-table-page-shown [data-testid="stElementToolbar"],
.st-key-table-page-edited [data-testid="stElementToolbarButton"]:not(:has([aria-label="Add row"])),
body:has([class*="st-key-table-page"]) [data-testid="stDataFrameColumnMenu"] {display: none}
.st-key-table-page-edited {margin-top: 1.6rem}
.st-key-table-page-edited [data-testid="stElementToolbar"] {opacity: 1; top: -2.65rem}
.st-key-table-page-edited [aria-label="Add row"] {color: inherit; width: auto; padding: 0 0.5rem}
.st-key-table-page-edited [aria-label="Add row"]::after {content: attr(aria-label)}
</style>"""


def offer_view(address: Address, headers: dict[str, str]) -> None:
    view = address.view
    orders = [(field, descending) for field in headers for descending in (False, True)]
    order = (view.sort, view.descending)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Search",
            placeholder="In every row and column",
            icon=":material/search:",
            max_chars=200,
            **following("search", view.search, lambda text: address.viewing(search=text.strip())),
        )
        st.selectbox(
            "Sort by",
            orders,
            index=None,
            format_func=lambda by: f"{headers[by[0]]}, {'descending' if by[1] else 'ascending'}",
            placeholder="Or click a header",
            width=280,
            **following(
                "sort", order if order in orders else None, lambda by: _sorted(address, by)
            ),
        )
        _offer_filter(address, headers)
    if not view.filters:
        return
    with st.container(horizontal=True):
        for at, condition in enumerate(view.filters):
            header = headers.get(condition.field, condition.field)
            others = view.filters[:at] + view.filters[at + 1 :]
            st.button(
                plain(f"{header} {condition.test} {condition.value}"),
                key=f"filter {at}",
                icon=":material/close:",
                size="small",
                on_click=address.viewing(filters=others).go,
            )


def _sorted(address: Address, order: tuple[str, bool] | None) -> Address:
    field, descending = order or (None, False)
    return address.viewing(sort=field, descending=descending)


def _offer_filter(address: Address, headers: dict[str, str]) -> None:
    filters = address.view.filters
    key = f"new filter {address.job} {address.table} {filters}"  # a new key closes the popover
    with (
        st.popover("Add a filter", icon=":material/filter_list:", key=key),
        st.form(f"{key} form", border=False, width=300),
    ):
        field = st.selectbox("Column", list(headers), format_func=headers.__getitem__)
        test = st.selectbox("Condition", TESTS)
        typed = st.text_input("Value", placeholder="As the table shows it", max_chars=200).strip()
        if not st.form_submit_button("Filter", type="primary"):
            return
        if not typed and test not in WITHOUT_VALUE:
            st.text('Give a value, or choose "is empty".')
            return
        new = Filter(field, test, "" if test in WITHOUT_VALUE else typed)
        address.viewing(filters=tuple(dict.fromkeys([*filters, new]))).go()
        st.rerun()


def grid_frame(name: str) -> DeltaGenerator:
    """Return the container for a grid that holds one page of a table."""
    st.html(_STYLE)
    return st.container(key=f"table-page-{name}")


def grid_height(rows: int) -> Any:
    return "content" if rows <= _MOST_ROWS_WITHOUT_SCROLLING else _SCROLLING_HEIGHT


def show_rows(address: Address, page: TablePage, sorts: bool = True) -> None:
    """Show a page of rows. A click on a header sorts the whole table, and not just the page."""
    view = address.view
    fields = dict(zip(distinct(page.rows.column_names), page.cells, strict=True))
    arrows = {view.sort: " ↓" if view.descending else " ↑"}
    key = f"rows {address}"  # a new key clears the selected header

    def sort() -> None:
        for name in st.session_state[key]["selection"]["columns"]:
            descending = fields[name] == view.sort and not view.descending
            _sorted(address, (fields[name], descending)).go()

    grid_frame("shown").dataframe(
        page.rows.rename_columns(list(fields)),
        hide_index=True,
        placeholder="",
        height=grid_height(len(page.rows)),
        column_config={
            name: st.column_config.Column(
                name + arrows.get(field, ""), alignment="right" if page.is_number(field) else None
            )
            for name, field in fields.items()
        },
        key=key,
        on_select=sort if sorts else "rerun",
        selection_mode=["single-column", "multi-cell"],
    )


def offer_pages(address: Address, page: TablePage) -> None:
    last, first = math.ceil(page.total / PAGE_ROWS), (address.page - 1) * PAGE_ROWS + 1
    noun = "row" if page.table.write.deletes else "current row"
    if address.view.narrows:
        noun = f"matching {noun}"
    span = f"{first:,} to {first + len(page.rows) - 1:,} of " if last > 1 else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(f"{span}{counted(page.total, noun)} in {page.table.table}"))
        if last > 1:
            key = f"page {address}"
            st.pagination(
                last,
                default=address.page,
                width=min(last, _MOST_PAGE_BUTTONS) * _PAGE_BUTTON_WIDTH + _ARROWS_WIDTH,
                key=key,
                on_change=lambda: replace(address, page=st.session_state[key]).go(),
            )
