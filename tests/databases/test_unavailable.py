"""A database that is down, and one that another client holds, each get their own verdict."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from etl_core.databases import TableName, connect, duckdb, sqlite
from etl_core.errors import DatabaseUnavailable

FILE = "id\n1\n"


def verdict(report):
    return report.status, [problem.code for problem in report.errors]


def with_table(dock):
    dock.job({"id": "integer"}, mode="upsert", key=["id"])
    dock.sql("create table t(id int primary key)", "insert into t values (2)")
    return dock


def test_a_duckdb_file_that_another_program_holds_is_busy(dock, monkeypatch):
    monkeypatch.setattr(duckdb, "_OTHER_PROGRAM_SECONDS", 0)
    path = with_table(dock).root / "data/warehouse.duckdb"
    hold = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as other:
        other.stdout.readline()
        assert verdict(dock.check(FILE)) == ("halted", ["database_busy"])


def test_a_locked_sqlite_file_is_busy(new_dock, monkeypatch):
    monkeypatch.setattr(sqlite, "_WAIT_SECONDS", 0.1)
    dock = with_table(new_dock("sqlite"))
    with closing(sqlite3.connect(dock.root / "data/warehouse.sqlite")) as other:
        other.execute("begin exclusive")
        assert verdict(dock.check(FILE)) == ("halted", ["database_busy"])


@pytest.mark.parametrize(
    ("kind", "impatient", "lock"),
    [
        ("postgresql", {"options": "-c lock_timeout=50"}, "lock table t"),
        ("mariadb", {"init_command": "set lock_wait_timeout=0"}, "lock tables t write"),
    ],
)
def test_a_locked_table_is_busy(new_dock, kind, impatient, lock):
    dock = with_table(new_dock(kind))
    url = sa.make_url(dock.url)
    dock.settings(url=url.update_query_dict(impatient).render_as_string(hide_password=False))
    with connect(url, "other client") as other, other.transaction():
        other.run(lock)
        assert verdict(dock.check(FILE)) == ("halted", ["database_busy"])


@pytest.mark.parametrize(
    ("kind", "session", "end"),
    [
        ("postgresql", "select pg_backend_pid()", "select pg_terminate_backend({}, 5000)"),
        ("mariadb", "select connection_id()", "kill {}"),
    ],
)
def test_a_lost_connection_is_down(new_dock, kind, session, end):
    dock = with_table(new_dock(kind))
    with (
        connect(sa.make_url(dock.url)) as database,
        pytest.raises(DatabaseUnavailable, match="cannot be reached") as raised,
        database.transaction([TableName("t")]),
    ):
        dock.sql(end.format(database.run(session).scalar_one()))
        database.rows.fetch(sa.select(sa.literal_column("1")))
    assert raised.value.code == "database_down"
