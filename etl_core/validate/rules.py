"""Rules over one row: required, min, max, max_length, pattern, allowed and `checks`."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.errors import SlowPattern
from etl_core.read.types import Column
from etl_core.results.rows import Rows
from etl_core.tabular.arrays import Mask, matches, present, to_mask
from etl_core.tabular.display import as_text
from etl_core.tabular.patterns import searched
from etl_core.tabular.threads import for_each
from etl_core.wording import asking_about, counted, listed, nearest
from etl_core.write.change_set import marked_gone

_MOST_SUGGESTIONS = 200
_WIDEST = pa.decimal256(76, 38)


def apply_rules(
    rows: Rows, table: Table, timezone: str, after_skipping: bool | None = None
) -> Rows:
    """Apply them all, or just those that do or do not concern the `formulas_after_skipping`."""
    waiting = set(table.formulas_after_skipping)

    def is_due(*names: str) -> bool:
        return after_skipping in (None, bool(waiting.intersection(names)))

    def violations(name: str) -> list[tuple[Mask, str]]:
        try:
            return list(_violations(rows[name], table.columns[name]))
        except SlowPattern as error:
            rows.locate(error, name, rows[name])
            raise

    due = [name for name in table.columns if name in rows and is_due(name)]
    gone = marked_gone(table, rows)  # a delete marker need only have its key
    for name, broken in for_each(due, violations, len(rows)).items():
        column, values = table.columns[name], rows[name]
        if values.null_count and (column.required or name in table.write.needed):
            empty = ~present(values) & (name in table.write.needed or ~gone)
            rows = rows.reject(empty, "broken_rule", name, "expected a value", "a value")
        for mask, wanted in broken:
            rows = rows.reject(mask, "broken_rule", name, f"expected {wanted}", wanted)
        if column.allowed is not None:
            rows = _allowed(rows, name, column)
    if table.checks:
        from etl_core.transform.engine.syntax import columns_in  # they import sqlglot
        from etl_core.validate.checks import apply_checks

        checks = [c for c in table.checks if is_due(*columns_in(c.tree, table.columns))]
        rows = apply_checks(rows, table, checks, timezone)
    return rows


def _violations(values: pa.Array, column: Column) -> Iterator[tuple[Mask, str]]:
    for limit, beyond, words in zip(
        column.limits, (pc.less, pc.greater), ("at least", "at most"), strict=True
    ):
        if limit is not None:
            shown = as_text(pa.array([Decimal(limit) if isinstance(limit, int) else limit]))[0]
            yield to_mask(beyond(*_comparable(values, limit))), f"{words} {shown}"
    if most := getattr(column, "max_length", None):
        yield (
            to_mask(pc.greater(pc.utf8_length(values), most)),
            f"at most {counted(most, 'character')}",
        )
    if pattern := getattr(column, "pattern", None):
        yield present(values) & ~_matching(values, pattern), f"text of the form {pattern}"


def _comparable(values: pa.Array, limit: Any) -> tuple[pa.Array, pa.Scalar]:
    try:
        return values, pa.scalar(limit, values.type)
    except (pa.ArrowInvalid, OverflowError):  # the limit is finer or larger than the type
        return values.cast(_WIDEST), pa.scalar(Decimal(limit), _WIDEST)


def _matching(text: pa.Array, pattern: str) -> Mask:
    """Match a pattern: with RE2 for speed, and with Python for non-ASCII text or look-around."""
    try:
        result, rest = matches(text, pattern), ~to_mask(pc.string_is_ascii(text)) & present(text)
    except pa.ArrowInvalid:
        result, rest = np.zeros(len(text), dtype=bool), present(text)
    if rest.any():
        result[rest] = searched(text.filter(rest), pattern, full=True)
    return result


def _allowed(rows: Rows, name: str, column: Column) -> Rows:
    allowed = column.allowed_values()
    bad = present(rows[name]) & ~to_mask(pc.is_in(rows[name], allowed))
    if not bad.any():
        return rows
    words = as_text(allowed).to_pylist()
    wanted = listed(words, 12, "or")
    near, hint = suggestions(rows[name].filter(bad), words) if column.type == "text" else (None, "")
    cause = f"expected {wanted}"
    return rows.reject(bad, "broken_rule", name, cause, wanted, detail=hint, suggestions=near)


def suggestions(values: pa.Array, choices: list[str], most: int = 1) -> tuple[pa.Array, pa.Array]:
    """Return the choices nearest to each value, and a "Did you mean" about them.

    Only the first distinct values get any, since the search is slow.
    """
    first = pc.unique(values)[: max(10, min(_MOST_SUGGESTIONS, 100_000 // (len(choices) + 1)))]
    near = [nearest(value, choices, most) for value in first.to_pylist()]
    at = pc.index_in(values, first)
    hints = pa.array(map(asking_about, near), pa.string())
    return pa.array(near, pa.list_(pa.string())).take(at), hints.take(at)
