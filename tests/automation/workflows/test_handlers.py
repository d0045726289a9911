"""Rows load once: never twice, and never not at all."""

import pytest

from tests.automation.workflows.writing import failure, item, scripts, section, succeed

LOAD = "INSERT INTO t SELECT 1 AS a"
MISSING = "(?i)does.+not.+exist|no such table"


@pytest.mark.parametrize(
    "handler, where",
    [
        ("CREATE TABLE t (a INT)", "ahead of"),
        ("CREATE TABLE t AS SELECT 1 AS a WHERE false", "ahead of"),
        ("CREATE TABLE t AS SELECT 1 AS a", "in place of"),
        ('CREATE TABLE "<table>" (a INT); /* and */ INSERT INTO "t" VALUES (1)', "in place of"),
        ("CREATE TABLE u AS SELECT 1 AS a; ALTER TABLE u RENAME TO t", "in place of"),
        ("CREATE TABLE t (a INT); CREATE TABLE notes AS SELECT 'into t' AS note", "ahead of"),
    ],
)
@pytest.mark.parametrize("kind", ["duckdb", "postgresql", "sqlite"])
def test_a_missing_table(new_dock, kind, handler, where):
    dock = new_dock(kind)
    dock.sql("CREATE TABLE marks (a INT)")
    report = succeed(
        dock,
        section("ETL"),
        item(
            load_before_sql="INSERT INTO marks VALUES (1)",
            load_sql=f"INSERT INTO marks VALUES (2); {LOAD}; INSERT INTO marks VALUES (3)",
            load_on_err_match_patt=MISSING,
            load_on_err_match_sql=handler,
        ),
    )
    assert (dock.rows(), dock.rows("marks")) == ([(1,)], [(1,), (2,), (3,)])
    assert f"The handler ran {where} a statement" in report.log[0].message


@pytest.mark.parametrize(
    "first, handler, rows",
    [
        ("DELETE FROM t WHERE a = 9", "CREATE TABLE t AS (select 1 as a)", [(1,)]),
        ("DELETE FROM t WHERE a = 1", f"CREATE TABLE t (a INT); {LOAD}", [(1,)]),
        ("INSERT INTO t VALUES (2)", 'CREATE TABLE "t" AS SELECT 1 AS a', [(1,), (2,)]),
        ("DELETE FROM t WHERE a = 9", "CREATE TABLE t AS SELECT 2 AS a", [(1,), (2,)]),
        (LOAD, "CREATE TABLE t AS SELECT 1 AS a", [(1,), (1,)]),
    ],
)
def test_a_missing_table_is_met_before_its_load(two_docks, first, handler, rows):
    mending = {"load_on_err_match_patt": MISSING, "load_on_err_match_sql": handler}
    succeed(two_docks, section("ETL"), item(load_before_sql=first, load_sql=LOAD, **mending))
    assert two_docks.rows() == rows


@pytest.mark.parametrize(
    "handler",
    [
        "DO $$ BEGIN CREATE TABLE t (a INT); INSERT INTO t VALUES (1); END $$",
        "CREATE TABLE t (a INT); SELECT fill()",
        "CREATE TABLE t (a INT); WITH new AS (INSERT INTO t VALUES (1) RETURNING a) SELECT 1",
        "CREATE TABLE t (a INT); SELECT 5",
    ],
)
def test_postgresql_tells_of_rows_written_out_of_sight(pg_dock, handler):
    pg_dock.sql(
        "CREATE FUNCTION fill() RETURNS void LANGUAGE plpgsql "
        "AS $$ BEGIN INSERT INTO t VALUES (1); END $$"
    )
    succeed(pg_dock, scripts(LOAD, on_err_patt="(?i)table.+does.+not.+exist", on_err_sql=handler))
    assert pg_dock.rows() == [(1,)]


def test_a_handler_that_makes_room_does_not_take_the_loads_place(two_docks):
    two_docks.sql("CREATE TABLE t (a INT PRIMARY KEY, b TEXT)", "INSERT INTO t VALUES (1, 'old')")
    load, pattern = "INSERT INTO t VALUES (1, 'new')", "(?i)duplicate"
    assert "uplicate" in failure(
        two_docks, scripts(load, on_err_patt=pattern, on_err_sql="DELETE FROM t WHERE a = 2")
    )
    succeed(two_docks, scripts(load, on_err_patt=pattern, on_err_sql="DELETE FROM t"))
    assert two_docks.rows() == [(1, "new")]
    succeed(two_docks, scripts(load, on_err_patt=pattern, on_err_sql="UPDATE t SET b = 'newer'"))
    assert two_docks.rows() == [(1, "newer")]


def test_a_handler_that_adds_parents(two_docks):
    two_docks.sql("CREATE TABLE p (a INT PRIMARY KEY)", "CREATE TABLE t (a INT REFERENCES p (a))")
    failure(
        two_docks, scripts(LOAD, on_err_patt="foreign key", on_err_sql="INSERT INTO p VALUES (2)")
    )
    succeed(
        two_docks, scripts(LOAD, on_err_patt="foreign key", on_err_sql="INSERT INTO p VALUES (1)")
    )
    assert (two_docks.rows(), two_docks.rows("p")) == ([(1,)], [(1,)])


def test_a_handler_that_loads_another_table_instead(two_docks):
    succeed(
        two_docks,
        scripts(LOAD, on_err_patt=MISSING, on_err_sql="CREATE TABLE spare AS SELECT 1 AS a"),
    )
    assert two_docks.rows("spare") == [(1,)]


def test_a_step_is_mended_once_and_only_for_its_pattern(two_docks):
    mend = {"on_err_sql": "CREATE TABLE t (a INT)"}
    assert "handler" not in failure(two_docks, scripts(LOAD, on_err_patt="INSERT INTO", **mend))
    assert "handler" in failure(
        two_docks, scripts(LOAD, "INSERT INTO u VALUES (1)", on_err_patt=MISSING, **mend)
    )
    assert two_docks.sql("select 1 from information_schema.tables where table_name = 't'") == []


def test_a_query_is_asked_again(two_docks):
    mend = {"on_err_patt": MISSING, "on_err_sql": "CREATE TABLE t AS SELECT 4 AS a"}
    succeed(two_docks, section("EXPORTS", query="SELECT * FROM t", path="t.csv", **mend))
    assert (two_docks.root / "t.csv").read_text("utf-8-sig") == '"a"\n4\n'


def test_a_step_that_mariadb_has_partly_committed_is_not_repeated(maria_dock):
    maria_dock.sql("CREATE TABLE marks (a INT)")
    mend = {"on_err_patt": "exist", "on_err_sql": "CREATE TABLE t (a INT)"}
    sql = ["INSERT INTO marks VALUES (1)", "CREATE TABLE IF NOT EXISTS u (a INT)", LOAD]
    assert "was not run" in failure(maria_dock, scripts(*sql, **mend))
    succeed(maria_dock, scripts(LOAD, **mend))
    assert (maria_dock.rows(), maria_dock.rows("marks")) == ([(1,)], [(1,)])
