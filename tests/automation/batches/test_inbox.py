import errno
import os

import fsspec
import pytest

from etl_core.automation.batches.inbox import Inbox
from etl_core.runs.storage import Storage
from tests.automation.batches.inbox import drop, ids, job, names, run, statuses
from tests.servers import free_port


@pytest.mark.parametrize(
    "files, left, moved, again",
    [
        ({}, ["a.csv"], [], ["halted"]),
        ({"move_to": "done"}, [], ["a.csv"], []),
        ({"move_to": "done", "skip_processed": True}, ["a.csv"], [], ["skipped"]),
        ({"move_to": "done", "skip_processed": True, "delete": True}, [], [], []),
    ],
)
def test_precedence(dock, files, left, moved, again):
    job(dock, **files)
    drop(dock, a=1)
    run(dock)
    assert (names(dock), names(dock, "done")) == (left, moved)
    assert ([status for _, status in run(dock)], ids(dock)) == (again, [1])


def test_only_clean_files_leave_and_no_row_loads_twice(two_docks):
    job(dock := two_docks, delete=True)
    drop(dock, a=1, b=[2, "x"], c="x", d=4)
    batch = dock.workspace().batches.run("job")
    assert batch.verdict == "4 files: 2 loaded, 1 loaded with rows left out and 1 halted."
    assert (batch.exit_status, names(dock)) == (1, ["b.csv", "c.csv"])
    assert (run(dock), ids(dock)) == ([("b.csv", "skipped"), ("c.csv", "halted")], [1, 2, 4])


def test_delete_on_error_keeps_a_copy(dock):
    job(dock, delete_on_error=True)
    drop(dock, clean=1, partly=[2, "x"], repeat=1)
    dock.write("inbox/header.csv", "wrong\n3\n")
    dock.write("inbox/empty.csv", "")
    space = dock.workspace()
    batch = space.batches.run("job")
    assert names(dock) == ["clean.csv", "repeat.csv"]
    assert space.history.original(batch.items[2].run_id).read_text() == "wrong\n3\n"


@pytest.mark.parametrize("fault", ["down", "no table", "too large", "no name", "question"])
def test_delete_on_error_spares_what_is_not_the_files_fault(dock, fault):
    table = {"no table": {"create": False}, "no name": {"table": "*"}}.get(fault)
    job(dock, {"id": "date"}, table=table, delete_on_error=True, table_name={"regex": "z"})
    drop(dock, a={"question": "01/02/2024", "too large": ["2024-01-01"] * 100_000}.get(fault, "x"))
    down = f"postgresql://nobody@127.0.0.1:{free_port()}/none" if fault == "down" else None
    dock.settings("[limits]\nfile_mb = 1", down)
    assert (run(dock), names(dock)) == ([("a.csv", "halted")], ["a.csv"])


@pytest.mark.parametrize("links", [True, False])
def test_a_move_never_overwrites(dock, monkeypatch, links):
    def refuse(*paths):
        raise OSError(errno.EXDEV, "another file system")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    job(dock, move_to="done")
    dock.write("done/a.csv", "first")
    dock.write("done/a-2.csv", "second")
    drop(dock, a=1)
    assert dock.workspace().batches.run("job").items[0].note == "Moved to done/a-3.csv."
    texts = [(dock.root / "done" / name).read_text() for name in names(dock, "done")]
    assert (texts, names(dock)) == (["second", "id\n1\n", "first"], [])


def test_any_file_system_of_fsspec(dock):
    system, top = fsspec.filesystem("memory"), f"/{dock.root.name}"
    job(dock, **{"from": f"memory:/{top}/in/?.csv"}, move_to=f"memory:/{top}/done")
    system.pipe({f"{top}/in/a.csv": b"id\n1", f"{top}/done/a.csv": b"taken"})
    assert run(dock) == [("a.csv", "succeeded")]
    assert system.cat(f"{top}/*/*") == {
        f"{top}/done/a.csv": b"taken",
        f"{top}/done/a-2.csv": b"id\n1",
    }


def test_a_move_that_fails_is_made_up_for_without_loading_again(dock):
    job(dock, move_to="done")
    drop(dock, a=1)
    dock.write("done", "in the way")
    batches = dock.workspace().batches
    assert "cannot be moved: done is a file" in batches.run("job").items[0].note
    (dock.root / "done").unlink()
    os.utime(dock.root / "inbox/a.csv")
    checked = batches.check("job")
    assert (checked.action, names(dock)) == ("Clear away 1 file loaded before", ["a.csv"])
    assert statuses(batches.load(checked.id)) == [("a.csv", "skipped")]
    assert (names(dock), names(dock, "done"), ids(dock)) == ([], ["a.csv"], [1])


def test_an_equal_file_that_arrives_after_the_move_is_new(dock):
    job(dock, move_to="done", table={"mode": "replace"})
    for _ in range(2):
        drop(dock, a=1)
        assert run(dock) == [("a.csv", "succeeded")]


def test_a_file_that_grows_while_it_is_copied_waits_for_the_next_batch(dock, monkeypatch):
    def keep_and_grow(store, file, limits, keep=Storage.keep):
        file_hash = keep(store, file, limits)
        drop(dock, a=[1, 2])
        return file_hash

    job(dock, delete=True, delete_on_error=True)
    drop(dock, a=1)
    with monkeypatch.context() as patch:
        patch.setattr(Storage, "keep", keep_and_grow)
        assert run(dock) == [("a.csv", "halted")]
    assert (run(dock), ids(dock)) == ([("a.csv", "succeeded")], [1, 2])


@pytest.mark.parametrize("change", [lambda path: path.write_text("id\n2\n3\n"), os.remove])
def test_a_file_that_changes_while_it_waits_its_turn(dock, change):
    job(dock, delete=True)
    drop(dock, a=1, b=2)
    found = run(dock, progress=lambda item, n, _: n == 1 and change(dock.root / "inbox/b.csv"))
    assert (found, ids(dock)) == ([("a.csv", "succeeded"), ("b.csv", "halted")], [1])


@pytest.mark.parametrize("files", [{"delete": True}, {"move_to": "done"}])
def test_a_file_that_is_replaced_after_its_commit_stays(dock, monkeypatch, files):
    def replace_and_clear(*arguments, clear=Inbox.clear):
        before = (dock.root / "inbox/a.csv").stat()
        drop(dock, a=2)
        os.utime(dock.root / "inbox/a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
        return clear(*arguments)

    job(dock, **files)
    drop(dock, a=1)
    with monkeypatch.context() as patch:
        patch.setattr(Inbox, "clear", replace_and_clear)
        assert (run(dock), names(dock)) == ([("a.csv", "succeeded")], ["a.csv"])
    assert (run(dock), ids(dock), names(dock)) == ([("a.csv", "succeeded")], [1, 2], [])
