"""Downloads. Each is built in a worker, and only when its button is pressed."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import PurePath

import streamlit as st

from etl_core import Run, Workspace
from etl_core.api.fixing import in_rows
from etl_core.results.problems import Problems


def offer_download(
    workspace: Workspace,
    label: str,
    file_name: str,
    build: Callable[[], bytes],
    *,
    jobs: Collection[str] = (),
    key: str = "",
    in_worker: bool = True,
) -> None:
    """Show a download button. Pages have no other, since only this one's address is guarded.

    The person must be allowed to see all the `jobs`; with none, the file is for owners. `build`
    must pickle if it runs `in_worker`. `key` tells apart buttons of one label and file name.
    """
    st.download_button(
        label,
        (lambda: workspace.background.call(build).result()) if in_worker else build,
        file_name=file_name,
        key=f"download {label} {file_name} {key}",
        on_click="ignore",
        icon=":material/download:",
    )


def offer_template(workspace: Workspace, job: str) -> None:
    build = partial(workspace.downloads.template, job)
    offer_download(workspace, "Template", f"{job}-template.xlsx", build, jobs=[job])


def offer_table(workspace: Workspace, job: str) -> None:
    build = partial(workspace.downloads.table, job)
    offer_download(workspace, "Download to edit", f"{job}.xlsx", build, jobs=[job])


def offer_errors(workspace: Workspace, run: Run, errors: Problems) -> None:
    if len(errors) == len(errors.of_type("FileError", "LoadGuard")):
        return
    stem, downloads = PurePath(run.file_name).stem, workspace.downloads

    def offer(label: str, ending: str, build: Callable[[str], bytes]) -> None:
        name = f"{stem}-{ending}"
        offer_download(workspace, label, name, partial(build, run.id), jobs=[run.job], key=run.id)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("To work in Excel instead:", width="content")
        if run.has_original and in_rows(errors):
            offer("Marked-up workbook", "marked-up.xlsx", downloads.marked_up)
            offer("Rejected rows", "rejected.xlsx", downloads.rejected_rows)
        offer("All errors", "errors.csv", downloads.errors_csv)
