"""Files to take away. Each is built on request, and all but the errors are xlsx workbooks."""

from dataclasses import dataclass
from functools import partial

from etl_core.api.history import History
from etl_core.api.permissions import Permissions
from etl_core.api.tables import contents_of
from etl_core.downloads.corrected_upload import Upload
from etl_core.downloads.edited import table_workbook
from etl_core.downloads.explanations import explained
from etl_core.downloads.filling import fill_template
from etl_core.downloads.marked_up import marked_up
from etl_core.downloads.rejected import rejected_rows
from etl_core.downloads.writer import LAST_ROW
from etl_core.errors import UsageError
from etl_core.read.layout.stamp import TEMPLATE, Stamp
from etl_core.read.plain_columns import flattened, is_report
from etl_core.runs.corrections.records import CorrectionRecords
from etl_core.runs.file_reading import laid_out
from etl_core.tabular.csv_text import to_csv


@dataclass(frozen=True)
class Downloads:
    permissions: Permissions

    def guide(self, job: str) -> list[tuple[str | None, ...]]:
        """Return the table on the template's last sheet, headers first."""
        return explained(self.permissions.job(job))

    def template(self, job: str) -> bytes:
        """Build a blank workbook with formats, drop-downs and a sheet that explains each column."""
        parsed = self.permissions.job(job)
        if any(table.infers for table in parsed.tables):
            with contents_of(self.permissions, job) as tables:
                parsed = parsed.with_tables(contents.table for contents in tables)
        if any(table.infers for table in parsed.tables):
            raise UsageError(
                f'The job "{job}" takes its columns from the file, so it has no template.'
            )
        stamp = Stamp(TEMPLATE, job, job) if any(map(is_report, parsed.tables)) else None
        parsed = flattened(parsed, parsed.tables, is_template=True) if stamp else parsed
        return fill_template(parsed, parsed.title or job, stamp=stamp)

    def table(self, job: str) -> bytes:
        """Fill the template with the tables' rows. An upload of it loads just its edits."""
        with contents_of(self.permissions, job) as tables:
            for contents in tables:
                table = contents.table
                if table.infers:
                    raise UsageError(f"Nothing has been loaded into {table.table} yet.")
                if not (table.unpivot or table.sheets) and contents.count() >= LAST_ROW:
                    raise UsageError(f"{table.table} has more rows than a sheet can hold.")
            held = {contents.table.table: contents.cells() for contents in tables}
        parsed = tables[0].job.with_tables(contents.table for contents in tables)
        return table_workbook(self.permissions.folder.storage.downloads, job, parsed, held)

    def marked_up(self, run_id: str) -> bytes:
        """Copy the upload, with its fixes made and its bad cells coloured and annotated."""
        return marked_up(self._upload(run_id), History(self.permissions).report(run_id))

    def rejected_rows(self, run_id: str) -> bytes:
        """Build a workbook of the rejected rows, or of all where a part is unsafe to load."""
        return rejected_rows(self._upload(run_id), History(self.permissions).report(run_id))

    def errors_csv(self, run_id: str) -> bytes:
        return to_csv(History(self.permissions).report(run_id).errors.published())

    def warnings_csv(self, run_id: str) -> bytes:
        return to_csv(History(self.permissions).report(run_id).warnings.published())

    def _upload(self, run_id: str) -> Upload:
        folder, run = self.permissions.folder, self.permissions.run(run_id)
        if not run.has_details:
            raise UsageError(f"The errors of run {run.id} are not kept.")
        file, layouts = laid_out(folder, run, History(self.permissions).original(run_id))
        return Upload(
            file,
            layouts,
            run.table_name is not None,
            partial(CorrectionRecords(folder.storage).hand_out, run),
        )
