"""Steps that reshape a table's parsed rows before its rules apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from etl_core.model import Misplaced
from etl_core.read.types import Column
from etl_core.results.problems import Problem, Problems
from etl_core.results.report import Branch
from etl_core.results.rows import Rows
from etl_core.transform.expressions.variables import Scope
from etl_core.transform.steps.entry import Entry as AnyStep
from etl_core.transform.steps.step import Context, Halted, check_all, run_all

__all__ = ["AnyStep", "Scope", "Stepped", "check_steps", "run_steps"]


@dataclass(frozen=True)
class Stepped:
    rows: Rows
    branches: tuple[Branch, ...] = ()
    halts: Problems = field(default_factory=Problems)


def check_steps(steps: Sequence[AnyStep], columns: Mapping[str, Column]) -> None:
    """Raises `Misplaced`, located from the table. Columns that are inferred wait for the run."""
    context = Context(Scope(columns, {}, {}, {}, "UTC"))
    if steps and columns:
        none = np.zeros(0, dtype=np.int64)
        check_all(steps, Rows("", pa.table({}), (), none, none, none > 0), context)
    for name, column in columns.items():
        if column.computed and name not in context.assigned:
            message = f'"{name}" is computed, but no step sets it; assign it in a calculate step'
            raise Misplaced(message, "columns", name, "computed")


def run_steps(steps: Sequence[AnyStep], rows: Rows, scope: Scope) -> Stepped:
    if not steps:
        return Stepped(rows)
    context, halts = Context(scope), Problems()
    try:
        rows = run_all(steps, rows, context)
    except Halted as halt:
        rows, halts = halt.rows, Problems.of([Problem("guard", str(halt), table=rows.table)])
    return Stepped(rows, tuple(context.branches), halts)
