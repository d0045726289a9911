"""How rows go into and out of PostgreSQL."""

import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from etl_core.databases.dialect import run_sql
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn
from etl_core.databases.transfer import Query, Transfer
from etl_core.tabular.arrays import whole

_COPY_ROWS = 4_096


class PostgreSQLTransfer(Transfer):
    images_are_exact = True
    inserts_circles = True
    copy_table = "CREATE TEMPORARY TABLE {name} ({columns})"

    def _cursor(self) -> Any:
        return self.connection.connection.cursor()

    def fetch(self, query: Query) -> pa.Table:
        compiled = query.compile(self.connection, compile_kwargs={"render_postcompile": True})
        statement = f"COPY ({compiled}) TO STDOUT (FORMAT csv, HEADER)"
        data = io.BytesIO()
        parameters = compiled.params or {"": None}  # with none, psycopg would leave %% doubled
        with self._cursor() as cursor, cursor.copy(statement, parameters) as copy:
            data.writelines(copy)
        return pyarrow.csv.read_csv(
            pa.BufferReader(data.getbuffer()),
            pyarrow.csv.ReadOptions(block_size=min(data.tell() + 1, 1 << 30), use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                default_column_type=pa.string(),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        super().fill_staging(name, columns, rows, index)
        if index:  # a temporary table has no statistics, and the planner needs them for joins
            run_sql(
                self.connection,
                f"ANALYZE {self.dialect.quote(name)} ({', '.join(map(self.dialect.quote, index))})",
            )

    def index_copy(self, name: TableName, columns: Sequence[TargetColumn]) -> None:
        super().index_copy(name, columns)
        run_sql(self.connection, f"ANALYZE {self.dialect.quote(name)} ({self._indexed(columns)})")

    def insert(self, name: TableName, rows: pa.Table) -> None:
        columns = ", ".join(map(self.dialect.quote, rows.column_names))
        statement = f"COPY {self.dialect.quote(name)} ({columns}) FROM STDIN (FORMAT csv)"
        rows = pa.table([self.dialect.encode(whole(c)) for c in rows.columns], rows.column_names)
        options = pyarrow.csv.WriteOptions(include_header=False)
        with self._cursor() as cursor, cursor.copy(statement) as copy:
            for batch in rows.to_batches(_COPY_ROWS):  # the server parses while the next is written
                text = pa.BufferOutputStream()
                pyarrow.csv.write_csv(batch, text, options)
                copy.write(memoryview(text.getvalue()))

    def restore(self, schema: TableSchema, rows: pa.Table) -> None:
        if not schema.has_triggers:
            return self.insert(schema.name, rows)
        # COPY is refused under row-level security.
        staged = self.stage([schema[name] for name in rows.column_names], rows)
        columns = ", ".join(map(self.dialect.quote, rows.column_names))
        run_sql(
            self.connection,
            f"INSERT INTO {self.dialect.quote(schema.name)} ({columns}) OVERRIDING SYSTEM VALUE "
            f"SELECT * FROM {self.dialect.quote(staged.name)}",
        )
        return None
