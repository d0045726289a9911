"""One row in the target database for each load or undo, written in that same transaction.

After a crash, the receipt alone says whether the transaction committed.
"""

import sqlalchemy as sa

from etl_core.databases.catalog import Grant
from etl_core.databases.database import Database
from etl_core.databases.table_schema import TableName, relation

NAME = TableName("sheetdock_receipts")
LOAD, UNDO = "load", "undo"
_COLUMNS = ["run_id", "action"]


def ddl(database: Database) -> str:
    quote, name = database.dialect.quote, database.catalog.resolve(NAME)
    table = quote(name) if name.schema else NAME
    return (
        f"CREATE TABLE {table} (run_id VARCHAR(36) NOT NULL, {quote('action')} VARCHAR(20) "
        f"NOT NULL, PRIMARY KEY (run_id, {quote('action')})){database.catalog.table_options()};"
    )


def exist(database: Database) -> bool:
    return database.catalog.facts(NAME) is not None


def missing_grants(database: Database) -> list[Grant]:
    """What an account lacks to write receipts. It need not be allowed to create tables."""
    catalog, rights = database.catalog, ["SELECT", "INSERT"]
    if facts := catalog.facts(NAME):
        # A receipt that outlives a rollback would pass a failed load off as done.
        mend = f"ALTER TABLE {NAME}{catalog.table_options()};"
        unfit = [Grant("a table that can roll back", mend)] if not facts.rolls_back else []
        return [*unfit, *catalog.missing_grants(NAME, rights)]
    lacking = {grant.privilege for grant in catalog.missing_grants(NAME, ["CREATE", *rights])}
    if lacking.isdisjoint(["CREATE", *rights]):
        return []
    # An owner needs no schema to find public.
    create = ddl(database).replace(f'"public"."{NAME}"', NAME.name)
    if catalog.hides_tables:
        create = create.replace("TABLE", "TABLE IF NOT EXISTS", 1)
    return [Grant("CREATE", create), *catalog.missing_grants(NAME, rights)]


def prepare(database: Database) -> None:
    """Creates the table if it is missing. Call it before any row is written."""
    if not exist(database):
        database.lock(NAME.name)
        if not exist(database):
            database.run(ddl(database))


def write(database: Database, run_id: str, action: str, into: TableName | None = None) -> None:
    table = relation(into or database.catalog.resolve(NAME), _COLUMNS)
    database.connection.execute(table.insert().values(run_id=run_id, action=action))


def read(database: Database, run_id: str) -> dict[str, TableName]:
    """Find a run's actions, each with the table that has its receipt.

    The search path may have changed since they were written.
    """
    found: dict[str, TableName] = {}
    for name in database.catalog.namesakes(NAME):
        table = relation(name, _COLUMNS)
        query = sa.select(table.c.action).where(table.c.run_id == run_id)
        found |= dict.fromkeys(database.connection.scalars(query), name)
    return found
