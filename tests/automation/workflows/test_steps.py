"""Order, transactions, conditions and connections."""

import subprocess
import sys

import duckdb
import pytest

from tests.automation.workflows.writing import (
    block,
    failure,
    item,
    run,
    scripts,
    section,
    steps,
    succeed,
)

MAKE = "CREATE TABLE t (a INT)"


def add(n, table="t"):
    return f"INSERT INTO {table} VALUES ({n})"


def test_everything_runs_in_the_files_order(any_dock):
    def mark(name):
        return f"INSERT INTO t SELECT count(*), '{name}' FROM t"

    keys = [
        f"{step}_{part}sql"
        for step in ("extract", "transform", "load")
        for part in ("before_", "", "after_")
    ]
    any_dock.sql("CREATE TABLE t (n INT, name TEXT)")
    succeed(
        any_dock,
        section("Second name", runs_as="ETL", before_sql=mark("open"), after_sql=mark("close")),
        item(before_sql=mark("first"), after_sql=mark("last"), **{k: mark(k) for k in keys[::-1]}),
        item("off", active=False, load_sql=mark("off")),
        section("ETL", active=False),
        item(load_sql=mark("off")),
        scripts(mark("script")),
    )
    names = ["open", "first", *keys, "last", "close", "script"]
    assert any_dock.rows() == list(enumerate(names))


def test_a_failed_step_leaves_nothing_and_stops_the_rest(two_docks):
    report = run(
        two_docks,
        section("ETL", after_sql=add(8)),
        item(
            extract_sql=[MAKE, add(1)],
            load_before_sql=add(2),
            load_sql=f"BEGIN; {add(3)}; COMMIT; CREATE TABLE u (a INT)",
            load_after_sql=add(4, "gone"),
        ),
        item("next", load_sql=add(5)),
        scripts(add(6)),
    )
    assert two_docks.rows() == [(1,)]
    assert two_docks.sql("select 1 from information_schema.tables where table_name = 'u'") == []
    assert steps(report) == [
        ("t", "extract", "succeeded"),
        ("t", "load", "failed"),
        ("next", "item", "skipped"),
        ("t", "item", "skipped"),
    ]


def test_a_late_error_in_a_select_fails_the_step(dock):
    query = "SELECT CASE WHEN i = 2999999 THEN error('late') END FROM range(3000000) r(i)"
    assert failure(dock, scripts(query)) == "late."


def test_a_missing_table_is_never_a_python_variable(dock):
    assert "does not exist" in failure(dock, scripts("FROM statement"))


def test_statements_that_no_transaction_can_hold(two_docks):
    tidy = "CHECKPOINT" if two_docks.kind == "duckdb" else "CREATE INDEX CONCURRENTLY i ON t (a)"
    succeed(two_docks, scripts(MAKE, add(1), after_sql=["VACUUM", tidy]))
    assert "ROLLBACK" in failure(two_docks, scripts(add(2), "ROLLBACK;", add(3)))
    assert two_docks.rows() == [(1,)]


def test_a_false_condition_skips_only_the_main_sql(any_dock):
    any_dock.sql(MAKE)
    report = succeed(
        any_dock,
        section("ETL"),
        item(load_before_sql=add(1), load_condition="none", load_sql=add(2), load_after_sql=add(3)),
        block("none", "SELECT COUNT(*) = 0 as _check FROM t;"),
        item("own", condition="none", condition_msg="Not <table>", load_sql=add(4)),
        item("true", load_condition="SELECT 1 = 1", load_sql=add(5)),
        section("SCRIPTS", condition="none", condition_msg="Not today"),
        item(script_sql=add(6)),
    )
    assert any_dock.rows() == [(1,), (3,), (5,)]
    assert [entry.message for entry in report.log if entry.status == "skipped"] == [
        "Condition 'load_condition' was not met. Skipping step 'load'.",
        "Not own",
        "Not today",
    ]


@pytest.mark.parametrize(
    "condition, message",
    [
        ("SELECT 1", 'returned "1"'),
        ("SELECT 'true'::text", 'returned "true"'),
        ("SELECT NULL::boolean", "returned null"),
        ("SELECT true WHERE false", "returned 0 rows of 1 column"),
        ("SELECT true AS a, true AS b", "returned 1 row of 2 columns"),
        ("SELECT true FROM gone", "does not exist"),
    ],
)
def test_a_condition_that_is_no_boolean_fails(two_docks, condition, message):
    handler = {"on_err_patt": ".", "on_err_sql": "CREATE TABLE gone AS SELECT 1 AS a"}
    assert message in failure(two_docks, scripts(MAKE, condition=condition, **handler))


def test_memory_and_temporary_tables_last_the_run(two_docks):
    succeed(
        two_docks,
        section("ETL", connection="duckdb:"),
        item(
            extract_sql="CREATE TABLE m AS SELECT 5 AS a",
            load_conn="default",
            load_sql="CREATE TEMP TABLE own AS SELECT 6 AS a",
        ),
        scripts("CREATE TABLE t AS SELECT * FROM own"),
        item(
            "memory",
            connection="duckdb:",
            condition="SELECT a = 5 FROM m",
            script_sql="COPY m TO 'm.csv'",
        ),
    )
    assert (two_docks.rows(), (two_docks.root / "m.csv").read_text()) == ([(6,)], "a\n5\n")
    assert "does not exist" in failure(two_docks, scripts("FROM m", connection="duckdb:"))


def test_paths_start_at_the_workspace(dock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.json").write_text('{"a": 0}')
    dock.write("in.json", '{"a": 1}')
    made = "CREATE TABLE t AS FROM read_json('in' || '.json')"
    succeed(dock, scripts(made, "COPY t TO 'out/t.csv'", connection="duckdb:other/o.duckdb"))
    assert (dock.root / "out/t.csv").read_text() == "a\n1\n"
    with duckdb.connect(dock.root / "other/o.duckdb") as other:
        assert other.sql("FROM t").fetchall() == [(1,)]
    assert sorted(path.name for path in tmp_path.cwd().iterdir()) == ["in.json", dock.root.name]


ATTACH, DETACH = "ATTACH 'data/warehouse.duckdb' AS db", "DETACH db"


def test_attach_and_detach_around_a_step(dock):
    around = {"load_before_sql": [ATTACH, "USE db"], "load_after_sql": ["USE memory", DETACH]}
    mend = {"load_on_err_match_patt": "does not exist", "load_on_err_match_sql": MAKE}
    text = [section("ETL", connection="duckdb:"), item(load_sql=add(1), **around, **mend)]
    succeed(dock, *text, item("again", load_sql=add(2), **around), scripts(add(3)))
    failure(dock, text[0], item(load_sql=[add(4), "FROM gone"], **around))
    assert dock.rows() == [(1,), (2,), (3,)]


def test_an_attached_file_is_free_between_steps(dock):
    dock.job({"a": "integer"})
    dock.file("a\n2\n")
    report = run(
        dock,
        section("SCRIPTS", connection="duckdb:", before_sql=[ATTACH, "USE db"]),
        item(script_sql=[MAKE, add(1)]),
        section("LOAD", job="job", file="in.csv"),
        scripts(add(3)),
        section("SCRIPTS", connection="duckdb:", after_sql=["USE memory", DETACH]),
        item(script_sql=add(4)),
        item(script_sql="FROM gone"),
        section("LOGS", connection="duckdb:", before_sql=ATTACH, table="db.log", after_sql=DETACH),
    )
    assert dock.rows() == [(1,), (2,), (3,), (4,)]
    assert steps(report)[-1] == ("LOGS", "log", "succeeded")
    assert dock.sql("select step from log where not success") == [("script",)]


def test_attaching_waits_for_another_process(dock):
    code = "import duckdb, sys, time; c = duckdb.connect(sys.argv[1]); print(); time.sleep(1)"
    command = [sys.executable, "-uc", code, dock.root / "data/warehouse.duckdb"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        succeed(dock, scripts(ATTACH, "CREATE TABLE db.t AS SELECT 1", connection="duckdb:"))
    assert dock.rows() == [(1,)]


def test_an_unreachable_database_fails_its_step_without_the_password(dock):
    dock.settings(url=f"postgresql://me:hunter22@/x?host={dock.root}")
    message = failure(dock, scripts("SELECT 1"))
    assert "cannot be reached" in message and "hunter22" not in message


def test_a_file_that_was_kept_open_can_be_attached(dock):
    attaching = scripts(ATTACH, add(1, "db.t"), connection="duckdb:")
    succeed(dock, scripts(MAKE, "CREATE TEMP TABLE kept (a INT)"), attaching)
    assert dock.rows() == [(1,)]


def test_the_log_is_written_after_a_lost_connection(pg_dock):
    lose = scripts("SELECT pg_terminate_backend(pg_backend_pid())")
    run(pg_dock, lose, section("LOGS", table="own"), item())
    assert pg_dock.rows("own", "success") == [(False,)]
