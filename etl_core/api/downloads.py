"""Files to take away. Each is built on request, and all but the errors are xlsx workbooks."""

from dataclasses import dataclass

from etl_core.api.history import History
from etl_core.api.permissions import Permissions
from etl_core.api.tables import contents_of
from etl_core.downloads.corrected_upload import Upload
from etl_core.downloads.filling import fill
from etl_core.downloads.guide import explained
from etl_core.downloads.marked_up import marked_up
from etl_core.downloads.rejected import rejected_rows
from etl_core.downloads.writer import LAST_ROW
from etl_core.errors import UsageError
from etl_core.read.layout.file import lay_out
from etl_core.runs.file_reading import live_schemas, opened
from etl_core.tabular.csv_text import to_csv


@dataclass(frozen=True)
class Downloads:
    permissions: Permissions

    def guide(self, job: str) -> list[tuple[str | None, ...]]:
        """The table on the template's last sheet, headers first."""
        return explained(self.permissions.job(job))

    def template(self, job: str) -> bytes:
        """Blank, with formats, drop-downs and a last sheet that explains each column."""
        found = self.permissions.job(job)
        if any(table.infers for table in found.tables):
            with contents_of(self.permissions, job) as tables:
                found = found.model_copy(update={"tables": tuple(t.table for t in tables)})
        if any(table.infers for table in found.tables):
            raise UsageError(
                f'The job "{job}" takes its columns from the file, so it has no template.'
            )
        return fill(found, found.title or job)

    def table(self, job: str) -> bytes:
        """The template, filled with what the job's tables hold now."""
        with contents_of(self.permissions, job) as tables:
            for own in tables:
                if own.table.infers:
                    raise UsageError(f"Nothing has been loaded into {own.table.table} yet.")
                if not (own.table.unpivot or own.table.sheets) and own.count() >= LAST_ROW:
                    raise UsageError(f"{own.table.table} has more rows than a sheet can hold.")
            held = {own.table.table: own.cells() for own in tables}
        found = tables[0].job.model_copy(update={"tables": tuple(own.table for own in tables)})
        return fill(found, found.title or job, held)

    def marked_up(self, run_id: str) -> bytes:
        """The whole upload, with its fixes made and its bad cells coloured and annotated."""
        return marked_up(self._upload(run_id), History(self.permissions).report(run_id))

    def rejected_rows(self, run_id: str) -> bytes:
        """Only those, unless an upload without the others would lose or change anything."""
        return rejected_rows(self._upload(run_id), History(self.permissions).report(run_id))

    def errors_csv(self, run_id: str) -> bytes:
        return to_csv(History(self.permissions).report(run_id).errors.published())

    def _upload(self, run_id: str) -> Upload:
        folder, run = self.permissions.folder, self.permissions.run(run_id)
        if not run.has_details:
            raise UsageError(f"The errors of run {run.id} are not kept.")
        job, path = folder.job_of(run), History(self.permissions).original(run_id)
        with opened(folder, run, job, path) as file:
            schemas = live_schemas(folder, job)
            layouts = [lay_out(file, table, schemas) for table in job.tables]
        return Upload(file, layouts, names_table=run.table_name is not None)
