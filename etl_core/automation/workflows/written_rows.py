"""Asks the database whether a statement added or changed rows. Deleting them does not count."""

import re
import sqlite3
from collections.abc import Callable

from etl_core.automation.workflows.copying import Copy
from etl_core.automation.workflows.session import Session
from etl_core.automation.workflows.statements import Statement
from etl_core.tabular.sql import identifier

_DUCKDB_COUNTED = {"INSERT", "UPDATE", "MERGE_INTO", "CREATE", "COPY"}
_DUCKDB_UNCOUNTED = {"CALL", "EXECUTE", "EXPLAIN", "MULTI", "COPY_DATABASE", "EXTENSION"}
_DUCKDB_WRITER = re.compile(r'"name": "\w*(?:INSERT|UPDATE|MERGE_INTO)"')
_POSTGRESQL_WRITTEN = "SELECT relid, n_tup_ins + n_tup_upd FROM pg_stat_xact_user_tables"
_MYSQL_WRITERS = re.compile(r"Com_(?:insert|replace|update|load|create_(?:temporary_)?table)")
_MYSQL_ROUTINES = {"Com_call_procedure", "Com_compound_sql", "Com_select", "Com_do"}


def run_and_observe(session: Session, statement: Statement) -> bool | None:
    """Run a statement, and return whether it wrote rows. None if the database cannot tell."""
    if (copy := Copy.of(statement)) and copy.outward:
        session.run(statement)
        return False
    if observe := _OBSERVERS.get(session.dialect):
        return observe(session, statement)
    session.run(statement)  # another driver's count may be missing, or be of deleted rows
    return None


def _duckdb(session: Session, statement: Statement) -> bool | None:
    """DuckDB counts the rows of a plain write, but not of one within a query or a call."""
    kinds = {parsed.type.name for parsed in session.driver.extract_statements(statement.text)}
    uncounted = bool(kinds & _DUCKDB_UNCOUNTED)
    if statement.starts("WITH"):
        plan = session.rows(f"EXPLAIN (FORMAT json) {statement.text}")[0][1]
        uncounted = len(_DUCKDB_WRITER.findall(plan)) > len(kinds & _DUCKDB_COUNTED)
    if session.run(statement) and kinds & _DUCKDB_COUNTED:
        return True
    return None if uncounted else False


def _postgresql(session: Session, statement: Statement) -> bool | None:
    """The statistics include what functions and triggers write, but no foreign table."""
    count, grown = _run_between(_POSTGRESQL_WRITTEN, session, statement)
    if grown or (count and statement.starts("INSERT|UPDATE|COPY")):
        return True
    return False if session.rows("SHOW track_counts") == [("on",)] else None


def _mysql(session: Session, statement: Statement) -> bool:
    """The counters of statements tell a write from an ALTER, which reports the rows it copies."""
    counters = "SHOW SESSION STATUS WHERE Variable_name RLIKE '^(Com|Handler)_'"
    count, grown = _run_between(counters, session, statement)
    if grown & _MYSQL_ROUTINES:  # the count is only that of the routine's last statement
        count = len(grown & {"Handler_write", "Handler_update"})
    return count > 0 and any(map(_MYSQL_WRITERS.match, grown))


def _run_between(counters: str, session: Session, statement: Statement) -> tuple[int, set[str]]:
    """Run a statement. Return its row count, and the names of the counters that it raised."""
    before = dict(session.rows(counters))
    count = session.run(statement)
    after = session.rows(counters)
    return count, {name for name, value in after if int(value) > int(before.get(name, 0))}


def _sqlite(session: Session, statement: Statement) -> bool:
    """SQLite counts deleted rows as changes, and the rows of CREATE TABLE AS not at all."""
    driver, actions = session.driver, set()
    tables = "SELECT schema, name FROM pragma_table_list WHERE type = 'table'"

    def note(action: int, table: str | None, *_: str | None) -> int:
        if not str(table).startswith("sqlite_"):
            actions.add(action)
        return sqlite3.SQLITE_OK

    old_tables, old_changes = set(session.rows(tables)), driver.total_changes
    driver.set_authorizer(note)
    try:
        session.run(statement)
    finally:
        driver.set_authorizer(None)
    if actions & {sqlite3.SQLITE_CREATE_TABLE, sqlite3.SQLITE_CREATE_TEMP_TABLE}:
        new = (".".join(map(identifier, name)) for name in set(session.rows(tables)) - old_tables)
        return any(session.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in new)
    writes = bool(actions & {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE})
    return writes and driver.total_changes > old_changes


_OBSERVERS: dict[str, Callable[[Session, Statement], bool | None]] = {
    "duckdb": _duckdb,
    "postgresql": _postgresql,
    "mysql": _mysql,
    "mariadb": _mysql,
    "sqlite": _sqlite,
}
