"""Rows that the database would refuse are found in advance, or else named afterwards."""

import pytest

from tests.dock import counts, faults, messages

COLUMNS = {"id": "integer", "code": "text", "n": "integer"}


def refused(report):
    assert {error.type for error in report.errors} <= {"DbInsertError"}, report.errors
    return [address for address, _ in faults(report)]


def test_constraints_are_found_before_confirming(any_dock):
    any_dock.sql(
        "create table t(id int primary key, code varchar(9) not null unique, n int, "
        "most int default 10, check (n < most))",
        "insert into t values (1, 'a', 1, 50), (2, 'b', 1, 50)",
    )
    any_dock.job(COLUMNS)
    report = any_dock.load(
        "id,code,n\n1,z,1\n3,a,1\n4,,1\n5,e,10\n6,f,1\n7,f,1\n8,h,\n9,i,1\n9,j,1\n"
    )
    assert refused(report) == ["A2", "B3", "B4", "C5", "B6", "B7", "A9", "A10"]
    assert (report.status, [row[0] for row in any_dock.rows()]) == (
        "completed_with_errors",
        [1, 2, 8],
    )
    any_dock.job(COLUMNS, mode="upsert", key=["id"])
    report = any_dock.load("id,code,n\n1,a,49\n2,b,50\n8,a,\n")
    assert (refused(report), counts(report)["updated"]) == (["C3", "B4"], 1)


def test_a_deleted_row_frees_its_unique_values(any_dock):
    any_dock.sql(
        "create table t(id int primary key, code varchar(9) unique, n int)",
        "insert into t values (1, 'a', 1)",
    )
    any_dock.job(COLUMNS, mode="upsert", key=["id"], delete_missing=True)
    report = any_dock.load("id,code,n\n2,a,1\n")
    assert (any_dock.rows(), any_dock.undo(report).errors, any_dock.rows()) == (
        [(2, "a", 1)],
        [],
        [(1, "a", 1)],
    )


def test_unique_indexes_on_expressions(two_docks):
    partial = " where n > 0" if two_docks.kind == "postgresql" else ""
    two_docks.sql(
        "create table t(id int, code text, n int)",
        f"create unique index u on t(lower(code)){partial}",
        "insert into t values (1, 'a', 1)",
    )
    two_docks.job(COLUMNS)
    report = two_docks.load("id,code,n\n2,A,1\n3,b,1\n4,B,1\n5,c,1\n6,a,0\n")
    assert refused(report) == ["B2", "B3", "B4"] + ["B6"] * (not partial)


@pytest.mark.parametrize(
    "kind, declared",
    [
        ("mariadb", "varchar(9)"),
        ("sqlite", "text collate nocase"),
        ("duckdb", "text collate nocase"),
    ],
)
def test_keys_that_ignore_case(new_dock, kind, declared):
    dock = new_dock(kind)
    dock.sql(
        f"create table t(code {declared} primary key, v {declared})",
        "insert into t values ('a', 'x'), ('b', 'x')",
    )
    dock.job({"code": "text", "v": "text"}, mode="upsert", key=["code"])
    report = dock.load("code,v\na,x\nA,y\nb,X\nc,1\nC,2\n")
    assert (refused(report), dock.rows()) == (["A2", "A3", "A5", "A6"], [("a", "x"), ("b", "X")])
    dock.job({"code": "text", "v": "text"}, key=["code"])
    assert refused(dock.load("code,v\nB,z\nd,z\n")) == ["A2"]


def test_a_created_table_tells_case_apart_everywhere(any_dock):
    any_dock.job({"code": "text"}, create=True, key=["code"])
    assert (any_dock.load("code\na\nA\né\ne\n").errors, len(any_dock.rows())) == ([], 4)


TRIGGERS = {
    "postgresql": [
        "create function f() returns trigger language plpgsql as $$ begin if new.n = 13 "
        "then raise 'unlucky'; end if; return new; end $$",
        "create trigger g before insert on t for each row execute function f()",
    ],
    "mariadb": [
        "create trigger g before insert on t for each row if new.n = 13 then signal "
        "sqlstate '45000' set message_text = 'unlucky'; end if"
    ],
    "sqlite": [
        "create trigger g before insert on t when new.n = 13 begin select raise(abort, "
        "'unlucky'); end"
    ],
}


@pytest.mark.parametrize("kind", TRIGGERS)
def test_rows_that_a_trigger_refuses_are_named_and_nothing_is_written(new_dock, kind):
    dock = new_dock(kind)
    dock.sql("create table t(n int)", *TRIGGERS[kind])
    dock.jobs(
        {"table": "first", "create": True, "columns": {"n": "integer"}},
        {"columns": {"n": "integer"}},
    )
    report = dock.load("n\n1\n13\n2\n3\n13\n4\n")
    assert (report.status, refused(report), messages(report).count("unlucky")) == (
        "failed",
        ["3", "6"],
        2,
    )
    assert (dock.rows(), dock.workspace().history.report(report.run_id).errors) == (
        [],
        report.errors,
    )
    assert dock.check("n\n1\n").details.previews[0].creates


def test_a_trigger_that_drops_rows_fails_the_load(pg_dock):
    pg_dock.sql(
        "create table t(n int)",
        TRIGGERS["postgresql"][0].replace("raise 'unlucky'", "return null"),
        TRIGGERS["postgresql"][1],
    )
    pg_dock.job({"n": "integer"})
    report = pg_dock.load("n\n1\n13\n")
    assert (report.status, refused(report), pg_dock.rows()) == ("failed", ["3"], [])


def test_rows_that_clash_only_with_each_other_are_found(pg_dock):
    pg_dock.sql(
        "create table t(n int, exclude using btree (n with =) deferrable initially deferred)"
    )
    pg_dock.job({"n": "integer"})
    report = pg_dock.load("n\n1\n2\n3\n1\n")
    assert (report.status, refused(report)) == ("failed", ["5"])


def test_a_check_written_beside_its_column(any_dock):
    any_dock.sql("create table t(n int check (n < 10))")
    any_dock.job({"n": "integer"})
    assert faults(any_dock.load("n\n1\n99\n")) == [("A3", "DbInsertError")]
    assert any_dock.rows() == [(1,)]
