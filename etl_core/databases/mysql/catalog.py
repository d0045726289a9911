"""How to ask MariaDB and MySQL about tables and rights."""

from collections.abc import Sequence

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.database import driver_error
from etl_core.databases.dialect import run_sql
from etl_core.databases.mysql.dialect import is_mariadb
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName

_DENIED = (1044, 1142, 1143)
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
            if is_mariadb(self.connection)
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
                if error_code(error) in _DENIED:
                    user, _, host = (
                        run_sql(self.connection, "SELECT current_user()")
                        .scalar_one()
                        .rpartition("@")
                    )
                    account = f"{self.dialect.quote(user)}@{self.dialect.quote(host)}"
                    missing.append(Grant(privilege, f"GRANT {privilege} ON {table} TO {account};"))
        return missing


def error_code(error: Exception) -> object:
    return next(iter(driver_error(error).args), None)
