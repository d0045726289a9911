"""SQL Server: the general path, with its own types, temporary tables and locks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases.catalog import Catalog
from etl_core.databases.database import TURN_SECONDS, Database
from etl_core.databases.declared import integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn
from etl_core.databases.transfer import Transfer
from etl_core.errors import DatabaseBusy
from etl_core.tabular.display import as_text

_LOCK_SECONDS = 3600
_UTF_8_CODE_PAGE = 65001
_MOST_SECOND_PLACES = 7
_START_OF_1753 = -6_847_804_800  # in seconds from 1970
_AFTER_9999 = 2**38
# Styles of CONVERT.
_ISO_STYLE, _HEX_STYLE = "121", "2"
# SQLAlchemy's reflection leaves out the precision of a time, and the code page of a collation.
_COLUMNS = sa.text("""
SELECT c.name, coalesce(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)) AS type,
  c.max_length, c.precision, c.scale, c.collation_name,
  CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int) AS code_page,
  OBJECTPROPERTY(c.object_id, 'IsView') AS is_view
FROM sys.columns c WHERE c.object_id = OBJECT_ID(:name) ORDER BY c.column_id
""")
_IDENTITY = sa.text("SELECT name FROM sys.identity_columns WHERE object_id = OBJECT_ID(:name)")
# The session owns the lock: the driver begins a transaction only when a table is first touched.
_LOCK = sa.text("""
SET NOCOUNT ON; DECLARE @result int;
EXEC @result = sp_getapplock :name, 'Exclusive', 'Session', :milliseconds;
SELECT @result; SET NOCOUNT OFF
""")
_UNLOCK = sa.text("EXEC sp_releaseapplock :name, 'Session'")


class SQLServerDialect(Dialect):
    capabilities = Capabilities(
        {
            **STANDARD_TYPES,
            # A temporary table would otherwise take the collation of tempdb.
            "text": "NVARCHAR(max) COLLATE DATABASE_DEFAULT",
            "key_text": "NVARCHAR({length}) COLLATE DATABASE_DEFAULT",
            "digest": "CHAR(32) COLLATE DATABASE_DEFAULT",
            "boolean": "BIT",
            "datetime": "DATETIME2(6)",
            "time": "TIME(6)",
            "duration": "TIME(6)",
            "uuid": "UNIQUEIDENTIFIER",
        },
        special_types={
            "bit": {"kind": "boolean"},
            "tinyint": integer(8, signed=False),
            "money": {"kind": "decimal", "precision": 18, "scale": 4},
            "smallmoney": {"kind": "decimal", "precision": 9, "scale": 4},
            "uniqueidentifier": {"kind": "uuid"},
            "datetime2": {"kind": "datetime"},
            # It counts in steps of 1/300 second, so only two places are exact.
            "datetime": {
                "kind": "datetime",
                "scale": 2,
                "low": _START_OF_1753,
                "high": _AFTER_9999,
            },
            "time": {"kind": "time", "holds": ("time", "duration"), "low": 0, "high": 86_399},
            "datetimeoffset": {"kind": "datetime", "zoned": True},
            "timestamp|rowversion": {"computed": True, "fixed": True},
        },
        rolls_back_truncate=True,
        temporary_table="CREATE TABLE {name} ({columns})",
        temporary_prefix="#sheetdock_",
        add_column="ADD {name} {type}",
        retype_column="ALTER COLUMN {name} {type}",
        retype_forgets_not_null=True,
        allow_nulls="ALTER COLUMN {name} {type} NULL",
    )

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        if column.length and type.lower().startswith("n"):  # an emoji counts twice
            return replace(column, bytes=2 * column.length, encoding="utf-16-le")
        return column

    def has_exact_image(self, column: TargetColumn) -> bool:
        return column.declared not in ("sql_variant", "geography", "geometry", "hierarchyid")

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        # Fetch these as text: Python keeps only six places, and Arrow only one offset per column.
        if column.zoned or (
            column.kind in ("datetime", "time") and column.scale == _MOST_SECOND_PLACES
        ):
            return sa.func.convert(
                sa.literal_column("VARCHAR(40)"), value, sa.literal_column(_ISO_STYLE)
            )
        return value

    def as_text(self, image: pa.Array, column: TargetColumn) -> pa.Array:
        text = super().as_text(image, column)
        if column.kind not in ("datetime", "time"):
            return text
        # Drop a seventh place that is zero, and the space before an offset.
        return pc.replace_substring_regex(text, r"(\.\d{6})0? ?([+-].*)?$", r"\1\2")

    def encode(self, values: pa.Array) -> pa.Array:
        # The driver has no duration, and sends a time without its fraction of a second.
        is_clock = pa.types.is_duration(values.type) or pa.types.is_time(values.type)
        return as_text(values) if is_clock else values

    def exactly(self, text: Sql) -> Sql:
        return sa.cast(sa.cast(text, sa.Unicode), sa.LargeBinary)

    def digest(self, values: Sequence[Sql]) -> Sql:
        # A cast to text would drop digits and seconds; JSON keeps them.
        row = sa.select(*(value.label(f"c{i}") for i, value in enumerate(values)))
        json = row.correlate_except(None).suffix_with("FOR JSON PATH").scalar_subquery()
        hashed = sa.func.hashbytes(sa.literal_column("'MD5'"), json)
        return sa.func.convert(sa.literal_column("CHAR(32)"), hashed, sa.literal_column(_HEX_STYLE))


class SQLServerCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        if name.name not in self.table_names(name.schema):
            return None
        rows = self.connection.execute(_COLUMNS, {"name": self.dialect.quote(name)}).all()
        unfit = "it is a view" if rows[0].is_view else None
        columns = {row.name: self.column(row) for row in rows}
        return TableFacts(columns, has_triggers=True, unfit=unfit)  # triggers are assumed

    def column(self, row: sa.Row[Any]) -> TargetColumn:
        """Describe a row of sys.columns."""
        type = row.type
        if re.fullmatch("n?(var)?(char|binary)", type):
            length = row.max_length // (2 if type.startswith("n") else 1)
            type += f"({'max' if row.max_length < 0 else length})"
        elif type in ("decimal", "numeric"):
            type += f"({row.precision},{row.scale})"
        elif type in ("datetime2", "datetimeoffset", "time"):
            type += f"({row.scale})"
        collation = f" COLLATE {row.collation_name}" if row.collation_name else ""
        column = self.dialect.describe(row.name, type + collation)
        if row.type not in ("char", "varchar", "text"):
            return column
        if row.code_page == _UTF_8_CODE_PAGE:
            return replace(column, bytes=column.length)
        # The server stores ? or a lookalike for any other character, with no error.
        encoding = f"cp{row.code_page}"
        return replace(column, bytes=column.length, encoding=encoding, alphabet=_alphabet(encoding))

    def table_schema(self, given: TableName) -> TableSchema | None:
        """Let a file fill an identity column, as a key must. See `SQLServerTransfer.insert`."""
        if (schema := super().table_schema(given)) is None:
            return None
        return replace(schema, columns=tuple(replace(c, fixed=c.computed) for c in schema.columns))


@cache
def _alphabet(encoding: str) -> str:
    """List a code page's characters, as an RE2 class."""
    characters = map(chr, range(0x80, 0x10000))
    kept = (c for c in characters if c.encode(encoding, "ignore").decode(encoding) == c)
    return r"\x00-\x7f" + "".join(kept)


class SQLServerTransfer(Transfer):
    def insert(self, name: TableName, rows: pa.Table) -> None:
        table = self.dialect.quote(name)
        if (
            name.name in self.staged
            or self.connection.scalar(_IDENTITY, {"name": table}) not in rows.column_names
        ):
            return super().insert(name, rows)
        run_sql(self.connection, f"SET IDENTITY_INSERT {table} ON")
        try:
            return super().insert(name, rows)
        finally:  # a rollback leaves it on, and a session may have it for one table only
            run_sql(self.connection, f"SET IDENTITY_INSERT {table} OFF")


class SQLServer(Database):
    dialect_class = SQLServerDialect
    catalog_class = SQLServerCatalog
    transfer_class = SQLServerTransfer
    _locks: tuple[str, ...] = ()

    def lock(self, name: str) -> None:
        """Make loads take turns. Under SERIALIZABLE alone, two that have both read deadlock."""
        resource = f"sheetdock {name}"
        waiting = {"name": resource, "milliseconds": _LOCK_SECONDS * 1000}
        if self.connection.execute(_LOCK, waiting).scalar_one() < 0:
            raise DatabaseBusy(f"The database is busy: another load holds {name}. Try again later.")
        self._locks += (resource,)

    def limit_waiting(self) -> None:
        self.run(f"SET LOCK_TIMEOUT {round(TURN_SECONDS * 1000)}")

    def end(self) -> None:
        locks, self._locks = self._locks, ()
        for resource in locks:
            self.connection.execute(_UNLOCK, {"name": resource})
        super().end()

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        return bool(re.search(r"\((1205|1222)\b", cls.complaint(error)))  # deadlock, lock timeout
