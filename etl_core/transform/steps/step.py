"""What every step has, and the state that a table's steps share."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from etl_core.model import Misplaced, Model
from etl_core.results.report import Branch
from etl_core.results.rows import Rows
from etl_core.transform.expressions.evaluation import Evaluation
from etl_core.transform.expressions.values import Operand, Unevaluable, Unknown
from etl_core.transform.expressions.variables import Scope, Variables

if TYPE_CHECKING:
    from etl_core.transform.steps.entry import Entry

MOST_RUNS = 10_000


class Halted(Exception):
    """Ends a table's steps and stops the load. It keeps what the steps had found so far."""

    def __init__(self, message: str, rows: Rows) -> None:
        super().__init__(message)
        self.rows = rows


@dataclass(frozen=True)
class Context:
    scope: Scope
    bound: Mapping[str, "Operand | None"] = field(default_factory=dict)
    branches: list[Branch] = field(default_factory=list)
    assigned: set[str] = field(default_factory=set)
    """The columns that the steps checked so far can set."""
    runs: Iterator[int] = field(default_factory=itertools.count)

    def variables(self, rows: Rows) -> Variables:
        return Variables(rows, self.scope, self.bound)

    def evaluation(self, expression: str, rows: Rows) -> Evaluation:
        return Evaluation(expression, self.variables(rows))


class Step(Model):
    def check(self, rows: Rows, context: Context) -> None:
        """Raises `Misplaced` for what must fail in every run. `rows` has columns, but no rows."""

    def run(self, rows: Rows, context: Context) -> Rows:
        """Raises `Halted`, or `Unevaluable` where the step as a whole cannot be done."""
        raise NotImplementedError


@contextmanager
def setting(*location: int | str) -> Iterator[None]:
    """Places a fault at its key in the job file. What only a run can tell is left to the run."""
    try:
        yield
    except Unknown:
        return
    except (Unevaluable, Misplaced) as fault:
        raise Misplaced(str(fault), *location, *getattr(fault, "location", ())) from None


def check_all(entries: Sequence["Entry"], rows: Rows, context: Context) -> None:
    for position, entry in enumerate(entries):
        with setting("steps", position, entry.name):
            entry.step.check(rows, context)


def run_all(entries: Sequence["Entry"], rows: Rows, context: Context) -> Rows:
    for entry in entries:
        try:
            count_run(context)
            rows = entry.step.run(rows, context)
        except Unevaluable as fault:
            message = f"The {entry.name} step of {rows.table} cannot run: {sentence(fault)}"
            raise Halted(message, rows) from None
    return rows


def count_run(context: Context) -> None:
    if next(context.runs) >= MOST_RUNS:
        raise Unevaluable(f"steps would run over {MOST_RUNS:,} times; loop over fewer values")


def sentence(fault: Exception) -> str:
    return str(fault) if str(fault).endswith((".", "?")) else f"{fault}."


def note_absent(rows: Rows, columns: Sequence[str], step: str) -> Rows:
    for name in columns:
        if name not in rows:
            message = f"The file has no column {name}, so {step} takes it as empty in every row."
            rows = rows.note("missing_column", message)
    return rows
