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
        self._made: dict[str, str] = {}
        """The statement that attached each, by its name."""
        self._leaving: dict[str, str] = {}
        self._parked: list[str] = []
        self._home = self._start = self._in_use()

    def takes(self, statement: Statement) -> bool:
        """Whether the statement is dealt with here, and must not be run."""
        if form := _DETACH.match(statement.shape):
            if (name := _part(statement, form, 1).lower()) in self._made:
                self._leaving[name] = statement.text
                return True
        elif form := _ATTACH.match(statement.shape):
            name = (_part(statement, form, 2) or PurePath(_part(statement, form, 1)).stem).lower()
            if detach := self._leaving.pop(name, None):
                if self._made[name].lower().split() == statement.text.lower().split():
                    return True
                self._run(detach)
            self._run(statement.text)
            self._made[name] = statement.text
            return True
        return False

    def begin(self) -> None:
        while self._parked:
            self._run(self._parked[0])
            del self._parked[0]
        self._start = self._in_use()

    def committed(self) -> None:
        while self._leaving:
            name, detach = self._leaving.popitem()
            if self._in_use().lower().startswith(f"{identifier(name)}."):
                self._use(self._home)
            self._run(detach)
            del self._made[name]

    def rolled_back(self) -> None:
        """DuckDB takes back an `ATTACH`, but would go on using the database that is gone."""
        self._leaving.clear()
        self._use(self._start)

    def park(self) -> None:
        """Lets go of DuckDB files until the next transaction, so that others can use them."""
        if not (self._is_duckdb and self._made) or self._parked:
            return
        attached = self._run("SELECT lower(database_name), path FROM duckdb_databases()")
        self._made = {name: self._made[name] for name, _ in attached if name in self._made}
        if files := [n for n, path in attached if n in self._made and Path(path or "").is_file()]:
            self._parked = [*(self._made[name] for name in files), f"USE {self._in_use()}"]
            self._use(self._home)
            for name in files:
                self._run(f"DETACH {identifier(name)}")

    def _in_use(self) -> str:
        query = "SELECT current_database(), current_schema()"
        return ".".join(map(identifier, self._run(query)[0])) if self._is_duckdb else ""

    def _use(self, place: str) -> None:
        if place and self._made:
            self._run(f"USE {place}")


def _part(statement: Statement, form: re.Match[str], group: int) -> str:
    return unquoted(statement.text[form.start(group) : form.end(group)]) if form[group] else ""
