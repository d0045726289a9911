"""What the analyst decided for a run: answers, fixes, and rows left out."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from etl_core import Choices
from pages.parts.text import grid


def show_choices(choices: Choices, expanded: bool = False) -> DeltaGenerator | None:
    """Gives their box, or None where there are none."""
    rows = [["Answered", name, None, answer] for name, answer in choices.answers.items()]
    rows += [
        [
            "Replaced throughout",
            _on(change.sheet, f"column {change.column}"),
            change.was,
            change.value,
        ]
        for change in choices.replacements
    ]
    rows += [["Edited", _on(f.sheet, f"{f.column}{f.row}"), f.was, f.value] for f in choices.fixes]
    rows += [["Left out", str(place), None, None] for place in choices.omissions]
    guards = {
        "Skipped the rows loaded before": (choices.only_new, None),
        "Replaces a run": (choices.replace_run, ", ".join(choices.replaced_runs)),
        "Passed a safety check": (choices.force, choices.reason),
    }
    rows += [[deed, None, None, value] for deed, (chosen, value) in guards.items() if chosen]
    if not rows:
        return None
    box = st.expander(f"Fixes and answers ({len(rows):,})", expanded, icon=":material/edit_note:")
    with box:
        grid(["What", "Where", "Was", "Is"], rows)
    return box


def _on(sheet: str | None, place: str) -> str:
    return f"{sheet}, {place}" if sheet else place
