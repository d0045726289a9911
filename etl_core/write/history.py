"""scd2's moments: when versions open and close, as the table's columns can hold them."""

import datetime as dt
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa

from etl_core.databases import TargetColumn
from etl_core.databases.target import equal
from etl_core.results.problems import Problem
from etl_core.write.change_set import ChangeSet
from etl_core.write.modes import Scd2
from etl_core.write.modes.diff_query import Action
from etl_core.write.modes.staging import Staging


def stored(moment: dt.datetime | None, column: TargetColumn, zone: ZoneInfo) -> dt.date | None:
    if moment is None:
        return None
    moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    if column.kind == "date":
        return moment.date()
    moment = moment.replace(microsecond=moment.microsecond - moment.microsecond % column.tick)
    if not column.zoned:
        return moment.replace(tzinfo=None)
    # The last day there is cannot be moved to another zone.
    return moment.replace(tzinfo=dt.UTC) if moment.year == dt.MAXYEAR else moment.astimezone(dt.UTC)


def with_history(
    change: ChangeSet, mode: Scd2, staging: Staging, started: dt.datetime, zone: ZoneInfo
) -> tuple[ChangeSet, list[Problem]]:
    """Sets the boundary, which is never before the newest version of a key that it touches."""
    start, end = (change.target.columns[name] for name in (mode.valid_from, mode.valid_to))
    boundary = mode.boundary or started
    boundary = boundary if boundary.tzinfo else boundary.replace(tzinfo=zone)
    opened, closed = _newest(change, mode, staging, zone)
    halts = []
    if mode.boundary is None:
        step = dt.timedelta(microseconds=0 if start.kind == "date" else start.tick)
        boundary = max([boundary, *(moment + step for moment in opened), *closed])
    elif (newest := max([boundary, *opened, *closed])) > boundary:
        message = (
            f"The boundary {mode.boundary} is before the newest version in {change.table.table}, "
            f"from {newest.astimezone(zone).replace(tzinfo=None)}. Set a later boundary, or none."
        )
        halts.append(Problem("guard", message, table=change.table.table))
    history = {
        "valid_from": stored(boundary, start, zone),
        "closed": stored(boundary, end, zone),
        "valid_to": stored(mode.active_until, end, zone),
    }
    return replace(change, history=history), halts


def _newest(
    change: ChangeSet, mode: Scd2, staging: Staging, zone: ZoneInfo
) -> tuple[list[dt.datetime], list[dt.datetime]]:
    """When the versions to be closed were opened, and when returning keys were last closed."""
    database, live = staging.database, change.target.live
    if live is None or change.was_empty:
        return [], []
    start, end = (change.target.columns[name] for name in (mode.valid_from, mode.valid_to))
    opened = database.dialect.as_text(change.old(Action.UPDATE, Action.DELETE)[start.name], start)
    closed = []
    if len(new := np.flatnonzero(change.where(Action.INSERT))):
        table = live.relation()
        keys = staging.distinct(change.rows.values.select(list(mode.key)).take(new))
        query = sa.select(
            database.dialect.image(sa.func.max(table.c[end.name]), end).label("latest")
        )
        query = query.where(equal(table, keys, change.target.names(mode.key)))
        closed = database.dialect.as_text(database.rows.fetch(query)["latest"], end).to_pylist()
    return _moments(opened.unique().to_pylist(), zone), _moments(closed, zone)


def _moments(texts: list[str | None], zone: ZoneInfo) -> list[dt.datetime]:
    moments = []
    for text in filter(None, texts):
        with suppress(ValueError):  # such as -infinity, which is before any boundary
            moment = dt.datetime.fromisoformat(text)
            moments.append(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    return moments
