"""Reads from a table's triggers which columns they may set."""

import re

import sqlalchemy as sa

from etl_core.databases.database import Database
from etl_core.databases.table_schema import TableSchema

_MYSQL = """
SELECT action_statement FROM information_schema.triggers
WHERE event_object_table = :name AND event_object_schema = coalesce(:schema, database())"""
_BODIES = {
    "postgresql": """
        SELECT prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
        WHERE NOT tgisinternal AND (tgrelid = to_regclass(:quoted)
          OR tgrelid IN (SELECT relid FROM pg_partition_tree(to_regclass(:quoted))))""",
    "sqlite": """
        SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = :name COLLATE NOCASE""",
    "duckdb": """
        SELECT sql FROM duckdb_triggers()
        WHERE table_name = :name AND schema_name = coalesce(:schema, current_schema())""",
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}
_ASSIGNED = re.compile(
    r"""(?:[;,]|\b(?:begin|then|else|loop|set)\b) \s* (?:new\s*\.\s*)?
        (?:["`\[]([^"`\]]+)["`\]]|(\w+)) \s* :?=""",
    re.IGNORECASE | re.VERBOSE,
)


def columns_set_by_triggers(database: Database, schema: TableSchema) -> list[str] | None:
    """List the columns that the triggers' own code assigns to, or None if there is no trigger."""
    query = _BODIES.get(database.connection.dialect.name)
    if not (schema.has_triggers and query):
        return None
    place = {"name": schema.name.name, "schema": schema.name.schema}
    place["quoted"] = database.dialect.quote(schema.name)
    if not (bodies := database.connection.scalars(sa.text(query), place).all()):
        return None
    code = re.sub(r"(?s)--[^\n]*|/\*.*?\*/", " ", ";".join(filter(None, bodies)))
    assigned = {"".join(spellings).lower() for spellings in _ASSIGNED.findall(code)}
    return [name for name in schema.stored if name.lower() in assigned]
