import io

import pytest

from etl_core import AccessDenied, Choices, Person, UsageError
from tests.automation.batches.inbox import ID, drop, ids, job, names, run, statuses
from tests.servers import wait_until

ANN, BO = Person("ann@example.com"), Person("bo@example.com")
EVERYONE = {"access": {"load": ["*@example.com"]}}


def upload(name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def test_what_was_checked_is_what_is_taken(dock):
    job(dock, move_to="done", delete_on_error=True)
    drop(dock, a=1, b=[2, "x"], c=3, d="x")
    batches = dock.workspace().batches
    checked = batches.check("job")
    assert checked.action == "Load 3 files, leave out 1 file and 1 row"
    assert (len(names(dock)), dock.sql("show tables")) == (4, [])
    drop(dock, c=30, e=5)
    done = batches.load(checked.id)
    assert done.verdict == "4 files: 1 loaded, 1 loaded with rows left out and 2 halted."
    assert "The file changed" in batches.verdict(done.items[2])
    assert (ids(dock), names(dock)) == ([1, 2], ["c.csv", "e.csv"])
    assert batches.load(checked.id) == batches.get(checked.id) == done
    assert len(dock.workspace().history.runs()) == 4


def test_uploads_load_in_order_each_planned_on_the_one_before(two_docks):
    (dock := two_docks).job({**ID, "v": "text"}, EVERYONE, create=True, mode="upsert", key=["id"])
    files = [upload("z.csv", "id,v\n1,old\n2,old"), upload("a.csv", "id,v\n2,new\n3,new")]
    batches = dock.workspace(ANN).batches
    done = batches.load(batches.check("job", files).id)
    assert statuses(done) == [("z.csv", "succeeded"), ("a.csv", "succeeded")]
    assert dock.rows() == [(1, "old"), (2, "new"), (3, "new")]
    assert done.items[1].notes == "Its updates include 1 row from z.csv."


def test_the_guards_still_hold_between_files(dock):
    job(dock)
    drop(dock, **{f"{n:02}": [n, -n] for n in range(1, 12)}, again=[3, -3])
    batches = dock.workspace().batches
    done = batches.load(batches.check("job").id)
    assert (done.verdict, len(ids(dock))) == ("12 files: 11 loaded and 1 halted.", 22)
    assert batches.report(done.items[-1]).details.repeats == done.items[2].run_id


def test_a_change_from_outside_the_batch_voids_a_plan(dock):
    job(dock, table={"mode": "replace"}, delete=True)
    dock.sql("create table t (id bigint)")
    drop(dock, a=1)
    batches = dock.workspace().batches
    checked = batches.check("job")
    dock.sql("insert into t values (9)")
    assert statuses(batches.load(checked.id)) == [("a.csv", "halted")]
    assert (ids(dock), names(dock)) == ([9], ["a.csv"])


def test_a_changed_job_voids_the_check(dock):
    job(dock)
    drop(dock, a=1)
    batches = dock.workspace().batches
    checked = batches.check("job")
    job(dock, delete=True)
    with pytest.raises(UsageError, match="The job has changed"):
        batches.load(checked.id)


def test_a_file_that_was_loaded_meanwhile_is_not_loaded_again(dock):
    job(dock, skip_processed=True, table={"mode": "replace"})
    drop(dock, a=1)
    batches = dock.workspace().batches
    checked = batches.check("job")
    run(dock)
    assert statuses(batches.load(checked.id)) == [("a.csv", "skipped")]


def test_one_file_may_be_confirmed_ahead_of_the_others(dock):
    job(dock, move_to="done")
    drop(dock, a=1, b=2)
    space = dock.workspace()
    checked = space.batches.check("job")
    space.load(checked.items[0].run_id)
    assert space.batches.load(checked.id).verdict == "2 files: 2 loaded."
    assert (ids(dock), names(dock)) == ([1, 2], [])


def test_rights(dock):
    job(dock, top=EVERYONE)
    drop(dock, a=1)
    folder = dock.workspace().batches.check("job")
    ann, bo = dock.workspace(ANN).batches, dock.workspace(BO).batches
    own = ann.check("job", [upload("a.csv", "id\n1")])
    stranger = dock.workspace(Person("eve@elsewhere.org")).batches
    for refused in (
        lambda: ann.run("job"),
        lambda: ann.start_check("job"),
        lambda: ann.recent("job"),
        lambda: ann.load(folder.id),
        lambda: bo.load(own.id),
        lambda: stranger.get(own.id),
        lambda: stranger.check("job", [upload("a.csv", "id\n1")]),
    ):
        with pytest.raises(AccessDenied):
            refused()


def test_in_the_background(dock):
    def finished(batch_id):
        wait_until(lambda: not batches.get(batch_id).at_work)
        return batches.get(batch_id)

    job(dock, delete=True)
    drop(dock, a=1, b=2)
    batches = dock.workspace().batches
    checked = finished(batches.start_check("job"))
    assert batches.start_load(checked.id) == batches.start_load(checked.id)
    assert (finished(checked.id).verdict, ids(dock)) == ("2 files: 2 loaded.", [1, 2])
    job(dock, move_to="inbox")
    assert "move_to is the folder" in finished(batches.start_check("job")).verdict


def test_a_batch_that_was_seen_does_not_load_a_newer_plan(dock):
    dock.job({"id": "integer"}, create=True)
    workspace = dock.workspace()
    seen = workspace.batches.check("job", [dock.write("a.csv", "id\n1\n2\n")])
    workspace.recheck(seen.items[0].run_id, Choices(omissions=[{"row": 2}]))
    with pytest.raises(UsageError, match="checked again since"):
        workspace.batches.load(seen)
    workspace.batches.load(workspace.batches.get(seen.id))
    assert dock.rows() == [(2,)]
