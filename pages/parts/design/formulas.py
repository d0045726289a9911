"""The Formulas tab: what is worked out, replaced, looked up and checked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from etl_core import Workspace
from etl_core.api.designing import TYPE_LABELS
from pages.parts.design.form import Form
from pages.parts.design.lookups import show_lookup
from pages.parts.design.spellings import show_spellings
from pages.parts.text import plain, table

_FORMULAS = {
    "Multiply and round": "round(quantity * price, 2)",
    "Sign an amount": "if(side = 'D', amount, -amount)",
    "Tidy a column's own cell": "upper(code)",
    "Build a date": "make_date(year, month, 1)",
    "Keep a running total": "sum(amount) over (order by line)",
}
_CHECKS = {
    "Compare two columns": "shipped >= ordered",
    "Need a cell in some rows": "amount < 1000 or note is not null",
    "Balance each entry": "sum(amount) over (partition by entry) = 0",
}
_PURPOSES = {
    "Formula": "A formula tidies a column's cells, or works a new column out from the others.",
    "Default and spellings": "Say what an empty cell means, and that UK is to be read as GB.",
    "Lookup": "A lookup turns what the file says, such as a name, into another table's id.",
}
_LEVELS = {"error": "Reject the row", "warning": "Only warn"}


def show_formulas(workspace: Workspace, form: Form) -> None:
    if form.table.settings.infers:
        st.caption("This table takes its columns from each file. Spell them out on the Text tab.")
        return
    topics: dict[str, Callable[[Form], None]] = {
        "Formula": _show_formula,
        "Default and spellings": show_spellings,
        "Lookup": partial(show_lookup, workspace),
        "Checks": _show_checks,
        "Schema": _show_schema,
    }
    form.field(
        st.segmented_control,
        "What to set",
        topic := form.editing.topic,
        partial(setattr, form.editing, "topic"),
        options=topics,
        required=True,
        label_visibility="collapsed",
    )
    needs_a_column = topic in _PURPOSES
    if not needs_a_column or _choose_column(form, may_be_new=topic != "Default and spellings"):
        topics[topic](form)


def _choose_column(form: Form, may_be_new: bool) -> bool:
    """Ask which column to work on, and return whether one is chosen."""
    columns, name = form.table.settings.columns, form.editing.column

    def choose(typed: str | None) -> None:
        typed = (typed or "").strip()
        form.editing.column = next((n for n in columns if n.lower() == typed.lower()), typed)
        form.editing.refused_inputs = {}

    with st.container(horizontal=True):
        options: dict[str, Any] = {
            "options": list(columns),
            "index": None,
            "placeholder": "Choose one",
        }
        form.field(
            st.selectbox, "For the column", name if name in columns else None, choose, **options
        )
        if may_be_new:
            new, hint = "" if name in columns else name, "Type its name, and press Enter"
            form.field(st.text_input, "Or for a new column", new, choose, placeholder=hint)
    if name in columns or (name and may_be_new):
        return True
    st.caption(_PURPOSES[form.editing.topic])
    settings = (
        (name, c.sql, c.default, len(c.map) or None, c.lookup and c.lookup.table)
        for name, c in columns.items()
    )
    if rows := [row for row in settings if any(row[1:])]:
        table(["Column", "Formula", "Default", "Spellings", "Looked up in"], rows)
    return False


def _show_formula(form: Form) -> None:
    name = form.editing.column
    column = form.table.settings.columns.get(name)
    sql = (column and column.sql) or ""
    take = partial(form.change, form.designer.with_formula, form.number, name)
    form.typed(
        plain(f"Formula for {name}"), sql, take, f"sql {name}", placeholder="In SQL, as below"
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if column and sql:
            _choose_type(form, name)
            st.caption(
                "Worked out, and not read from the file."
                if column.computed
                else "Read from the file, and then changed."
            )
            st.button("Remove", icon=":material/delete:", on_click=form.remove, args=(take, ""))
    _show_help(form, _FORMULAS)


def _choose_type(form: Form, name: str) -> None:
    def take(type: str) -> None:
        old = next(column for column in form.table.columns if column.name == name)
        form.change(form.designer.with_column, form.number, old, replace(old, type=type))

    type = form.table.settings.columns[name].type
    types = {type: type} | TYPE_LABELS
    looks = {"format_func": types.get, "label_visibility": "collapsed", "width": 200}
    form.field(st.selectbox, "Type", type, take, f"type {name}", options=types, **looks)


def _show_checks(form: Form) -> None:
    checks = form.table.settings.checks

    def change(at: int, setting: str, value: str) -> None:
        form.change(form.designer.with_check, form.number, at, {setting: value})

    for at, check in enumerate([*checks, None]):  # None is the empty box for a new check
        with st.container(border=True, gap="xsmall"):
            form.typed(
                "Each row must meet" if check else "Add a check that each row must meet",
                check.expression if check else "",
                partial(change, at, "expression"),
                f"check {at}",
                placeholder="A condition in SQL, as below",
            )
            if check is None:
                continue
            with st.container(horizontal=True, vertical_alignment="bottom"):
                take = partial(change, at, "message")
                form.typed("Or else tell the analyst", check.message or "", take, f"message {at}")
                take = partial(change, at, "level")
                looks = {"format_func": _LEVELS.get, "width": 160}
                form.field(
                    st.selectbox, "And", check.level, take, f"level {at}", options=_LEVELS, **looks
                )
                remove = partial(
                    form.remove, form.change, form.designer.with_check, form.number, at, None
                )
                st.button("Remove", f"remove check {at}", icon=":material/delete:", on_click=remove)
    _show_help(form, _CHECKS)


def _show_help(form: Form, examples: dict[str, str]) -> None:
    names = [name if name.isidentifier() else f'"{name}"' for name in form.table.settings.columns]
    lines = "  \n".join(f"{purpose}: `{sql}`" for purpose, sql in examples.items())
    st.caption(f"**Your columns:** {plain(', '.join(names))}")
    st.markdown(lines)


def _show_schema(form: Form) -> None:
    chosen = form.table.settings.pandera or ""
    form.field(
        st.selectbox,
        "A pandera schema that the rows must pass",
        chosen,
        partial(form.change_and_try, form.designer.with_schema, form.number),
        options=list(dict.fromkeys(["", *form.designer.schemas(), chosen])),
        format_func=lambda schema: schema or "No schema",
        accept_new_options=True,
    )
    st.caption(
        "These are Python files in the workspace's `schemas` folder, on the server. "
        "The result shows when the whole file is tried, below the rows."
    )
