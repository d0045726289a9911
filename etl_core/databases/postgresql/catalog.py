"""How to ask PostgreSQL about tables and rights."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from etl_core.databases.catalog import Catalog, Grant
from etl_core.databases.dialect import Sql
from etl_core.databases.reflection import TableFacts
from etl_core.databases.table_schema import Reference, TableName, Unique

_TABLE = """
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = CAST(:name AS text) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND coalesce(n.nspname = :schema, pg_table_is_visible(c.oid))
"""
TABLE_ID = f"(SELECT c.oid {_TABLE})"
"""Unlike a cast of the name, it needs no right to the schema."""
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
# A column's collation, where that lets different texts be equal.
_BLIND = """coalesce((
  SELECT ' COLLATE ' || l.oid::regcollation::text FROM pg_collation l, pg_attribute a
  WHERE l.oid = a.attcollation AND NOT collisdeterministic
    AND a.attrelid = c.oid AND a.attnum = types.attnum), '')"""
# The unique indexes that have such a collation, which reflection leaves out.
_BLIND_INDEXES = sa.text(f"""
SELECT array_remove(array_agg(attname::text ORDER BY n), NULL),
  array_agg(concat('(', pg_get_indexdef(indexrelid, n + 1, true), ')',
                   ' COLLATE ' || l.oid::regcollation::text) ORDER BY n),
  max(pg_get_expr(indpred, indrelid))
FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) n
LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
LEFT JOIN pg_collation l ON l.oid = indcollation[n]
WHERE indisunique AND indrelid IN (SELECT c.oid {_TABLE})
GROUP BY indexrelid
HAVING bool_or(NOT collisdeterministic AND l.oid IS DISTINCT FROM attcollation)
""")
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
  ARRAY({_TYPES} SELECT ARRAY[attname, format_type(type, size) || {_BLIND}]
        FROM types JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY attnum),
  ARRAY({_TYPES} SELECT ARRAY[attname, pg_get_expr(conbin, 0, true)]
        FROM types JOIN pg_constraint ON contypid = type WHERE contype = 'c' ORDER BY 1),
  ARRAY(SELECT k.conname::text FROM pg_constraint k JOIN pg_constraint p ON p.oid = k.conparentid
        WHERE k.conrelid = c.oid AND p.conrelid = c.oid ORDER BY 1)
{_TABLE}""")
_REFERRERS = sa.text(f"""
WITH keys AS (SELECT * FROM pg_constraint
              WHERE contype = 'f' AND confrelid IN (SELECT unnest({_TREE}) {_TABLE}))
SELECT t.relname, s.nspname, s.nspname = current_schema(),
  ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY u(number, place)
        JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place),
  ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY u(number, place)
        JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place),
  array_remove(ARRAY[CASE WHEN confdeltype NOT IN ('a', 'r') THEN 'DELETE' END,
                     CASE WHEN confupdtype NOT IN ('a', 'r') THEN 'UPDATE' END], NULL)
FROM keys JOIN pg_class t ON t.oid = conrelid JOIN pg_namespace s ON s.oid = t.relnamespace
WHERE conparentid NOT IN (SELECT oid FROM keys)
""")
_SCHEMA = sa.text(f"SELECT (SELECT n.nspname {_TABLE}), current_schema()")
_NAMESAKES = sa.text("""
SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = CAST(:name AS text) AND relkind IN ('r', 'p') AND relpersistence <> 't'
  AND (pg_table_is_visible(c.oid)
       OR has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))
""")
# A policy that passes every row is proof enough, unless a restrictive one narrows it.
_TO_SEE_ALL_ROWS = sa.text(f"""
WITH t AS (SELECT c.oid, n.nspname, c.relname {_TABLE} AND row_security_active(c.oid)),
  policies AS (
    SELECT polpermissive AS permits, pg_get_expr(polqual, polrelid) = 'true' AS passes_all
    FROM pg_policy JOIN t ON polrelid = t.oid WHERE polcmd IN ('r', '*') AND EXISTS (
      SELECT FROM unnest(polroles) r
      WHERE CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END))
SELECT 'BYPASSRLS', format('ALTER ROLE %I BYPASSRLS;', user) FROM t
WHERE EXISTS (SELECT FROM policies WHERE NOT permits AND NOT passes_all)
UNION ALL
SELECT 'a policy', format('CREATE POLICY %I ON %I.%I FOR SELECT TO %I USING (true);',
                          'sheetdock_' || user, nspname, relname, user) FROM t
WHERE NOT EXISTS (SELECT FROM policies WHERE permits AND passes_all OR NOT (permits OR passes_all))
""")
_WITH_HEIRS = sa.text(f"""
SELECT c.oid {_TABLE} AND c.relkind <> 'p'
  AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
""")
# A row may miss the table's own bounds, or every partition of a level that has no default.
_PARTITION_GAPS = sa.text(f"""
WITH t AS (SELECT c.oid, {_TREE} AS tree {_TABLE} AND (c.relkind = 'p' OR c.relispartition))
SELECT 'NOT (' || pg_get_partition_constraintdef(oid) || ')' FROM t
UNION ALL
SELECT format('(%s) AND NOT (%s)', coalesce(pg_get_partition_constraintdef(partrelid), 'true'),
  coalesce((SELECT string_agg(pg_get_partition_constraintdef(inhrelid), ' OR ')
            FROM pg_inherits WHERE inhparent = partrelid), 'false'))
FROM t JOIN pg_partitioned_table ON partrelid = ANY(tree) WHERE partdefid = 0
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


def _applied(check: str, column: str) -> str:
    """Rewrite a domain's check as a check of one column."""
    return re.sub(r"('[^']*')|\bVALUE\b", lambda match: match[1] or column, check)


class PostgreSQLCatalog(Catalog):
    def resolve(self, name: TableName) -> TableName:
        """Always name the schema, since the search path may have several and may change."""
        found, current = self.connection.execute(_SCHEMA, vars(name)).one()
        is_short = name.is_short or name.schema in (None, current)
        return TableName(name.name, name.schema or found or current or "public", is_short)

    def namesakes(self, name: TableName) -> list[TableName]:
        return [TableName(name.name, s) for s in self.connection.scalars(_NAMESAKES, vars(name))]

    def facts(self, name: TableName) -> TableFacts | None:
        row = self.connection.execute(_CATALOG, vars(name)).first()
        if row is None:
            return None
        is_view, has_triggers, stamp, types, domains, partition_keys = row
        columns = {column: self.dialect.describe(column, declared) for column, declared in types}
        checks = tuple(_applied(check, self.dialect.quote(column)) for column, check in domains)
        unfit = "it is a view" if is_view else None
        return TableFacts(columns, has_triggers, unfit, stamp, checks, tuple(partition_keys))

    def more_uniques(self, name: TableName) -> list[Unique]:
        rows = self.connection.execute(_BLIND_INDEXES, vars(name))
        return [Unique(tuple(columns), tuple(parts), where) for columns, parts, where in rows]

    def hides_rows(self, name: TableName) -> bool:
        query = sa.text(f"SELECT row_security_active(c.oid) {_TABLE}")
        return bool(self.connection.scalar(query, vars(name)))

    def referrers(self, name: TableName) -> list[Reference]:
        rows = self.connection.execute(_REFERRERS, vars(name))
        return [
            Reference(TableName(t, s, bool(is_short)), tuple(a), name, tuple(b), tuple(follows))
            for t, s, is_short, a, b, follows in rows
        ]

    def grants_to_see_children(self, link: Reference, statement: str) -> list[Grant]:
        """A key that does not cascade needs no policy: the database refuses for a hidden row."""
        grants = super().grants_to_see_children(link, statement)
        if statement in link.follows:
            rows = self.connection.execute(_TO_SEE_ALL_ROWS, vars(link.child))
            grants += [Grant(*row) for row in rows]
        return grants

    def heir_of_row(self, name: TableName) -> Sql | None:
        if (oid := self.connection.scalar(_WITH_HEIRS, vars(name))) is None:
            return None
        return sa.literal_column(f"nullif({self.dialect.quote(name)}.tableoid, {oid})::regclass")

    def partition_gaps(self, name: TableName) -> list[str]:
        return list(filter(None, self.connection.scalars(_PARTITION_GAPS, vars(name))))

    def missing_grants(self, name: TableName, privileges: Sequence[str]) -> list[Grant]:
        rows = self.connection.execute(
            _MISSING_GRANTS, {**vars(name), "privileges": list(privileges)}
        )
        return [Grant(*row) for row in rows]
