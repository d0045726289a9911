"""Sheetdock's engine.

    workspace = etl_core.Workspace("workspace")
    plan = workspace.check("orders", "march.xlsx")
    report = workspace.load(plan)

Names are imported on first use, so that `sheetdock --help` pays for none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from etl_core.errors import AccessDenied, JobError, SettingsError, SheetdockError, UsageError

if TYPE_CHECKING:
    from etl_core.api.access import Person as Person
    from etl_core.api.workspace import Workspace as Workspace
    from etl_core.config.choices import Choices as Choices
    from etl_core.config.choices import Fix as Fix
    from etl_core.config.choices import Omission as Omission
    from etl_core.config.choices import Replacement as Replacement
    from etl_core.config.jobs import Job as Job
    from etl_core.ledger import Run as Run
    from etl_core.results.problems import Problem as Problem
    from etl_core.results.problems import Problems as Problems
    from etl_core.results.report import Report as Report
    from etl_core.runs.check import Plan as Plan

_HOMES = {
    "Choices": "config.choices",
    "Fix": "config.choices",
    "Job": "config.jobs",
    "Omission": "config.choices",
    "Person": "api.access",
    "Plan": "runs.check",
    "Problem": "results.problems",
    "Problems": "results.problems",
    "Replacement": "config.choices",
    "Report": "results.report",
    "Run": "ledger",
    "Workspace": "api.workspace",
}
__all__ = ["AccessDenied", "JobError", "SettingsError", "SheetdockError", "UsageError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'etl_core' has no attribute '{name}'")
    return getattr(import_module(f"etl_core.{_HOMES[name]}"), name)
