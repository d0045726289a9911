"""Weeks, months, quarters and years, as spans of days."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from etl_core.errors import UsageError

Every = Literal["week", "month", "quarter", "year"]
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_LABELS = {
    "week": r"(\d{4})-W(\d\d?)",
    "month": r"(\d{4})-(\d\d?)",
    "quarter": r"(\d{4})-Q(\d)",
    "year": r"(\d{4})()",
}
_DAY = dt.timedelta(1)


@dataclass(frozen=True, order=True)
class Period:
    first: dt.date
    every: Every

    @classmethod
    def holding(cls, day: dt.date, every: Every) -> Self:
        if every == "week":
            return cls(day - dt.timedelta(day.weekday()), every)
        return cls(dt.date(day.year, day.month - (day.month - 1) % _MONTHS[every], 1), every)

    @classmethod
    def parse(cls, text: str, every: Every) -> Self:
        """Read a period's label, or any day in it. Raises `UsageError`."""
        with suppress(ValueError):
            if not (label := re.fullmatch(_LABELS[every], text.strip().upper())):
                day = dt.datetime.strptime(text.strip(), "%Y-%m-%d").date()
                return cls.holding(day, every)
            year, number = int(label[1]), int(label[2] or 1)
            if every == "week":
                return cls(dt.date.fromisocalendar(year, number, 1), every)
            return cls(dt.date(year, (number - 1) * _MONTHS[every] + 1, 1), every)
        example = cls.holding(dt.date(2026, 3, 31), every)
        raise UsageError(f'"{text}" is not a {every}. Write one such as {example}.')

    @property
    def last(self) -> dt.date:
        with suppress(OverflowError):
            longest = 7 if self.every == "week" else 31 * _MONTHS[self.every]
            return self.holding(self.first + longest * _DAY, self.every).first - _DAY
        return dt.date.max

    @property
    def previous(self) -> Self:
        return self.holding(max(self.first, dt.date.min + _DAY) - _DAY, self.every)

    @property
    def next(self) -> Self:
        return self.holding(self.last + _DAY, self.every)

    def __str__(self) -> str:
        year, week, _ = self.first.isocalendar()
        return {
            "week": f"{year:04}-W{week:02}",
            "month": f"{self.first.year:04}-{self.first.month:02}",
            "quarter": f"{self.first.year:04}-Q{(self.first.month + 2) // 3}",
            "year": f"{self.first.year:04}",
        }[self.every]
