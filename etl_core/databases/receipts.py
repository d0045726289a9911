"""One row in the target database for each load or undo, written in that same transaction.

After a crash, the receipt alone says whether the transaction committed.
"""

import sqlalchemy as sa

from etl_core.databases.catalog import Grant
from etl_core.databases.database import Database
from etl_core.databases.table_schema import TableName, relation

NAME = TableName("sheetdock_receipts")
LOAD, UNDO = "load", "undo"
_TABLE = relation(NAME, ["run_id", "action"])


def ddl(database: Database) -> str:
    return (
        f"CREATE TABLE {NAME} (run_id VARCHAR(36) NOT NULL, {database.dialect.quote('action')} "
        "VARCHAR(20) NOT NULL);"
    )


def exist(database: Database) -> bool:
    return database.catalog.facts(NAME) is not None


def missing_grants(database: Database) -> list[Grant]:
    """What an account lacks to write receipts. It need not be allowed to create tables."""
    if exist(database):
        return database.catalog.missing_grants(NAME, ["SELECT", "INSERT"])
    if not any(g.privilege == "CREATE" for g in database.catalog.missing_grants(NAME, ["CREATE"])):
        return []
    return [
        Grant("CREATE", ddl(database)),
        *database.catalog.missing_grants(NAME, ["SELECT", "INSERT"]),
    ]


def prepare(database: Database) -> None:
    """Creates the table if it is missing. Call it before any row is written."""
    if not exist(database):
        database.lock(NAME.name)
        if not exist(database):
            database.run(ddl(database))


def write(database: Database, run_id: str, action: str) -> None:
    database.connection.execute(_TABLE.insert().values(run_id=run_id, action=action))


def read(database: Database, run_id: str) -> list[str]:
    if not exist(database):
        return []
    query = sa.select(_TABLE.c.action).where(_TABLE.c.run_id == run_id)
    return list(database.connection.scalars(query))
