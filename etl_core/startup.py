"""Makes Sheetdock's own processes start quickly. Programs that import `etl_core` are left alone."""

import gc
import importlib
import sys
from typing import Any


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is kept out of this process", name=name)


def skip_pandas() -> None:
    """Arrow imports pandas at its first array, just to ask whether that is a Series."""
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, _NoPandas)


def warm_up() -> None:
    """So that a worker's first file is no slower than its next."""
    for module in ("etl_core.workspace", "duckdb_sqlalchemy", "bs4"):
        importlib.import_module(module)
    importlib.import_module("etl_core.sql").query("SELECT 1")
    importlib.import_module("etl_core.jobs").Job.model_rebuild()
    gc.freeze()
