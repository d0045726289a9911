"""Reads a run's kept file under its job."""

import hashlib
from dataclasses import replace

from etl_core.config.jobs import Job
from etl_core.databases import TableName, TableSchema, connect
from etl_core.errors import DatabaseUnavailable, UnreadableFile
from etl_core.ledger import Run
from etl_core.read import reader
from etl_core.read.reader import Reading
from etl_core.runs.naming import unnamed
from etl_core.runs.workspace_folder import WorkspaceFolder


def live_schemas(folder: WorkspaceFolder, job: Job) -> dict[str, TableSchema | None]:
    """What `reader.read` needs to know of the database. Stage 3 reports one that is down."""
    if not reader.needs_schemas(job):
        return {}
    try:
        with connect(folder.url(job.connection)) as database, database.transaction():
            return {
                table.table: database.catalog.table_schema(TableName.parse(table.table))
                for table in job.tables
            }
    except DatabaseUnavailable:
        return {}


def book_key(folder: WorkspaceFolder, run: Run) -> str:
    """Under which the store keeps the cells of a run's file."""
    recipe = f"{run.job_version} {run.choices.answer('encoding')} {folder.settings.limits}"
    return f"{run.file_hash}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"


def read_file(folder: WorkspaceFolder, run: Run, job: Job, cached: bool = False) -> Reading:
    """`cached` keeps the cells on disk, for a run that may be checked again or loaded elsewhere."""
    if job.is_wildcard:
        return unnamed(folder, job, run.file_name)
    path, storage = folder.storage.original(run.file_hash or "none"), folder.storage
    if not (run.has_original and path.is_file()):
        return reader.unreadable(
            job, UnreadableFile("The file is not kept any more. Upload it again.")
        )
    key = book_key(folder, run)
    try:
        book = storage.book(key) if cached else None
        known = set(book.cache) if book else None
        book = (
            replace(book, path=path)
            if book
            else reader.open_for(job, path, folder.settings.limits, run.facts)
        )
        result = reader.read(job, book, run.facts, live_schemas(folder, job))
    except UnreadableFile as error:
        return reader.unreadable(job, error)
    if cached and known != set(book.cache):
        storage.save_book(key, book)
    return result
