"""What a database says of its tables, and of the account's rights to them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from etl_core.databases import reflection
from etl_core.databases.dialect import Dialect, Sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, TableSchema, Unique, spelt_like

_SCHEMAS: dict[tuple[sa.URL, TableName], tuple[TableFacts, TableSchema]] = {}


@dataclass(frozen=True)
class Grant:
    privilege: str
    statement: str


class Catalog:
    hides_tables = False
    """A table to which the account has no right looks missing."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.connection = dialect, dialect.connection
        self.copies: dict[TableName, TableSchema] = {}
        """The tables as the earlier files of a batch would leave them."""

    def rows_of(self, name: TableName) -> TableName:
        """Name the table that holds this one's rows: itself, or its copy."""
        return (self.copies[name].copy or name) if name in self.copies else name

    def resolve(self, name: TableName) -> TableName:
        """Spell a name so that it leads to one table in any statement, present or yet to be made.

        Two names of one table come out equal.
        """
        is_default = name.schema == self.connection.dialect.default_schema_name
        return TableName(name.name, None if is_default else name.schema)

    def resolve_link(self, link: Reference) -> Reference:
        """Spell a foreign key's parent as `table_schema` does."""
        return replace(link, parent=self.resolve(link.parent))

    def namesakes(self, name: TableName) -> list[TableName]:
        """List the readable tables that a bare name may have led to at some time."""
        return [self.resolve(name)] if self.facts(name) else []

    def table_schema(self, given: TableName) -> TableSchema | None:
        name = self.resolve(given)
        if name in self.copies:
            return self.copies[name]
        if (facts := self.facts(name)) is None:
            other = spelt_like(name.name, self.table_names(given.schema))
            if other not in (None, name.name):
                return self.table_schema(replace(given, name=str(other)))
            lower = given.schema and given.schema.lower()
            return (
                self.table_schema(replace(given, schema=lower)) if lower != given.schema else None
            )
        key = (self.connection.engine.url, name)
        if facts.stamp is None or key not in _SCHEMAS or _SCHEMAS[key][0] != facts:
            schema = reflection.reflect(self.connection, name, facts)
            uniques = (*schema.uniques, *self.more_uniques(name))
            links = map(self.resolve_link, schema.references)
            _SCHEMAS[key] = facts, replace(schema, references=tuple(links), uniques=uniques)
        return replace(_SCHEMAS[key][1], name=name)

    def facts(self, name: TableName) -> TableFacts | None:
        if name.name not in self.table_names(name.schema):
            return None
        columns = sa.inspect(self.connection).get_columns(name.name, name.schema)
        types = {c["name"]: c["type"].compile(self.connection.dialect) for c in columns}
        return TableFacts(
            {n: self.dialect.describe(n, declared) for n, declared in types.items()}, True
        )

    def more_uniques(self, name: TableName) -> list[Unique]:
        """List the unique keys that reflection does not describe in full."""
        return []

    def table_names(self, schema: str | None = None) -> list[str]:
        return reflection.table_names(self.connection, schema)

    def referrers(self, name: TableName) -> list[Reference]:
        return [link for link in reflection.all_references(self.connection) if link.parent == name]

    def has_schema(self, schema: str) -> bool:
        return reflection.has_schema(self.connection, schema)

    def grants_to_see_referrers(
        self, name: TableName, changed: Collection[str] | None = None
    ) -> list[Grant]:
        """List what the account lacks for `referrers` to be complete.

        That is for an update of the `changed` columns, or else for a deletion.
        """
        return []

    def grants_to_see_children(self, link: Reference, statement: str) -> list[Grant]:
        """List what the account lacks to tell which rows a DELETE or an UPDATE would reach."""
        return self.missing_grants(link.child, ["SELECT"])

    def heir_of_row(self, name: TableName) -> Sql | None:
        """Name, in SQL, the inheriting table that holds a row. None if no table inherits."""
        return None

    def partition_gaps(self, name: TableName) -> list[str]:
        """List the conditions, in SQL, under which no partition takes a row."""
        return []

    def hides_rows(self, name: TableName) -> bool:
        """Whether row-level security applies to this account."""
        return False

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        """List what the account lacks. CREATE is for a missing table, and ALTER to add columns."""
        return []

    def column_extras(self, name: TableName, column: str) -> str:
        """Return what a statement that alters a column must say again, or the column loses it."""
        return ""

    def table_options(self) -> str:
        """Return what must follow the columns of a new table."""
        return ""

    def referrers_freed_by_commit(self, name: TableName) -> list[Reference]:
        """List the foreign keys whose deleted children hold their parent until the commit."""
        return []

    def pinned_columns(self, parent: TableSchema, link: Reference) -> Sequence[str]:
        """List the parent's columns that cannot change in a row that `link` refers to."""
        return link.parent_columns
