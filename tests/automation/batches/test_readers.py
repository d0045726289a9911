import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from etl_core import UsageError
from etl_core.automation.batches import connections, readers
from etl_core.automation.batches.inbox import Inbox
from etl_core.read import reader
from tests.automation.batches.inbox import drop, ids, job, run
from tests.dock import messages
from tests.servers import free_port, wait_until

# The first worker to be given 03.csv dies with it.
DYING = """
import os, signal
from etl_core.read import reader

def read(file, schemas, read=reader.read):
    if file.facts.file_name == "03.csv" and not os.path.exists(os.environ["GRAVE"]):
        open(os.environ["GRAVE"], "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return read(file, schemas)

reader.read = read
"""
WORKER = """
import asyncio, sys
from distributed import Worker

async def main():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, **loopback) as worker:
        open("up", "w").close()
        await worker.finished()

asyncio.run(main())
"""


def test_only_a_few_files_are_ahead(dock, monkeypatch):
    def keep(inbox, item, keep=Inbox.keep):
        kept.append(item.name)
        return keep(inbox, item)

    job(dock)
    dock.settings("[workers]\ncount = 2")
    drop(dock, **{f"{n:02}": n for n in range(12)})
    kept, ahead = [], []
    monkeypatch.setattr(Inbox, "keep", keep)
    run(dock, progress=lambda item, number, count: ahead.append(len(kept) - number))
    assert (max(ahead) <= 4, ids(dock)) == (True, list(range(12)))


def test_a_reader_that_breaks_stops_one_file_and_deletes_none(dock, monkeypatch):
    def read(file, schemas, read=reader.read):
        return read(file, schemas) if file.facts.file_name != "a.csv" else [][0]

    monkeypatch.setattr(reader, "read", read)
    job(dock, delete_on_error=True)
    drop(dock, a=1, b=2)
    batches = dock.workspace().batches
    broken, loaded = batches.run("job").items
    assert "broke off (IndexError)" in messages(batches.report(broken))
    assert (broken.note, loaded.status) == ("", "succeeded")


def test_others_get_their_turn_at_duckdb(dock, monkeypatch):
    def progress(item, number, count):
        if number == 1:
            other.start()
        other.join(0.2)
        alive.append(other.is_alive())

    monkeypatch.setattr(connections, "_HOLD_SECONDS", 0.1)
    job(dock)
    drop(dock, **{f"{n:02}": n for n in range(30)})
    other, alive = threading.Thread(target=dock.check, args=["id\n99\n"]), []
    run(dock, progress=progress)
    assert (alive[0], alive[-1]) == (True, False)


def test_processes(dock, monkeypatch):
    def read(pool, started, request, read=readers._read_in_pool):
        workers.add(started.result())
        return read(pool, started, request)

    monkeypatch.setattr(readers, "_WORTH_PROCESSES", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(readers, "_read_in_pool", read)
    job(dock)
    drop(dock, a=1, b=[2, "x"], c=3)
    workers = set()
    assert [status for _, status in run(dock)] == [
        "succeeded",
        "completed_with_errors",
        "succeeded",
    ]
    assert (ids(dock), len(workers - {os.getpid()})) == ([1, 2, 3], 1)


def test_a_cluster_outlives_one_of_its_workers(dock, tmp_path):
    address, grave = f"tcp://127.0.0.1:{free_port()}", tmp_path / "grave"
    scheduler = ["-m", "distributed.cli.dask_scheduler", "--host", address, "--no-dashboard"]
    scheduler += ["--dashboard-address", "127.0.0.1:0"]
    job(dock, "infer", move_to="done")
    drop(dock, **{f"{n:02}": n for n in range(2, 10)})
    with ExitStack() as stack:
        worker = ["-c", DYING + WORKER, address]
        for name, words in {"scheduler": scheduler, "one": worker, "two": worker}.items():
            (home := tmp_path / name).mkdir()
            environment = {**os.environ, "GRAVE": str(grave), "TMPDIR": str(home)}
            process = subprocess.Popen(
                [sys.executable, *words], cwd=home, env=environment, stderr=subprocess.DEVNULL
            )
            stack.callback(stack.enter_context(process).kill)
        wait_until(lambda: len(list(tmp_path.glob("*/up"))) == 2, what="the workers")
        done = dock.run("batch", "job", "--yes", "--json", "--scheduler", address)
    assert (done.returncode, done.stderr, grave.exists()) == (0, "", True)
    assert [file["file"] for file in done.json["files"]] == [f"{n:02}.csv" for n in range(2, 10)]
    assert ids(dock) == list(range(2, 10))


def test_a_scheduler_that_is_not_there(dock, monkeypatch):
    monkeypatch.setattr(readers, "_CONNECT_SECONDS", 0.2)
    job(dock)
    drop(dock, a=1)
    with pytest.raises(UsageError, match=r"The Dask scheduler at .* cannot be used"):
        run(dock, scheduler=f"tcp://127.0.0.1:{free_port()}")
    assert run(dock) == [("a.csv", "succeeded")]
