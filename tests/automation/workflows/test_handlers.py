"""Rows load once: never twice, and never not at all."""

import pytest

from etl_core.automation.workflows.faults import WorkflowError
from tests.automation.workflows.writing import block, failure, item, scripts, section, succeed

LOAD = "INSERT INTO t SELECT 1 AS a"
FILL = "CREATE TABLE t AS SELECT 5 AS a"
MISSING = "(?i)does.*n.?t.+exist|no such table"


def mending(handler, then=None, pattern=MISSING):
    return {"on_err_patt": pattern, "on_err_sql": handler} | ({"on_err_then": then} if then else {})


def has_table(dock):
    return dock.sql("select 1 from information_schema.tables where table_name = 't'") != []


@pytest.mark.parametrize(
    "handler, where",
    [
        ("CREATE TABLE t (a INT)", "ahead of"),
        ("CREATE TABLE t AS SELECT 1 AS a WHERE false", "ahead of"),
        ("CREATE TABLE t (a INT); INSERT INTO t SELECT a FROM old WHERE a = 0", "ahead of"),
        ("CREATE TABLE t (a INT); CREATE TABLE IF NOT EXISTS old AS SELECT 1 AS a", "ahead of"),
        ("CREATE TABLE t (a INT); SELECT * FROM old; DELETE FROM old", "ahead of"),
        ("CREATE TABLE t (a INT); ALTER TABLE old RENAME TO older", "ahead of"),
        ("CREATE TABLE t (a INT); ALTER TABLE old ADD COLUMN b INT DEFAULT 2", "ahead of"),
        ("CREATE TABLE t AS SELECT 1 AS a", "in place of"),
        ("CREATE TABLE <table> (a INT); /* and */ INSERT INTO t VALUES (1)", "in place of"),
        ("CREATE TABLE t (a INT); INSERT INTO t VALUES (1) RETURNING a", "in place of"),
        ("CREATE TABLE u AS SELECT 1 AS a; ALTER TABLE u RENAME TO t", "in place of"),
        ("ALTER TABLE old RENAME TO t; UPDATE t SET a = 1", "in place of"),
    ],
)
def test_one_statement_runs_again_unless_the_handler_wrote_rows(any_dock, handler, where):
    any_dock.sql("CREATE TABLE old (a INT)", "INSERT INTO old VALUES (7)")
    report = succeed(any_dock, scripts(LOAD, **mending(handler)))
    assert any_dock.rows() == [(1,)]
    assert f"The handler ran {where} a statement" in report.log[0].message


@pytest.mark.parametrize(
    "handler, then, rows, marks",
    [
        ("CREATE TABLE t (a INT)", None, [1], [1, 2, 3, 4]),
        (FILL, "retry", [1, 5], [1, 2, 3, 4]),
        (FILL, "continue", [5], [1, 2, 3, 4]),
        (FILL, "stop", [5], [1, 2, 4]),
        ("CREATE TABLE t (a INT)", "continue", [], [1, 2, 3, 4]),
    ],
)
@pytest.mark.parametrize("step", ["extract", "transform", "load"])
def test_what_follows_the_handler(dock, step, handler, then, rows, marks):
    dock.sql("CREATE TABLE marks (a INT)")
    settings = {
        "before_sql": "INSERT INTO marks VALUES (1)",
        "sql": f"INSERT INTO marks VALUES (2); {LOAD}; INSERT INTO marks VALUES (3)",
        "after_sql": "INSERT INTO marks VALUES (4)",
        "on_err_match_patt": MISSING,
        "on_err_match_sql": handler,
        "on_err_then": then,
    }
    succeed(dock, section("ETL"), item(**{f"{step}_{key}": v for key, v in settings.items()}))
    assert (dock.rows(), dock.rows("marks")) == ([(a,) for a in rows], [(a,) for a in marks])


@pytest.mark.parametrize("then, rows", [("retry", [1, 2, 5]), ("continue", [2, 5]), ("stop", [5])])
def test_the_setting_on_every_database(any_dock, then, rows):
    succeed(any_dock, scripts(LOAD, "INSERT INTO t VALUES (2)", **mending(FILL, then)))
    assert any_dock.rows() == [(a,) for a in rows]


def test_several_statements_need_the_setting_once_rows_are_written(any_dock):
    message = failure(any_dock, scripts("DELETE FROM t", LOAD, **mending(FILL)))
    assert 'The handler wrote rows, which the step might write again. Set "on_err_then"' in message


def test_a_file_is_not_loaded_by_both_the_handler_and_the_step(dock):
    dock.write("in.csv", "a\n1\n2\n")
    settings = {
        "load_sql": "DELETE FROM t WHERE a = 9; COPY t FROM '<fname>'",
        "load_on_err_match_patt": MISSING,
        "load_on_err_match_sql": "CREATE TABLE t AS SELECT * FROM '<fname>'",
        "file": "in.csv",
    }
    assert 'Set "load_on_err_then"' in failure(dock, section("ETL"), item(**settings))
    assert not has_table(dock)
    succeed(dock, section("ETL"), item(**settings, load_on_err_then="stop"))
    assert dock.rows() == [(1,), (2,)]


def test_a_missing_table_is_met_before_its_load(two_docks):
    sql = {"load_before_sql": "DELETE FROM t WHERE a = 9", "load_sql": LOAD}
    assert "on_err_then" in failure(two_docks, section("ETL"), item(**sql, **mending(FILL)))
    succeed(two_docks, section("ETL"), item(**sql, **mending(FILL, "stop")))
    assert two_docks.rows() == [(5,)]


def test_one_statement_may_have_sql_around_it_that_writes_no_rows(two_docks):
    first = {"before_sql": "SELECT 1", **mending(FILL)}
    assert "on_err_then" in failure(two_docks, scripts("DELETE FROM t", after_sql=LOAD, **first))
    report = succeed(two_docks, scripts(LOAD, after_sql="CREATE INDEX i ON t (a)", **first))
    assert two_docks.rows() == [(5,)]
    assert report.log[0].message.startswith("Ran 0 statements. The handler ran in place of")


@pytest.mark.parametrize("key", ["before_sql", "after_sql"])
@pytest.mark.parametrize("then, rows", [(None, [(5,)]), ("retry", [(1,), (5,)])])
def test_a_sections_own_sql(dock, key, then, rows):
    succeed(dock, section("SCRIPTS", **{key: LOAD}, **mending(FILL, then)))
    assert dock.rows() == rows


def test_a_dynamic_query_that_fails(dock):
    sql = ["get_dyn_queries[more]", LOAD]
    more = block("more", "SELECT 'INSERT INTO t VALUES (2)' AS query FROM t")
    assert "on_err_then" in failure(dock, scripts(*sql, **mending(FILL)), more)
    succeed(dock, scripts(*sql, **mending(FILL, "stop")), more)
    assert dock.rows() == [(5,)]


def test_the_setting_needs_a_handler(dock):
    with pytest.raises(WorkflowError, match='"load_on_err_then" needs') as refusal:
        succeed(dock, section("ETL"), item(load_sql=LOAD, load_on_err_then="stop"))
    assert refusal.value.lines == (7,)


def test_rows_copied_in_are_written_and_rows_copied_out_are_not(two_docks):
    two_docks.sql("CREATE TABLE old (a INT)", "INSERT INTO old VALUES (7)")
    out = "CREATE TABLE t (a INT); COPY old TO 'old.csv'"
    succeed(two_docks, scripts(LOAD, **mending(out)))
    assert two_docks.rows() == [(1,)]
    two_docks.sql("DROP TABLE t")
    succeed(two_docks, scripts(LOAD, **mending([out, "COPY t FROM 'old.csv'"])))
    assert two_docks.rows() == [(7,)]


def test_a_write_that_duckdb_does_not_count_needs_the_setting(dock):
    hidden = "CREATE TABLE t (a INT); WITH new AS (INSERT INTO t VALUES (1) RETURNING a) SELECT 1"
    assert "may have written rows" in failure(dock, scripts(LOAD, **mending(hidden)))
    plain = "CREATE TABLE t (a INT); WITH new AS (SELECT 1 WHERE false) INSERT INTO t FROM new"
    succeed(dock, scripts(LOAD, **mending(plain)))
    assert dock.rows() == [(1,)]


@pytest.mark.parametrize("handler", ["CALL fill()", "ALTER TABLE old MODIFY a TEXT", "CALL tidy()"])
def test_mariadb_tells_of_procedures_and_not_of_rebuilt_tables(maria_dock, handler):
    maria_dock.sql(
        "CREATE TABLE old AS SELECT 7 AS a",
        "CREATE PROCEDURE fill() BEGIN INSERT INTO t VALUES (1); DO 1; END",
        "CREATE PROCEDURE tidy() DELETE FROM old",
    )
    succeed(maria_dock, scripts(LOAD, **mending(["CREATE TABLE t (a INT)", handler])))
    assert maria_dock.rows() == [(1,)]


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
    failure(two_docks, scripts(LOAD, **mending("INSERT INTO p VALUES (2)", "retry", "foreign key")))
    succeed(two_docks, scripts(LOAD, **mending("INSERT INTO p VALUES (1)", "retry", "foreign key")))
    assert (two_docks.rows(), two_docks.rows("p")) == ([(1,)], [(1,)])


def test_a_handler_that_adds_parents_never_takes_the_place_of_the_load(any_dock):
    child = "CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES p (a))"
    any_dock.sql("CREATE TABLE p (a INT PRIMARY KEY)", child)
    handler = {"on_err_patt": "(?i)foreign key", "on_err_sql": "INSERT INTO p VALUES (1)"}
    assert '"on_err_then"' in failure(any_dock, scripts(LOAD, **handler))
    assert (any_dock.rows(), any_dock.rows("p")) == ([], [])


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
    assert not has_table(two_docks)


def test_a_query_is_asked_again(two_docks):
    mend = {"on_err_patt": MISSING, "on_err_sql": "CREATE TABLE t AS SELECT 4 AS a"}
    succeed(two_docks, section("EXPORTS", query="SELECT * FROM t", path="t.csv", **mend))
    assert (two_docks.root / "t.csv").read_text("utf-8-sig") == '"a"\n4\n'


def test_an_export_by_copy_runs_again(two_docks):
    succeed(two_docks, section("EXPORTS", export_sql="COPY t TO 't.csv'", **mending(FILL)))
    assert (two_docks.root / "t.csv").read_text() == "a\n5\n"


def test_a_step_that_mariadb_has_partly_committed_is_not_repeated(maria_dock):
    maria_dock.sql("CREATE TABLE marks (a INT)")
    mend = {"on_err_patt": "exist", "on_err_sql": "CREATE TABLE t (a INT)"}
    sql = ["INSERT INTO marks VALUES (1)", "CREATE TABLE IF NOT EXISTS u (a INT)", LOAD]
    assert "was not run" in failure(maria_dock, scripts(*sql, **mend))
    succeed(maria_dock, scripts(LOAD, **mend))
    assert (maria_dock.rows(), maria_dock.rows("marks")) == ([(1,)], [(1,)])
