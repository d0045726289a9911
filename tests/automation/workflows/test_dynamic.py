import json

import pytest

from tests.automation.workflows.writing import block, failure, item, scripts, section, succeed

WIDEN = """
SELECT 'ALTER TABLE db."<table>" ADD COLUMN "' || column_name || '" ' || column_type || ';' AS query
FROM (DESCRIBE FROM read_json('<fname>'))
WHERE column_name NOT IN (SELECT column_name FROM duckdb_columns WHERE table_name = '<table>')
"""
WORKFLOW = [
    section("ETL", connection="duckdb:"),
    item(
        table="""it's "odd\"""",
        load_before_sql=["open", "get_dyn_queries[widen]"],
        load_sql="""INSERT INTO db."<table>" BY NAME FROM read_json('<fname>')""",
        load_after_sql="DETACH db",
    ),
    block("open", "ATTACH 'data/warehouse.duckdb' AS db"),
    block("close", "DETACH db"),
    block("widen", WIDEN),
]
TEXT = "".join(WORKFLOW).replace("[widen]", "[widen](open,close)")
TABLE = '''"it's ""odd"""'''


def test_new_columns_are_added_and_logged(dock):
    dock.sql(f"CREATE TABLE {TABLE} (a INT)")
    dock.write("o'neil.json", '{"a": 1, "<table>; @ENV.HOME": "x"}')
    report = succeed(dock, TEXT, given="o'neil.json")
    assert dock.rows(TABLE, 'a, "<table>; @ENV.HOME"') == [(1, "x")]
    assert (report.log[0].step, report.log[0].message) == (
        "get_dyn_queries[widen]",
        f'Generated 1 statement:\nALTER TABLE db.{TABLE} ADD COLUMN "<table>; @ENV.HOME" VARCHAR',
    )


def test_a_column_name_cannot_bring_a_second_statement(dock):
    dock.sql(f"CREATE TABLE {TABLE} (a INT)", "CREATE TABLE kept AS SELECT 1")
    dock.write("in.json", json.dumps({'b" INT; DROP TABLE db.kept; --': 1}))
    assert "exactly one statement, and holds 2" in failure(dock, TEXT, given="in.json")
    assert dock.rows("kept") == [(1,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT NULL::text AS query",
        "SELECT '-- nothing' AS query",
        "SELECT 'SELECT 1' AS a, 2 AS b",
        "SELECT 'SELECT 1 /* /* */ '' */; DELETE FROM t --''' AS query",
        "SELECT 'CREATE FUNCTION begin() RETURNS int RETURN 1; DELETE FROM t' AS query",
    ],
)
def test_rows_that_are_not_one_statement(two_docks, query):
    two_docks.sql("CREATE TABLE t AS SELECT 1 AS a")
    failure(two_docks, scripts("get_dyn_queries[q]"), block("q", query))
    assert two_docks.rows() == [(1,)]


def test_the_query_is_asked_before_its_list_runs(two_docks):
    two_docks.sql("CREATE TABLE t AS SELECT 1 AS a")
    query = "SELECT 'INSERT INTO t VALUES (' || a * 10 || ')' AS query FROM t"
    succeed(two_docks, scripts("INSERT INTO t VALUES (2)", "get_dyn_queries[q]"), block("q", query))
    assert two_docks.rows() == [(1,), (2,), (10,)]
