"""Finds rows in any table that refer to rows about to be deleted."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from etl_core.databases import DIGEST, Database, Reference, TableSchema, digest, everything
from etl_core.databases.table_schema import relation
from etl_core.results.problems import Problem
from etl_core.tabular.display import as_text
from etl_core.wording import counted

Leaving = Callable[[Reference], tuple[Sequence[str], pa.Array] | None]
"""For a key: the digests of the child's rows that go or are pointed elsewhere, with the columns
that those digests cover. None if the child is not being written."""


def digests_of(images: Sequence[pa.Table]) -> pa.Array:
    return pa.concat_arrays([pa.array([], pa.string()), *(as_text(i[DIGEST]) for i in images)])


def blocked_deletes(
    database: Database,
    schema: TableSchema,
    deleted: Sequence[pa.Table],
    link: Reference,
    leaving: Leaving,
) -> list[Problem]:
    """Report rows that `link` refers to: deleting them would fail, or cascade unseen."""
    if grants := database.catalog.missing_grants(link.child, ["SELECT"]):
        message = (
            f"{link.child} refers to {schema.name}, and the database account may not look "
            f"whether it needs the rows to be deleted. An owner can run: {grants[0].statement}"
        )
    elif count := sum(_count(database, schema, rows, link, leaving) for rows in deleted):
        message = (
            f"{counted(count, 'row')} of {link.child} still {'refers' if count == 1 else 'refer'} "
            f"to rows of {schema.name} that would be deleted. Remove or change those first."
        )
        if leaving(link) is None and database.catalog.referrers_freed_by_commit(schema.name):
            message += " This database cannot delete a parent and its children in one load."
    else:
        return []
    table, column, child = str(schema.name), link.parent_columns[0], str(link.child)
    return [Problem("blocked_delete", message, table=table, column=column, received=child)]


def _count(
    database: Database, schema: TableSchema, rows: pa.Table, link: Reference, leaving: Leaving
) -> int:
    keys = list(link.parent_columns)
    if not len(rows) or not set(keys) <= set(rows.column_names):
        return 0
    going = leaving(link)
    child = relation(link.child, dict.fromkeys([*link.columns, *(going[0] if going else ())]))
    staged = database.rows.stage([schema[name] for name in keys], rows.select(keys), keys)
    same = [
        child.c[column] == staged.c[name] for column, name in zip(link.columns, keys, strict=True)
    ]
    if going is None:
        return database.rows.count(everything(child).where(*same))
    children = database.rows.fetch(
        sa.select(digest(database, child, going[0]).label(DIGEST)).where(*same)
    )
    return len(children) - (pc.sum(pc.is_in(as_text(children[DIGEST]), going[1])).as_py() or 0)
