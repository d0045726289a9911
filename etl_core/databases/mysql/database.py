"""Connections, locks and errors of MariaDB and MySQL."""

from collections.abc import Sequence

import sqlalchemy as sa

from etl_core.databases.database import TURN_SECONDS, Database, driver_error
from etl_core.databases.mysql.catalog import MySQLCatalog, error_code
from etl_core.databases.mysql.dialect import MySQLDialect, hashed
from etl_core.databases.mysql.transfer import MySQLTransfer
from etl_core.errors import DatabaseBusy

_LOCK_SECONDS = 3600
_BUSY = (1040, 1203, 1205, 1213, 1226)  # too many connections, a lock timeout or a deadlock
_REFUSED_BY_CHECK_OR_TRIGGER = (1292, 1364, 1365, 1644, 3819, 4025)
_SETTINGS = """
SET time_zone = '+00:00', sql_mode = concat_ws(',', nullif(@@sql_mode, ''),
  'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO'),
  sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615
"""


class MySQL(Database):
    dialect_class = MySQLDialect
    catalog_class = MySQLCatalog
    transfer_class = MySQLTransfer
    reaches_all_databases = True

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        driver = url.drivername if "+" in url.drivername else "mysql+pymysql"
        return super().engine(url.set(drivername=driver, query={"charset": "utf8mb4", **url.query}))

    def begin(self, writing: bool) -> None:
        level = "SERIALIZABLE" if writing else "REPEATABLE READ"
        self.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {level}")
        self.run(_SETTINGS)

    def lock(self, name: str) -> None:
        key = hashed(sa.func.concat_ws(" ", "sheetdock", sa.func.database(), name))
        if not self.connection.scalar(sa.select(sa.func.get_lock(key, _LOCK_SECONDS))):
            raise DatabaseBusy(f"The database is busy: another load holds {name}. Try again later.")

    def read_without_locks(self) -> None:
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def limit_waiting(self) -> None:
        seconds = int(TURN_SECONDS)
        self.run(f"SET innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}")

    def server(self) -> Sequence[object]:
        return self.run("SELECT @@hostname, @@port, @@datadir").one()

    def roll_back(self) -> None:
        """Drop the staged tables first, or the server would take their rows out one by one."""
        try:
            if self.rows.staged and not self.connection.invalidated:
                self.run(f"DROP TEMPORARY TABLE IF EXISTS {', '.join(self.rows.staged)}")
        finally:
            super().roll_back()

    def end(self) -> None:
        self.run("DO release_all_locks()")
        self.connection.commit()

    def is_refusal(self, error: Exception) -> bool:
        return super().is_refusal(error) or error_code(error) in _REFUSED_BY_CHECK_OR_TRIGGER

    @classmethod
    def complaint(cls, error: Exception) -> str:
        return str((driver_error(error).args or [error])[-1]).rstrip(".")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        return error_code(error) in _BUSY
