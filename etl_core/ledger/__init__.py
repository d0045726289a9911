"""The record of every run. It has a connection of its own, so it outlives a rolled-back load."""

import datetime as dt
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from etl_core.databases import Database, TableName, connect, reason
from etl_core.errors import DatabaseUnavailable, SettingsError, UsageError
from etl_core.ledger import batches, problems, processed, schema, workflows
from etl_core.ledger.run import Event, Run
from etl_core.ledger.schema import appends, errors, events, notices, now, runs
from etl_core.results.report import Details, Report

__all__ = ["Event", "Ledger", "Run", "batches", "now", "processed", "workflows"]

_TURN = [TableName("the ledger")]
_RUN = sa.select(*(runs.c[name] for name in Run.model_fields))
_SHORTEST_PREFIX = 6


class Ledger:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self._checked = False

    def held(self) -> AbstractContextManager[Database]:
        """Keeps one connection open for all that this thread does meanwhile."""
        return connect(self.url, "ledger")

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[Database]:
        """Commits at its end. Raises `DatabaseUnavailable` for any complaint of the database."""
        with self.held() as database:
            try:
                if not self._checked:
                    _open(database)
                    self._checked = True
                with database.transaction(_TURN if writing else ()):
                    yield database
                    database.commit()
            except database.errors as error:
                raise DatabaseUnavailable(
                    f"The ledger cannot be used: {reason(self.url, error)}."
                ) from None

    def rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.transaction() as database:
            return database.connection.execute(query).all()

    # Runs

    def add(self, job_text: str, **fields: Any) -> Run:
        run = Run(tables="[]", **{**fields, "choices": fields["choices"].model_dump_json()})
        with self.transaction(writing=True) as database:
            database.connection.execute(runs.insert(), {**_stored(dict(run)), "job_text": job_text})
        return run

    def change(
        self,
        run: Run,
        expect: dict[str, Any] | None = None,
        report: Report | None = None,
        event: Event | None = None,
        **fields: Any,
    ) -> Run | None:
        """Sets fields, replaces what a check found, and notes who did what: all or nothing.

        Gives None, and changes nothing, unless the run's fields are still as in `expect`.
        """
        stored = {}
        if report is not None:
            counts = {
                "last_row": report.last_row,
                "tables": report.tables,
                "error_count": len(report.errors),
            }
            fields = {"status": report.status, **counts, "has_details": True, **fields}
            stored["details"] = report.details.model_dump_json()
        expected = (runs.c[name] == value for name, value in (expect or {}).items())
        update = runs.update().where(runs.c.id == run.id, *expected)
        with self.transaction(writing=True) as database:
            if not database.connection.execute(update, _stored(fields) | stored).rowcount:
                return None
            for table, found in (
                ((errors, report.errors), (notices, report.notices)) if report else ()
            ):
                database.connection.execute(table.delete().where(table.c.job_id == run.id))
                problems.store(database, table, run.id, found)
            if event:
                database.connection.execute(events.insert(), {"run_id": run.id, **vars(event)})
        return run.model_copy(update=fields)

    def get(self, run_id: str) -> Run:
        """By its id, or by the start of it. Raises `UsageError`."""
        found = self._runs(_RUN.where(runs.c.id == run_id))
        if not found and len(run_id) >= _SHORTEST_PREFIX:
            found = self._runs(_RUN.where(runs.c.id.startswith(run_id, autoescape=True)).limit(2))
        if len(found) != 1:
            raise UsageError(f'There is no run "{run_id}".')
        return found[0]

    def find(
        self,
        since: dt.datetime | None = None,
        until: dt.datetime | None = None,
        limit: int | None = None,
        **among: Collection[Any] | None,
    ) -> list[Run]:
        """Newest first. Each other argument names a field, and the values that it may have."""
        query = _RUN.where(
            *(runs.c[name].in_(list(v)) for name, v in among.items() if v is not None)
        )
        query = query.where(runs.c.started_at >= since) if since else query
        query = query.where(runs.c.started_at < until) if until else query
        return self._runs(query.order_by(runs.c.started_at.desc()).limit(limit))

    def _runs(self, query: sa.Select[*tuple[Any, ...]]) -> list[Run]:
        return [Run.model_validate(row._asdict()) for row in self.rows(query)]

    def job_text(self, run: Run) -> str:
        return str(self.rows(sa.select(runs.c.job_text).where(runs.c.id == run.id))[0][0])

    def report(self, run: Run) -> Report:
        with self.transaction() as database:
            details = database.connection.scalar(
                sa.select(runs.c.details).where(runs.c.id == run.id)
            )
            found = [problems.recall(database, table, run.id) for table in (errors, notices)]
        found[0] = found[0].in_sheet_order()
        return Report(
            run.id,
            run.status,
            run.last_row,
            run.tables,
            found[0],
            found[1],
            Details.model_validate_json(details or "{}"),
        )

    def note(self, run_id: str, event: Event) -> None:
        with self.transaction(writing=True) as database:
            database.connection.execute(events.insert(), {"run_id": run_id, **vars(event)})

    def events(self, run_ids: Collection[str]) -> dict[str, list[Event]]:
        found: dict[str, list[Event]] = {run_id: [] for run_id in run_ids}
        query = sa.select(events).order_by(events.c.at)
        for row in self.rows(
            query.where(events.c.run_id.in_(run_ids)) if len(found) < 500 else query
        ):
            if row.run_id in found:
                found[row.run_id].append(Event(row.person, row.action, row.comment, row.at))
        return found

    # Keyless appends

    def appended(self, target: str) -> list[tuple[str, bool]]:
        """The runs that are not undone, oldest first, and whether each may yet commit."""
        query = sa.select(runs.c.id, runs.c.status).where(
            appends.c.run_id == runs.c.id, appends.c.target == target
        )
        query = query.where(runs.c.status.in_(("running", "succeeded", "completed_with_errors")))
        return [
            (run, status == "running")
            for run, status in self.rows(query.order_by(runs.c.started_at))
        ]

    def note_append(self, target: str, run_id: str, forget_others: bool) -> None:
        with self.transaction(writing=True) as database:
            if forget_others:
                database.connection.execute(appends.delete().where(appends.c.target == target))
            database.connection.execute(appends.insert(), {"target": target, "run_id": run_id})


def _stored(fields: dict[str, Any]) -> dict[str, Any]:
    stored = dict(fields)
    if "choices" in fields:
        stored["choices"] = fields["choices"].model_dump_json(exclude_defaults=True)
    if "tables" in fields:
        stored["tables"] = json.dumps([counts.model_dump() for counts in fields["tables"]])
    return stored


def _open(database: Database) -> None:
    """Create a new ledger or upgrade an old one, and refuse one from a later release."""
    with database.transaction():
        stored = _stored_format(database)
    if stored == schema.FORMAT:
        return
    if stored is None and database.connection.dialect.name == "sqlite":  # so readers never wait
        with FileLock(f"{database.connection.engine.url.database}.lock"):
            database.run("PRAGMA journal_mode = WAL").all()
            database.commit()
    with database.transaction(_TURN):
        stored = _stored_format(database)  # another process may have got there first
        if stored is None:
            schema.metadata.create_all(database.connection)
            database.connection.execute(schema.version.insert(), {"version": schema.FORMAT})
        elif stored < schema.FORMAT:
            from etl_core.ledger.migrations import migrate

            migrate(database.connection, stored)
        database.commit()


def _stored_format(database: Database) -> int | None:
    if not database.catalog.facts(TableName(schema.version.name)):
        return None
    stored: int | None = database.connection.scalar(sa.select(schema.version.c.version))
    if stored is not None and stored not in range(1, schema.FORMAT + 1):
        raise SettingsError(
            f"The ledger has format {stored}, and this Sheetdock knows formats 1 to "
            f"{schema.FORMAT}. If a newer Sheetdock wrote it, upgrade to use it."
        )
    return stored
