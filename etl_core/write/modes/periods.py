"""What a collection's periods mean for the rows that a mode may remove."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from etl_core.databases import Sql
from etl_core.databases.dialect import Dialect
from etl_core.tabular.arrays import by_value, occurrence, row_codes, whole, with_column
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

    def on_every_day(self, values: pa.Table) -> pa.Table:
        """Repeat rows for each day of their period, since a file stands for all of those."""
        given = whole(values[self.field])
        is_zoned = bool(getattr(given.type, "tz", None))  # the table's column may be
        dates = (to_wall(given, self.timezone) if is_zoned else given).cast(pa.date32())
        firsts = by_value(dates, lambda day: Period.holding(day, self.every).first, pa.date32())
        values = with_column(values, self.field, firsts)
        values = values.filter(occurrence(row_codes(values.columns)) == 0)
        lists = by_value(
            values[self.field], lambda first: Period(first, self.every).days, pa.list_(pa.date32())
        )
        days = lists.flatten()
        if is_zoned:
            days = to_instants(days.cast(WALL), self.timezone, fold=0)
        repeated = values.take(pc.list_parent_indices(lists))
        return with_column(repeated, self.field, days.cast(given.type))
