"""Several files at once on the Load page: a verdict for each, and one button for all."""

import time

import streamlit as st

from etl_core import Workspace
from etl_core.workspace.batches import Batch
from pages.parts.problems import for_page
from pages.parts.text import Tone, alert, plain
from pages.parts.visit import Visit, kept

_TONES: dict[int, Tone] = {0: "success", 1: "error", 3: "warning"}


def show_files(workspace: Workspace, visit: Visit, batch_id: str) -> None:
    with st.bottom:
        batch = _wait_for(workspace, batch_id)
    alert(_TONES[batch.exit_status], batch.verdict)
    if batch.warning:
        alert("warning", batch.warning)
    if batch.action:
        st.caption(
            "Each file is a load of its own, and they go in this order. "
            "Open one to see what it changes, or to fix it."
        )
    verdicts = kept("verdicts", batch, lambda: [*map(workspace.batches.verdict, batch.items)])
    for item, verdict in zip(batch.items, verdicts, strict=True):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(item.name)}**", width=240)
            st.text(f"{for_page(verdict)} {item.note}".strip(), width="stretch")
            if item.run and st.button("Open", key=item.run_id):
                visit.run_id = item.run_id
                st.rerun()
    with st.bottom, st.container(horizontal=True, vertical_alignment="center"):
        st.text(batch.verdict, width="stretch")
        # The key holds the plans, so that a press never confirms one that has changed since.
        plans = [item.run and item.run.fingerprint for item in batch.items]
        if batch.action and st.button(batch.action, key=f"{batch.id} {plans}", type="primary"):
            workspace.batches.start_load(batch.id)
            st.rerun()


def _wait_for(workspace: Workspace, batch_id: str) -> Batch:
    bar = st.empty()
    while (batch := workspace.batches.get(batch_id)).at_work:
        done, count = batch.finished, len(batch.items)
        bar.progress(done / count, f"{batch.stage.title()} the files: {done:,} of {count:,} done")
        time.sleep(0.15)
    bar.empty()
    return batch
