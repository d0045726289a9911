"""How rows go into and out of DuckDB."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.dialect import Sql
from etl_core.databases.duckdb.catalog import driver_connection
from etl_core.databases.table_schema import TableName, TableSchema, TargetColumn
from etl_core.databases.transfer import Query, Transfer

_KEY_TYPES = {
    "BIGINT": pa.int64(),
    "INTEGER": pa.int32(),
    "VARCHAR": pa.string(),
    "DATE": pa.date32(),
}


class DuckDBTransfer(Transfer):
    inserts_self_references = False
    copy_table = "CREATE TABLE {name} ({columns})"

    def update(
        self,
        schema: TableSchema,
        table: sa.TableClause,
        values: Mapping[str, Sql],
        where: Sequence[Sql],
    ) -> int:
        """Set the indexed columns only where they change, since a row's children forbid it."""
        if not (indexed := schema.indexed(values)):
            return super().update(schema, table, values, where)
        digest = self.dialect.digest
        same = digest([table.c[name] for name in indexed]) == digest([values[n] for n in indexed])
        if plain := {name: value for name, value in values.items() if name not in indexed}:
            super().update(schema, table, plain, [*where, same])
        super().update(schema, table, values, [*where, ~same])
        return -1

    def fetch(self, query: Query) -> pa.Table:
        compiled = query.compile(self.connection, compile_kwargs={"render_postcompile": True})
        values = [compiled.params[name] for name in compiled.positiontup or ()]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it advises sql(), which cannot run an INSERT
            return (
                driver_connection(self.connection).execute(str(compiled), values).to_arrow_table()
            )

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        connection = driver_connection(self.connection)
        if (ready := _as_declared(rows, columns)) is not None:
            connection.register(name, ready)
            return
        types = (column.declared.partition(" COLLATE ") for column in columns)
        casts = (
            f"CAST(c{at} AS {type}){word}{collation} AS {self.dialect.quote(columns[at].name)}"
            for at, (type, word, collation) in enumerate(types)
        )
        numbered = rows.rename_columns([f"c{i}" for i in range(len(columns))])
        connection.register(name, connection.from_arrow(numbered).project(", ".join(casts)))

    def insert(self, name: TableName, rows: pa.Table) -> None:
        source = f"{self.dialect.capabilities.temporary_prefix}{len(self.staged)}"
        self.staged.append(source)
        driver_connection(self.connection).register(
            source, rows.rename_columns([f"c{i}" for i in range(rows.num_columns)])
        )
        columns = ", ".join(map(self.dialect.quote, rows.column_names))
        driver_connection(self.connection).execute(
            f"INSERT INTO {self.dialect.quote(name)} ({columns}) SELECT * FROM {source}"
        )


def _as_declared(rows: pa.Table, columns: Sequence[TargetColumn]) -> pa.Table | None:
    """Type rows in Arrow if they are just plain keys. Casts in SQL take longer than a few rows."""
    types = [_KEY_TYPES.get(column.declared) for column in columns]
    for given, wanted in zip(rows.schema.types, types, strict=True):
        if wanted is None or (given != wanted and (given, wanted) != (pa.int64(), pa.int32())):
            return None
    with suppress(pa.ArrowInvalid):  # too large, which the database says better
        return rows.cast(pa.schema(zip(rows.column_names, types, strict=True)))
    return None
