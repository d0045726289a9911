"""Errors and notices, to and from the ledger's tables in bulk."""

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import Database, TableName
from etl_core.results.problems import Problems
from etl_core.tabular import sql
from etl_core.tabular.arrays import to_ints

_DETAILS = ("table", "expected", "received", "field", "cause")
_RARE_DETAILS = ("suggestions", "brief")
"""Stored only where a problem has them."""


def replace(database: Database, table: sa.Table, run_id: str, problems: Problems) -> None:
    database.connection.execute(table.delete().where(table.c.job_id == run_id))
    if not problems:
        return
    usual = ", ".join(f"'{name}': \"{name}\"" for name in _DETAILS)
    rare = ", ".join(f"'{name}': {name}" for name in _RARE_DETAILS)
    query = f"""
        SELECT {sql.literal(run_id)} AS job_id, type, code, message, file AS file_name, sheet,
               "row", "column",
               CASE WHEN len(suggestions) > 0 OR brief IS NOT NULL THEN to_json({{{usual}, {rare}}})
                    ELSE to_json({{{usual}}}) END::VARCHAR AS details FROM problems"""
    typed = problems.arrow.append_column("type", problems.types)
    database.rows.insert(TableName(table.name), sql.query(query, problems=typed))


def recall(database: Database, table: sa.Table, run_id: str) -> Problems:
    stored = database.rows.fetch(sa.select(table).where(table.c.job_id == run_id))
    if not len(stored):
        return Problems()
    texts = ", ".join(f"details ->> '{name}' AS \"{name}\"" for name in (*_DETAILS, "brief"))
    query = f"SELECT {texts}, (details -> 'suggestions')::VARCHAR[] AS suggestions FROM stored"
    details = sql.query(query, stored=pa.table({"details": stored["details"].cast(pa.string())}))
    row = to_ints(stored["row"])
    return Problems.from_columns(
        len(stored),
        file=stored["file_name"].cast(pa.string()),
        row=pa.array(row, mask=row == 0),
        **{name: stored[name].cast(pa.string()) for name in ("code", "message", "sheet", "column")},
        **{name: details[name] for name in details.column_names},
    )
