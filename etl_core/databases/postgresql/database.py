"""Connections, locks and errors of PostgreSQL."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from etl_core.databases.catalog import Grant
from etl_core.databases.database import TURN_SECONDS, Database, driver_error
from etl_core.databases.postgresql.catalog import PostgreSQLCatalog
from etl_core.databases.postgresql.dialect import PostgreSQLDialect
from etl_core.databases.postgresql.transfer import PostgreSQLTransfer
from etl_core.databases.table_schema import TableName

# By SQLSTATE: a conflict, a deadlock, too many connections and a lock timeout.
_BUSY = ("40001", "40P01", "53300", "55P03")
_NOT_ABOUT_ROWS = ("", "08", "25", "28", "40", "42", "53", "55", "57", "58")
# So that text images read back the same, whatever the server's or the account's settings.
_SETTINGS = """
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL jit = off; SET LOCAL work_mem = '64MB'
"""


def _state(error: Exception) -> str:
    return getattr(driver_error(error), "sqlstate", None) or ""


class PostgreSQL(Database):
    dialect_class = PostgreSQLDialect
    catalog_class = PostgreSQLCatalog
    transfer_class = PostgreSQLTransfer

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        return sa.create_engine(
            url,
            poolclass=sa.NullPool,
            use_native_hstore=False,
            # Each statement must see what the load before this one committed while it waited.
            isolation_level="READ COMMITTED",
            connect_args={"prepare_threshold": None, "client_encoding": "UTF8"},
        )

    def begin(self, writing: bool) -> None:
        self.run(_SETTINGS)

    def lock(self, name: str) -> None:
        key = sa.func.hashtextextended(f"sheetdock {name}", 0)
        self.connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def limit_waiting(self) -> None:
        self.run(f"SET LOCAL lock_timeout = '{TURN_SECONDS}s'")

    def server(self) -> Sequence[object]:
        return self.run("SELECT extract(epoch FROM pg_postmaster_start_time())").one()

    def end(self) -> None:
        """Its temporary tables and locks end with the transaction."""

    def freeze(self) -> None:
        self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def keep_writers_out(self, name: TableName) -> None:
        self.run(f"LOCK TABLE {self.dialect.quote(name)} IN SHARE ROW EXCLUSIVE MODE")

    def keep_new_children_out(self, name: TableName) -> None:
        self.run(f"LOCK TABLE {self.dialect.quote(name)} IN EXCLUSIVE MODE")

    def grants_to_lock(self, name: TableName) -> list[Grant]:
        any_of = ["DELETE", "UPDATE", "TRUNCATE"]
        grants = [g for g in self.catalog.missing_grants(name, any_of) if g.privilege in any_of]
        return grants[:1] if len(grants) == len(any_of) else []

    def check_constraints(self) -> None:
        self.run("SET CONSTRAINTS ALL IMMEDIATE")

    def is_refusal(self, error: Exception) -> bool:
        by_policy = _state(error) == "42501" and "row-level" in str(error)
        return by_policy or _state(error)[:2] not in _NOT_ABOUT_ROWS

    @classmethod
    def complaint(cls, error: Exception) -> str:
        detail = getattr(getattr(driver_error(error), "diag", None), "message_detail", None)
        return super().complaint(error) + (f" ({detail.rstrip('.')})" if detail else "")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        # An error in connecting has no SQLSTATE.
        is_full = re.search("too many (clients|connections)|connection slots", cls.complaint(error))
        return _state(error) in _BUSY or bool(is_full and not _state(error))
