"""DuckDB's SQL as sqlglot's tree, and what can be told from the tree alone."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import sqlglot
from sqlglot import exp

from etl_core.tabular import sql

Tree = exp.Expr
_OPENING, _CLOSING = "(\n", "\n)"  # on their own lines, so that a comment cannot hide the last
_CLOCK_OR_CHANCE = re.compile(
    r"now|(get_)?current_(local)?time(stamp)?|transaction_timestamp|uuidv\d"
)


@lru_cache(maxsize=1024)
def parse(text: str) -> Tree:
    """Parse one expression, or raise `SqlError`. The tree is shared, so do not change it."""
    try:
        return sqlglot.parse_one(_OPENING + text + _CLOSING, read="duckdb", into=exp.Condition)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        near = "".join(fault["highlight"] or "" for fault in getattr(error, "errors", [])[:1])
        place = f' at "{near}"' if near.strip("()") else ""
        raise sql.SqlError(f"it is not one expression in SQL{place}") from None


def as_sql(tree: Tree) -> str:
    return tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def verbatim(text: str) -> Tree:
    """Make a leaf of SQL that is already written."""
    return exp.Var(this=text)


def with_operands(template: str, *operands: Tree) -> Tree:
    """Put operands in the place of :a, :b and :c."""
    named = {name: exp.paren(tree, copy=False) for name, tree in zip("abc", operands, strict=False)}
    return exp.replace_placeholders(parse(template), **named)


def depth_of(tree: Tree) -> int:
    return 1 + max(map(depth_of, tree.iter_expressions()), default=0)


def columns_in(tree: Tree, names: Iterable[str]) -> list[str]:
    """List the columns that an expression names, in its own order."""
    by_lower_case = {name.lower(): name for name in names}
    if any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star, exp.Columns)):
        return list(by_lower_case.values())
    words = (word.name.lower() for word in tree.find_all(exp.Identifier, bfs=False))
    return list(dict.fromkeys(by_lower_case[word] for word in words if word in by_lower_case))


def with_column_renamed(text: str, old: str, new: str) -> str:
    """Rename a column in an expression, and leave the rest to the letter."""
    bare = _with_column_replaced(text, old, exp.to_identifier(new))
    # Some names need quotes only in some places: `interval - 1` is a length of time.
    with suppress(sql.SqlError):
        if len(_column_words(bare)) == len(_column_words(text)):
            return bare
    return _with_column_replaced(text, old, exp.to_identifier(new, quoted=True))


def _column_words(text: str) -> list[Tree]:
    return [column.this for column in parse(text).find_all(exp.Column)]


def _with_column_replaced(text: str, old: str, new: Tree) -> str:
    words = [word for word in _column_words(text) if word.name.lower() == old.lower()]
    for word in sorted(words, key=lambda word: word.meta["start"], reverse=True):
        first, last = (word.meta[end] - len(_OPENING) for end in ("start", "end"))
        text = text[:first] + as_sql(new) + text[last + 1 :]
    return text


def can_fail(tree: Tree) -> bool:
    """Tell whether there is more in an expression than comparisons and logic."""
    parts = tree.find_all(exp.Func, exp.Div, exp.Mod, exp.IntDiv)
    return any(not isinstance(part, exp.Connector) for part in parts)


def looks_across_rows(tree: Tree) -> bool:
    return tree.find(exp.Window, exp.Select) is not None


def is_about_groups(tree: Tree) -> bool:
    """Tell whether an expression has windows, and each of them sums up a whole partition."""
    windows = list(tree.find_all(exp.Window))
    return bool(windows) and all(
        not (window.args.get("order") or window.args.get("spec") or needs_order(window))
        for window in windows
    )


def without_partitions(tree: Tree) -> Tree:
    tree = tree.copy()
    for window in tree.find_all(exp.Window):
        window.set("partition_by", None)
    return tree


def function_of(window: exp.Window) -> Tree:
    """Return a window's function, without any FILTER or IGNORE NULLS around it."""
    function: Tree = window.this
    while isinstance(function, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        function = function.this
    return function


def needs_order(window: exp.Window) -> bool:
    """Tell whether a window's result depends on the order of rows that its ORDER BY leaves tied."""
    frame = window.args.get("spec")
    by_position = isinstance(function_of(window), exp.RowNumber | exp.Lag | exp.Lead | exp.Ntile)
    return by_position or bool(frame and frame.text("kind").upper() == "ROWS")


def changes_between_runs(tree: Tree) -> bool:
    changing = (exp.CurrentTimestamp, exp.CurrentTime, exp.Localtime, exp.Localtimestamp)
    calls = (call.name.lower() for call in tree.find_all(exp.Anonymous))
    is_clock_or_chance = any(map(_CLOCK_OR_CHANCE.fullmatch, calls))
    return is_clock_or_chance or tree.find(*changing, exp.Rand, exp.Uuid) is not None
