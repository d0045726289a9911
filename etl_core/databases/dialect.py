"""How a database spells names, types, values and expressions."""

import operator
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import declared
from etl_core.databases.table_schema import (
    TableName,
    TargetColumn,
)
from etl_core.tabular.display import as_text

Sql = sa.ColumnElement[Any]


@dataclass(frozen=True, eq=False)
class Capabilities:
    created_types: Mapping[str, str]
    """By job type. `key_text` is for text that is indexed, and `digest` for `Dialect.digest`."""
    special_types: Mapping[str, declared.Traits]
    """The database's type names that are not standard, as patterns."""
    longest_name: int = 128
    rolls_back_ddl: bool = True
    rolls_back_truncate: bool = False
    returns_inserted: bool = False
    versions_rows: bool = False
    """It has `row_version`, and `freeze` gives one snapshot."""
    sums_rows: bool = False
    """It has `checksum` and `total`, so a check need not fetch the rows that a load deletes."""
    gains_from_indexes: bool = True
    folds_text: bool = True
    """Two different texts may count as one key."""
    temporary_table: str = "CREATE TEMPORARY TABLE {name} ({columns})"
    temporary_prefix: str = f"sheetdock_{secrets.token_hex(4)}_"
    """No table has such a name, which a temporary one would hide."""
    add_column: str = "ADD COLUMN {name} {type}"
    retype_column: str | None = "ALTER COLUMN {name} TYPE {type} USING CAST({name} AS {type})"
    allow_nulls: str | None = "ALTER COLUMN {name} DROP NOT NULL"


STANDARD_TYPES = {
    "text": "TEXT",
    "key_text": "TEXT",
    "digest": "TEXT",
    "integer": "BIGINT",
    "decimal": "DECIMAL({precision},{scale})",
    "float": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "time": "TIME",
    "duration": "INTERVAL",
    "uuid": "UUID",
}


class Dialect:
    capabilities: ClassVar[Capabilities] = Capabilities(STANDARD_TYPES, {})

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def folds(self, column: TargetColumn) -> bool:
        """Whether two different texts may count as one key."""
        return column.kind == "text" and self.capabilities.folds_text

    def describe(self, name: str, type: str) -> TargetColumn:
        return _described(self.capabilities, name, type)

    def new_column(self, name: str, kind: str, **sizes: int | None) -> TargetColumn:
        return self.describe(name, self.capabilities.created_types[kind].format(**sizes))

    def quote(self, name: str | TableName) -> str:
        if isinstance(name, TableName):
            return ".".join(map(self.quote, name.parts))
        marks = self.connection.dialect.identifier_preparer
        close = marks.final_quote
        return f"{marks.initial_quote}{name.replace(close, close * 2)}{close}"

    def definition(self, column: TargetColumn) -> str:
        return f"{self.quote(column.name)} {column.declared}"

    def literal(self, value: Any, name: str | None = None) -> sa.BindParameter[Any]:
        """Bind one typed value, in the form that the database stores."""
        stored = self.encode(pa.array([value]))[0].as_py()
        return sa.bindparam(name, stored, type_=sa.types.NullType())

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        return value

    def exactly(self, text: Sql) -> Sql:
        """Text that compares by its characters, whatever the collation."""
        return text

    def digest(self, values: Sequence[Sql]) -> Sql:
        """Text that is equal for two rows only if all their values are."""
        texts = [sa.cast(value, sa.Unicode) for value in values]
        sized = (sa.cast(sa.func.char_length(text), sa.Unicode) + ":" + text for text in texts)
        return reduce(operator.add, (sa.func.coalesce(text, "-") for text in sized))

    def checksum(self, digest: Sql) -> Sql:
        """An aggregate that changes with any row's digest, but not with the rows' order."""
        raise NotImplementedError

    def total(self, value: Sql, column: TargetColumn) -> Sql:
        """The sum of a column of numbers."""
        if column.digits == declared.SINGLE_DIGITS:  # as they are printed, not as they are stored
            value = sa.cast(sa.cast(value, sa.Unicode), sa.Double)
        return sa.func.sum(value)

    def row_version(self, name: TableName) -> Sql:
        """A number that changes whenever a row is written. Only where `versions_rows`."""
        raise NotImplementedError

    def as_text(self, image: pa.Array, column: TargetColumn) -> pa.Array:
        """An image's values in a spelling that the job's types read."""
        return as_text(image)

    def encode(self, values: pa.Array) -> pa.Array:
        """Typed values in a form that the driver takes."""
        return values


def run_sql(connection: sa.Connection, sql: str) -> sa.CursorResult[Any]:
    """Run SQL as it is written, with no meaning given to % or a colon."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})


@lru_cache(maxsize=4096)
def _described(capabilities: Capabilities, name: str, type: str) -> TargetColumn:
    return declared.describe(name, type, capabilities.special_types)
