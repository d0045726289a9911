"""MariaDB and MySQL. DDL commits by itself, and most collations ignore case and accents."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.database import Database, driver_error
from etl_core.databases.declared import SINGLE_DIGITS, integer
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, TargetColumn
from etl_core.databases.transfer import Transfer
from etl_core.errors import DatabaseBusy
from etl_core.tabular.display import as_text

_LOCK_SECONDS = 3600
_BUSY = (1040, 1203, 1205, 1213, 1226)  # too many connections, a lock timeout or a deadlock
_DENIED = (1044, 1142, 1143)
_REFUSED_BY_CHECK_OR_TRIGGER = (1292, 1364, 1365, 1644, 3819, 4025)
_SIZES = {"tiny": 8, "small": 16, "medium": 24, "": 32, "big": 64}
_ALPHABETS = {
    "ascii": r"\x00-\x7f",
    "latin1": r"\x00-\x7f\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ",
    "utf8mb3": r"\x00-\x{ffff}",
}
_SETTINGS = """
SET time_zone = '+00:00', sql_mode = concat_ws(',', nullif(@@sql_mode, ''),
  'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')
"""
_CATALOG = sa.text("""
SELECT column_name, column_type, collation_name, extra, table_type, engine,
  EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_table = :name
          AND event_object_schema = coalesce(:schema, database()))
FROM (SELECT table_type, engine FROM information_schema.tables
      WHERE table_schema = coalesce(:schema, database()) AND table_name = :name) t,
  information_schema.columns
WHERE table_schema = coalesce(:schema, database()) AND table_name = :name
ORDER BY ordinal_position
""")
_CHECKS = sa.text("""
SELECT check_clause FROM information_schema.check_constraints
WHERE constraint_schema = coalesce(:schema, database()) AND table_name = :name
""")
_REFERRERS = sa.text("""
SELECT table_name, nullif(table_schema, database()), constraint_name,
  column_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE referenced_table_schema = coalesce(:schema, database()) AND referenced_table_name = :name
ORDER BY ordinal_position
""")


class MySQLDialect(Dialect):
    capabilities = Capabilities(
        {
            **STANDARD_TYPES,
            "text": "LONGTEXT COLLATE EXACT",
            "key_text": "VARCHAR({length}) COLLATE EXACT",
            "digest": "VARBINARY(56)",
            "float": "DOUBLE",
            "boolean": "TINYINT(1)",
            "datetime": "DATETIME(6)",
            "time": "TIME(6)",
            "duration": "TIME(6)",
            "uuid": "CHAR(36)",
        },
        special_types={
            r"tinyint\(1\)": {**integer(8), "kind": "boolean", "holds": ("boolean", "integer")},
            **{f"{size}int unsigned": integer(bits, False) for size, bits in _SIZES.items()},
            "decimal unsigned": {"kind": "decimal", "low": 0},
            "float": {"kind": "float", "digits": SINGLE_DIGITS},
            **{
                f"{s}text": {"kind": "text", "bytes": 2**n - 1}
                for s, n in (("tiny", 8), ("", 16), ("medium", 24), ("long", 32))
            },
            "datetime": {"kind": "datetime", "scale": 0},
            "timestamp": {
                "kind": "datetime",
                "scale": 0,
                "zoned": True,
                "low": 1,
                "high": 2**31 - 1,
            },
            "time": {
                "kind": "time",
                "holds": ("time", "duration"),
                "scale": 0,
                "low": -3_020_399,
                "high": 3_020_399,
            },
        },
        longest_name=64,
        rolls_back_ddl=False,
        sums_rows=True,
        retype_column="MODIFY {name} {type}",
        allow_nulls="MODIFY {name} {type} NULL",
    )

    def describe(self, name: str, type: str) -> TargetColumn:
        exact = "utf8mb4_nopad_bin" if _is_mariadb(self.connection) else "utf8mb4_0900_bin"
        type = re.sub("EXACT$", exact, type)
        charset = type.rpartition(" COLLATE ")[2].partition("_")[0]
        return replace(super().describe(name, type), alphabet=_ALPHABETS.get(charset))

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        # The server prints a FLOAT with 6 digits only.
        return value + sa.literal_column("0e0") if column.digits == SINGLE_DIGITS else value

    def as_text(self, image: pa.Array, column: TargetColumn) -> pa.Array:
        if column.digits == SINGLE_DIGITS:
            image = image.cast(pa.float32())
        text = super().as_text(image, column)
        return pc.binary_join_element_wise(text, "Z", "") if column.zoned else text

    def exactly(self, text: Sql) -> Sql:
        return sa.cast(text, sa.LargeBinary)

    def digest(self, values: Sequence[Sql]) -> Sql:
        quoted = (sa.func.quote(self.exactly(value)) for value in values)
        return _hashed(sa.func.concat_ws(",", *quoted))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sum(sa.cast(sa.func.conv(sa.func.left(digest, 15), 16, 10), sa.Numeric(20)))

    def encode(self, values: pa.Array) -> pa.Array:
        if pa.types.is_duration(values.type):
            return as_text(values)  # the driver misprints negative ones
        return values.cast(pa.timestamp("us")) if pa.types.is_timestamp(values.type) else values


class MySQLCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        rows = self.connection.execute(_CATALOG, vars(name)).all()
        if not rows:
            return None
        types = {row[0]: row[1] + (f" COLLATE {row[2]}" if row[2] else "") for row in rows}
        kind, engine, triggers = rows[0][4:]
        unfit = None if engine == "InnoDB" else f"its engine, {engine}, cannot roll back"
        has_triggers = triggers or any("on update" in row[3].lower() for row in rows)
        columns = {
            column: self.dialect.describe(column, declared) for column, declared in types.items()
        }
        # MariaDB writes a column's check beside the column, where reflection does not look.
        checks = (
            tuple(self.connection.scalars(_CHECKS, vars(name)))
            if _is_mariadb(self.connection)
            else ()
        )
        unfit = "it is a view" if kind == "VIEW" else unfit
        return TableFacts(columns, bool(has_triggers), unfit, checks=checks)

    def referrers(self, name: TableName) -> list[Reference]:
        keys: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        for row in self.connection.execute(_REFERRERS, vars(name)):
            keys.setdefault(tuple(row[:3]), []).append((row[3], row[4]))
        return [
            Reference(
                TableName(*key[:2]), tuple(a for a, _ in pairs), name, tuple(b for _, b in pairs)
            )
            for key, pairs in keys.items()
        ]

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        """Tries an EXPLAIN of each, since grants also come through roles and wildcards."""
        if not (catalog := self.facts(name)):
            return []
        table, column = self.dialect.quote(name), self.dialect.quote(next(iter(catalog.columns)))
        tries = {
            "SELECT": f"SELECT * FROM {table}",
            "INSERT": f"INSERT INTO {table} () VALUES ()",
            "UPDATE": f"UPDATE {table} SET {column} = DEFAULT",
            "DELETE": f"DELETE FROM {table}",
        }
        missing = []
        for privilege in (privilege for privilege in privileges if privilege in tries):
            try:
                run_sql(self.connection, f"EXPLAIN {tries[privilege]}").all()
            except sa.exc.DBAPIError as error:
                if _code(error) in _DENIED:
                    user, _, host = (
                        run_sql(self.connection, "SELECT current_user()")
                        .scalar_one()
                        .rpartition("@")
                    )
                    account = f"{self.dialect.quote(user)}@{self.dialect.quote(host)}"
                    missing.append(Grant(privilege, f"GRANT {privilege} ON {table} TO {account};"))
        return missing


class MySQLTransfer(Transfer):
    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        # A CREATE INDEX would commit, even on a temporary table.
        long = {c.name for c in columns if c.bytes or (c.length or 0) > 40 or "blob" in c.declared}
        parts = [self.dialect.quote(column) + "(40)" * (column in long) for column in index[:16]]
        definitions = [f"{self.dialect.definition(column)} NULL" for column in columns]
        definitions += [f"INDEX ({', '.join(parts)})"] if parts else []
        run_sql(self.connection, f"CREATE TEMPORARY TABLE {name} ({', '.join(definitions)})")
        self.insert(TableName(name), rows)


class MySQL(Database):
    dialect_class = MySQLDialect
    catalog_class = MySQLCatalog
    transfer_class = MySQLTransfer

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        driver = url.drivername if "+" in url.drivername else "mysql+pymysql"
        return super().engine(url.set(drivername=driver, query={"charset": "utf8mb4", **url.query}))

    def begin(self, writing: bool) -> None:
        level = "SERIALIZABLE" if writing else "REPEATABLE READ"
        self.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {level}")
        self.run(_SETTINGS)

    def lock(self, name: str) -> None:
        key = _hashed(sa.func.concat_ws(" ", "sheetdock", sa.func.database(), name))
        if not self.connection.scalar(sa.select(sa.func.get_lock(key, _LOCK_SECONDS))):
            raise DatabaseBusy(f"The database is busy: another load holds {name}. Try again later.")

    def end(self) -> None:
        if self.rows.staged:
            self.run(f"DROP TEMPORARY TABLE IF EXISTS {', '.join(self.rows.staged)}")
        self.run("DO release_all_locks()")
        self.connection.commit()

    def is_refusal(self, error: Exception) -> bool:
        return super().is_refusal(error) or _code(error) in _REFUSED_BY_CHECK_OR_TRIGGER

    @classmethod
    def complaint(cls, error: Exception) -> str:
        return str((driver_error(error).args or [error])[-1]).rstrip(".")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        return _code(error) in _BUSY


def _is_mariadb(connection: sa.Connection) -> bool:
    return getattr(connection.dialect, "is_mariadb", False)


def _hashed(text: Sql) -> Sql:
    """Newer MySQL servers have no MD5."""
    return sa.func.sha2(text, sa.literal_column("224"))


def _code(error: Exception) -> object:
    return next(iter(driver_error(error).args), None)
