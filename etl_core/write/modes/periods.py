"""What a collection's periods mean for the rows that a mode may remove."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from etl_core.databases import Sql
from etl_core.databases.dialect import Dialect
from etl_core.tabular.arrays import by_value
from etl_core.tabular.periods import Every, Period
from etl_core.tabular.zones import WALL, to_instants, to_wall


@dataclass(frozen=True)
class Periods:
    field: str
    """The job's column that gives a row's period."""
    every: Every
    timezone: str
    closed: Sequence[tuple[dt.date, dt.date]]
    """The first and last day of each run of closed periods."""

    def are_open(self, dialect: Dialect, day: Sql) -> list[Sql]:
        """List the conditions under which a day is in none of the closed periods."""
        literal, one_day = dialect.literal, dt.timedelta(1)
        return [
            day.is_(None) | (day < literal(first)) | (day >= literal(last + one_day))
            for first, last in self.closed
        ]

    def bounds(self, values: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Return the start of each value's period and of the next, in the type of the values.

        That follows the table's column, which may hold times. The last period has no next.
        """
        is_zoned = bool(getattr(values.type, "tz", None))
        dates = (to_wall(values, self.timezone) if is_zoned else values).cast(pa.date32())

        def start(day: dt.date) -> dt.date:
            return Period.holding(day, self.every).first

        def next_start(day: dt.date) -> dt.date | None:
            period = Period.holding(day, self.every)
            return None if period.last == dt.date.max else period.next.first

        def typed(days: pa.Array) -> pa.Array:
            days = to_instants(days.cast(WALL), self.timezone, fold=0) if is_zoned else days
            return days.cast(values.type)

        starts, nexts = (by_value(dates, bound, pa.date32()) for bound in (start, next_start))
        return typed(starts), typed(nexts)
