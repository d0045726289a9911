"""Leaves out the rows that depend on a rejected one, by a formula's window or a check on groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from etl_core.config.jobs import Table
from etl_core.results.rows import BrokenGroups, Rows
from etl_core.tabular.arrays import Ints, Mask, flags_at
from etl_core.transform.steps import StepInputs

_CAUSE = "left out, because without the rows that have errors it would fail a check: "


@dataclass
class DependentRows:
    table: Table
    timezone: str
    checked: Rows
    """The file's rows after the rules, including those that an earlier run has loaded."""
    unchecked: Rows
    """The rows as the formulas saw them, in which a lookup still has its name."""
    broken_in_schema: Callable[[Rows], BrokenGroups]
    _rejected_before: int = 0

    def leave_out(self, rows: Rows) -> Rows:
        """Go one step from the rejected rows. The caller repeats it until it rejects no more."""
        rejected = int(rows.rejected.sum())
        if rejected == self._rejected_before or not self.table.looks_across_rows:
            return rows
        self._rejected_before = rejected
        at = rows.positions_in(self.checked)
        if any(column.sql for column in self.table.columns.values()):
            from etl_core.transform.formulas import hold_back, short_windows  # it imports sqlglot

            inputs = StepInputs.of_columns(self.table.columns, self.timezone)
            file = self._whole_file(rows, at).with_values_of(self.unchecked)
            for name, waits_for in short_windows(file, inputs):
                rows = hold_back(rows, name, waits_for[at], file)
        for mask, column, words in self._broken_groups(self._whole_file(rows, at)):
            left_out = mask[at] & ~rows.rejected
            rows = rows.blame(left_out, "left_out_together", column, _CAUSE + words)
        return rows

    def _broken_groups(self, file: Rows) -> BrokenGroups:
        if self.table.checks:
            from etl_core.validate.checks import broken_groups  # it imports sqlglot

            yield from broken_groups(file, self.table, self.timezone)
        yield from self.broken_in_schema(file)

    def _whole_file(self, rows: Rows, at: Ints) -> Rows:
        """Return `checked` with the faults of `rows`, which stand at these positions in it."""

        def widened(mask: Mask) -> Mask:
            return flags_at(at[mask], len(self.checked))

        faulty = {name: widened(mask) for name, mask in rows.faulty.items()}
        return replace(self.checked, rejected=widened(rows.rejected), faulty=faulty)
