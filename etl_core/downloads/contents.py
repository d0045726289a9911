"""What a job's table holds now, in the job's own terms."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.config.jobs import Job, Table
from etl_core.databases import Database, TableName, TableSchema
from etl_core.databases.dialect import Sql
from etl_core.downloads.values import as_cells, with_offsets
from etl_core.read.inference import from_target, to_column
from etl_core.read.types import Column, Spelling
from etl_core.read.types.column import Lookup
from etl_core.read.types.stored import from_database
from etl_core.tabular.arrays import present
from etl_core.tabular.cells import Cells
from etl_core.write.history import stored
from etl_core.write.modes import Scd2
from etl_core.write.modes.condition import pieces


@dataclass(frozen=True)
class Contents:
    """The rows that are the job's own: scd2's current ones, and those within its scope."""

    database: Database
    job: Job
    table: Table
    schema: TableSchema | None

    @classmethod
    def of(cls, database: Database, job: Job, table: Table) -> "Contents":
        schema = database.catalog.table_schema(TableName.parse(table.table))
        if schema and table.infers:
            mode = table.write
            own = (mode.valid_from, mode.valid_to) if isinstance(mode, Scd2) else ()
            live = (c for c in schema.columns if not (c.computed or c.fixed or c.name in own))
            columns = {column.name: to_column(from_target(column)) for column in live}
            table = table.model_copy(update={"columns": columns})
        return cls(database, job, table, schema)

    @property
    def fields(self) -> list[str]:
        """The job's columns that the table has."""
        loaded = (name for name, column in self.table.columns.items() if column.load)
        return [name for name in loaded if self.schema is None or self.schema.find(name)]

    def count(self) -> int:
        return (
            self.database.rows.count(self._query(self.schema)) if self.schema and self.fields else 0
        )

    def cells(self, offset: int = 0, limit: int | None = None) -> dict[str, Cells]:
        """By field, with names in place of the ids that were looked up."""
        if not (self.schema and self.fields):
            return {name: Cells(0, {}) for name in self.fields}
        schema = self.schema
        key = [c.name for name in self.table.write.key if (c := schema.find(name))]
        query = self._query(schema)
        table = query.get_final_froms()[0]
        query = query.order_by(*(table.c[name] for name in key or schema.primary_key))
        found = self.database.rows.fetch(query.offset(offset or None).limit(limit))
        return {name: self._cells(schema, name, found[at]) for at, name in enumerate(self.fields)}

    def _query(self, schema: TableSchema) -> sa.Select[Any]:
        table = schema.relation()
        live = filter(None, map(schema.find, self.fields))
        images = (self.database.dialect.image(table.c[c.name], c).label(c.name) for c in live)
        return sa.select(*images).where(*self._conditions(schema, table))

    def _conditions(self, schema: TableSchema, table: sa.TableClause) -> list[Sql | sa.TextClause]:
        mode, bound = self.table.write, self.database.dialect.bound
        found: list[Sql | sa.TextClause] = []
        if isinstance(mode, Scd2) and (end := schema.find(mode.valid_to)):
            until = stored(mode.active_until, end, ZoneInfo(self.job.timezone))
            current = table.c[end.name].is_(None)
            found.append(current | (table.c[end.name] == bound(until)) if until else current)
        for name in self.fields:
            value, live = _constant(self.table.columns[name]), schema.find(name)
            if live and value is not None:
                found.append(table.c[live.name] == bound(value))
        tokens = list(pieces(mode.destination_scope or ""))
        # A scope that depends on the file says nothing without one.
        if tokens and all(name in (None, "table") for _, name in tokens):
            scope = "".join(
                self.database.dialect.quote(schema.name) if n else text for text, n in tokens
            )
            found.append(sa.text(f"({scope})".replace(":", r"\:")))
        return found

    def _cells(self, schema: TableSchema, name: str, image: pa.Array) -> Cells:
        column, live = self.table.columns[name], schema.find(name)
        assert live
        if not len(image):
            return Cells(0, {})
        text = self.database.dialect.as_text(image, live)
        if column.lookup:
            return Cells.of("text", self._names(schema, live.name, column.lookup, text))
        mark = getattr(column, "decimal_mark", None) or self.table.decimal_mark
        values = from_database(text, column, self.job.timezone)
        cells = as_cells(values, column, mark or self.job.decimal_mark or ".")
        if live.zoned and column.type == "datetime":
            cells = with_offsets(cells, from_database(text, column, "UTC"), self.job.timezone)
        foreign = present(text) & ~present(values)  # such as NaN, which no file could have loaded
        return cells.put(foreign, Cells.of("text", text.filter(foreign)))

    def _names(self, schema: TableSchema, name: str, lookup: Lookup, ids: pa.Array) -> pa.Array:
        """An id that no row has any more stands for itself."""
        parent = self.database.catalog.table_schema(TableName.parse(lookup.table))
        take, match = (parent and parent.find(own) for own in (lookup.take, lookup.match))
        if not (parent and take and match):
            return ids
        table = parent.relation().alias("parent")
        query = sa.select(
            self.database.dialect.image(table.c[take.name], take).label("id"),
            self.database.dialect.image(table.c[match.name], match).label("name"),
        ).where(table.c[take.name].in_(sa.select(schema.relation().c[name])))
        found = self.database.rows.fetch(query)
        if not len(found):
            return ids
        at = pc.index_in(ids, self.database.dialect.as_text(found["id"], take))
        return pc.coalesce(self.database.dialect.as_text(found["name"], match).take(at), ids)


def _constant(column: Column) -> Any:
    """Where `from: {value: X}` tells this job's rows from others in the table."""
    if not column.source or column.source.value is None or column.lookup or column.extract:
        return None
    return column.parse(Cells.of_text(str(column.source.value)), Spelling()).values[0].as_py()
