"""The databases that a workflow's SQL has attached to a connection.

Within a transaction a database can be attached, but not detached and attached again. So a
`DETACH` waits for the commit, and the same `ATTACH` once more only calls it off.
"""

import re
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from etl_core.automation.workflows.statements import Statement, unquoted
from etl_core.tabular.sql import identifier

_ATTACH = re.compile(r"""ATTACH\b[^']*('+)(?:\s*AS\s+("+|\w+))?""", re.I)
_DETACH = re.compile(r"""DETACH\s+(?:DATABASE\s+)?(?:IF\s+EXISTS\s+)?("+|'+|\w+)""", re.I)


class Attachments:
    def __init__(self, run: Callable[[str], list[Any]], is_duckdb: bool) -> None:
        self._run, self._is_duckdb = run, is_duckdb
        self._attached_by: dict[str, str] = {}
        """The statement that attached each database, by its name."""
        self._to_detach: dict[str, str] = {}
        self._reattach: list[str] = []
        self._home = self._start = self._in_use()

    def takes(self, statement: Statement) -> bool:
        """Deal with an ATTACH or a DETACH, and return whether the statement was one of those."""
        if form := _DETACH.match(statement.masked):
            if (name := _part(statement, form, 1).lower()) in self._attached_by:
                self._to_detach[name] = statement.text
                return True
        elif form := _ATTACH.match(statement.masked):
            name = (_part(statement, form, 2) or PurePath(_part(statement, form, 1)).stem).lower()
            if detach := self._to_detach.pop(name, None):
                if self._attached_by[name].lower().split() == statement.text.lower().split():
                    return True
                self._run(detach)
            self._run(statement.text)
            self._attached_by[name] = statement.text
            return True
        return False

    def begin(self) -> None:
        while self._reattach:
            self._run(self._reattach[0])
            del self._reattach[0]
        self._start = self._in_use()

    def committed(self) -> None:
        while self._to_detach:
            name, detach = self._to_detach.popitem()
            if self._in_use().lower().startswith(f"{identifier(name)}."):
                self._use(self._home)
            self._run(detach)
            del self._attached_by[name]

    def rolled_back(self) -> None:
        """Go back to the first database: DuckDB undoes an `ATTACH`, but not its `USE`."""
        self._to_detach.clear()
        self._use(self._start)

    def release_files(self) -> None:
        """Detach the DuckDB files until the next transaction, so that others can use them."""
        if not (self._is_duckdb and self._attached_by) or self._reattach:
            return
        attached = self._run("SELECT lower(database_name), path FROM duckdb_databases()")
        self._attached_by = {
            name: self._attached_by[name] for name, _ in attached if name in self._attached_by
        }
        if files := [
            n for n, path in attached if n in self._attached_by and Path(path or "").is_file()
        ]:
            self._reattach = [*(self._attached_by[name] for name in files), f"USE {self._in_use()}"]
            self._use(self._home)
            for name in files:
                self._run(f"DETACH {identifier(name)}")

    def _in_use(self) -> str:
        query = "SELECT current_database(), current_schema()"
        return ".".join(map(identifier, self._run(query)[0])) if self._is_duckdb else ""

    def _use(self, place: str) -> None:
        if place and self._attached_by:
            self._run(f"USE {place}")


def _part(statement: Statement, form: re.Match[str], group: int) -> str:
    return unquoted(statement.text[form.start(group) : form.end(group)]) if form[group] else ""
