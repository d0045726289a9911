"""SQL Server: the general path, with its own type names and temporary tables."""

import re
from collections.abc import Sequence

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.database import Database
from etl_core.databases.declared import integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.table_schema import TableSchema
from etl_core.databases.transfer import Transfer


class SQLServerDialect(Dialect):
    capabilities = Capabilities(
        {
            **STANDARD_TYPES,
            "text": "NVARCHAR(max)",
            "key_text": "NVARCHAR({length})",
            "digest": "CHAR(32)",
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
            "uniqueidentifier": {"kind": "uuid"},
            "datetime2": {"kind": "datetime"},
            "datetime": {"kind": "datetime", "scale": 2},
            "datetimeoffset": {"kind": "datetime", "zoned": True},
            "timestamp": {},  # a row version
        },
        rolls_back_truncate=True,
        temporary_table="CREATE TABLE {name} ({columns})",
        temporary_prefix="#sheetdock_",
        add_column="ADD {name} {type}",
        retype_column="ALTER COLUMN {name} {type}",
        retype_forgets_not_null=True,
        allow_nulls="ALTER COLUMN {name} {type} NULL",
    )

    def exactly(self, text: Sql) -> Sql:
        return sa.cast(text, sa.LargeBinary)

    def digest(self, values: Sequence[Sql]) -> Sql:
        # A cast to text would drop digits and seconds; JSON keeps them.
        row = sa.select(*(value.label(f"c{i}") for i, value in enumerate(values)))
        json = row.correlate_except(None).suffix_with("FOR JSON PATH").scalar_subquery()
        hashed = sa.func.hashbytes(sa.literal_column("'MD5'"), json)
        return sa.func.convert(sa.literal_column("CHAR(32)"), hashed, sa.literal_column("2"))


class SQLServerTransfer(Transfer):
    def restore(self, schema: TableSchema, rows: pa.Table) -> None:
        counted = any(column.is_identity for column in schema.columns)
        if counted:
            run_sql(self.connection, f"SET IDENTITY_INSERT {self.dialect.quote(schema.name)} ON")
        self.insert(schema.name, rows)
        if counted:
            run_sql(self.connection, f"SET IDENTITY_INSERT {self.dialect.quote(schema.name)} OFF")


class SQLServer(Database):
    dialect_class = SQLServerDialect
    transfer_class = SQLServerTransfer

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        return bool(re.search(r"\((1205|1222)\b", cls.complaint(error)))  # deadlock, lock timeout
