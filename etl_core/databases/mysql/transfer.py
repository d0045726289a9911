"""How rows go into and out of MariaDB and MySQL."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases.dialect import run_sql
from etl_core.databases.mysql.literals import literals
from etl_core.databases.table_schema import TableName, TargetColumn, relation
from etl_core.databases.transfer import Query, Transfer
from etl_core.tabular.arrays import to_ints, whole
from etl_core.tabular.threads import one_ahead

_INDEXED_CHARACTERS = 750  # of four bytes each; an index holds 3,072 bytes
_PIECE = 500_000
"""Bytes or characters. Even when escaped, so many fit a statement of 4 MB."""
_USUAL_CELL = 16


class MySQLTransfer(Transfer):
    deletes_circles = False

    def fetch(self, query: Query) -> pa.Table:
        if self.connection.dialect.driver != "pymysql":
            return super().fetch(query)
        from etl_core.databases.mysql.results import typed  # it imports the driver

        driver: Any = self.connection.connection.dbapi_connection
        decoders, driver.decoders = driver.decoders, {}
        try:
            with self.connection.execute(query) as result:
                names, fields = list(result.keys()), result.cursor.description
                rows = result.cursor.fetchall()
        finally:
            driver.decoders = decoders
        columns = ([row[at] for row in rows] for at in range(len(names)))
        pairs = zip(columns, fields or (), strict=True)
        return pa.table([typed(texts, field, decoders) for texts, field in pairs], names)

    def insert(self, name: TableName, rows: pa.Table) -> None:
        """Send many small rows at once and a large one in pieces, within `max_allowed_packet`."""
        sizes = np.full(len(rows), _USUAL_CELL * rows.num_columns)
        for column in rows.columns:
            if column.type in (pa.string(), pa.binary()) and column.nbytes:
                sizes += to_ints(pc.binary_length(column).fill_null(0))
        is_large = sizes > _PIECE
        is_first = (np.diff(np.cumsum(sizes) // _PIECE, prepend=-1) > 0) | np.roll(is_large, 1)
        spans = list(itertools.pairwise([*np.flatnonzero(is_first).tolist(), len(rows)]))
        small = [rows[start:end] for start, end in spans if not is_large[start]]
        table, names = (
            self.dialect.quote(name),
            ", ".join(map(self.dialect.quote, rows.column_names)),
        )
        with closing(one_ahead(self._values, small)) as written:
            for start, end in spans:
                if is_large[start]:
                    self._insert_in_pieces(name, rows[start:end])
                elif values := next(written):
                    run_sql(self.connection, f"INSERT INTO {table} ({names}) VALUES {values}")
                else:
                    super().insert(name, rows[start:end])

    def _values(self, rows: pa.Table) -> str | None:
        """Write rows as SQL, unless only the driver can."""
        columns = [literals(self.dialect.encode(whole(column))) for column in rows.columns]
        if not columns or any(column is None for column in columns):
            return None
        return f"({'),('.join(pc.binary_join_element_wise(*columns, ',').to_pylist())})"

    def _insert_in_pieces(self, name: TableName, row: pa.Table) -> None:
        values: dict[str, Any] = {}
        variables = (f"@sheetdock_{number}" for number in itertools.count())
        for column in row.column_names:
            values[column] = value = self.dialect.encode(whole(row[column]))[0].as_py()
            if isinstance(value, str | bytes) and len(value) > _PIECE // row.num_columns:
                pieces = {
                    next(variables): value[at : at + _PIECE] for at in range(0, len(value), _PIECE)
                }
                for variable, piece in pieces.items():
                    self.connection.exec_driver_sql(f"SET {variable} = %s", (piece,))
                values[column] = sa.func.concat(*map(sa.literal_column, pieces))
        self.connection.execute(relation(name, row.column_names).insert().values(values))

    def fill_staging(
        self, name: str, columns: Sequence[TargetColumn], rows: pa.Table, index: Sequence[str]
    ) -> None:
        # A CREATE INDEX would commit, even on a temporary table.
        by_name = {column.name: column for column in columns}
        definitions = [f"{self.dialect.definition(column)} NULL" for column in columns]
        definitions += [f"INDEX ({self._indexed([by_name[n] for n in index])})"] if index else []
        run_sql(self.connection, f"CREATE TEMPORARY TABLE {name} ({', '.join(definitions)})")
        self.insert(TableName(name), rows)

    def _indexed(self, columns: Sequence[TargetColumn]) -> str:
        """Index as much of each text as there is room for, since keys such as URLs start alike."""
        columns = columns[:16]
        room, parts = _INDEXED_CHARACTERS // len(columns), []
        for column in columns:
            is_long = column.bytes or (column.length or 0) > room or "blob" in column.declared
            most = 255 if column.declared == "tinyblob" else (column.bytes or 4 * room) // 4
            parts.append(self.dialect.quote(column.name) + f"({min(room, most)})" * bool(is_long))
        return ", ".join(parts)
