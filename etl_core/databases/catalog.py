"""What a database says of its tables, and of the account's rights to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from etl_core.databases import reflection
from etl_core.databases.dialect import Dialect
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, TableSchema, spelt_like

_SCHEMAS: dict[tuple[sa.URL, TableName], tuple[TableFacts, TableSchema]] = {}


@dataclass(frozen=True)
class Grant:
    privilege: str
    statement: str


class Catalog:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.connection = dialect, dialect.connection

    def table_schema(self, name: TableName) -> TableSchema | None:
        if name.schema == self.connection.dialect.default_schema_name:
            name = TableName(name.name)
        if (facts := self.facts(name)) is None:
            other = spelt_like(name.name, self.table_names(name.schema))
            if other not in (None, name.name):
                return self.table_schema(TableName(str(other), name.schema))
            lower = name.schema and name.schema.lower()
            return self.table_schema(TableName(name.name, lower)) if lower != name.schema else None
        key = (self.connection.engine.url, name)
        if facts.stamp is None or key not in _SCHEMAS or _SCHEMAS[key][0] != facts:
            _SCHEMAS[key] = facts, reflection.reflect(self.connection, name, facts)
        return _SCHEMAS[key][1]

    def facts(self, name: TableName) -> TableFacts | None:
        if name.name not in self.table_names(name.schema):
            return None
        columns = sa.inspect(self.connection).get_columns(name.name, name.schema)
        types = {c["name"]: c["type"].compile(self.connection.dialect) for c in columns}
        return TableFacts(
            {n: self.dialect.describe(n, declared) for n, declared in types.items()}, True
        )

    def table_names(self, schema: str | None = None) -> list[str]:
        return reflection.table_names(self.connection, schema)

    def referrers(self, name: TableName) -> list[Reference]:
        return [link for link in reflection.all_references(self.connection) if link.parent == name]

    def hides_rows(self, name: TableName) -> bool:
        """Whether row-level security applies to this account."""
        return False

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        """List what the account lacks. CREATE is for a missing table, and ALTER to add columns."""
        return []

    def referrers_freed_by_commit(self, name: TableName) -> list[Reference]:
        """List the foreign keys whose deleted children hold their parent until the commit."""
        return []

    def pinned_columns(self, parent: TableSchema, link: Reference) -> Sequence[str]:
        """List the parent's columns that cannot change in a row that `link` refers to."""
        return link.parent_columns
