"""How to ask SQLite about tables and rights."""

from dataclasses import replace

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog
from etl_core.databases.dialect import run_sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import TableName, TableSchema, Unique


class SQLiteCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        query = sa.text("SELECT type, sql FROM sqlite_master WHERE tbl_name = :name ORDER BY name")
        entries = self.connection.execute(query, {"name": name.name}).all()
        kinds = {entry.type for entry in entries}
        if name.schema or not kinds & {"table", "view"}:
            return None
        rows = run_sql(self.connection, f"PRAGMA table_xinfo({self.dialect.quote(name)})").all()
        keys = [row for row in rows if row.pk]
        columns = {
            row.name: self.dialect.describe(row.name, row.type) for row in rows if row.hidden != 1
        }
        if len(keys) == 1 and keys[0].type.upper() == "INTEGER":  # the row id
            columns[keys[0].name] = replace(columns[keys[0].name], is_identity=True, nullable=False)
        unfit = "it is a view" if "view" in kinds else None
        return TableFacts(columns, "trigger" in kinds, unfit, str(entries))

    def table_schema(self, name: TableName) -> TableSchema | None:
        """SQLAlchemy misses some unique constraints, and the collations of all."""
        if (schema := super().table_schema(name)) is None:
            return None
        uniques = list(schema.uniques)
        collated: dict[str, str] = {}
        for index in run_sql(
            self.connection, f"PRAGMA index_list({self.dialect.quote(schema.name)})"
        ).all():
            rows = run_sql(self.connection, f"PRAGMA index_xinfo({self.dialect.quote(index.name)})")
            parts = [(row.name, row.coll) for row in rows if row.key]
            if index.unique and not index.partial and all(column for column, _ in parts):
                folded = any(collation.upper() != "BINARY" for _, collation in parts)
                sql = [
                    f"{self.dialect.quote(column)} COLLATE {collation}"
                    for column, collation in parts
                ]
                uniques.append(Unique(tuple(c for c, _ in parts), tuple(sql) if folded else ()))
                collated |= {
                    c: f" COLLATE {name}" for c, name in parts if folded and index.origin != "c"
                }
        columns = [
            replace(c, declared=c.declared + collated.get(c.name, "")) for c in schema.columns
        ]
        return replace(schema, columns=tuple(columns), uniques=tuple(dict.fromkeys(uniques)))
