"""Holds a copy of a table's rows against a schema, and places each failure at its cell."""

import copy
import decimal
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pandera
from pandera.api.base.checks import CheckResult
from pandera.api.dataframe.model import MODEL_CACHE
from pandera.backends.utils import convert_uniquesettings
from pandera.config import config_context
from pandera.engines.pandas_engine import PydanticModel
from pandera.errors import SchemaError, SchemaErrors, SchemaWarning
from pandera.errors import SchemaErrorReason as Reason

from etl_core.config.jobs import Table
from etl_core.results.private_names import names_of
from etl_core.results.problems import Problem
from etl_core.results.rows import BrokenGroups, Rows
from etl_core.tabular.arrays import Ints, Mask, flags_at
from etl_core.tabular.display import as_text
from etl_core.validate.duplicates import one_of_each
from etl_core.validate.schemas.causes import cause_of
from etl_core.validate.schemas.frame import ROW, as_the_job_types, frame_and_schema
from etl_core.wording import listed
from etl_core.write.change_set import marked_gone

_EXACT_DIGITS = 100
_WITHOUT_ERRORS = " That is without the rows that have errors, so mend those."


def schemas_among(names: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in names.items()
        if isinstance(value, pandera.DataFrameSchema)
        or (isinstance(value, type) and pandera.DataFrameModel in value.__mro__[1:])
    }


def as_schema(value: Any) -> Any:
    return value if isinstance(value, pandera.DataFrameSchema) else value.to_schema()


def forget(modules: Collection[ModuleType]) -> None:
    """Take back what these modules registered, since pandera refuses a check's name twice."""
    names = {module.__name__ for module in modules}
    for name in list(pandera.Check.REGISTERED_CUSTOM_CHECKS):
        if any(getattr(vars(module).get(name), "__module__", "") in names for module in modules):
            del pandera.Check.REGISTERED_CUSTOM_CHECKS[name]
    for key in [key for key in list(MODEL_CACHE) if key[0].__module__ in names]:
        del MODEL_CACHE[key]


def apply_schema(
    rows: Rows, table: Table, schema: Any, timezone: str
) -> tuple[Rows, list[Problem]]:
    """Reject the rows that fail, and return the failures that have no row, which halt."""
    judge = _judged(rows, table, schema, timezone)
    return judge.rows, list(dict.fromkeys(judge.halts))


def broken_groups(
    rows: Rows, table: Table, schema: Any, timezone: str
) -> tuple[BrokenGroups, list[Problem]]:
    """Find what fails only now that more rows are rejected, such as the rest of an entry.

    A check that still fails without those rows too is about a sequence, as one for gaps is. It is
    passed over, or each row that it took would cost the next.
    """
    judge, broken = _judged(rows, table, schema, timezone), []
    for check, mask in judge.failures.items():
        rest = replace(rows, rejected=rows.rejected | mask)
        if check not in _judged(rest, table, schema, timezone).failures:
            broken.append((mask, *check))
    halts = dict.fromkeys(judge.halts)
    return broken, [replace(halt, message=halt.message + _WITHOUT_ERRORS) for halt in halts]


def _judged(rows: Rows, table: Table, schema: Any, timezone: str) -> "_Judge":
    at = np.flatnonzero(~rows.rejected & ~marked_gone(table, rows))
    if not len(at):
        return _Judge(rows, table)
    values = {
        name: as_the_job_types(rows[name].take(at), column, timezone)
        for name, column in table.columns.items()
        if name in rows
    }
    judge = _Judge(rows, table)
    errors = judge.run(*frame_and_schema(values, at, schema, timezone))
    if uncoerced := [error for error in errors if judge.has_rows(error)]:
        # A cell that cannot be coerced has kept its whole column from being judged.
        judge = _Judge(rows, table)
        for error in uncoerced:
            judge.reject_uncoerced(error)
        return _judged(judge.rows, table, schema, timezone)
    for error in errors:
        judge.halt_for(error)
    return judge


@dataclass
class _Judge:
    rows: Rows
    table: Table
    halts: list[Problem] = field(default_factory=list)
    failures: dict[tuple[str | None, str], Mask] = field(default_factory=dict)
    """The rows that each check has rejected, by its column and its words."""
    _knows_rows: bool = True

    def run(self, frame: pd.DataFrame, schema: Any) -> list[SchemaError]:
        """Validate. The checks report to `_record`, and pandera's other errors are returned."""
        for column in schema.columns.values():
            has_value = pandera.Check(pd.notna, ignore_na=False, error="expected a value")
            checks = [] if column.nullable else [has_value]
            checks += [_unique(column, [column.name])] if column.unique else []
            column.checks = [self._watched(check) for check in (*checks, *column.checks)]
            column.nullable, column.unique = True, False
        keys = schema.unique or []
        keys = keys if any(isinstance(key, list) for key in keys) else [keys]
        checks = [
            _unique(schema, known) for key in keys if (known := [n for n in key if n in frame])
        ]
        schema.checks, schema.unique = [self._watched(c) for c in (*checks, *schema.checks)], None
        errors = []
        with (
            warnings.catch_warnings(record=True, action="always", category=SchemaWarning) as said,
            config_context(validation_enabled=True, validation_depth="SCHEMA_AND_DATA"),
            decimal.localcontext(prec=_EXACT_DIGITS),
        ):
            try:
                schema.validate(frame, lazy=True)
            except SchemaErrors as failed:
                errors, self._knows_rows = failed.schema_errors, failed.data.index.name == ROW
        for warning in (one for one in said if issubclass(one.category, SchemaWarning)):
            self.rows = self.rows.note("broken_rule", f"The schema warns: {warning.message}.")
        return errors

    def _watched(self, check: Any) -> Any:
        """Copy a check so that its output comes here, and pandera takes it to have passed.

        Pandera's own list of failure cases is made cell by cell, is cut short by `n_failure_cases`,
        and lacks both empty cells and warnings.
        """

        def record(checked: Any, output: Any) -> CheckResult:
            self._record(check, checked, output)
            return CheckResult(True, True, checked, None)

        def backend(own: Any, checked: Any) -> Any:
            made = check.get_backend(checked)(own)
            made.postprocess = record
            return made

        watched = copy.copy(check)
        watched.get_backend = lambda checked: partial(backend, checked=checked)
        return watched

    def _record(self, check: Any, checked: Any, output: Any) -> None:
        is_cell = isinstance(checked, pd.Series)
        if isinstance(output, pd.DataFrame):  # a row's error goes to its first cell that fails
            output = (output | checked.isna() if check.ignore_na else output).fillna(False)
            good, so_far = output.astype(bool), pd.Series(True, output.index)
            for name in good:
                self._record(check, checked, (good[name] | ~so_far).rename(name))
                so_far &= good[name]
            return
        if isinstance(output, np.ndarray) and output.shape == (len(checked),):
            output = pd.Series(output, getattr(checked, "index", None))
        if isinstance(output, pd.Series):
            failed = ~output.fillna(False).to_numpy(bool)
        elif isinstance(output, bool | np.bool_):
            failed = np.array([not output])
        else:
            raise TypeError(f"a check must give true or false, not {type(output).__name__}")
        if not failed.any():
            return
        column = checked.name if is_cell else getattr(output, "name", None)
        column, cause = (column if column in self.table.columns else None), cause_of(check)
        if (labels := _row_labels(checked, output)) is not None:
            self._fail(labels[failed], column, cause, is_cell, check.raise_warning)
            return
        subject = f"The column {column}" if is_cell and column else "The file"
        message = f"{subject} breaks a rule for {self.table.table} as a whole: {cause}."
        if isinstance(output, pd.Series) and output.index.name in self.table.columns:
            message += f" See {output.index.name} {listed(output.index[failed].tolist())}."
        if check.raise_warning:
            self.rows = self.rows.note("broken_rule", message)
        else:
            self.halts.append(Problem("broken_rule", message, table=self.table.table))

    def _fail(self, at: Ints, column: str | None, cause: str, is_cell: bool, warns: bool) -> None:
        rows, mask = self.rows, flags_at(at, len(self.rows))
        at, words = np.flatnonzero(mask), dict[str, Any]()
        if is_cell := is_cell and column in self.table.columns and str(column) in rows:
            given = rows[names_of(str(column)) if names_of(str(column)) in rows else str(column)]
            wanted = cause.removeprefix("expected ")
            words = {"received": as_text(given.take(at))}
            words |= {"link": "which breaks a rule: "} if wanted == cause else {"expected": wanted}
        if warns:
            placed = rows if is_cell else rows.in_own_rows
            notices = placed.problems(at, "broken_rule", column, cause, **words)
            self.rows = replace(rows, notices=rows.notices + notices)
            return
        self.failures[column, cause] = mask | self.failures.get((column, cause), False)
        if is_cell:
            self.rows = rows.reject(mask, "broken_rule", column, cause, **words)
        else:
            self.rows = rows.blame(mask, "broken_rule", column, cause)

    def has_rows(self, error: SchemaError) -> bool:
        """Whether an error names the cells that could not be coerced."""
        cases = error.failure_cases
        if error.reason_code != Reason.DATATYPE_COERCION or not isinstance(cases, pd.DataFrame):
            return False
        is_of_cells = isinstance(error.schema, pandera.Column | pandera.DataFrameSchema)
        return is_of_cells and self._knows_rows and "index" in cases and len(cases) > 0

    def reject_uncoerced(self, error: SchemaError) -> None:
        wanted, name = error.schema.dtype, error.schema.name
        categories = getattr(wanted, "categories", None)
        what = listed(list(categories), 12, "or") if categories else f"a value of type {wanted}"
        if isinstance(wanted, PydanticModel):
            what = f"a row that follows the rules of {wanted.type.__name__}"
        cases = error.failure_cases  # which may list empty cells that would pass by themselves
        filled = cases.dropna(subset="failure_case")
        at = (filled if len(filled) else cases)["index"].to_numpy(np.int64)
        self._fail(
            at, name if name in self.table.columns else None, f"expected {what}", True, False
        )

    def halt_for(self, error: SchemaError) -> None:
        case, name = error.failure_cases, error.schema.name
        is_missing = error.reason_code == Reason.COLUMN_NOT_IN_DATAFRAME
        if is_missing and case in self.table.columns and case not in self.rows:
            header = self.table.header(case)
            message = f'The rules for {self.table.table} need the column "{header}". Add it.'
            self.halts.append(Problem("missing_column", message, table=self.table.table))
            return
        match error.reason_code:
            case Reason.COLUMN_NOT_IN_DATAFRAME:
                why = f'needs a column "{case}", which the job does not have'
            case Reason.COLUMN_NOT_IN_SCHEMA:
                why = f'is strict, and does not have the job\'s column "{case}"'
            case Reason.WRONG_DATATYPE | Reason.DATATYPE_COERCION if name in self.table.columns:
                kind = self.table.columns[name].type
                why = f'needs "{name}" to be {error.schema.dtype}, but the job reads it as {kind}'
            case Reason.CHECK_ERROR:
                why = f'has a check, "{error.check.name}", that fails with {case}'
            case _:
                why = f"does not fit the job: {str(error).partition(chr(10))[0][:300].rstrip('.:')}"
        message = f"The schema {self.table.pandera} {why}. Tell an owner."
        self.halts.append(Problem("broken_schema", message, table=self.table.table))


def _unique(owner: Any, names: list[str]) -> Any:
    keep: Any = convert_uniquesettings(owner.report_duplicates)

    def is_unique(checked: Any) -> Any:
        values = checked if isinstance(checked, pd.Series) else checked[names]
        return ~values.duplicated(keep=keep).rename(names[0])

    return pandera.Check(is_unique, ignore_na=False, error=one_of_each(names))


def _row_labels(checked: Any, output: Any) -> Ints | None:
    """Find the row of each item in a check's output, unless its items are not rows, but groups."""
    if not isinstance(output, pd.Series):
        return None
    if output.index.name == ROW:
        return np.asarray(output.index)
    index = getattr(checked, "index", None)
    if index is None or index.name != ROW or output.index.name is not None:
        return None
    is_in_order = output.index.equals(index) or output.index.equals(pd.RangeIndex(len(index)))
    return np.asarray(index) if is_in_order else None
