import os

import pytest

from etl_core import Person
from tests.automation.batches.inbox import ID, drop, ids, job, names, run

APPROVAL = {"access": {"approve": ["bo@example.com"]}}
BO = Person("bo@example.com")
LOADED, SKIPPED = [("a.csv", "succeeded")], [("a.csv", "skipped")]


def test_only_a_change_of_content_makes_a_file_new(dock):
    job(dock, skip_processed=True, table={"mode": "replace"})
    for value, expected in [(1, LOADED), (1, SKIPPED), (2, LOADED), (1, LOADED), (1, SKIPPED)]:
        drop(dock, a=value)
        os.utime(dock.root / "inbox/a.csv", (1000, 1000))
        assert (run(dock), ids(dock)) == (expected, [value])


def test_an_undone_file_is_taken_again_but_not_a_replaced_one(dock):
    job(dock, skip_processed=True)
    drop(dock, a=1)
    space = dock.workspace()
    space.undo(space.batches.run("job").items[0].run_id)
    [item] = space.batches.run("job").items
    assert (item.status, ids(dock)) == ("succeeded", [1])
    dock.load("id\n2\n", replace_run=item.run_id)
    assert (run(dock), ids(dock)) == (SKIPPED, [2])


@pytest.mark.parametrize("days, expected", [(1, SKIPPED), (1e-9, LOADED)])
def test_remember_days(dock, days, expected):
    job(dock, skip_processed=True, remember_days=days, table={"mode": "replace"})
    drop(dock, a=1)
    assert (run(dock), run(dock)) == (LOADED, expected)


def test_jobs_share_a_memory_by_its_name(dock):
    for name, shared in {"one": "desk", "two": "desk", "three": None}.items():
        files = {"from": "inbox/*.csv", "skip_processed": True, "processed_list": shared}
        dock.jobs({"table": name, "columns": ID, "create": True}, name=name, files=files)
    drop(dock, a=1)
    assert [run(dock, name) for name in ("one", "two", "three")] == [LOADED, SKIPPED, LOADED]


def test_files_wait_for_approval_once_and_move_after_it(dock):
    job(dock, top=APPROVAL, move_to="done")
    drop(dock, a=1, b=2, c=3)
    assert [status for _, status in run(dock)] == ["awaiting_approval"] * 3
    assert [status for _, status in run(dock)] == ["skipped"] * 3
    approver = dock.workspace(BO)
    a, b, c = approver.history.waiting()
    approver.approve(a.summary)
    dock.sql("alter table t add column note text")
    fresh = approver.approve(b.summary).details.next_run
    approver.decline(c.id, "Not this one")
    run(dock)
    assert (names(dock), [r.id for r in approver.history.waiting()]) == (
        ["b.csv", "c.csv"],
        [fresh],
    )
    approver.approve(approver.history.report(fresh))
    run(dock)
    assert (names(dock), ids(dock), approver.history.waiting()) == (["c.csv"], [1, 2], [])
    drop(dock, c=4)
    assert run(dock) == [("c.csv", "awaiting_approval")]
