"""How rows go into and out of SQLite."""

import re
from collections.abc import Sequence

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.dialect import run_sql
from etl_core.databases.table_schema import TargetColumn
from etl_core.databases.transfer import Pairs, Transfer, Write

_DEFINITION = sa.text("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = :name")


class SQLiteTransfer(Transfer):
    images_are_exact = True

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        super().fill_staging(name, columns, rows, index)
        if index:
            columns_sql = ", ".join(map(self.dialect.quote, index))
            run_sql(self.connection, f"CREATE INDEX {name}_index ON {name} ({columns_sql})")

    def strictly(self, statement: Write) -> Write:
        # Add OR ABORT only if the table needs it, since it also overrules a trigger's OR REPLACE.
        sql = self.connection.scalar(_DEFINITION, {"name": statement.table.description})
        has_clause = re.search(r"(?i)\bON\s+CONFLICT\b", sql or "")
        return statement.prefix_with("OR ABORT") if has_clause else statement

    def delete(self, table: sa.TableClause, pairs: Pairs) -> int:
        live, staged = zip(*pairs, strict=True)
        statement = table.delete().where(sa.tuple_(*live).in_(sa.select(*staged)))
        return self.connection.execute(statement).rowcount
