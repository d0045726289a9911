"""Waiting for the workers. The script may be stopped at any moment, and the work goes on."""

import time
from typing import Any

import streamlit as st

from etl_core import Run, Workspace
from etl_core.ledger.run import PHASES
from etl_core.wording import counted

_DONE = {"queued": 0.03, "reading": 0.25, "comparing": 0.6, "writing": 0.85}


def wait_for(workspace: Workspace, run_id: str) -> Run:
    """Shows the run's phase until nothing is being done with it."""
    bar, started, shown = st.empty(), time.monotonic(), ""
    while (run := workspace.history.run(run_id)).task:
        phase, seconds = run.phase or "queued", time.monotonic() - started
        text = PHASES[phase]
        if ahead := workspace.background.ahead_of(run.id):
            text += f", behind {counted(ahead, 'other')}"
        if seconds >= 2:
            text += f" ({seconds:.0f} s). You can close this tab and come back to its address."
        if text != shown:
            bar.progress(_DONE[phase], shown := text)
        time.sleep(min(0.02 + seconds / 30, 0.5))  # so the wait is never much longer than the work
    bar.empty()
    return run


def in_worker(workspace: Workspace, text: str, method: str, *arguments: Any) -> Any:
    """The result of a heavy `Workspace` method, such as "downloads.marked_up", under a spinner."""
    with st.spinner(text):
        return workspace.background.call(method, *arguments).result()
