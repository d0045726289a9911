"""What both benchmarks need: scratch workspaces, timing, and tables to print."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests import servers

SHEETDOCK = str(Path(sys.executable).with_name("sheetdock"))


@contextmanager
def postgresql():
    """A throwaway server with its default settings. dlt insists on a password; any will do."""
    with servers.postgresql(durable=True) as url:
        yield url.replace("+psycopg", "").replace("postgres@", "postgres:unused@")


@contextmanager
def workspace(server=None):
    """Gives a folder and its database's URL: the PostgreSQL server's, or else a DuckDB file's."""
    with tempfile.TemporaryDirectory(prefix="sheetdock-bench-") as name:
        folder = Path(name)
        url = server or f"duckdb:///{folder}/warehouse.duckdb"
        (folder / "jobs").mkdir()
        (folder / "sheetdock.toml").write_text(f'[connections]\ndefault = "{url}"\n')
        yield folder, url


def write_job(folder, columns, name="job", top=None, **table):
    job = {"tables": [{"table": "t", "create": True, "columns": columns, **table}], **(top or {})}
    (folder / f"jobs/{name}.yaml").write_text(json.dumps(job))


def seconds(work, before=lambda: None, times=3, warm=True):
    """The median, after one run to warm up."""
    taken = []
    for _ in range(times + warm):
        before()
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken[warm:])


def run(*command):
    """Gives what a command printed."""
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def peak_mb(*command):
    """Of the command's largest process. A small parent starts it, since a child inherits a peak."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run(sys.executable, "-c", parent, *command).split()[-1]) / 1024


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare(what, result, beside, base, goal=None, unit="s"):
    """One row: a result, what it is held against, and the most that their ratio should be."""
    shown = [f"{value:,.{2 * (unit == 's')}f} {unit}" for value in (result, base)]
    verdict = f"{goal}: {'met' if result / base <= goal else 'missed'}" if goal else ""
    row(what, shown[0], beside, shown[1], f"{result / base:.2f}", verdict)
