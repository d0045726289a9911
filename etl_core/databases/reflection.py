"""Reads a live table's structure."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from etl_core.databases.declared import HOLDS
from etl_core.databases.table_schema import (
    Reference,
    TableName,
    TableSchema,
    TargetColumn,
    Unique,
    spelt_like,
)

_SYSTEM_SCHEMAS = re.compile(r"(.*\.)?(information_schema|performance_schema|mysql|sys|pg_\w+)")


@dataclass(frozen=True)
class TableFacts:
    """What a database says of a table beyond SQLAlchemy's reflection. It is quick to ask for."""

    columns: Mapping[str, TargetColumn] = field(default_factory=dict)
    """In the table's order."""
    has_triggers: bool = False
    unfit: str | None = None
    stamp: str | None = None
    """Changes whenever the structure does, so that the slow reflection can be kept."""
    checks: tuple[str, ...] = ()
    """Those that belong to a column or its type."""
    partition_keys: tuple[str, ...] = ()
    """The names of the copies that a foreign key has for each partition of its parent."""
    rolls_back: bool = True


@contextmanager
def _inspector(connection: sa.Connection) -> Iterator[sa.Inspector]:
    with warnings.catch_warnings():
        # It warns of types that it does not know, which are taken from the catalog anyway.
        warnings.simplefilter("ignore")
        yield sa.inspect(connection)


def reflect(connection: sa.Connection, name: TableName, facts: TableFacts) -> TableSchema:
    with _inspector(connection) as inspector:
        where = (name.name, name.schema)
        seen = inspector.get_columns(*where)
        columns = list(map(_column, facts.columns.values(), seen))
        # SQLAlchemy leaves a backtick in a MySQL name doubled.
        names = {column["name"]: actual for column, actual in zip(seen, facts.columns, strict=True)}
        key = tuple(names[n] for n in inspector.get_pk_constraint(*where)["constrained_columns"])
        uniques = [Unique(key)] if key else []
        constraints = _if_known(inspector.get_unique_constraints, where)
        indexes = [index for index in inspector.get_indexes(*where) if index["unique"]]
        uniques += [_unique(unique, names) for unique in (*constraints, *indexes)]
        uniques += filter(None, map(_among_nulls, (*constraints, *indexes)))
        checks = [check["sqltext"] for check in _if_known(inspector.get_check_constraints, where)]
        keys = [
            k for k in inspector.get_foreign_keys(*where) if k["name"] not in facts.partition_keys
        ]
        links = [_reference(inspector, name, key) for key in keys]
    checks = list(dict.fromkeys([*checks, *facts.checks]))
    uniques = list(dict.fromkeys(uniques))
    parts = (tuple(columns), key, tuple(uniques), tuple(links), tuple(checks))
    return TableSchema(name, *parts, facts.has_triggers, facts.unfit)


def _if_known(method: Any, where: tuple[str, str | None]) -> list[Any]:
    try:
        return list(method(*where))
    except NotImplementedError:
        return []


def _column(column: TargetColumn, seen: Mapping[str, Any]) -> TargetColumn:
    base = seen["type"]
    while hasattr(base, "data_type"):  # a domain
        base = base.data_type
    if isinstance(base, sa.Enum):
        column = replace(column, kind="text", holds=HOLDS["text"], labels=tuple(base.enums))
    identity = seen.get("identity")
    default = None if str(seen["default"]).upper() in ("NONE", "NULL") else seen["default"]
    computed = column.computed or "computed" in seen
    return replace(
        column,
        nullable=column.nullable and seen["nullable"],
        default=column.default or default,
        is_identity=column.is_identity or identity is not None or seen.get("autoincrement") is True,
        fixed=computed or bool(identity and identity.get("always", True)),
        computed=computed,
    )


def _unique(index: Mapping[str, Any], names: Mapping[str, str]) -> Unique:
    options = index.get("dialect_options", {})
    where = next((str(v) for key, v in options.items() if key.endswith("_where")), None)
    columns = tuple(names.get(n) or spelt_like(n, names) or n for n in index["column_names"] if n)
    # DuckDB gives each expression as a string literal.
    parts = [re.sub(r"^'(.*)'$", r"\1", part) for part in index.get("expressions", ())]
    return Unique(columns, tuple(part.replace("\\'", "'") for part in parts), where)


def _among_nulls(index: Mapping[str, Any]) -> Unique | None:
    """NULLS NOT DISTINCT, as a second key over just the rows that have a null."""
    plain = _unique(index, {})
    if plain.expressions or not index.get("dialect_options", {}).get(
        "postgresql_nulls_not_distinct"
    ):
        return None
    quoted = ['"' + name.replace('"', '""') + '"' for name in plain.columns]
    where = f"({plain.where or 'true'}) AND ({' OR '.join(f'{q} IS NULL' for q in quoted)})"
    return Unique(plain.columns, (f"CAST(ROW({', '.join(quoted)}) AS text)",), where)


def _reference(inspector: sa.Inspector, child: TableName, key: Mapping[str, Any]) -> Reference:
    parent = TableName(key["referred_table"], key["referred_schema"])
    if inspector.dialect.name == "duckdb":  # whose keys never leave their schema
        parent = replace(parent, schema=child.schema)
    columns, parent_columns = tuple(key["constrained_columns"]), tuple(key["referred_columns"])
    return Reference(child, columns, _plain(inspector, parent), parent_columns)


def _plain(inspector: sa.Inspector, name: TableName) -> TableName:
    return TableName(name.name) if name.schema == inspector.default_schema_name else name


def references_from(rows: Iterable[tuple[Any, ...]]) -> list[Reference]:
    """Gather foreign keys from rows of child, parent, key's name, column and parent's column.

    A row may end with the key's ON UPDATE rule.
    """
    keys: dict[tuple[Any, ...], list[tuple[str, str]]] = {}
    for child, parent, key, column, parent_column, *rule in rows:
        is_refused = rule in (["NO ACTION"], ["RESTRICT"])
        follows = ("DELETE",) if is_refused else ("DELETE", "UPDATE")
        keys.setdefault((child, parent, key, follows), []).append((column, parent_column))
    return [
        Reference(child, tuple(a for a, _ in pairs), parent, tuple(b for _, b in pairs), follows)
        for (child, parent, _, follows), pairs in keys.items()
    ]


def all_references(connection: sa.Connection) -> list[Reference]:
    """Every foreign key that the account can see."""
    references = []
    with _inspector(connection) as inspector:
        for schema in inspector.get_schema_names():
            if not _SYSTEM_SCHEMAS.fullmatch(schema):
                for (_, table), keys in inspector.get_multi_foreign_keys(schema).items():
                    child = _plain(inspector, TableName(table, schema))
                    references += [_reference(inspector, child, key) for key in keys]
    return references


def table_names(connection: sa.Connection, schema: str | None) -> list[str]:
    with _inspector(connection) as inspector:
        if schema is not None and not inspector.has_schema(schema):
            return []
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)


def has_schema(connection: sa.Connection, schema: str) -> bool:
    with _inspector(connection) as inspector:
        return inspector.has_schema(schema)
