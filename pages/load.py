"""Pick a job, drop a file, read the verdict, confirm."""

import streamlit as st

from pages.parts.errors import plainly
from pages.parts.load.job_card import choose_job
from pages.parts.load.outcome import show_run
from pages.parts.load.several import show_files
from pages.parts.load.uploading import take_files
from pages.parts.setup import set_up
from pages.parts.visit import this_visit

workspace = set_up("Load", "Nothing is written until you have seen what would change, and confirm.")
visit = this_visit()

asked = {name: value for name in ("run", "batch") if (value := st.query_params.get(name))}
if asked and asked != visit.last_address:
    visit.open()
    with st.container(), plainly():
        if "batch" in asked:
            batch = workspace.batches.get(asked["batch"])
            visit.job, visit.batch_id = batch.job, batch.id
        if "run" in asked:
            run = workspace.history.run(asked["run"])
            visit.job, visit.run_id = run.job, run.id
if asked != visit.address:
    st.query_params.from_dict(visit.address)
visit.last_address = visit.address

with st.container(border=True), plainly():
    if job := choose_job(workspace, visit):
        take_files(workspace, visit, job)

if visit.run_id:
    if visit.batch_id and st.button("Back to all the files", icon=":material/arrow_back:"):
        visit.run_id = None
        st.rerun()
    show_run(workspace, visit, visit.run_id)
elif visit.batch_id:
    show_files(workspace, visit, visit.batch_id)
