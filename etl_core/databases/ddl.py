"""The statements that create a table or alter it."""

from etl_core.databases.database import Database
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn


def create_table(database: Database, schema: TableSchema) -> str:
    parts = [
        database.dialect.definition(c) + ("" if c.nullable else " NOT NULL") for c in schema.columns
    ]
    if schema.primary_key:
        parts.append(f"PRIMARY KEY ({', '.join(map(database.dialect.quote, schema.primary_key))})")
    table, options = database.dialect.quote(schema.name), database.catalog.table_options()
    return f"CREATE TABLE {table} ({', '.join(parts)}){options};"


def create_schema(database: Database, name: TableName) -> list[str]:
    """Return the statement that creates the table's schema, if it is missing."""
    if name.schema is None or database.catalog.has_schema(name.schema):
        return []
    return [f"CREATE SCHEMA {database.dialect.quote(name.schema)};"]


def create_index(database: Database, name: TableName, columns: list[str], suffix: str) -> str:
    index = database.dialect.quote(f"{name.name[:20]}_{suffix}")
    return (
        f"CREATE INDEX {index} ON {database.dialect.quote(name)} "
        f"({', '.join(map(database.dialect.quote, columns))});"
    )


def add_column(database: Database, name: TableName, column: TargetColumn) -> str:
    return str(_alter(database, database.capabilities.add_column, name, column))


def retype_column(database: Database, name: TableName, column: TargetColumn) -> str | None:
    return _alter(database, database.capabilities.retype_column, name, column)


def allow_nulls(database: Database, name: TableName, column: TargetColumn) -> str | None:
    return _alter(database, database.capabilities.allow_nulls, name, column)


def _alter(
    database: Database, action: str | None, name: TableName, column: TargetColumn
) -> str | None:
    """Build an ALTER TABLE, or return None where the database has no such statement."""
    parts = {"name": database.dialect.quote(column.name), "type": column.declared}
    if action and "{extras}" in action:
        parts["extras"] = database.catalog.column_extras(name, column.name)
    return action and f"ALTER TABLE {database.dialect.quote(name)} {action.format(**parts)};"
