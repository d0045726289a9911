"""A table's `checks`: conditions over a row, or over a window of rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from etl_core.config.jobs import Table
from etl_core.config.jobs.check import Check
from etl_core.results.private_names import suspect_of
from etl_core.results.rows import BrokenGroups, Rows
from etl_core.tabular.arrays import Mask, flags_at, join, to_mask
from etl_core.tabular.threads import for_each
from etl_core.transform.engine import syntax
from etl_core.transform.engine.result import Result
from etl_core.transform.steps.storing import with_faulty
from etl_core.write.change_set import marked_gone

_WITHOUT_SKIPPED = "left out, because without the rows that are skipped it would fail a check: "


def apply_checks(rows: Rows, table: Table, checks: Sequence[Check], timezone: str) -> Rows:
    """Each check sees all of the rows, so that one fault does not make a gap for the next."""
    exempt = marked_gone(table, rows)
    evaluate = partial(Check.evaluate, rows=rows, columns=table.columns, timezone=timezone)
    for check, (result, waits_for) in for_each(checks, evaluate, len(rows)).items():
        names = syntax.columns_in(check.tree, table.columns)
        at = np.flatnonzero((_is_false(result) | result.failed) & ~rows.is_faulty(*names) & ~exempt)
        if not len(at):
            continue
        field, cause = _field(check, table), _cause(check)
        advice = (
            " It reads ",
            rows.places_of_faults(waits_for[at]),
            ", which has an error, so mend that first.",
        )
        detail = pc.binary_join_element_wise(*advice, "").fill_null("")
        if result.failures is not None:
            why = pc.binary_join_element_wise(" It ", result.failures.take(at), ".", "")
            detail = join(detail, why)
        if check.level == "warning":
            found = rows.in_own_rows.problems(at, "broken_rule", field, cause, detail=detail)
            rows = replace(rows, notices=rows.notices + found)
        else:
            failed = flags_at(at, len(rows))
            rows = rows.blame(failed, "broken_rule", field, cause, detail)
            for name in syntax.columns_in(syntax.without_partitions(check.tree), table.columns):
                rows = with_faulty(rows, suspect_of(name), failed)
    return rows


def broken_groups(rows: Rows, table: Table, timezone: str) -> BrokenGroups:
    """Find the rows that pass a check on groups only together with a rejected row."""
    for check in _about_groups(table):
        passes = ~_is_false(check.evaluate(rows, table.columns, timezone)[0])
        staying = np.flatnonzero(~(rows.rejected & passes))
        if len(staying) < len(rows):
            without, _ = check.evaluate(rows.take(staying), table.columns, timezone)
            fails = flags_at(staying[_is_false(without)], len(rows))
            yield fails & passes, _field(check, table), _cause(check)


def recheck_groups(rows: Rows, table: Table, timezone: str) -> Rows:
    """Make a check on groups hold still, once some of the rows that it saw have been skipped."""
    for check in _about_groups(table):
        fails = _is_false(check.evaluate(rows, table.columns, timezone)[0])
        left_out = fails & ~marked_gone(table, rows) & ~rows.rejected
        cause = _WITHOUT_SKIPPED + _cause(check)
        rows = rows.blame(left_out, "left_out_together", _field(check, table), cause)
    return rows


def _about_groups(table: Table) -> list[Check]:
    return [c for c in table.checks if c.level == "error" and syntax.is_about_groups(c.tree)]


def _is_false(result: Result) -> Mask:
    return to_mask(pc.equal(result.values, False))


def _cause(check: Check) -> str:
    return (check.message or f"expected {' '.join(check.expression.split())}").rstrip(".")


def _field(check: Check, table: Table) -> str | None:
    """Choose the column whose cell an error points at."""
    names = syntax.columns_in(check.tree, table.columns)
    return min(names, key=lambda name: not table.columns[name].in_file, default=None)
