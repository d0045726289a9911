import json
import os
import pty
import subprocess
import sys

import pytest

from tests.automation.batches.inbox import drop, ids, job, names, run

DYING = """
import os, signal
from etl_core.cli import main
from etl_core.runs import lifecycle, load
die = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
{}
main()
"""


def test_json(dock):
    job(dock, skip_processed=True)
    drop(dock, a=1)
    run(dock)
    drop(dock, b=[2, "x"])
    done = dock.run("batch", "job", "--yes", "--json")
    skipped, loaded = done.json["files"]
    assert (done.returncode, list(done.json), skipped.keys()) == (3, ["files"], loaded.keys())
    assert (skipped["file"], skipped["status"], skipped["errors"]) == ("a.csv", "skipped", [])
    assert (loaded["status"], loaded["errors"][0]["row"]) == ("completed_with_errors", 3)


def test_it_asks_at_a_terminal(dock):
    job(dock, delete=True)
    drop(dock, a=1, b="x")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    command = dock.command("batch", "job")
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120)
    os.close(ours), os.close(theirs)
    assert "1/2 a.csv -> t: The file has no errors" in done.stdout
    assert "Load 1 file, leave out 1 file?" in done.stdout
    assert "a.csv: Loaded 1 row into t. Deleted from the folder." in done.stdout
    assert (done.returncode, ids(dock)) == (1, [1])
    assert dock.run("batch", "job").returncode == 2


@pytest.mark.parametrize(
    "moment, first",
    [
        ("load._Attempt._record = die", "succeeded"),
        ("lifecycle.Lifecycle.finish_load = die", "skipped"),
        ("os.link = lambda *paths, link=os.link: die(link(*paths))", "skipped"),
    ],
    ids=["before the commit", "between commit and move", "halfway through the move"],
)
def test_a_kill_loses_nothing_and_loads_nothing_twice(dock, moment, first):
    job(dock, move_to="done", table={"key": ["id"]})
    drop(dock, a=1, b=2)
    code = DYING.format(moment)
    command = [sys.executable, "-c", code, "batch", "job", "--yes", "--workspace", dock.root]
    assert subprocess.run(command, timeout=120).returncode == -9
    batches = dock.workspace().batches
    assert "cut short" in batches.get(batches.recent("job")[0].id).verdict
    assert run(dock) == [("a.csv", first), ("b.csv", "succeeded")]
    assert (ids(dock), names(dock), names(dock, "done")) == ([1, 2], [], ["a.csv", "b.csv"])


def test_two_batches_at_once(pg_dock):
    job(dock := pg_dock, skip_processed=True, table={"mode": "upsert", "key": ["id"]})
    drop(dock, **{f"{n:02}": n for n in range(12)})
    command = dock.command("batch", "job", "--yes", "--json")
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    files = [file for one in both for file in json.loads(one.communicate(timeout=120)[0])["files"]]
    assert sorted(file["status"] for file in files) == ["skipped"] * 12 + ["succeeded"] * 12
    assert ids(dock) == list(range(12))
