"""PostgreSQL. Rows travel both ways by COPY, and an image is every value as text."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.database import Database, driver_error
from etl_core.databases.dialect import STANDARD_TYPES, Capabilities, Dialect, Sql, run_sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, TableSchema, TargetColumn
from etl_core.databases.transfer import Query, Transfer
from etl_core.tabular.arrays import whole

_COPY_ROWS = 4_096
# By SQLSTATE: a conflict, a deadlock, too many connections and a lock timeout.
_BUSY = ("40001", "40P01", "53300", "55P03")
_NOT_ABOUT_ROWS = ("", "08", "25", "28", "40", "42", "53", "55", "57", "58")
# So that text images read back the same, whatever the server's or the account's settings.
_SETTINGS = """
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL client_encoding = UTF8; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'
"""
_TABLE = """
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = CAST(:name AS text) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND coalesce(n.nspname = :schema, pg_table_is_visible(c.oid))
"""
_TREE = "ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) || c.oid"
# Each column's type, and below a domain the types that it stands on.
_TYPES = """
WITH RECURSIVE types AS (
  SELECT attnum, attname::text, atttypid AS type, atttypmod AS size FROM pg_attribute
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, attname, typbasetype, typtypmod FROM types JOIN pg_type t ON t.oid = type
  WHERE typtype = 'd')
"""
_CATALOG = sa.text(f"""
SELECT c.relkind IN ('v', 'm'),
  c.relrowsecurity OR c.relhasrules OR c.relkind = 'f'
    OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY({_TREE}) AND NOT tgisinternal),
  concat(c.oid, c.relkind,
    ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum),
    ARRAY(SELECT oid FROM pg_attrdef WHERE adrelid = c.oid ORDER BY 1),
    ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
    ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid ORDER BY 1),
    ARRAY(SELECT e.xmin FROM pg_attribute JOIN pg_enum e ON enumtypid = atttypid
          WHERE attrelid = c.oid ORDER BY e.oid)),
  ARRAY({_TYPES} SELECT ARRAY[attname, format_type(type, size)]
        FROM types JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY attnum),
  ARRAY({_TYPES} SELECT ARRAY[attname, pg_get_expr(conbin, 0, true)]
        FROM types JOIN pg_constraint ON contypid = type WHERE contype = 'c' ORDER BY 1),
  ARRAY(SELECT k.conname::text FROM pg_constraint k JOIN pg_constraint p ON p.oid = k.conparentid
        WHERE k.conrelid = c.oid AND p.conrelid = c.oid ORDER BY 1)
{_TABLE}""")
_REFERRERS = sa.text(f"""
WITH keys AS (SELECT * FROM pg_constraint
              WHERE contype = 'f' AND confrelid IN (SELECT unnest({_TREE}) {_TABLE}))
SELECT t.relname, nullif(s.nspname, current_schema()),
  ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY u(number, place)
        JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place),
  ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY u(number, place)
        JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place)
FROM keys JOIN pg_class t ON t.oid = conrelid JOIN pg_namespace s ON s.oid = t.relnamespace
WHERE conparentid NOT IN (SELECT oid FROM keys)
""")
_MISSING_GRANTS = sa.text(f"""
WITH t AS (SELECT c.oid, c.relowner, n.nspname {_TABLE}),
  s AS (SELECT oid, nspname FROM pg_namespace RIGHT JOIN (
          SELECT coalesce((SELECT nspname FROM t), :schema, current_schema(), 'public') AS nspname
        ) named USING (nspname)),
  needy AS (SELECT current_setting('is_superuser') = 'off'
                   AND 'CREATE' <> ALL(CAST(:privileges AS text[])) AS of_what_an_owner_creates),
  wanted AS (SELECT unnest(CAST(:privileges AS text[])) AS p)
SELECT 'TEMPORARY', format('GRANT TEMPORARY ON DATABASE %I TO %I;', current_database(), user)
WHERE NOT has_database_privilege(current_database(), 'TEMPORARY')
UNION ALL
SELECT p, format('GRANT %s ON SCHEMA %I TO %I;', p, nspname, user)
FROM s, (SELECT 'USAGE' AS p UNION SELECT p FROM wanted WHERE p = 'CREATE') w
WHERE coalesce(NOT has_schema_privilege(s.oid, p), (TABLE needy))
UNION ALL
SELECT p, format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), user) FROM s, wanted
WHERE p = 'CREATE' AND s.oid IS NULL AND NOT has_database_privilege(current_database(), p)
UNION ALL
SELECT p, format(CASE p WHEN 'ALTER' THEN 'ALTER TABLE %2$I.%3$I OWNER TO %4$I;'
                 ELSE 'GRANT %s ON %I.%I TO %I;' END, p, nspname, CAST(:name AS text), user)
FROM wanted, s LEFT JOIN (SELECT oid, relowner FROM t) t ON true
WHERE CASE WHEN p = 'CREATE' THEN false
           WHEN t.oid IS NULL THEN (TABLE needy)
           WHEN p = 'ALTER' THEN NOT pg_has_role(relowner, 'USAGE')
           ELSE NOT has_table_privilege(t.oid, p) END
UNION ALL
SELECT 'USAGE', format('GRANT USAGE ON SEQUENCE %s TO %I;', q.oid::regclass, user)
FROM t JOIN pg_attrdef a ON adrelid = t.oid
JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = a.oid
JOIN pg_class q ON q.oid = refobjid
WHERE CASE WHEN q.relkind = 'S' AND 'INSERT' IN (SELECT p FROM wanted)
           THEN NOT has_sequence_privilege(q.oid, 'USAGE') END
""")


def _state(error: Exception) -> str:
    return getattr(driver_error(error), "sqlstate", None) or ""


def _applied(check: str, column: str) -> str:
    """Rewrite a domain's check as a check of one column."""
    return re.sub(r"('[^']*')|\bVALUE\b", lambda match: match[1] or column, check)


class PostgreSQLDialect(Dialect):
    capabilities = Capabilities(
        STANDARD_TYPES,
        special_types={},
        longest_name=63,
        rolls_back_truncate=True,
        returns_inserted=True,
        versions_rows=True,
        sums_rows=True,
        folds_text=False,
        temporary_table="CREATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP",
    )

    def folds(self, column: TargetColumn) -> bool:
        return column.declared == "citext"

    def describe(self, name: str, type: str) -> TargetColumn:
        column = super().describe(name, type)
        return replace(column, kind=None, holds=()) if type.endswith("]") else column

    def image(self, value: Sql, column: TargetColumn) -> Sql:
        return sa.cast(value, sa.Text) if column.kind == "boolean" else value

    def exactly(self, text: Sql) -> Sql:
        return sa.cast(text, sa.Text).collate("C")

    def digest(self, values: Sequence[Sql]) -> Sql:
        return sa.func.md5(sa.cast(sa.func.row(*values), sa.Text))

    def checksum(self, digest: Sql) -> Sql:
        return sa.func.sum(sa.func.hashtextextended(digest, 0))

    def total(self, value: Sql, column: TargetColumn) -> Sql:
        exact = sa.cast(sa.cast(value, sa.Text), sa.Numeric) if column.kind == "float" else value
        return sa.func.sum(sa.func.nullif(exact, sa.literal_column("'NaN'::numeric")))

    def row_version(self, name: TableName) -> Sql:
        table = self.quote(name)
        parts = [sa.literal_column(f"{table}.{p}", sa.Text) for p in ("tableoid", "ctid", "xmin")]
        return sa.func.hashtextextended(sa.func.concat_ws(sa.literal_column("' '"), *parts), 0)

    def encode(self, values: pa.Array) -> pa.Array:
        if pa.types.is_duration(values.type):
            micros = values.cast(pa.int64()).cast(pa.string())
            return pc.binary_join_element_wise(micros, "microseconds", " ")
        return values


class PostgreSQLCatalog(Catalog):
    def facts(self, name: TableName) -> TableFacts | None:
        row = self.connection.execute(_CATALOG, vars(name)).first()
        if row is None:
            return None
        is_view, has_triggers, stamp, types, domains, partition_keys = row
        columns = {column: self.dialect.describe(column, declared) for column, declared in types}
        checks = tuple(_applied(check, self.dialect.quote(column)) for column, check in domains)
        unfit = "it is a view" if is_view else None
        return TableFacts(columns, has_triggers, unfit, stamp, checks, tuple(partition_keys))

    def hides_rows(self, name: TableName) -> bool:
        query = sa.text(f"SELECT row_security_active(c.oid) {_TABLE}")
        return bool(self.connection.scalar(query, vars(name)))

    def referrers(self, name: TableName) -> list[Reference]:
        rows = self.connection.execute(_REFERRERS, vars(name))
        return [Reference(TableName(t, s), tuple(a), name, tuple(b)) for t, s, a, b in rows]

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        rows = self.connection.execute(
            _MISSING_GRANTS, {**vars(name), "privileges": list(privileges)}
        )
        return [Grant(*row) for row in rows]


class PostgreSQLTransfer(Transfer):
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


class PostgreSQL(Database):
    dialect_class = PostgreSQLDialect
    catalog_class = PostgreSQLCatalog
    transfer_class = PostgreSQLTransfer

    @classmethod
    def engine(cls, url: sa.URL) -> sa.Engine:
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        return sa.create_engine(
            url,
            poolclass=sa.NullPool,
            use_native_hstore=False,
            # Each statement must see what the load before this one committed while it waited.
            isolation_level="READ COMMITTED",
            connect_args={"prepare_threshold": None},
        )

    def begin(self, writing: bool) -> None:
        self.run(_SETTINGS)

    def lock(self, name: str) -> None:
        key = sa.func.hashtextextended(f"sheetdock {name}", 0)
        self.connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def end(self) -> None:
        """Its temporary tables and locks end with the transaction."""

    def freeze(self) -> None:
        self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def keep_writers_out(self, name: TableName) -> None:
        self.run(f"LOCK TABLE {self.dialect.quote(name)} IN SHARE ROW EXCLUSIVE MODE")

    def check_constraints(self) -> None:
        self.run("SET CONSTRAINTS ALL IMMEDIATE")

    def is_refusal(self, error: Exception) -> bool:
        by_policy = _state(error) == "42501" and "row-level" in str(error)
        return by_policy or _state(error)[:2] not in _NOT_ABOUT_ROWS

    @classmethod
    def complaint(cls, error: Exception) -> str:
        detail = getattr(getattr(driver_error(error), "diag", None), "message_detail", None)
        return super().complaint(error) + (f" ({detail.rstrip('.')})" if detail else "")

    @classmethod
    def is_busy(cls, error: Exception) -> bool:
        # An error in connecting has no SQLSTATE.
        is_full = re.search("too many (clients|connections)|connection slots", cls.complaint(error))
        return _state(error) in _BUSY or bool(is_full and not _state(error))
