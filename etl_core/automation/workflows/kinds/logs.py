"""`LOGS`: appends the log so far to a table."""

import pyarrow as pa

from etl_core.automation.workflows.context import WorkflowContext, WorkflowItem
from etl_core.automation.workflows.faults import StepFailed
from etl_core.automation.workflows.transaction import Transaction
from etl_core.databases import Database, TableName, TableSchema, ddl
from etl_core.databases.table_schema import spelt_like
from etl_core.ledger.workflows import WorkflowLog
from etl_core.wording import counted, listed

_TEXTS = ("section", "item", "step", "status", "message")
_COLUMNS = dict.fromkeys(("run_id", "workflow", *_TEXTS), "text")
_COLUMNS |= {"success": "boolean", "logged_at": "datetime"}


class Logs(WorkflowItem):
    def run(self, context: WorkflowContext) -> None:
        name = TableName.parse(context.values.table if self.table else "logs")
        # A second LOGS item for the same table adds only what is new.
        key, log = (context.connection, str(name)), context.log
        start, end = context.logged.get(key, 0), len(log.entries)
        rows = _rows(log).slice(start)

        def append(transaction: Transaction) -> str:
            transaction.advance()
            _append(transaction.session.database, name, rows)
            return f"Added {counted(len(rows), 'row')} to {context.values.secrets.hide(str(name))}."

        if context.sql_step("log", self, append):
            context.logged[key] = end


def _rows(log: WorkflowLog) -> pa.Table:
    entries, run = log.entries, log.run
    texts = {"run_id": [run.id] * len(entries), "workflow": [run.workflow] * len(entries)}
    texts |= {key: [getattr(entry, key) for entry in entries] for key in _TEXTS}
    columns = {key: pa.array(values, pa.string()) for key, values in texts.items()}
    columns["success"] = pa.array([entry.status != "failed" for entry in entries], pa.bool_())
    columns["logged_at"] = pa.array([entry.at for entry in entries], pa.timestamp("us"))
    return pa.table(columns)


def _append(database: Database, name: TableName, rows: pa.Table) -> None:
    """Append the rows, creating the table if need be. An existing one gets the columns it has."""
    if schema := database.catalog.table_schema(name):
        name = schema.name
    else:
        new = TableSchema(
            name, tuple(database.dialect.new_column(*column) for column in _COLUMNS.items())
        )
        create = ddl.create_table(database, new)
        if _is_attached(database, name):
            database.run(create.replace("TABLE", "TABLE IF NOT EXISTS", 1))
        else:
            for statement in (*ddl.create_schema(database, name), create):
                database.run(statement)
    result = database.run(f"SELECT * FROM {database.dialect.quote(name)} WHERE 1 = 0")
    names = list(result.keys())
    result.close()
    columns = {key: spelt for key in _COLUMNS if (spelt := spelt_like(key, names))}
    if not columns:
        raise StepFailed(
            f"{name} has none of the columns {listed(list(_COLUMNS))}. Name another table."
        )
    database.rows.insert(name, rows.select(list(columns)).rename_columns(list(columns.values())))


def _is_attached(database: Database, name: TableName) -> bool:
    """Whether what looks like a schema is another DuckDB database."""
    if not name.schema or database.connection.dialect.name != "duckdb":
        return False
    attached = database.run("SELECT lower(database_name) FROM duckdb_databases()").scalars()
    return name.schema.lower() in attached.all()
