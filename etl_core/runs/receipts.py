"""Asks the target database whether a run's load or undo committed."""

from contextlib import suppress

from etl_core.databases import TableName, receipts
from etl_core.databases.querying import read_only
from etl_core.errors import CommitInDoubt, DatabaseUnavailable
from etl_core.ledger import Run
from etl_core.runs.workspace_folder import WorkspaceFolder


def tables_of(run: Run) -> list[TableName]:
    return [TableName.parse(counts.table) for counts in run.tables]


def receipts_of(folder: WorkspaceFolder, run: Run) -> list[str]:
    """Lock the tables so that a pending commit finishes, then read the receipts."""
    job = folder.job_of(run)
    locks = [TableName.parse(table.table) for table in job.tables]
    with read_only(folder.url(job.connection), locks) as database:
        return list(receipts.read(database, run.id))


def receipts_after(folder: WorkspaceFolder, run: Run, doubt: CommitInDoubt) -> list[str]:
    """Read the receipts after a commit that was not confirmed, or raise that it is not known."""
    with suppress(DatabaseUnavailable):
        return receipts_of(folder, run)
    raise DatabaseUnavailable(
        f"{doubt} It is not known yet whether the {run.task} committed, whole or not at all. "
        f"Once the database answers, run {run.id[:8]} in History will say."
    )
