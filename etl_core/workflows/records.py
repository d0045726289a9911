"""Keeps the record of a workflow's run true, also where its process has died."""

from etl_core.errors import SheetdockError, UsageError
from etl_core.ledger import workflows as stored
from etl_core.ledger.workflows import Journal, WorkflowReport, WorkflowRun
from etl_core.runs.site import Site
from etl_core.workflows.runner import run_workflow
from etl_core.workflows.scope import Loader
from etl_core.workflows.shelf import prepared

_CUT_SHORT = (
    "The run was cut short here. The steps before are committed, and this one either whole or "
    "not at all. Look at its tables before you run the workflow again."
)


def carry_on(site: Site, run_id: str, loader: Loader) -> WorkflowReport:
    """Does a run that has been recorded, unless that has been done."""
    with site.store.holding(run_id):
        run = _get(site, run_id)
        if run.status != "running":
            return stored.report_of(site.ledger, run)
        journal = Journal(site.ledger, run)
        try:
            text = stored.text_of(site.ledger, run)
            run_workflow(site, prepared(site, run.workflow, text, run.file), journal, loader)
        except (SheetdockError, OSError) as error:
            return journal.close(str(error))
        except BaseException:
            journal.close(_CUT_SHORT)
            raise
        return journal.close()


def report(site: Site, run_id: str) -> WorkflowReport:
    """Quick enough to poll."""
    return stored.report_of(site.ledger, settled(site, _get(site, run_id)))


def settled(site: Site, run: WorkflowRun) -> WorkflowRun:
    """A run that no process is at work on has failed."""
    if run.status != "running":
        return run
    with site.store.if_abandoned(run.id) as abandoned:
        if abandoned and (run := _get(site, run.id)).status == "running":
            log = stored.report_of(site.ledger, run).log
            return Journal(site.ledger, run, list(log)).close(_CUT_SHORT).run
    return run


def _get(site: Site, run_id: str) -> WorkflowRun:
    if not (found := stored.find(site.ledger, id=run_id)):
        raise UsageError(f'There is no workflow run "{run_id}".')
    return found[0]
