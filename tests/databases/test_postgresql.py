"""What only PostgreSQL has: partitions, domains, policies."""

import uuid

import pytest

from tests.dock import faults, messages

PAIR = {"id": "integer", "n": "integer"}


def trigger(table, event, body):
    return (
        f"create function f() returns trigger language plpgsql as 'begin {body}; end'",
        f"create trigger g before {event} on {table} for each row execute function f()",
    )


def sign_in(dock):
    name = f"u{uuid.uuid4().hex}"
    dock.sql(f"create role {name} login")
    dock.settings(url=dock.url.replace("postgres@", f"{name}@"))
    return name


@pytest.fixture
def parted(pg_dock):
    pg_dock.sql(
        "create table p(id int primary key, n int) partition by range (id)",
        "create table low partition of p for values from (0) to (10)",
        "create table high partition of p default",
        "insert into p values (1, 0), (11, 0)",
    )
    return pg_dock


def test_a_foreign_key_is_met_by_any_partition(parted):
    parted.sql("create table t(id int, n int references p)")
    parted.job(PAIR)
    assert faults(parted.load("id,n\n1,1\n2,11\n3,5\n")) == [("B4", "DbInsertError")]
    assert parted.rows() == [(1, 1), (2, 11)]


@pytest.mark.parametrize("loaded, referred", [("low", "p"), ("p", "low"), ("p", "p")])
def test_no_deletion_cascades_from_a_partition(parted, loaded, referred):
    parted.sql(
        f"create table c(id int references {referred} on delete cascade)",
        "insert into c values (1)",
    )
    parted.job(PAIR, table=loaded, mode="replace")
    assert faults(parted.load("id,n\n2,0\n")) == [("id", "TargetMismatch")]
    assert parted.rows("c") == [(1,)]


def test_what_a_partition_s_trigger_set_is_undone(parted):
    parted.sql(*trigger("low", "insert", "new.n = 9; return new"))
    parted.job(PAIR, table="p")
    assert parted.undo(parted.load("id,n\n2,0\n")).status == "undone"
    assert parted.rows("p") == [(1, 0), (11, 0)]


def test_domains_are_held_to_before_confirming(pg_dock):
    pg_dock.sql(
        "create domain positive as int check (value > 0)",
        "create domain digit as positive check (value < 10)",
        "create type word as enum ('x', 'VALUE')",
        "create domain term as word check (value <> 'VALUE')",
        "create table t(n digit, w term)",
    )
    pg_dock.job({"n": "integer", "w": "text"})
    assert faults(pg_dock.load("n,w\n1,x\n0,x\n10,x\n1,y\n1,VALUE\n")) == [
        ("A3", "DbInsertError"),
        ("A4", "DbInsertError"),
        ("B5", "DataTypeMismatch"),
        ("B6", "DbInsertError"),
    ]
    assert pg_dock.rows() == [(1, "x")]


def test_nulls_that_are_not_distinct(pg_dock):
    pg_dock.sql(
        "create table t(id int, n int, unique nulls not distinct (id, n))",
        "insert into t values (1, null)",
    )
    pg_dock.job(PAIR)
    assert [error.row for error in pg_dock.load("id,n\n1,\n2,\n2,\n3,\n").errors] == [2, 3, 4]
    assert pg_dock.rows() == [(1, None), (3, None)]


def test_two_spellings_of_a_citext_key_are_one_key(pg_dock):
    pg_dock.sql(
        "create extension citext",
        "create table t(k citext primary key, n int)",
        "insert into t values ('a', 1)",
    )
    pg_dock.job({"k": "text", "n": "integer"}, key=["k"], mode="upsert")
    assert [error.row for error in pg_dock.load("k,n\na,1\nA,2\nb,3\n").errors] == [2, 3]
    assert pg_dock.rows() == [("a", 1), ("b", 3)]


def test_a_deletion_that_a_trigger_drops_is_not_recorded_as_done(pg_dock):
    pg_dock.sql("create table t(id int, n int)", *trigger("t", "delete", "return null"))
    pg_dock.job(PAIR, mode="replace")
    first = pg_dock.load("id,n\n1,1\n")
    assert (pg_dock.load("id,n\n2,2\n").status, pg_dock.undo(first).status) == ("failed", "halted")
    assert pg_dock.rows() == [(1, 1)]


def test_truncate_never_removes_rows_that_a_policy_hides(pg_dock):
    account = sign_in(pg_dock)
    pg_dock.sql(
        "create table t(id int, n int)",
        "insert into t values (1, 1), (2, 2)",
        "alter table t enable row level security",
        "create policy own on t using (n = 1)",
        f"grant all on t to {account}",
        f"grant all on schema public to {account}",
    )
    pg_dock.job(PAIR, mode="replace", replace_strategy="truncate")
    assert "row-level security" in messages(pg_dock.load("id,n\n5,1\n"))
    assert pg_dock.rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize("create", [False, True])
def test_verify_prints_all_that_a_missing_schema_needs_at_once(pg_dock, create):
    sign_in(pg_dock)
    pg_dock.job(PAIR, table="s.t", key=["id"], mode="upsert", create=create)
    pg_dock.sql(*pg_dock.workspace().verify()[0].statements)
    report = pg_dock.load("id,n\n1,1\n")
    assert (report.status, pg_dock.undo(report).status) == ("succeeded", "undone")
