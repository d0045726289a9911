"""Gives one file its run: the same check and load as an upload gets."""

from dataclasses import dataclass, replace
from typing import Any

from etl_core.automation.batches.prefetch import Parcel
from etl_core.config.jobs import Job
from etl_core.errors import DatabaseUnavailable
from etl_core.ledger import Event, Run, now
from etl_core.ledger.batches import Batch, Item
from etl_core.results.report import Report
from etl_core.runs import plan, tasks
from etl_core.runs.plan import AT_REST
from etl_core.runs.planning import Outcome
from etl_core.runs.workspace_folder import WorkspaceFolder


@dataclass(frozen=True)
class Taking:
    folder: WorkspaceFolder
    job: Job
    text: str
    batch: Batch
    actor: str
    loaded: set[str]
    """The tables that this batch has written to."""

    def take(self, parcel: Parcel) -> tuple[Item, Report | None]:
        """No report, for a run that somebody else is busy with."""
        item, ledger = parcel.item, self.folder.ledger
        if item.run and ledger.get(item.run_id).status != "ready":
            return replace(item, run=ledger.get(item.run_id)), None
        try:
            with tasks.working(self.folder, item.run_id):
                report = self._carry_out(parcel)
        except DatabaseUnavailable as error:  # at the commit; the receipt tells what came of it
            report, item = ledger.report(ledger.get(item.run_id)), replace(item, note=str(error))
        run = ledger.get(item.run_id)
        if run.is_loaded:
            self.loaded.update(tables_of(run))
            if item.run and item.run.tables != run.tables:
                shown = Report(run.id, "ready", tables=item.run.tables).action
                item = replace(item, note=f'Files before it changed its plan, which was "{shown}".')
        return replace(item, run=run), report

    def _carry_out(self, parcel: Parcel) -> Report | None:
        loading = self.batch.stage == "loading"
        writing = loading and not self.job.access.approve
        run = parcel.item.run or self._open(parcel, writing)
        if parcel.stop:
            return self._halt(run, parcel)
        if not parcel.item.run:
            report = tasks.perform(self.folder, run, parcel.read)
            if not loading or report.status != "ready":
                return report
            run = self.folder.ledger.get(run.id)
        if not writing:
            self._confirm(run, status="awaiting_approval")
            return None
        fields = {"status": "running", "task": "load", "phase": "queued", "actor": self.actor}
        claimed = self._confirm(run, **fields, fingerprint=self._binding(run))
        return tasks.perform(self.folder, claimed, parcel.read) if claimed else None

    def _open(self, parcel: Parcel, writing: bool) -> Run:
        return plan.open_run(
            self.folder,
            parcel.item.run_id,
            self.batch.job,
            self.text,
            self.batch.choices,
            batch=self.batch.id,
            person=self.batch.person,
            started_at=parcel.facts.started_at,
            file_name=parcel.item.name,
            file_hash=parcel.file_hash,
            table_name=parcel.table_name,
            task="load" if writing else "check",
            confirmed_by=self.actor if writing else None,
        )

    def _binding(self, run: Run) -> str | None:
        """A plan binds its load, unless this batch itself has changed the table since.

        A guard that was passed was passed for the figures of that plan only, so it always binds.
        """
        touched = self.loaded & tables_of(run)
        return None if touched and not run.choices.force else run.fingerprint

    def _confirm(self, run: Run, **fields: Any) -> Run | None:
        event = Event(self.actor, "confirmed", f"With batch {self.batch.id}.")
        return self.folder.ledger.change(
            run, _as_seen(run), event=event, confirmed_by=self.actor, **fields
        )

    def _halt(self, run: Run, parcel: Parcel) -> Report | None:
        report = Outcome(parcel.read, [parcel.stop] if parcel.stop else []).report(run, "halted")
        changed = self.folder.ledger.change(
            run, _as_seen(run), report, finished_at=now(), **AT_REST
        )
        return report if changed else None


def tables_of(*runs: Run) -> set[str]:
    return {counts.table.lower() for run in runs for counts in run.tables}


def _as_seen(run: Run) -> dict[str, Any]:
    return {"status": run.status, "task": run.task, "fingerprint": run.fingerprint}
