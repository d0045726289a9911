"""Upgrades a ledger one format at a time. It is imported only when a ledger is behind.

`format_N.upgrade` takes a ledger from format N - 1 to N. MySQL commits DDL by itself, so each
upgrade must be safe to run again after a crash.
"""

from importlib import import_module

import duckdb_sqlalchemy.alembic_impl  # noqa: F401 (teaches Alembic DuckDB's dialect)
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from etl_core.ledger import schema


def migrate(connection: sa.Connection, stored_format: int) -> None:
    operations = Operations(MigrationContext.configure(connection))
    for number in range(stored_format + 1, schema.FORMAT + 1):
        import_module(f"{__name__}.format_{number}").upgrade(operations)
        connection.execute(schema.version.update().values(version=number))
