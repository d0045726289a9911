"""The rows that a load writes, staged as they would stand in the table, to try SQL on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import sqlalchemy as sa

from etl_core.databases.dialect import Sql
from etl_core.databases.target import ROW
from etl_core.tabular.arrays import Ints
from etl_core.write.apply import overlaid
from etl_core.write.change_set import ChangeSet
from etl_core.write.compare import TableContext

_LITERAL = r"('([^']|'')*'|-?[\d.]+|true|false)"
_CONSTANT = re.compile(
    rf"\(?{_LITERAL}\)?(::[\w .\"]+)?|CAST\({_LITERAL} AS [\w(), ]+\)", re.IGNORECASE
)


@dataclass(frozen=True)
class Prospect:
    """Rows as they would stand in the table, in as many columns as are known."""

    positions: Ints
    values: pa.Table
    changed: frozenset[str] | None
    """For updates, the columns that are set."""


def _prospects(change: ChangeSet) -> Iterator[Prospect]:
    yield from (Prospect(*part, None) for part in change.to_insert)
    old, new = change.to_update
    if len(old) and not change.keeps_history:
        yield Prospect(new.positions, overlaid(old, new.values), frozenset(new.values.column_names))


def staged_rows_after_write(
    context: TableContext, change: ChangeSet, names: Sequence[str]
) -> list[sa.Subquery]:
    """The prospects that these columns matter to and are known for, under the table's own name."""
    schema, found = change.target.schema, []
    for prospect in _prospects(change):
        others = [schema[name] for name in names if name not in prospect.values.column_names]
        known = all(
            not (c.is_identity or c.computed) and _CONSTANT.fullmatch(c.default or "0")
            for c in others
        )
        if not known or (prospect.changed is not None and prospect.changed.isdisjoint(names)):
            continue
        empty = pa.nulls(len(prospect.positions), pa.string())
        values = {
            name: empty if schema[name] in others else prospect.values[name] for name in names
        }
        columns = [
            *(schema[name] for name in names),
            context.database.dialect.new_column(ROW, "integer"),
        ]
        staged = context.database.rows.stage(
            columns, pa.table({**values, ROW: prospect.positions}), names[:1]
        )
        defaults = {
            c.name: sa.func.coalesce(staged.c[c.name], as_sql(c.default))
            for c in others
            if c.default
        }
        selected = [defaults.get(name, staged.c[name]).label(name) for name in staged.c.keys()]  # noqa: SIM118
        found.append(sa.select(*selected).subquery(schema.name.name))
    return found


def as_sql(text: str) -> Sql:
    return sa.literal_column(f"({text})")
