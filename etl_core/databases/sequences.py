"""Keeps a column's sequence ahead of the ids that a load gives, so that none is handed out twice.

SQLite's row ids, AUTO_INCREMENT and SQL Server's IDENTITY follow given ids by themselves.
"""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from etl_core.databases.catalog import Grant
from etl_core.databases.database import Database
from etl_core.databases.postgresql.catalog import TABLE_ID
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn
from etl_core.tabular.arrays import Ints

_POSTGRESQL = sa.text(f"""
WITH tables AS (SELECT {TABLE_ID} AS relid
                UNION SELECT relid FROM pg_partition_ancestors({TABLE_ID})),
named AS (
  SELECT CAST(objid AS regclass) AS id FROM pg_depend
  JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
  WHERE classid = CAST('pg_class' AS regclass) AND refclassid = classid AND deptype IN ('a', 'i')
    AND refobjid IN (TABLE tables) AND attname = :column
  UNION SELECT refobjid FROM pg_attrdef d
  JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
  JOIN pg_depend ON classid = CAST('pg_attrdef' AS regclass) AND objid = d.oid
  WHERE adrelid IN (TABLE tables) AND attname = :column
    AND pg_get_expr(adbin, adrelid) ~ '^nextval[(][^()]*[)]$')
SELECT CAST(id AS text), seqincrement, seqmin, seqmax,
  CASE WHEN has_sequence_privilege(id, 'SELECT, USAGE') THEN pg_sequence_last_value(id) END,
  has_sequence_privilege(id, 'SELECT') AND has_sequence_privilege(id, 'UPDATE'),
  format('GRANT SELECT, UPDATE ON SEQUENCE %s TO %I;', id, user)
FROM named JOIN pg_sequence ON seqrelid = id
""")
# A partition's column may not show that its parent's has a sequence.
_OF_PARENTS = sa.text(f"""
SELECT attname FROM pg_partition_ancestors({TABLE_ID})
JOIN pg_attribute ON attrelid = relid LEFT JOIN pg_attrdef ON adrelid = relid AND adnum = attnum
WHERE attidentity <> '' OR pg_get_expr(adbin, adrelid) ~ '^nextval'
""")
_DUCKDB = sa.text("""
SELECT increment_by, min_value, max_value, sql FROM duckdb_sequences()
WHERE database_name = current_database() AND lower(sequence_name) = lower(:name)
  AND lower(schema_name) IN (lower(:schema), current_schema())
ORDER BY lower(schema_name) <> lower(:schema)
""")


@dataclass(frozen=True)
class Advance:
    """What moves a sequence past the given ids. It never moves one back."""

    statement: sa.Executable
    missing_grant: str | None = None


def filled_columns(database: Database, schema: TableSchema) -> set[str]:
    """Name the columns that a sequence may fill."""
    names = {c.name for c in schema.columns if c.is_identity or "nextval" in str(c.default).lower()}
    if database.connection.dialect.name == "postgresql":
        names.update(database.connection.scalars(_OF_PARENTS, vars(schema.name)))
    return names


def advance(
    database: Database, table: TableName, column: TargetColumn, ids: Ints
) -> Advance | None:
    """Find what a column's sequence needs, if it may be behind these ids."""
    finder = _FINDERS.get(database.connection.dialect.name)
    return finder(database, table, column, ids) if finder and len(ids) else None


def grants_to_advance(database: Database, table: TableName, column: TargetColumn) -> list[Grant]:
    """List what the account lacks to move a column's sequence."""
    if database.connection.dialect.name != "postgresql":
        return []
    *_, is_allowed, grant = _postgresql_sequence(database, table, column) or (True, "")
    return [] if is_allowed else [Grant("UPDATE on a sequence", grant)]


def _furthest(ids: Ints, step: int, low: int, high: int) -> int | None:
    """Pick the id that the sequence would reach last. Those outside its range do not count."""
    ids = ids[(ids >= low) & (ids <= high)]
    return int(ids.min() if step < 0 else ids.max()) if len(ids) else None


def _postgresql_sequence(database: Database, table: TableName, column: TargetColumn) -> Any:
    place = {**vars(table), "column": column.name}
    return database.connection.execute(_POSTGRESQL, place).first()


def _postgresql(
    database: Database, table: TableName, column: TargetColumn, ids: Ints
) -> Advance | None:
    if not (row := _postgresql_sequence(database, table, column)):
        return None
    name, step, low, high, last, is_allowed, grant = row
    goal = _furthest(ids, step, low, high)
    if goal is None or (last is not None and (goal - last) * step <= 0):
        return None
    last_value: sa.ColumnClause[Any] = sa.column("last_value")
    statement = (
        sa.select(sa.func.setval(sa.literal_column("tableoid"), goal))
        .select_from(sa.text(name.replace(":", r"\:")))
        .where(last_value >= goal if step < 0 else last_value <= goal)
    )
    return Advance(statement, None if is_allowed else grant)


def _duckdb(
    database: Database, table: TableName, column: TargetColumn, ids: Ints
) -> Advance | None:
    if not (match := re.fullmatch(r"nextval\('(.+)'\)", column.default or "")):
        return None
    *schema, name = (part.strip('"') for part in re.findall(r'"[^"]*"|[^.]+', match[1]))
    place = {"name": name, "schema": schema[-1] if schema else table.schema or ""}
    if not (row := database.connection.execute(_DUCKDB, place).first()):
        return None
    step, low, high, definition = row
    following = int(re.findall(r" START (-?\d+)", definition)[-1])
    goal = _furthest(ids, step, low, high)
    if goal is None or (goal - following) * step < 0:
        return None
    return Advance(sa.select(sa.func.setval(match[1], goal)))


def _mariadb(
    database: Database, table: TableName, column: TargetColumn, ids: Ints
) -> Advance | None:
    """It takes no more rights to the sequence than `nextval` does."""
    if not (match := re.fullmatch(r"\(?nextval\((.+?)\)\)?", column.default or "")):
        return None
    query = f"SELECT increment, minimum_value, maximum_value FROM {match[1]}"
    step, low, high = list(database.run(query).one())
    if (goal := _furthest(ids, step, low, high)) is None:
        return None
    return Advance(sa.text(f"SELECT setval({match[1]}, {goal})".replace(":", r"\:")))


_FINDERS = {"postgresql": _postgresql, "duckdb": _duckdb, "mysql": _mariadb, "mariadb": _mariadb}
