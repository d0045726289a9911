"""How rows go into and out of MariaDB and MySQL."""

from collections.abc import Sequence

import pyarrow as pa

from etl_core.databases.dialect import run_sql
from etl_core.databases.table_schema import TableName, TargetColumn
from etl_core.databases.transfer import Transfer


class MySQLTransfer(Transfer):
    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        # A CREATE INDEX would commit, even on a temporary table.
        long = {c.name for c in columns if c.bytes or (c.length or 0) > 40 or "blob" in c.declared}
        parts = [self.dialect.quote(column) + "(40)" * (column in long) for column in index[:16]]
        definitions = [f"{self.dialect.definition(column)} NULL" for column in columns]
        definitions += [f"INDEX ({', '.join(parts)})"] if parts else []
        run_sql(self.connection, f"CREATE TEMPORARY TABLE {name} ({', '.join(definitions)})")
        self.insert(TableName(name), rows)
