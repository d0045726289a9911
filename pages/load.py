"""Pick a job, drop a file, read the verdict, confirm."""

import streamlit as st

from pages.parts.errors import plainly
from pages.parts.job_card import choose_job
from pages.parts.outcome import show_run
from pages.parts.setup import set_up
from pages.parts.uploading import take_files
from pages.parts.visit import this_visit

workspace = set_up("Load", "Nothing is written until you have seen what would change, and confirm.")
visit = this_visit()

if (asked := st.query_params.get("run")) and asked != visit.address:
    visit.open(None)
    with plainly():
        run = workspace.history.run(asked)
        visit.job, visit.run_id = run.job, run.id

with st.container(border=True):
    chosen = choose_job(workspace, visit)
    if chosen:
        with plainly():
            take_files(workspace, visit, chosen)

if visit.run_id:
    if st.query_params.get("run") != visit.run_id:
        st.query_params["run"] = visit.run_id
elif asked:
    del st.query_params["run"]
visit.address = visit.run_id

if visit.run_id:
    show_run(workspace, visit, visit.run_id)
