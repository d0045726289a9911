"""How to ask SQLite about tables and rights."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog
from etl_core.databases.dialect import run_sql
from etl_core.databases.reflection import TableFacts, references_from
from etl_core.databases.table_schema import Reference, TableName, TableSchema, Unique

# A trigger and a foreign key keep names as they were typed, in any letter case.
_ENTRIES = sa.text("""
SELECT type, sql FROM sqlite_master
WHERE tbl_name = :name OR type = 'trigger' AND tbl_name = :name COLLATE NOCASE ORDER BY name
""")
# A foreign key that names no columns refers to the primary key.
_REFERENCES = sa.text("""
SELECT child.name, coalesce(parent.name, k."table"), k.id, k."from", coalesce(c.name, k."to", ''),
  k.on_update
FROM sqlite_master child JOIN pragma_foreign_key_list(child.name) k
LEFT JOIN sqlite_master parent ON parent.type = 'table' AND parent.name = k."table" COLLATE NOCASE
LEFT JOIN pragma_table_xinfo(parent.name) c
  ON coalesce(c.name = k."to" COLLATE NOCASE, c.pk = k.seq + 1)
WHERE child.type = 'table' AND :name IN (child.name, parent.name)
ORDER BY child.name, k.id, k.seq
""")
_HIDDEN_BY_A_VIRTUAL_TABLE = 1
_COLLATION_BY_ROWS_LEFT = {3: " COLLATE NOCASE", 2: " COLLATE RTRIM"}


class SQLiteCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        entries = self.connection.execute(_ENTRIES, {"name": name.name}).all()
        kinds = {entry.type for entry in entries}
        if name.schema or not kinds & {"table", "view"}:
            return None
        rows = run_sql(self.connection, f"PRAGMA table_xinfo({self.dialect.quote(name)})").all()
        keys = [row for row in rows if row.pk]
        columns = {
            row.name: self.dialect.describe(row.name, self._declared_type(name, row, str(entries)))
            for row in rows
            if row.hidden != _HIDDEN_BY_A_VIRTUAL_TABLE
        }
        if len(keys) == 1 and keys[0].type.upper() == "INTEGER":  # the row id
            columns[keys[0].name] = replace(columns[keys[0].name], is_identity=True, nullable=False)
        unfit = "it is a view" if "view" in kinds else None
        return TableFacts(columns, "trigger" in kinds, unfit, str(entries))

    def _declared_type(self, name: TableName, column: sa.Row[Any], sql: str) -> str:
        """Spell a column's type so that a temporary table stores and compares in the same way."""
        table, type = self.dialect.quote(name), str(column.type)
        if type.upper() == "ANY":
            is_strict = run_sql(self.connection, f"PRAGMA main.table_list({table})").one().strict
            type = "" if is_strict else type
        if re.search(r"COLLATE\W+(NOCASE|RTRIM)", sql, re.IGNORECASE):
            # No catalog has a column's collation, but a UNION drops what is equal under it.
            no_rows = f"SELECT {self.dialect.quote(column.name)} FROM {table} WHERE 0"
            probe = f"{no_rows} UNION VALUES ('a'), ('A'), ('a '), ('a  ')"
            with suppress(sa.exc.OperationalError):  # a collation of the application's own
                rows_left = len(run_sql(self.connection, probe).all())
                type += _COLLATION_BY_ROWS_LEFT.get(rows_left, "")
        return type

    def table_schema(self, given: TableName) -> TableSchema | None:
        """Add the unique constraints that SQLAlchemy misses, and the collations of them all."""
        if (schema := super().table_schema(given)) is None or schema.copy:
            return schema
        uniques, collations = self._unique_indexes(schema.name)
        columns = tuple(
            column
            if " COLLATE " in column.declared
            else replace(column, declared=column.declared + collations.get(column.name, ""))
            for column in schema.columns
        )
        uniques = list(dict.fromkeys([*schema.uniques, *uniques]))
        links = tuple(link for link in self._references(schema.name) if link.child == schema.name)
        return replace(schema, columns=columns, uniques=tuple(uniques), references=links)

    def _unique_indexes(self, name: TableName) -> tuple[list[Unique], dict[str, str]]:
        """Return the unique indexes, and the COLLATE clause that a constraint gives each column."""
        quote = self.dialect.quote
        uniques: list[Unique] = []
        collations: dict[str, str] = {}
        for index in run_sql(self.connection, f"PRAGMA index_list({quote(name)})").all():
            rows = run_sql(self.connection, f"PRAGMA index_xinfo({quote(index.name)})")
            parts = [row for row in rows if row.key]
            columns = tuple(part.name for part in parts)  # None for an expression
            if not index.unique or index.partial or not all(columns):
                continue
            if all(part.coll.upper() == "BINARY" for part in parts):
                uniques.append(Unique(columns, ()))
                continue
            expressions = tuple(f"{quote(part.name)} COLLATE {part.coll}" for part in parts)
            uniques.append(Unique(columns, expressions))
            if index.origin != "c":  # "c" is for CREATE INDEX, as opposed to a constraint
                collations |= {part.name: f" COLLATE {part.coll}" for part in parts}
        return uniques, collations

    def referrers(self, name: TableName) -> list[Reference]:
        return [link for link in self._references(name) if link.parent == name]

    def _references(self, name: TableName) -> list[Reference]:
        """List the foreign keys that lead from a table or to it."""
        rows = self.connection.execute(_REFERENCES, {"name": name.name})
        return references_from(
            (TableName(child), TableName(parent), *rest) for child, parent, *rest in rows
        )
