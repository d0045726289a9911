"""A database table's structure, as plain values."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import sqlalchemy as sa

_LITERAL = r"('([^']|'')*'|-?[\d.]+|true|false)"
_CONSTANT = re.compile(
    rf"\(?{_LITERAL}\)?(::[\w .\"]+)?|CAST\({_LITERAL} AS [\w(), ]+\)", re.IGNORECASE
)


@dataclass(frozen=True)
class TableName:
    name: str
    schema: str | None = None
    is_short: bool = field(default=False, compare=False)
    """Messages leave the schema out, as the job did or might have."""
    database: str | None = field(default=None, compare=False)
    """Only where SQL would otherwise take the schema for a database."""

    @classmethod
    def parse(cls, text: str) -> Self:
        schema, dot, name = text.partition(".")
        return cls(name, schema) if dot else cls(text)

    @property
    def parts(self) -> list[str]:
        return [part for part in (self.database, self.schema, self.name) if part]

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema and not self.is_short else self.name


@dataclass(frozen=True)
class TargetColumn:
    name: str
    declared: str
    """The type, as the database writes it."""
    kind: str | None = None
    """The job type that it is nearest to."""
    holds: tuple[str, ...] = ()
    """The job types that it can hold."""
    nullable: bool = True
    default: str | None = None
    is_identity: bool = False
    """An identity or a sequence fills it."""
    fixed: bool = False
    """Only the database may fill it."""
    computed: bool = False
    is_stamped: bool = False
    """An update that does not set it puts the time in it."""
    length: int | None = None
    bytes: int | None = None
    encoding: str = "utf-8"
    """In which `bytes` are counted."""
    alphabet: str | None = None
    """The characters that its encoding has, as an RE2 class."""
    labels: tuple[str, ...] | None = None
    precision: int | None = None
    scale: int | None = None
    """Decimal places, of a number or of a second."""
    digits: int | None = None
    """How many significant digits survive, where a number is stored in binary."""
    low: int | None = None
    high: int | None = None
    """The range: of an integer, or of a timestamp or duration in seconds."""
    zoned: bool = False

    @property
    def parses_text(self) -> bool:
        """Whether text becomes something else in it, as in JSON or an array."""
        return "text" in self.holds and self.kind != "text"

    @property
    def is_generated(self) -> bool:
        """Whether a row that leaves it out gets a value that cannot be known beforehand."""
        is_constant = _CONSTANT.fullmatch(self.default or "0")
        return self.is_identity or self.is_stamped or self.computed or not is_constant

    @property
    def tick(self) -> int:
        """The smallest step of a time in this column, in microseconds."""
        return int(10 ** (6 - min(6 if self.scale is None else self.scale, 6)))


@dataclass(frozen=True)
class Unique:
    columns: tuple[str, ...]
    expressions: tuple[str, ...] = ()
    """For an index on expressions: every part, as SQL."""
    where: str | None = None


@dataclass(frozen=True)
class Reference:
    child: TableName
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]
    follows: tuple[str, ...] = field(default=("DELETE", "UPDATE"), compare=False)
    """The statements on the parent that may change the child, where others would be refused."""


@dataclass(frozen=True)
class TableSchema:
    name: TableName
    columns: tuple[TargetColumn, ...]
    primary_key: tuple[str, ...] = ()
    uniques: tuple[Unique, ...] = ()
    """With the primary key first."""
    references: tuple[Reference, ...] = ()
    checks: tuple[str, ...] = ()
    has_triggers: bool = False
    """Triggers or policies may make a row differ from what was sent."""
    unfit: str | None = None
    """Why nothing can be loaded here, such as "it is a view"."""
    copy: TableName | None = field(default=None, repr=False, compare=False)
    """The private table that queries read in its place, while a batch is being planned."""

    def __getitem__(self, name: str) -> TargetColumn:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, TargetColumn]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> TargetColumn | None:
        spelling = name if name in self._by_name else spelt_like(name, self._by_name)
        return None if spelling is None else self[spelling]

    @property
    def stored(self) -> list[str]:
        return [column.name for column in self.columns if not column.computed]

    def identity(self, filled: Collection[str]) -> tuple[str, ...]:
        """Find columns among `filled` that tell a row from all others, if there are any."""
        plain = (u.columns for u in self.uniques if not (u.where or u.expressions))
        return next((columns for columns in plain if set(columns) <= set(filled)), ())

    def indexed(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that are in a unique or a foreign key."""
        keys = [*(u.columns for u in self.uniques), *(link.columns for link in self.references)]
        return [name for name in names if any(name in key for key in keys)]

    def points_at_itself(self, names: Collection[str]) -> bool:
        """Whether any of these columns refers to another row of this table."""
        to_itself = (link for link in self.references if link.parent == self.name)
        return any(name in names for link in to_itself for name in link.columns)

    def relation(self) -> sa.TableClause:
        return relation(self.copy or self.name, (column.name for column in self.columns))


def relation(name: TableName, columns: Iterable[str]) -> sa.TableClause:
    """Make a table for queries: quoted, and untyped so that SQLAlchemy converts no value."""
    schema = sa.quoted_name(name.schema, True) if name.schema else None
    if name.database:
        path = ".".join('"' + part.replace('"', '""') + '"' for part in name.parts[:-1])
        schema = sa.quoted_name(path, False)
    quoted = (sa.ColumnClause[Any](sa.quoted_name(column, True)) for column in columns)
    return sa.table(sa.quoted_name(name.name, True), *quoted, schema=schema)


def spelt_like(name: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs from it by letter case."""
    alike = [other for other in names if other.lower() == name.lower()]
    return name if name in alike else alike[0] if len(alike) == 1 else None
