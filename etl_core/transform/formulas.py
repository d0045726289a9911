"""A column's `sql`: its value in DuckDB's SQL, over the row's other columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter

import pyarrow as pa

from etl_core.model import Misplaced
from etl_core.read.types import Column
from etl_core.results.private_names import HELD_BACK, UNCOUNTED, suspect_of
from etl_core.results.rows import Rows
from etl_core.tabular import sql
from etl_core.tabular.arrays import Ints, join
from etl_core.tabular.threads import for_each
from etl_core.transform.engine import syntax
from etl_core.transform.engine.engine import over_rows
from etl_core.transform.engine.quotients import Quotients
from etl_core.transform.engine.result import Result
from etl_core.transform.expressions.values import Unevaluable, of_result
from etl_core.transform.expressions.variables import StepInputs
from etl_core.transform.steps import refuse_early_use
from etl_core.transform.steps.step import note_absent
from etl_core.transform.steps.storing import admitted, store, with_faulty
from etl_core.wording import listed


def sources_of(name: str, columns: Mapping[str, Column]) -> list[str]:
    """List the columns that a column's formula names. It names itself to mean its own cell."""
    try:
        return syntax.columns_in(syntax.parse(columns[name].sql or ""), columns)
    except sql.SqlError as error:
        raise Misplaced(_cannot_run(error), name, "sql") from None


def in_order(names: Iterable[str], columns: Mapping[str, Column]) -> list[str]:
    """List these formulas and those that they need, each after the ones that it reads."""
    needs: dict[str, list[str]] = {}
    waiting = [name for name in names if name in columns and columns[name].sql]
    for name in waiting:
        if name not in needs:
            sources = sources_of(name, columns)
            needs[name] = [other for other in sources if other != name and columns[other].sql]
            waiting += needs[name]
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = error.args[1][1:]
        message = f"the formulas of {listed(circle)} need one another"
        raise Misplaced(message, "columns", circle[0], "sql") from None


def check_formulas(no_rows: Rows, inputs: StepInputs, before_steps: Iterable[str]) -> None:
    """Raise `Misplaced` for a formula that must fail in every run."""
    columns = inputs.columns
    for name in in_order(columns, columns):
        tree = syntax.parse(columns[name].sql or "")
        refuse_early_use(sources_of(name, columns), columns)
        try:
            if syntax.changes_between_runs(tree):
                remedy = "for the time of the load, give a column from: loaded_at"
                raise Unevaluable(f"this formula would give the load another value; {remedy}")
            result, _ = _evaluate(name, no_rows, inputs)
            if not isinstance(result.values, Quotients) and pa.types.is_nested(result.values.type):
                raise Unevaluable("this formula gives a list or a struct, and not one value")
            admitted(of_result(result), name, inputs)
        except sql.SqlError as error:
            raise Misplaced(_cannot_run(error), "columns", name, "sql") from None
        except Unevaluable as fault:
            raise Misplaced(str(fault), "columns", name, "sql") from None
    for name in in_order(before_steps, columns):
        for source in sources_of(name, columns):
            if columns[source].is_set_by_a_step(source):
                message = f"a step needs {name}, so its formula cannot wait for a step's {source}"
                raise Misplaced(message, "columns", name, "sql")


def _cannot_run(error: Exception) -> str:
    return f"this formula cannot run: {sql.reason(error)}"


def apply_formulas(names: Sequence[str], rows: Rows, inputs: StepInputs) -> Rows:
    """Work out these formulas, side by side where they do not need one another."""
    columns = inputs.columns
    # An optional column that the file lacks is left alone, as the load will leave it.
    waiting = {name: sources_of(name, columns) for name in names if name in rows}
    while waiting:
        ready = [name for name in waiting if not (set(waiting[name]) - {name}) & waiting.keys()]
        results = for_each(ready, partial(_evaluate, rows=rows, inputs=inputs), len(rows))
        for name, (result, waits_for) in results.items():
            sources = waiting.pop(name)
            rows = note_absent(rows, sources, f"the formula of {name}")
            rows = hold_back(rows, name, waits_for, file=rows)
            # What is worked out from an unreadable cell is unknown, and that cell has the error.
            unknown = (waits_for >= 0) | rows.is_faulty(*sources)
            subject = f"`{' '.join(str(columns[name].sql).split())}`"
            rows = with_faulty(rows, name, unknown)
            rows = store(rows, name, of_result(result), inputs, subject, ~unknown)
    return rows


def short_windows(rows: Rows, inputs: StepInputs) -> Iterator[tuple[str, Ints]]:
    """For each formula and row, find a row in its window that has been rejected since, or -1."""
    # Rows that are held back hold back no others, or a moving average would take the whole file.
    rows = with_faulty(rows, UNCOUNTED, rows.rejected & ~rows.is_faulty(HELD_BACK))
    for name in inputs.columns:
        rows = with_faulty(rows, name, rows.is_faulty(suspect_of(name)))
    for name in in_order(inputs.columns, inputs.columns):
        unknown = rows.is_faulty(*sources_of(name, inputs.columns))
        if name in rows and syntax.looks_across_rows(syntax.parse(inputs.columns[name].sql or "")):
            _, waits_for = _evaluate(name, rows, inputs)
            yield name, waits_for
            unknown |= waits_for >= 0
        rows = with_faulty(rows, name, unknown)


def hold_back(rows: Rows, name: str, waits_for: Ints, file: Rows) -> Rows:
    """Leave out each row for which the formula's window takes in a faulty one.

    `waits_for` has that one's position among the rows of the whole `file`, or -1 for none.
    """
    if not (held := (waits_for >= 0) & ~rows.rejected).any():
        return rows
    faulty = file.places_of_faults(waits_for[held])
    cause = join("left out, because it is worked out from ", faulty, ", which has an error")
    return with_faulty(rows, HELD_BACK, held).blame(held, "left_out_together", name, cause)


def _evaluate(name: str, rows: Rows, inputs: StepInputs) -> tuple[Result, Ints]:
    types = {other: inputs.column(other) for other in inputs.columns}
    return over_rows(syntax.parse(inputs.columns[name].sql or ""), rows, types, inputs.timezone)
