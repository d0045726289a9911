import pytest

from etl_core import Choices, JobError
from tests.automation.batches.inbox import drop, ids, job, run
from tests.dock import messages

STAR = {"table": "raw_*"}


def named(dock, file, table="*", **rule):
    """What a single check calls the table, or why it halts."""
    job(dock, table={"table": table}, **({"table_name": rule} if rule else {}))
    plan = dock.check(dock.write(file, "id\n1\n"))
    return plan.tables[0].table if plan.status == "ready" else messages(plan)


@pytest.mark.parametrize(
    "rule, table",
    [
        ({}, "eu-cars_x1"),
        ({"regex": "-(.*?)_x"}, "cars"),
        ({"regex": "[a-z]{4}"}, "cars"),
        ({"regex": "-(.*)"}, "cars_x1"),
        ({"regex": r"_(\w+)\.csv$"}, "x1"),
        ({"javascript": "name.split('-')[1]"}, "cars_x1"),
        ({"javascript": "var at = name.indexOf('-');\nvalue = name.slice(0, at);"}, "eu"),
        ({"javascript": "'other.t'"}, "other_t"),
        ({"javascript": "[typeof require, typeof std, typeof os].join('_')"}, "undefined_" * 3),
    ],
)
def test_names(dock, rule, table):
    assert named(dock, "eu-cars_x1.csv", **rule) == table.rstrip("_")


@pytest.mark.parametrize(
    "rule, why",
    [
        ({"regex": "[a-z]+"}, "it does not match the pattern"),
        ({"regex": "(x)?"}, "nothing is left of it"),
        ({"javascript": "name.split('-')[1]"}, "last value is not text"),
        ({"javascript": "missing()"}, "the script failed (ReferenceError"),
        ({"javascript": "while (true) {}"}, "ran too long"),
        ({"javascript": "'x'.repeat(1e8).toUpperCase()"}, "the script failed"),
        ({"javascript": "(function f() { return f() + 1 })()"}, "the script failed"),
        ({"javascript": "'x'.repeat(300)"}, "too long"),
        ({"javascript": "'Sheetdock_Receipts'"}, "is kept for Sheetdock"),
    ],
)
def test_no_name_halts(dock, rule, why):
    assert why in named(dock, "2024.csv", **rule)


def test_a_file_without_a_name_halts_alone_and_also_when_checked_again(dock):
    job(dock, table=STAR, table_name={"regex": "-(.*)"})
    drop(dock, a=1, **{"b-cars": 2})
    space = dock.workspace()
    batch = space.batches.run("job")
    assert ([item.status for item in batch.items], ids(dock, "raw_cars")) == (
        ["halted", "succeeded"],
        [2],
    )
    assert "gives no table" in messages(space.recheck(dock.check("id\n1\n"), Choices()))


def test_a_name_is_one_quoted_identifier(any_dock):
    job(dock := any_dock, table={"table": "*", "key": ["id"]})
    dock.sql("create table t (id int)")
    odd = ['x"; drop table t; --', "50% :a ?", "it's `b`", "main.t", "a*b"]
    drop(dock, **dict.fromkeys(odd, 1), sheetdock_receipts=1)
    assert dict(run(dock)) == {f"{n}.csv": "succeeded" for n in odd} | {
        "sheetdock_receipts.csv": "halted"
    }
    assert (ids(dock), ids(dock, "main_t"), ids(dock, "a_b")) == ([], [1], [1])


def test_a_file_cannot_name_a_table_of_the_ledger_or_of_the_job(pg_dock):
    pg_dock.settings(f'[ledger]\nurl = "{pg_dock.url}"')
    assert "is kept for Sheetdock" in named(pg_dock, "events.csv")
    pg_dock.jobs(*({"table": name, "columns": {"id": "integer"}} for name in ("*", "in")))
    assert "another sheet" in messages(pg_dock.check("id\n1\n"))


def test_faults_of_the_job(dock):
    with pytest.raises(JobError, match="but not the schema"):
        named(dock, "a.csv", "*.t")
    job(dock, table=STAR, table_name={"javascript": "name.split("})
    assert "SyntaxError" in dock.workspace().verify("job")[0].broken


@pytest.mark.parametrize("checked", [False, True])
def test_infer_sees_the_table_that_an_earlier_file_created(two_docks, checked):
    job(dock := two_docks, "infer", table=STAR, table_name={"regex": "[a-z]+"})
    dock.write("inbox/cars1.csv", "id,code\n1,A\n")
    dock.write("inbox/cars2.csv", "code,id\n7,2\n")
    dock.write("inbox/vans1.csv", "id,code\n3,8\n")
    batches = dock.workspace().batches
    batch = batches.load(batches.check("job").id) if checked else batches.run("job")
    assert batch.verdict == "3 files: 3 loaded."
    assert (dock.rows("raw_cars"), dock.rows("raw_vans")) == ([(1, "A"), (2, "7")], [(3, 8)])


def test_a_column_that_one_file_adds_is_there_for_the_next(dock):
    job(dock, table={"extra_columns": "add"})
    for name, text in {"a": "id\n1", "b": "id\n2", "c": "id,n\n3,x", "d": "id,n\n4,5"}.items():
        dock.write(f"inbox/{name}.csv", text)
    run(dock)
    assert dock.rows() == [(1, None), (2, None), (3, "x"), (4, "5")]
