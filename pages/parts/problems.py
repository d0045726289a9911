"""Errors or notices: grouped by column and cause, then listed."""

import re

import streamlit as st

from etl_core import Problem, Problems
from etl_core.wording import listed
from pages.parts.text import grid

MOST_LISTED = 1000
_MOST_GROUPS, _EXAMPLES = 100, 3
_ABOUT_OPTIONS = re.compile(r'(?<=[.?]) [^."]*(?<= )--(?:set|force|only-new|replace-run)\b[^"]*$')


def for_page(message: str) -> str:
    """Without the closing advice on command-line options, for which the page has controls."""
    return _ABOUT_OPTIONS.sub("", message)


def show_problems(problems: Problems) -> None:
    if not problems:
        return
    if not any(problem.row for problem in problems[:MOST_LISTED]) and len(problems) <= _MOST_GROUPS:
        for problem in problems:
            st.text(for_page(problem.message))
        return
    groups = sorted(problems.groups(_EXAMPLES), key=lambda group: -group.count)
    if len(groups) < len(problems):
        rows = (
            [g.count, g.examples[0].field, for_page(g.cause), _places(g.examples, g.count)]
            for g in groups[:_MOST_GROUPS]
        )
        grid(["Count", "Column", "Problem", "Where"], rows)
    cells = ([_place(p), p.field, p.received, for_page(p.message)] for p in problems[:MOST_LISTED])
    grid(["Cell", "Column", "Found", "Problem"], cells)
    if len(problems) > MOST_LISTED:
        st.caption(f"The first {MOST_LISTED:,} of {len(problems):,}. The download has them all.")


def _place(problem: Problem) -> str:
    if not problem.row:
        return problem.sheet or problem.table or ""
    cell = f"{problem.column}{problem.row}" if problem.column else f"row {problem.row}"
    return f"{problem.sheet}{'!' if problem.column else ' '}{cell}" if problem.sheet else cell


def _places(examples: Problems, count: int) -> str:
    more = [f"{count - len(examples):,} more"] if count > len(examples) else []
    return listed([*map(_place, examples), *more])
