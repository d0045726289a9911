"""Errors or notices: grouped by column and cause, then listed."""

import streamlit as st

from etl_core import Problem, Problems
from etl_core.results.problems import Group
from etl_core.wording import listed
from pages.parts.text import grid, table

MOST_LISTED = 1000
_MOST_GROUPS, _EXAMPLES = 25, 3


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
    return [problem.place, problem.field, problem.explanation]


def _summary(group: Group) -> list[str | None]:
    first = group.examples[0]
    more = [f"{group.count - _EXAMPLES:,} more"] if group.count > _EXAMPLES else []
    places = listed([*(problem.place for problem in group.examples), *more])
    text = first.explanation if group.count == 1 else group.cause
    return [f"{group.count:,}", first.field, text, places]
