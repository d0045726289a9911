"""What every write mode has."""

import datetime as dt
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from pydantic import BeforeValidator, Field

from etl_core.databases import ROW, Database, Sql, TableSchema, Target, Unique
from etl_core.model import Misplaced, Model, Name
from etl_core.read.types import Column
from etl_core.results.problems import Problem
from etl_core.tabular.arrays import to_ints
from etl_core.wording import suggest
from etl_core.write.modes.changes import Changes, Part
from etl_core.write.modes.condition import Condition, value_columns
from etl_core.write.modes.diff_query import Action, DiffQuery, Labels

Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(
        lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=list[str] | str
    ),
]
_MARKER_TYPES = ("boolean", "date", "datetime")
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Dedup(Model):
    by: Name
    """The column that ranks rows with one key."""
    keep: Literal["highest", "lowest"] = "highest"


class Mode(Model):
    """The options that several modes share. A mode names those it takes, and adds its own."""

    mode: str
    """What a load does. By default, `append`."""
    key: Names = ()
    """The columns that tell rows apart. They are required, and unique together."""
    merge_key: Names = ()
    """A period or a branch: only the table's rows with the file's values may be removed."""
    dedup: Dedup | None = None
    """`{by, keep}`: of the rows with one key, the `highest` or `lowest` in that column wins."""
    hard_delete: Name | None = None
    """A column in which true, or any date, deletes that row's key."""
    row_version: Name | None = None
    """The column that alone decides whether a row changed. An older never overwrites a newer."""
    source_filter: Condition | None = None
    """SQL: only these of the file's rows take part."""
    destination_scope: Condition | None = None
    """SQL: only these of the table's rows may be deleted or closed."""
    max_shrink: Share | None = None
    """Outranks the job's."""
    keeps_to: tuple[str, ...] | None = Field(None, exclude=True)
    """No option, but set in a collection: its part's column, which then acts as a `merge_key`."""

    takes: ClassVar[tuple[str, ...]] = ()
    matches: ClassVar[bool] = False
    """It compares each row with the table's. Otherwise every row is inserted."""
    updates: ClassVar[bool] = False
    deletes: ClassVar[tuple[Action, ...]] = (Action.DELETE,)
    """The actions that take a row out of the table."""
    overwrites: ClassVar[tuple[Action, ...]] = (Action.UPDATE,)
    """The actions that put the file's values into a row of the table."""

    @property
    def removes(self) -> bool:
        """Leaving a row out would delete its old version."""
        return False

    @property
    def removes_missing(self) -> bool:
        """A row that is taken out of a download of the table is deleted."""
        return self.removes

    @property
    def edits_rows(self) -> bool:
        """A row that is changed in a download of the table is updated."""
        return self.updates or self.removes

    @property
    def removal_key(self) -> tuple[str, ...]:
        """A row that the file lacks is removed only if it has the file's values in these."""
        part = (self.keeps_to or ()) if self.removes else ()
        return tuple(dict.fromkeys((*self.merge_key, *part)))

    @property
    def truncates(self) -> bool:
        return False

    @property
    def empties(self) -> bool:
        """No row of the table survives."""
        return False

    @property
    def touches_old_rows(self) -> bool:
        return self.updates or self.removes or self.hard_delete is not None

    @property
    def privileges(self) -> list[str]:
        deletes = self.removes or self.hard_delete is not None
        return ["SELECT", "INSERT", *["UPDATE"] * self.updates, *["DELETE"] * deletes]

    def shrink_limit(self, of_the_job: float) -> float:
        return of_the_job if self.max_shrink is None else self.max_shrink

    # Comparing

    def labels(self, diff: DiffQuery) -> Labels | None:
        """Build the query that labels the file's rows. Without one, all are inserted."""
        return None

    def deletions(self, diff: DiffQuery) -> list[Sql]:
        """List the conditions under which a row of the table goes. No row may meet two."""
        return []

    def current(
        self, database: Database, schema: TableSchema, table: sa.FromClause, timezone: str
    ) -> list[Sql]:
        """List the conditions that tell the table's current rows from its history."""
        return []

    # What the mode needs of the table

    @property
    def stamp_columns(self) -> tuple[str, ...]:
        """The date or datetime columns that the mode fills itself."""
        return ()

    @property
    def unique_key(self) -> tuple[str, ...]:
        """The columns in which no two rows of the table may agree."""
        return self.key

    def mismatches(self, name: str, target: Target) -> Iterator[tuple[str, str]]:
        """Say why the mode cannot work on a table, each time with the column at fault."""
        yield from ()

    def upholds(self, unique: Unique) -> bool:
        """Whether the mode itself keeps to a unique key that includes the job's."""
        replaces = self.matches or (self.removes and not self.destination_scope)
        return replaces and not unique.expressions

    def vacates(self, unique: Unique) -> tuple[Action, ...]:
        """List the actions after which a row no longer holds its value of a unique key."""
        return self.deletes

    # Writing

    def stamp(
        self, change: Changes, diff: DiffQuery | None, started: dt.datetime, timezone: str
    ) -> tuple[dict[str, Any], list[Problem]]:
        """Settle the values of `stamp_columns`, and return any problem that halts the load."""
        return {}, []

    def to_insert(self, change: Changes) -> list[Part]:
        return [change.part(np.flatnonzero(change.where(Action.INSERT)), change.written)]

    def to_update(self, change: Changes) -> tuple[pa.Table, Part]:
        """Return the old rows, and their new values in just the columns that are set."""
        old = change.old(Action.UPDATE)
        return old, change.part(to_ints(old[ROW]), [*change.changed_cells(old), *change.audited])

    def closing(self, change: Changes) -> tuple[str, str] | None:
        """Return the column and the moment with which updates close rows, for the undo image."""
        return None

    # Options

    @classmethod
    def options(cls) -> list[str]:
        shared = ("mode", "key", "dedup", "max_shrink", *cls.takes)
        return [
            name for name in cls.model_fields if name in shared or name not in Mode.model_fields
        ]

    @property
    def needed(self) -> tuple[str, ...]:
        """The columns in which no cell may be empty."""
        return (*self.key, *filter(None, [self.row_version]))

    def named_columns(self) -> Iterator[tuple[str, str]]:
        """Each option that names a column, with that column."""
        named: dict[str, Any] = {
            "key": self.key,
            "merge_key": self.merge_key,
            "dedup": [self.dedup and self.dedup.by],
            "hard_delete": [self.hard_delete],
            "row_version": [self.row_version],
        }
        yield from ((option, name) for option, names in named.items() for name in names if name)

    def verify(self, columns: Mapping[str, Column]) -> None:
        """Raise `Misplaced` where the options do not fit the table's columns."""
        conditions = {
            "source_filter": self.source_filter,
            "destination_scope": self.destination_scope,
        }
        in_values = [
            (o, name) for o, sql in conditions.items() for name in value_columns(sql or "")
        ]
        for option, name in (*self.named_columns(), *in_values):
            if name not in columns:
                raise Misplaced(
                    f'{option}: there is no column "{name}".{suggest(name, columns)}', option
                )
            if columns[name].optional and option != "hard_delete":
                raise Misplaced(
                    f'"{name}" is needed for {option}, so it cannot be optional', option
                )
            if not columns[name].load and option in ("key", "merge_key", "row_version"):
                raise Misplaced(f'"{name}" is needed for {option}, so it must be loaded', option)
        if self.hard_delete and columns[self.hard_delete].type not in _MARKER_TYPES:
            raise Misplaced("hard_delete takes a boolean, date or datetime column", "hard_delete")

    def model_post_init(self, context: Any) -> None:
        if not self.key and (self.matches or self.dedup or self.hard_delete):
            needs = self.mode if self.matches else "dedup" if self.dedup else "hard_delete"
            raise Misplaced(f"{needs} needs a key, such as key: [order_id]", "mode")
        if len(set(self.key)) < len(self.key):
            raise Misplaced("key names a column twice", "key")
