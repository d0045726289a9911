from etl_core import Person
from tests.automation.batches.inbox import drop, ids, job, names
from tests.automation.test_after import MOMENTS, die_at
from tests.pages.conftest import click, labelled, shown


def files(at):
    return at.dataframe[0].value[["File", "Table", "Status"]].values.tolist()


def test_files_are_listed_before_they_load(dock, visit):
    job(dock, table={"table": "raw_*"}, move_to="done", order="descending")
    drop(dock, a=1, b="x", c=3)
    at = visit("batches")
    assert "Takes inbox/*.csv, by name, last first." in shown(at)
    click(at, "Check the files")
    assert files(at) == [
        ["c.csv", "raw_c", "Ready to load"],
        ["b.csv", "raw_b", "Halted"],
        ["a.csv", "raw_a", "Ready to load"],
    ]
    assert 'found "x"' in shown(at) and dock.sql("show tables") == []
    click(at, "Load 2 files, leave out 1 file")
    assert "3 files: 2 loaded and 1 halted." in shown(at) and "Moved to done/c.csv." in shown(at)
    assert (ids(dock, "raw_a"), names(dock)) == ([1], ["b.csv"])
    assert [button.label for button in at.button] == ["Check the files"]


def test_an_earlier_batch_comes_back(dock, visit):
    job(dock)
    drop(dock, a=1)
    batch = dock.workspace().batches.run("job")
    assert files(visit("batches", job="job", batch=batch.id)) == [["a.csv", "t", "Loaded"]]
    at = visit("batches")
    labelled(at.selectbox, "Batch").set_value(batch.id).run()
    assert files(at) == [["a.csv", "t", "Loaded"]]


def test_with_nothing_to_take(dock, visit):
    assert "No job takes its files from a folder" in shown(visit("batches"))
    job(dock)
    assert "No file is waiting." in shown(click(visit("batches"), "Check the files"))


def test_it_is_for_owners(dock, visit):
    job(dock, top={"access": {"load": ["ann@example.com"]}})
    text = shown(visit("batches", Person("ann@example.com")))
    assert "Only an owner" in text and "inbox" not in text


def test_a_workflow_that_a_kill_has_left_is_shown_as_due(dock, visit):
    job(dock, top={"after": "next"})
    drop(dock, a=1)
    run = die_at(MOMENTS[0], dock, "batch", "job")
    assert '"next" is due' in shown(visit("batches", job="job", batch=run.batch))
    assert '"next" is due' in shown(visit(run=run.id))


def test_a_plan_names_the_strategy_that_merge_stands_for(dock, visit):
    job(dock, table={"mode": "merge", "key": "id"})
    assert "means delete-insert" in shown(visit(run=dock.check("id\n1\n").run_id))
