"""DATA_QUALITY, LOGS and LOAD."""

import pytest

from etl_core.automation.workflows.faults import WorkflowError
from tests.automation.workflows.writing import failure, item, run, scripts, section, steps, succeed

FAULTS = "SELECT count(*) AS total, 'x' AS note FROM t WHERE a < 0"


def test_quality_is_fixed_or_else_fails(two_docks):
    def check(**settings):
        return section("DATA_QUALITY") + item(**{"query": FAULTS, **settings})

    two_docks.sql("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (-1), (-2), (3)")
    assert failure(two_docks, check()) == "Found 2 faults."
    assert "left 1" in failure(two_docks, check(fix_quality_err="DELETE FROM t WHERE a = -1"))
    assert "one number as total" in failure(two_docks, check(query="SELECT a FROM t"))
    report = succeed(
        two_docks,
        check(fix_quality_err="UPDATE t SET a = -a WHERE a < 0"),
        check(query="SELECT sum(a) AS total FROM t WHERE a < 0", fix_quality_err="DELETE FROM t"),
    )
    assert [e.message for e in report.log] == [
        "Found 2 faults, and the fix left none.",
        "Found no faults.",
    ]
    assert two_docks.rows() == [(1,), (2,), (3,)]


def test_logs_are_appended_once_even_after_a_failure(any_dock):
    text = [
        scripts("SELECT 1", condition="SELECT 1 = 0"),
        section("LOGS"),
        scripts("SELECT * FROM gone"),
    ]
    for _ in range(2):
        run(any_dock, *text, section("LOGS"), item("again", table="logs"))
    once = [("LOGS", "succeeded", True), ("SCRIPTS", "failed", False), ("SCRIPTS", "skipped", True)]
    assert any_dock.rows("logs", "section, status, success") == sorted(once * 2)


def test_logs_fill_the_columns_that_a_table_has(two_docks):
    two_docks.sql("CREATE TABLE own (success BOOLEAN, other INT, item TEXT)")
    succeed(
        two_docks,
        scripts("SELECT 1"),
        section("LOGS", table="own"),
        section("LOGS", table="new.log"),
    )
    assert two_docks.rows("own") == [(True, None, "t")]
    assert two_docks.rows("new.log", "step") == [("log",), ("script",)]


def test_load_is_a_run_like_any_other(two_docks):
    two_docks.job({"a": "integer"}, create=True)
    two_docks.file("a\n1\nx\n")
    report = succeed(
        two_docks, section("LOAD"), item(job="job"), scripts("UPDATE t SET a = 2"), given="in.csv"
    )
    (load,) = two_docks.workspace().history.runs()
    assert (
        report.log[0].message == f"in.csv: Loaded 1 row into t, left out 1. See run {load.id[:8]}."
    )
    assert (report.exit_status, load.status, two_docks.rows()) == (
        3,
        "completed_with_errors",
        [(2,)],
    )


def test_a_load_that_writes_nothing_fails(dock):
    dock.job({"a": "integer"}, create=True)
    dock.file("b\n1\n")
    report = run(dock, section("LOAD", job="job", file="in.csv"), scripts("SELECT 1"))
    assert steps(report) == [("LOAD", "load", "failed"), ("t", "item", "skipped")]
    assert "the file does not match the job" in report.verdict
    assert "cannot be opened" in failure(dock, section("LOAD", job="job", file="gone.csv"))
    with pytest.raises(WorkflowError, match='has no "files" for a batch'):
        run(dock, section("LOAD", job="job"))
