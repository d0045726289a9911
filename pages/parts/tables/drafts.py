"""Edits that are not loaded yet. They outlast a visit to another page, and a reload."""

import threading
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import streamlit as st

from etl_core import Workspace
from etl_core.api.tables import TablePage
from pages.parts.tables.address import Address
from pages.parts.text import alert

_MOST_KEPT = 200
_lock = threading.Lock()
_kept: dict[tuple[str, str, str], "Draft"] = {}
"""By workspace, person and id, for a tab that is reloaded and so has a new session."""


@dataclass(frozen=True, eq=False)
class Draft:
    address: Address
    page: TablePage
    """What the person saw when they began. It is never fetched again."""
    grid: pa.Table
    """The grid as it stands."""
    has_edits: bool = False
    run_id: str | None = None
    """The run that has checked these edits."""


def keep(workspace: Workspace, draft: Draft) -> None:
    st.session_state["table draft"] = draft
    key = _key(workspace, draft.address)
    with _lock:
        _kept.pop(key, None)
        _kept[key] = draft
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]


def drop(workspace: Workspace, draft: Draft) -> None:
    st.session_state.pop("table draft", None)
    with _lock:
        _kept.pop(_key(workspace, draft.address), None)


def current_draft(workspace: Workspace, address: Address, jobs: Collection[str]) -> Draft | None:
    """Return the edits that this tab has yet to load or discard, whatever the address asks for."""
    draft: Draft | None = st.session_state.get("table draft") or _kept.get(_key(workspace, address))
    if draft is None:
        if address.edits:
            gone = "They were loaded or discarded, or the server has restarted."
            alert("info", f"The edits at this address are no longer open. {gone}")
        return None
    if draft.address.job not in jobs:
        alert("warning", f'Your edits for "{draft.address.job}" wait until that job is back.')
        return None
    if _is_confirmed(workspace, draft) or not (draft.has_edits or address == draft.address):
        drop(workspace, draft)
        return None
    st.session_state["table draft"] = draft
    return draft


def latest_run(workspace: Workspace, run_id: str) -> str:
    """Follow a plan that went stale to the one that took its place."""
    while not workspace.history.run(run_id).task and (
        later := workspace.history.report(run_id).details.next_run
    ):
        run_id = later
    return run_id


def _is_confirmed(workspace: Workspace, draft: Draft) -> bool:
    if not draft.run_id:
        return False
    run = workspace.history.run(latest_run(workspace, draft.run_id))
    return not (run.is_open or run.task)


def _key(workspace: Workspace, address: Address) -> tuple[str, str, str]:
    return str(workspace.root), workspace.person.name, address.edits
