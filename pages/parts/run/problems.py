"""Errors or notices: grouped by column and cause, then listed."""

import re

import streamlit as st

from etl_core import Problem, Problems
from etl_core.results.problems import Group
from etl_core.wording import listed
from pages.parts.text import grid, table

MOST_LISTED = 1000
_MOST_GROUPS, _EXAMPLES = 25, 3
_ABOUT_OPTIONS = re.compile(
    r"(?<=[.?]) (?:Say which|Choose|Enter it|If so|If that is meant)\b[^\n]{0,200}? "
    r"--(?:set|force|replace-run)\b.*$"
)
_RUN_ID = re.compile(r"^(Run [0-9a-f]{8})-[0-9a-f-]{27}")


def for_page(message: str) -> str:
    """Without the closing advice on command-line options, for which the page has controls."""
    return _RUN_ID.sub(r"\1", _ABOUT_OPTIONS.sub("", message))


def show_problems(problems: Problems) -> None:
    if not problems:
        return
    groups = sorted(problems.groups(_EXAMPLES), key=lambda group: -group.count)
    if len(groups) == len(problems) <= _MOST_GROUPS:
        table(["Where", "Column", "Problem"], map(_line, problems))
        return
    table(["Count", "Column", "Problem", "Where"], map(_summary, groups[:_MOST_GROUPS]))
    if len(groups) > _MOST_GROUPS:
        st.caption(f"The {_MOST_GROUPS} most frequent of {len(groups):,} kinds.")
    title = f"The first {MOST_LISTED:,}" if len(problems) > MOST_LISTED else "Each of them"
    with st.expander(f"{title}, one by one", type="compact"):
        grid(["Where", "Column", "Problem"], map(_line, problems[:MOST_LISTED]))


def _line(problem: Problem) -> list[str | None]:
    """The message, less the place and column that it starts with."""
    place = _place(problem)
    start = f"{place} ({problem.field}): " if problem.field else f"{place}: "
    return [place, problem.field, for_page(problem.message).removeprefix(start)]


def _summary(group: Group) -> list[str | None]:
    place, column, message = _line(group.examples[0])
    if group.count == 1:
        return ["1", column, message, place]
    more = [f"{group.count - _EXAMPLES:,} more"] if group.count > _EXAMPLES else []
    places = listed([*map(_place, group.examples), *more])
    return [f"{group.count:,}", column, for_page(group.cause), places]


def _place(problem: Problem) -> str:
    if not problem.row:
        return problem.sheet or problem.table or ""
    if problem.column:
        return f"{problem.sheet + '!' if problem.sheet else ''}{problem.column}{problem.row}"
    return f"{problem.sheet} row {problem.row}" if problem.sheet else f"Row {problem.row}"
