"""Errors and notices, to and from the ledger's tables in bulk."""

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases import Database, TableName
from etl_core.results.problems import Problems
from etl_core.tabular import sql
from etl_core.tabular.arrays import to_ints

_DETAILS = ("table", "expected", "received", "field", "cause")


def store(database: Database, table: sa.Table, run_id: str, problems: Problems) -> None:
    if not problems:
        return
    details = ", ".join(f"'{name}': \"{name}\"" for name in _DETAILS)
    query = f"""
        SELECT {sql.literal(run_id)} AS job_id, type, message, file AS file_name, sheet, "row",
               "column", to_json({{{details}}})::VARCHAR AS details FROM problems"""
    database.insert(TableName(table.name), sql.query(query, problems=problems.arrow))


def recall(database: Database, table: sa.Table, run_id: str) -> Problems:
    found = database.fetch(sa.select(table).where(table.c.job_id == run_id))
    if not len(found):
        return Problems()
    text = {
        name: found[name].cast(pa.string())
        for name in ("type", "message", "sheet", "column", "file_name", "details")
    }
    fields = ", ".join(f"details ->> '{name}' AS \"{name}\"" for name in _DETAILS)
    details = sql.query(
        f"SELECT {fields} FROM found", found=pa.table({"details": text.pop("details")})
    )
    row = to_ints(found["row"])
    columns = {"file": text.pop("file_name"), "row": pa.array(row, mask=row == 0), **text}
    return Problems.from_columns(
        len(found), **columns, **{name: details[name] for name in _DETAILS}
    )
