"""How to ask MariaDB and MySQL about tables and rights."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.database import driver_error
from etl_core.databases.dialect import run_sql
from etl_core.databases.mysql.dialect import is_mariadb
from etl_core.databases.reflection import TableFacts, references_from
from etl_core.databases.table_schema import Reference, TableName

_DENIED = (1044, 1142, 1143)
_CATALOG = sa.text("""
SELECT column_name, column_type, collation_name, extra, table_type, engine,
  EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_table = :name
          AND event_object_schema = coalesce(:schema, database())),
  CASE WHEN column_default LIKE 'nextval(%' THEN column_default END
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
  column_name, referenced_column_name,
  (SELECT update_rule FROM information_schema.referential_constraints r
   WHERE r.constraint_schema = k.table_schema AND r.table_name = k.table_name
     AND r.constraint_name = k.constraint_name LIMIT 1)
FROM information_schema.key_column_usage k
WHERE referenced_table_schema = coalesce(:schema, database()) AND referenced_table_name = :name
ORDER BY ordinal_position
""")
_INDEXED = sa.text("""
SELECT column_name, coalesce(generation_expression, '') <> '' FROM information_schema.columns
WHERE table_schema = coalesce(:schema, database()) AND table_name = :name AND column_name IN (
  SELECT column_name FROM information_schema.statistics
  WHERE table_schema = coalesce(:schema, database()) AND table_name = :name)
""")
_STRING = r"'(?:[^'\\]|\\.|'')*'"
# Names and strings are matched only to be passed over.
_EXTRAS = re.compile(rf"`[^`]*`|{_STRING}|( INVISIBLE| COMMENT {_STRING}| CHECK \(.*\))")
_SEES_ALL_KEYS = re.compile(
    r"^GRANT [A-Z_, ]*\b(ALL PRIVILEGES|REFERENCES)\b[A-Z_, ]* ON \*\.\* TO ", re.MULTILINE
)


class MySQLCatalog(Catalog):
    hides_tables = True

    def facts(self, name: TableName) -> TableFacts | None:
        rows = self.connection.execute(_CATALOG, vars(name)).all()
        if not rows:
            return None
        types = {row[0]: row[1] + (f" COLLATE {row[2]}" if row[2] else "") for row in rows}
        kind, engine, triggers = rows[0][4:7]
        unfit = None if engine == "InnoDB" else f"its engine, {engine}, cannot roll back"
        columns = {  # with the defaults that reflection misses
            column: replace(
                self.dialect.describe(column, types[column]),
                default=sequence,
                is_stamped="on update" in extra.lower(),
            )
            for column, _, _, extra, *_, sequence in rows
        }
        has_triggers = triggers or any(column.is_stamped for column in columns.values())
        # MariaDB writes a column's check beside the column, where reflection does not look.
        checks = (
            tuple(self.connection.scalars(_CHECKS, vars(name)))
            if is_mariadb(self.connection)
            else ()
        )
        unfit = "it is a view" if kind == "VIEW" else unfit
        return TableFacts(
            columns, bool(has_triggers), unfit, checks=checks, rolls_back=engine in ("InnoDB", None)
        )

    def referrers(self, name: TableName) -> list[Reference]:
        rows = self.connection.execute(_REFERRERS, vars(name))
        return references_from((TableName(t, s), name, *rest) for t, s, *rest in rows)

    def grants_to_see_referrers(
        self, name: TableName, changed: Collection[str] | None = None
    ) -> list[Grant]:
        """The catalog shows a key only to an account with a right to the child, wherever it is.

        REFERENCES is such a right, and opens no row. No key can refer to a column with no index.
        """
        grants = "\n".join(run_sql(self.connection, "SHOW GRANTS").scalars())
        if _SEES_ALL_KEYS.search(grants) and not re.search("^REVOKE", grants, re.MULTILINE):
            return []
        indexed = self.connection.execute(_INDEXED, vars(name)).all()
        if not any(changed is None or c in changed or computed for c, computed in indexed):
            return []
        return [self._grant("REFERENCES", "*.*")]

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        """Prepares a statement for each, since grants also come through roles and wildcards."""
        facts, table = self.facts(name), self.dialect.quote(name)
        column = self.dialect.quote(next(iter(facts.columns)) if facts else "any")
        tries = {
            "SELECT": f"SELECT * FROM {table}",
            "INSERT": f"INSERT INTO {table} () VALUES ()",
            "UPDATE": f"UPDATE {table} SET {column} = DEFAULT",
            "DELETE": f"DELETE FROM {table}",
            "CREATE": f"CREATE TABLE {table} (n INT)",
        }
        return [self._grant(p, table) for p in privileges if p in tries and self._denies(tries[p])]

    def _denies(self, statement: str) -> bool:
        try:
            self.connection.execute(sa.text("PREPARE sheetdock FROM :sql"), {"sql": statement})
        except sa.exc.DBAPIError as error:
            return error_code(error) in _DENIED
        return False

    def _grant(self, privilege: str, on: str) -> Grant:
        user, _, host = (
            run_sql(self.connection, "SELECT current_user()").scalar_one().rpartition("@")
        )
        account = f"{self.dialect.quote(user)}@{self.dialect.quote(host)}"
        return Grant(privilege, f"GRANT {privilege} ON {on} TO {account};")

    def column_extras(self, name: TableName, column: str) -> str:
        facts = self.facts(name)
        shown = run_sql(self.connection, f"SHOW CREATE TABLE {self.dialect.quote(name)}")
        table = shown.scalars(1).one()
        lines = dict(zip(facts.columns if facts else (), table.split("\n")[1:], strict=False))
        return "".join(_EXTRAS.findall(lines.get(column, "")))

    def table_options(self) -> str:
        return " ENGINE=InnoDB"


def error_code(error: Exception) -> object:
    return next(iter(driver_error(error).args), None)
