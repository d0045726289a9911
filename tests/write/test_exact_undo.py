"""An undo restores exactly, or refuses, or names what a trigger kept it from restoring."""

import json

import pytest

from tests.dock import faults, messages
from tests.runs.test_undo import OTHER_COLUMNS

COLUMNS = {"id": "integer", "v": "text"}


@pytest.mark.parametrize("mode", ["upsert", "replace"])
@pytest.mark.parametrize("since", ["rename column v to w", "drop column v"])
def test_undo_refuses_without_a_column_that_it_must_restore(any_dock, mode, since):
    dock = any_dock
    dock.sql("create table t(id int, v varchar(9) not null)", "insert into t values (1, 'a')")
    dock.job(COLUMNS, mode=mode, key=["id"])
    report = dock.load("id,v\n1,b\n")
    dock.sql(f"alter table t {since}")
    before, refusal = dock.rows(), dock.undo(report)
    assert (refusal.status, dock.rows()) == ("halted", before)
    assert 'no longer has the column "v"' in messages(refusal)


def test_a_dropped_column_does_not_hinder_taking_rows_out(any_dock):
    any_dock.sql("create table t(id int, v varchar(9))")
    any_dock.job(COLUMNS)
    report = any_dock.load("id,v\n1,b\n")
    any_dock.sql("alter table t drop column v")
    assert (any_dock.undo(report).status, any_dock.rows()) == ("undone", [])


def test_an_equal_row_keeps_its_value_in_a_newer_column(dock):
    dock.sql("create table t(id int, v varchar(9))", "insert into t values (1, 'a')")
    dock.job(COLUMNS)
    report = dock.load("id,v\n1,a\n")
    dock.sql("alter table t add n int default 0", "update t set n = 5 + rowid")
    assert (dock.undo(report).status, dock.rows()) == ("halted", [(1, "a", 5), (1, "a", 6)])


@pytest.mark.parametrize("kind", ["duckdb", "postgresql", "mariadb"])
@pytest.mark.parametrize("mode", ["upsert", "replace"])
def test_undo_after_a_column_was_retyped(new_dock, kind, mode):
    dock = new_dock(kind)
    retype = "alter table t " + ("modify n" if kind == "mariadb" else "alter n type")
    dock.sql("create table t(id int, n decimal(9, 2))", "insert into t values (1, 1.25)")
    dock.job({"id": "integer", "n": "integer"}, mode=mode, key=["id"])
    report = dock.load("id,n\n1,2\n")
    dock.sql(f"{retype} decimal(9, 1)")
    assert ("no longer fit" in messages(dock.undo(report)), dock.rows()) == (True, [(1, 2)])
    dock.sql(f"{retype} decimal(12, 4)")
    assert (dock.undo(report).errors, dock.rows()) == ([], [(1, 1.25)])


def test_an_image_that_records_no_types_is_undone(any_dock):
    dock, others = any_dock, OTHER_COLUMNS[any_dock.kind]
    dock.sql(
        f"create table t(id int, {', '.join(f'c{at} {kind}' for at, kind in enumerate(others))})",
        f"insert into t values (1, {', '.join(others.values())})",
    )
    before = repr(dock.sql("select * from t"))
    dock.job({"id": "integer"}, mode="replace")
    report = dock.load("id\n2\n")
    (path,) = dock.root.rglob("manifest.json")
    manifest = json.loads(path.read_text())
    del manifest["stages"][0][0]["types"]
    path.write_text(json.dumps(manifest))
    assert (dock.undo(report).errors, repr(dock.sql("select * from t"))) == ([], before)


def test_an_undo_is_rolled_back_if_a_row_came_back_otherwise(dock, monkeypatch):
    dock.sql("create table t(id int, v text)", "insert into t values (1, 'a')")
    dock.job(COLUMNS, mode="replace")
    report = dock.load("id,v\n2,b\n")
    monkeypatch.setattr(
        "etl_core.databases.transfer.Transfer.restore",
        lambda self, schema, rows: self.insert(schema.name, rows.select(["id"])),
    )
    assert "would not come back exactly" in messages(dock.undo(report))
    assert dock.rows() == [(2, "b")]


def add_triggers(dock, events, column, value):
    """Set a column after these events. `value` reads the row as `new`."""
    for event in events:
        row = f"create trigger on_{event} before {event} on t for each row"
        dock.sql(
            *{
                "postgresql": [
                    "create or replace function f() returns trigger language plpgsql as "
                    f"$$ begin new.{column} := {value}; return new; end $$",
                    f"{row} execute function f()",
                ],
                "mariadb": [f"{row} set new.{column} = {value}"],
                "sqlite": [
                    f"{row.replace('before', 'after')} begin "
                    f"update t set {column} = {value} where rowid = new.rowid; end"
                ],
            }[dock.kind]
        )


@pytest.fixture(params=["postgresql", "mariadb", "sqlite"])
def trigger_dock(request, new_dock):
    return new_dock(request.param)


@pytest.mark.parametrize("key", ["primary key", ""])
@pytest.mark.parametrize("mode, event", [("upsert", "update"), ("replace", "insert")])
def test_a_column_that_a_trigger_counts_up_is_named(trigger_dock, key, mode, event):
    dock = trigger_dock
    dock.sql(
        f"create table t(id int {key}, v varchar(9), version int default 0)",
        "insert into t values (1, 'a', 5)",
    )
    add_triggers(dock, [event], "version", "new.version + 1" if key else "9")
    add_triggers(dock, ["insert"] * (not key and event == "update"), "version", "9")
    dock.job(COLUMNS, mode=mode, key=["id"])
    report = dock.load("id,v\n1,b\n")
    assert 'An undo may not restore "version" exactly' in messages(report.notices)
    undone = dock.undo(report)
    assert (undone.status, dock.rows(columns="id, v")) == ("undone", [(1, "a")])
    assert '"version" in 1 row' in messages(undone.notices)
    assert dock.workspace().history.events(report.run_id)[-1].comment == messages(undone.notices)


def test_a_replacing_run_can_be_undone_despite_a_trigger(pg_dock):
    pg_dock.sql(
        "create table t(id int primary key, v text, n int)", "insert into t values (1, 'a', 0)"
    )
    add_triggers(pg_dock, ["update"], "n", "old.n + 1")
    pg_dock.job(COLUMNS, mode="upsert", key=["id"])
    first = pg_dock.load("id,v\n1,b\n")
    second = pg_dock.load("id,v\n2,c\n", replace_run=first.run_id)
    assert '"n" in 1 row' in messages(second.notices)
    assert (pg_dock.undo(second).errors, pg_dock.rows(columns="id, v")) == ([], [(1, "b")])


def test_a_time_of_update_comes_back(maria_dock):
    maria_dock.sql(
        "create table t(id int primary key, v text, seen datetime on update current_timestamp)",
        "insert into t values (1, 'a', '2020-01-01')",
    )
    before = maria_dock.rows()
    maria_dock.job({**COLUMNS, "seen": "datetime"}, mode="upsert", key=["id"])
    undone = maria_dock.undo(maria_dock.load("id,v,seen\n1,b,2020-01-01\n"))
    assert (undone.notices, maria_dock.rows()) == ([], before)


@pytest.mark.parametrize("undo", [True, False])
@pytest.mark.parametrize("key, mode", [("primary key", "upsert"), ("", "upsert"), ("", "append")])
def test_values_that_a_trigger_rewrote_are_reported_by_cell(trigger_dock, undo, key, mode):
    dock = trigger_dock
    dock.sql(
        f"create table t(id int {key}, v varchar(9), d date)",
        "insert into t values (5, 'a', null)",
    )
    add_triggers(dock, ["insert", "update"], "v", "substr(new.v, 1, 3)")
    options = {"key": ["id"]} if mode == "upsert" else {}
    dock.job({**COLUMNS, "d": "date"}, {"undo": undo}, mode=mode, **options)
    report = dock.load("id,v,d\n9,abcdef,2024-01-02\n2,abc,\n5,uvwxyz,2024-01-03\n1,,\n")
    for shown in (report, dock.workspace().history.report(report.run_id)):
        rewritten = shown.notices.with_code("value_adjusted")
        assert sorted(cell for cell, _ in faults(rewritten)) == ["B2", "B4"]
        assert 'found "abcdef", but a trigger changed it. The table has "abc".' in messages(
            rewritten
        )


@pytest.mark.parametrize("mode", ["upsert", "replace"])
@pytest.mark.parametrize("byte", [0, 65])
def test_a_large_value_that_the_job_never_writes_comes_back(maria_dock, mode, byte):
    maria_dock.sql(
        "create table t(id int primary key, v text, scan longblob, words longtext)",
        f"insert into t values (1, 'a', repeat(char({byte}), 9e6), repeat('é', 1e6))",
        "insert into t values (2, 'b', '', null)",
    )
    columns = "id, v, md5(scan), md5(words)"
    before = maria_dock.rows(columns=columns)
    maria_dock.job(COLUMNS, mode=mode, key=["id"])
    report = maria_dock.load("id,v\n1,A\n2,B\n")
    assert (report.errors, maria_dock.undo(report).errors) == ([], [])
    assert maria_dock.rows(columns=columns) == before


def test_a_value_that_would_not_come_back_halts_the_check(dock, monkeypatch):
    dock.sql("create table t(id int, v text, b blob)", "insert into t values (1, 'a', 'xyz')")
    monkeypatch.setattr(
        "etl_core.databases.duckdb.dialect.DuckDBDialect.image",
        lambda self, value, column: value if column.kind else value.op("||")(value),
    )
    dock.job(COLUMNS, mode="replace")
    assert 'could not be undone: the values of "b"' in messages(dock.check("id,v\n2,b\n"))
    dock.job(COLUMNS, {"undo": False}, mode="replace")
    assert dock.check("id,v\n2,b\n").status == "ready"


TREE = "create table t(id int primary key, boss int {}, foreign key (boss) references t(id))"
LINKS = {"id": "integer", "boss": "integer"}


def test_a_row_that_refers_to_itself(any_dock):
    dock = any_dock
    dock.sql(TREE.format(""))
    dock.job(LINKS, key=["id"])
    plan = dock.check("id,boss\n1,1\n2,1\n3,\n")
    refused = ["B2", "B3"] if dock.kind == "duckdb" else []
    assert [cell for cell, _ in faults(plan)] == refused
    report = dock.workspace().load(plan)
    assert len(dock.rows()) == 3 - len(refused)
    assert (dock.undo(report).errors, dock.rows()) == ([], [])


def test_rows_in_a_circle_are_replaced_and_come_back(trigger_dock):
    dock = trigger_dock
    dock.sql(
        TREE.format(""),
        "insert into t values (1, null), (2, 1), (3, 3), (4, 2)",
        "update t set boss = 2 where id = 1",
    )
    before = dock.rows()
    dock.job(LINKS, mode="replace")
    report = dock.load("id,boss\n7,7\n")
    assert (report.errors, dock.rows()) == ([], [(7, 7)])
    assert (dock.undo(report).errors, dock.rows()) == ([], before)


def test_a_row_that_could_never_be_deleted_halts_the_check(maria_dock):
    maria_dock.sql(TREE.format("not null"))
    maria_dock.job(LINKS)
    assert "could not be undone" in messages(maria_dock.check("id,boss\n1,1\n"))


def test_a_row_with_no_key_that_a_trigger_changes_afterwards_is_refused(pg_dock):
    pg_dock.sql(
        "create table t(id int, v text)",
        "create function f() returns trigger language plpgsql as "
        "$$begin update t set v = upper(v) where id = new.id; return null; end$$",
        "create trigger g after insert on t for each row execute function f()",
    )
    pg_dock.job({"id": "integer", "v": "text"})
    report = pg_dock.load("id,v\n1,A\n2,b\n")
    assert (report.status, [error.row for error in report.errors]) == ("failed", [3])
    assert pg_dock.undo(pg_dock.load("id,v\n1,A\n1,A\n")).status == "undone"
    assert pg_dock.rows() == []


@pytest.mark.parametrize(
    "since",
    [
        ["rename column v to v_old", "add v text"],
        ["rename column v to x", "rename column w to v", "rename column x to w"],
    ],
)
def test_undo_refuses_where_a_name_has_passed_to_another_column(any_dock, since):
    dock = any_dock
    dock.sql("create table t(id int, v text, w text)")
    dock.sql("insert into t values (1, 'a', 'x'), (2, 'b', 'y')")
    dock.job({**COLUMNS, "w": "text"}, mode="upsert", key=["id"], delete_missing=True)
    report = dock.load("id,v,w\n1,a,x\n")
    dock.sql(*(f"alter table t {change}" for change in since))
    assert 'now stands where "v" stood' in messages(dock.undo(report))
    assert len(dock.rows()) == 1


def test_a_column_that_was_put_in_between_does_not_hinder_an_undo(maria_dock):
    maria_dock.sql("create table t(id int, v text)", "insert into t values (1, 'a')")
    maria_dock.job(COLUMNS, mode="replace")
    report = maria_dock.load("id,v\n2,b\n")
    maria_dock.sql("alter table t add note text after id")
    assert (maria_dock.undo(report).errors, maria_dock.rows()) == ([], [(1, None, "a")])


def test_an_empty_column_may_give_way_to_a_new_one(two_docks):
    dock = two_docks
    dock.sql("create table t(id int, v text, unused text)")
    dock.job(COLUMNS)
    report = dock.load("id,v\n1,b\n")
    dock.sql("alter table t drop unused", "alter table t add n int", "update t set n = 1")
    assert dock.undo(report).status == "halted"
    dock.sql("update t set n = null")
    assert (dock.undo(report).errors, dock.rows()) == ([], [])
