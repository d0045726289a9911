"""Several files at once on the Load page: a verdict for each, and one button for all."""

import streamlit as st

from etl_core import Workspace
from pages.parts.progress import wait_for_batch
from pages.parts.text import TONES, alert, plain
from pages.parts.visit import Visit, kept


def show_files(workspace: Workspace, visit: Visit, batch_id: str) -> None:
    with st.bottom:
        batch = wait_for_batch(workspace, batch_id)
    alert(TONES[batch.exit_status], batch.verdict)
    if batch.warning:
        alert("warning", batch.warning)
    if batch.action:
        st.caption(
            "Each file is a load of its own, and they go in this order. "
            "Open one to see what it changes, or to fix it."
        )
    outcomes = kept("outcomes", batch, lambda: [*map(workspace.batches.outcome, batch.items)])
    for item, (verdict, error) in zip(batch.items, outcomes, strict=True):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(item.name)}**", width=240)
            reason = f" {error.brief or error.message}" if error else ""
            st.text(f"{verdict}{reason} {item.note}".strip(), width="stretch")
            if item.run and st.button("Open", key=item.run_id):
                visit.run_id = item.run_id
                st.rerun()
    with st.bottom, st.container(horizontal=True, vertical_alignment="center"):
        st.text(batch.verdict, width="stretch")
        # The key holds the plans, so that a press never confirms one that has changed since.
        key = f"{batch.id} {batch.fingerprints}"
        if batch.action and st.button(batch.action, key=key, type="primary"):
            workspace.batches.start_load(batch)
            st.rerun()
