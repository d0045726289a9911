"""Triggers, rules, conflict clauses and blind keys change no row without a word."""

import pytest
import sqlalchemy as sa

from tests.databases.test_other_tables import PAIR, ROWS, TABLE, child, limit
from tests.dock import faults, messages

CITEXT = ["create schema ext", "create extension citext schema ext"]
UPSERT = {"mode": "upsert", "key": ["id"]}
UNSHOWN = "The plan does not show those rows, and an undo does not restore them."


def trigger(dock, when, code):
    row = f"create trigger g {when} on t for each row"
    if dock.kind != "postgresql":
        return dock.sql(f"{row} begin {code}; end")
    function = f"create function f() returns trigger language plpgsql as $$begin {code}; "
    return dock.sql(f"{function}return new; end$$", f"{row} execute function f()")


@pytest.fixture(params=["postgresql", "mariadb", "sqlite"])
def trigger_dock(request, new_dock):
    return new_dock(request.param)


@pytest.fixture
def lite_dock(new_dock):
    return new_dock("sqlite")


def test_citext_off_the_search_path_has_children_in_any_case(pg_dock):
    dock = pg_dock
    dock.sql(
        *CITEXT,
        "create table t(id int primary key, v ext.citext unique)",
        "create table c(x ext.citext references t(v) on delete cascade on update set null)",
    )
    dock.job(PAIR)
    loaded = dock.load("id,v\n1,Ann\n")
    dock.sql("insert into c values ('ann')")
    assert "1 row of c still refers" in messages(dock.undo(loaded))
    dock.job(PAIR, mode="replace")
    assert "1 row of c still refers" in messages(dock.load("id,v\n2,Ann\n"))
    dock.job(PAIR, **UPSERT)
    assert faults(dock.load("id,v\n1,Bob\n"))[0][0] == "B2"
    assert (dock.rows(), dock.rows("c")) == ([(1, "Ann")], [("ann",)])
    dock.job({"x": "text"}, table="c")
    assert [cell for cell, _ in faults(dock.load("x\nANN\nBob\n"))] == ["A3"]


@pytest.mark.parametrize("clause", ["replace", "ignore"])
@pytest.mark.parametrize("options", [UPSERT, {"mode": "replace"}])
def test_a_conflict_clause_drops_no_row_in_an_undo(lite_dock, clause, options):
    dock = lite_dock
    dock.sql(f"create table t(id integer primary key, v text unique on conflict {clause})", ROWS)
    dock.job(PAIR, **options)
    loaded = dock.load("id,v\n1,z\n2,b\n")
    dock.sql("insert into t values (9, 'a')")
    assert (dock.undo(loaded).status, dock.rows()) == ("halted", [(1, "z"), (2, "b"), (9, "a")])


def test_a_conflict_clause_drops_no_row_in_a_load(lite_dock):
    lite_dock.sql(
        "create table t(id int, v text, w text as (lower(v)) unique on conflict replace)",
        "insert into t values (1, 'a')",
    )
    lite_dock.job(PAIR)
    assert [error.row for error in lite_dock.load("id,v\n3,A\n").errors] == [2]
    assert lite_dock.rows() == [(1, "a", "a")]


def test_a_trigger_keeps_its_own_conflict_clause(lite_dock):
    lite_dock.sql(TABLE, "create table latest(k int primary key, v text)")
    trigger(lite_dock, "after insert", "insert or replace into latest values (0, new.v)")
    lite_dock.job(PAIR)
    assert lite_dock.load("id,v\n1,a\n2,b\n").errors == []
    assert lite_dock.rows("latest") == [(0, "b")]


@pytest.mark.parametrize("column, status", [("slug", "halted"), ("id", "succeeded")])
def test_a_key_that_a_trigger_sets_counts_as_changed(trigger_dock, column, status):
    dock, value = trigger_dock, "A" if column == "slug" else 1
    dock.sql(
        "create table t(id int primary key, v varchar(9), slug varchar(9) unique)",
        "insert into t values (1, 'a', 'A')",
        child(column, "on update set null"),
        f"insert into c values ({value!r})",
    )
    when, code = {
        "postgresql": ("before", "new.slug := upper(new.v)"),
        "mariadb": ("before", "set new.slug = upper(new.v)"),
        "sqlite": ("after", "update t set slug = upper(new.v) where id = new.id"),
    }[dock.kind]
    trigger(dock, f"{when} update", code)
    dock.job(PAIR, **UPSERT)
    report = dock.load("id,v\n1,z\n")
    assert (report.status, dock.rows("c")) == (status, [(value,)])
    assert UNSHOWN not in messages(report.notices)


@pytest.mark.parametrize("action, status", [("cascade", "halted"), ("restrict", "succeeded")])
def test_a_trigger_that_cannot_be_read_may_set_any_key(maria_dock, action, status):
    dock = maria_dock
    dock.sql(TABLE, ROWS, child("id", f"on update {action}"), "insert into c values (1)")
    trigger(dock, "before update", "set new.v = new.v")
    account = limit(dock)
    dock.sql(f"grant references on *.* to {account}", f"grant select on c to {account}")
    dock.job(PAIR, **UPSERT)
    report = dock.load("id,v\n1,z\n")
    assert report.status == status
    assert "may write other rows" in messages(report.notices)


def test_the_other_rows_that_a_trigger_writes_are_announced(trigger_dock):
    dock = trigger_dock
    dock.sql(TABLE, ROWS, "create table c(x int)", "create table log(x text)")
    trigger(dock, "after delete", "delete from c; insert into log values ('delete from z')")
    dock.job(PAIR, **UPSERT)
    assert UNSHOWN not in messages(dock.check("id,v\n1,z\n").notices)
    said = f"The triggers or rules of t write other rows, in c and log. {UNSHOWN}"
    for undo in (False, True):
        dock.job(PAIR, {"undo": undo}, mode="replace")
        plan = dock.check("id,v\n1,z\n2,b\n")
        assert said in messages(plan.notices)
    undone = dock.undo(dock.workspace().load(plan))
    assert (undone.status, messages(undone.notices)) == ("undone", said)


def test_rules_siblings_and_called_functions_are_announced(pg_dock):
    pg_dock.sql(
        TABLE,
        "create table c(x int)",
        "create table log(x int)",
        "create rule r as on delete to t do also delete from c where x = old.id",
        "create function note() returns void language sql as 'insert into log values (1)'",
    )
    trigger(pg_dock, "after insert", "update t set v = null where id <> new.id; perform note()")
    pg_dock.job(PAIR)
    assert "other rows, in c, log and t." in messages(pg_dock.check("id,v\n1,z\n").notices)


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_row_that_a_trigger_puts_back_is_not_removed(lite_dock, key):
    dock = lite_dock
    dock.sql(f"create table t(id int {key}, v text)")
    trigger(dock, "after delete", "insert into t values (old.id, 'tombstone')")
    dock.job(PAIR)
    assert dock.undo(dock.load("id,v\n1,z\n")).status == "halted"
    dock.job(PAIR, mode="replace")
    assert (dock.load("id,v\n2,y\n").status, dock.rows()) == ("failed", [(1, "z")])


def test_what_a_deferred_trigger_rewrites_is_reported_and_undone(pg_dock):
    pg_dock.sql(
        TABLE,
        ROWS,
        "create function f() returns trigger language plpgsql as "
        "$$begin update t set v = upper(v) where id = new.id; return new; end$$",
        "create constraint trigger g after insert on t initially deferred "
        "for each row execute function f()",
    )
    pg_dock.job(PAIR, mode="replace")
    loaded = pg_dock.load("id,v\n1,c\n2,D\n")
    assert [cell for cell, _ in faults(loaded.notices.with_code("value_adjusted"))] == ["B2"]
    undone = pg_dock.undo(loaded)
    assert undone.status == "undone"
    assert '"v" in 2 rows' in messages(undone.notices)


@pytest.mark.parametrize("column, value", [("id", 2), ("v", "'b'")])
def test_an_open_child_holds_up_only_a_load_that_may_change_its_key(pg_dock, column, value):
    dock = pg_dock
    dock.sql(TABLE, ROWS, child(column, "on update cascade"))
    dock.settings("[limits]\nwait_seconds = 1\n")
    dock.job(PAIR, **UPSERT)
    with sa.create_engine(dock.url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql(f"insert into c values ({value})")
        report = dock.load("id,v\n1,z\n")
        if column == "id":
            assert (report.status, dock.undo(report).status) == ("succeeded", "undone")
        else:
            assert "seconds for t. The database is busy: another program" in messages(report)
