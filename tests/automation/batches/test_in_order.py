"""Each file is planned on the result of those before it, and only that plan is written."""

import pytest

from etl_core import Choices, Person
from etl_core.automation.batches import connections
from tests.automation.batches.inbox import ID, drop, ids, job

ANN, BO = Person("ann@example.com"), Person("bo@example.com")
APPROVED = {"access": {"load": [ANN.name], "approve": [BO.name]}}
VALUES = {**ID, "v": "text"}
SERIAL = {
    "duckdb": "integer default nextval('s')",
    "postgresql": "serial",
    "mariadb": "integer auto_increment",
    "sqlite": "integer",
}


def files(dock, *texts, header="id,v"):
    return [dock.write(f"{n}.csv", f"{header}\n{t}\n") for n, t in zip("abcd", texts, strict=False)]


def counts(batch, *names):
    return [tuple(map(item.total, names)) for item in batch.items]


def states(batch):
    return [item.status for item in batch.items]


def serial(dock):
    if dock.kind == "duckdb":
        dock.sql("create sequence s")
    return f"{SERIAL[dock.kind]} primary key"


def test_each_replace_shows_the_rows_of_the_file_before(any_dock, monkeypatch):
    monkeypatch.setattr(connections, "_HOLD_SECONDS", 0)
    (dock := any_dock).job(VALUES, create=True, mode="replace")
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a\n2,a", "3,b", "4,c"))
    assert counts(checked, "inserted", "deleted") == [(2, 0), (1, 2), (1, 1)]
    assert checked.action == "Load 3 files, delete 3 rows"
    assert checked.items[1].notes == "Its deletions include 2 rows from a.csv."
    assert batches.report(checked.items[2]).details.previews[0].deleted == (("3", "b"),)
    assert (
        batches.report(batches.check("job", files(dock, "1,a")).items[0])
        .details.previews[0]
        .creates
    )
    assert not list(dock.root.rglob("*.copies*"))
    assert (batches.load(checked).verdict, dock.rows()) == ("3 files: 3 loaded.", [(4, "c")])


@pytest.mark.parametrize("after", [0, 1])
def test_a_colleagues_row_halts_the_files_that_would_delete_it(any_dock, after):
    def colleague(item=None, number=0, count=0):
        if number == after:
            dock.sql("insert into t values (9, 'theirs')")

    (dock := any_dock).job(VALUES, mode="replace")
    dock.sql("create table t (id bigint, v text)")
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a", "2,b", "3,c"))
    colleague()
    done = batches.load(checked, progress=colleague)
    assert states(done) == ["succeeded"] * after + ["halted"] * (3 - after)
    assert ids(dock) == [1] * after + [9]
    followed = batches.load(checked.id)
    assert (followed.action, followed.exit_status) == (None, 1)
    assert followed.offer == f"Check {3 - after} files again" and 9 in ids(dock)
    again = batches.check_again(checked.id)
    assert again.items[after].total("deleted") == 1 + after
    assert "was not loaded" in followed.items[2].notes
    assert again.items[2].notes == "Its deletions include 1 row from b.csv."
    assert (batches.load(again).verdict, ids(dock)) == ("3 files: 3 loaded.", [3])


@pytest.mark.parametrize("edit", [None, "v = 'theirs'", "state = 'paid'", "note = 'theirs'"])
def test_what_the_database_makes_up_voids_no_plan_but_an_edit_does(any_dock, edit):
    def colleague(item, number, count):
        if edit and number == 1:
            dock.sql(f"update t set {edit} where id = 1")

    (dock := any_dock).job(VALUES, mode="upsert", key=["id"], delete_missing=True)
    dock.sql(
        f"create table t (id bigint, v text, n {serial(dock)}, note text, "
        "state varchar(9) default 'new', made timestamp default current_timestamp)"
    )
    dock.sql("insert into t (id, v) values (7, 'old'), (8, 'old')")
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a\n2,a\n7,old", "2,b\n3,b", "3,b\n4,c"))
    assert counts(checked, "inserted", "updated", "deleted") == [(2, 0, 1), (1, 1, 2), (1, 0, 1)], (
        batches.verdict(checked.items[0])
    )
    assert checked.items[1].remark == (
        "Its deletions include 1 row from a.csv. Its updates include 1 row from a.csv."
    )
    done = batches.load(checked, progress=colleague)
    assert ids(dock) == ([1, 2, 7] if edit else [3, 4]), done.verdict
    if edit:  # the check has used up no number
        assert dock.sql("select count(*) from t where n > 4") == [(0,)]


def test_a_check_fires_no_trigger_and_holds_up_no_writer(pg_dock):
    (dock := pg_dock).job(VALUES, mode="upsert", key=["id"])
    dock.sql(
        "create sequence s; create table t (id bigint primary key, v text, n bigint); "
        "create function f() returns trigger language plpgsql as "
        "$$ begin new.n := nextval('s'); return new; end $$; "
        "create trigger g before insert or update on t for each row execute function f()"
    )
    batches = dock.workspace().batches
    lock = "set lock_timeout = 50; do $$ begin lock table t; end $$"
    checked = batches.check("job", files(dock, "1,a", "1,b"), progress=lambda *_: dock.sql(lock))
    batches.load(checked)
    assert dock.rows() == [(1, "b", 2)]


def test_keys_that_collide_across_files(any_dock):
    (dock := any_dock).job(VALUES, create=True, key=["id"])
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a\n2,a", "2,b\n3,b", "3,c"))
    assert checked.action == "Load 2 files, leave out 1 file and 1 row"
    batches.load(checked)
    assert dock.rows() == [(1, "a"), (2, "a"), (3, "b")]


@pytest.mark.parametrize("only_new", [False, True])
def test_repeats_across_files(any_dock, only_new):
    (dock := any_dock).job(VALUES, create=True)
    batches = dock.workspace().batches
    three = files(dock, "1,a\n2,a", "5,e", "1,a\n2,a\n3,c")
    checked = batches.check("job", three, Choices(only_new=only_new))
    assert states(checked) == ["ready", "ready", "ready" if only_new else "halted"]
    batches.load(checked)
    assert ids(dock) == ([1, 2, 3, 5] if only_new else [1, 2, 5])


@pytest.mark.parametrize(
    "mode", [{"mode": "scd2"}, {"mode": "delete-insert"}, {"mode": "insert-only"}]
)
def test_other_modes(two_docks, mode):
    (dock := two_docks).job(VALUES, create=True, key=["id"], **mode)
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a\n2,a", "2,b\n3,b", "1,c\n2,c"))
    done = batches.load(checked)
    assert states(done) == ["succeeded"] * 3
    assert [item.run.tables for item in done.items] == [item.run.tables for item in checked.items]


def test_the_first_file_sets_the_types_of_an_inferred_table(any_dock):
    (dock := any_dock).job("infer", create=True, mode="replace")
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,a", "x,b", "3,c"))
    assert states(checked) == ["ready", "halted", "ready"]
    batches.load(checked)
    assert dock.rows() == [(3, "c")]


def test_a_child_looks_up_a_parent_that_an_earlier_file_adds(any_dock):
    dock = any_dock
    dock.sql(f"create table p (n {serial(dock)}, v varchar(9) unique)")
    dock.sql("create table t (id bigint primary key, p integer references p (n))")
    dock.sql("insert into p (v) values ('gone')")
    dock.sql("delete from p")
    lookup = {"type": "integer", "header": "v", "lookup": {"table": "p", "match": "v", "take": "n"}}
    parent = {"table": "p", "mode": "insert-only", "key": ["v"], "columns": {"v": "text"}}
    child = {"table": "t", "mode": "upsert", "key": ["id"], "columns": {**ID, "p": lookup}}
    dock.jobs(parent | {"extra_columns": "ignore"}, child)
    batches = dock.workspace().batches
    checked = batches.check("job", files(dock, "1,x\n2,y", "1,y\n3,x"))
    assert counts(checked, "inserted", "updated") == [(4, 0), (1, 1)], batches.verdict(
        checked.items[0]
    )
    assert states(batches.load(checked)) == ["succeeded"] * 2
    assert dock.sql("select id, v from t join p on t.p = n order by id") == [
        (1, "y"),
        (2, "y"),
        (3, "x"),
    ]


def test_a_fix_outdates_the_plans_that_follow(dock):
    dock.job(VALUES, create=True, mode="replace")
    space = dock.workspace()
    checked = space.batches.check("job", files(dock, "1,a", "2,b\nx,b", "3,c"))
    assert (states(checked), checked.is_outdated) == (["ready", "halted", "ready"], False)
    space.recheck(checked.items[1].run_id, Choices(omissions=[{"row": 3}]))
    assert space.batches.get(checked.id).is_outdated
    again = space.batches.check_again(checked.id)
    assert again.items[2].notes == "Its deletions include 1 row from b.csv."
    assert not again.is_outdated
    assert (space.batches.load(again).verdict, ids(dock)) == ("3 files: 3 loaded.", [3])


def test_a_file_loaded_out_of_turn_gets_a_new_plan(dock):
    job(dock, table={"mode": "replace"}, move_to="done")
    drop(dock, a=1, b=2)
    space = dock.workspace()
    checked = space.batches.check("job")
    stale = space.load(checked.items[1].run_id)
    assert "A file that goes before this one is not loaded" in stale.errors[0].message
    assert space.batches.get(checked.id).items[1].run_id == stale.details.next_run
    done = space.batches.load(space.batches.check_again(checked.id))
    assert (done.verdict, ids(dock)) == ("2 files: 2 loaded.", [2])
    assert not list((dock.root / "inbox").iterdir())


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
def test_each_approved_plan_is_what_is_written(two_docks, order):
    (dock := two_docks).job(VALUES, APPROVED, create=True, mode="replace")
    batches, bo = dock.workspace(ANN).batches, dock.workspace(BO)
    checked = batches.check("job", files(dock, "1,a", "2,b", "3,c"))
    assert checked.action == "Send 3 files for approval"
    sent = batches.load(checked)
    for at in order:
        bo.approve(bo.history.report(sent.items[at].run_id))
    last = "succeeded" if order[-1] == 2 else "awaiting_approval"
    assert (states(batches.get(sent.id))[2], ids(dock)) == (last, [order[-1] + 1])


def test_an_unattended_batch_sends_plans_that_follow_each_other(dock):
    job(dock, top=APPROVED, table={"mode": "replace"})
    drop(dock, a=[1, 2], b=3)
    assert counts(dock.workspace().batches.run("job"), "deleted") == [(0,), (2,)]
