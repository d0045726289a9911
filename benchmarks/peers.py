"""Sheetdock beside its peers. `python -m benchmarks.peers [WORD...]` runs the cases so named."""

import statistics
import sys
from dataclasses import dataclass
from functools import cache
from itertools import product

from benchmarks import contenders, files
from benchmarks.harness import (
    SHEETDOCK,
    header,
    postgresql,
    row,
    run,
    seconds,
    workspace,
    write_job,
)

DATABASES = ("DuckDB", "PostgreSQL")
PEERS = ("dlt", "polars", "pandas")


@dataclass(frozen=True)
class Case:
    style: str
    format: str
    database: str
    mode: str
    count: int
    shape: str = "orders"

    def __str__(self):
        return " ".join(map(str, vars(self).values()))

    def has(self, name):
        """polars and pandas can only append, and pandas takes minutes over a million rows."""
        return name not in ("polars", "pandas") or (
            self.mode == "append" and (name, self.count) != ("pandas", 1_000_000)
        )


CASES = [
    *(
        Case("warm", f, d, m, n)
        for n, f, d, m in product(
            (200_000, 1_000), ("xlsx", "csv"), DATABASES, ("append", "upsert", "scd2")
        )
    ),
    *(Case("warm", f, d, "append", 1_000_000) for f, d in product(("xlsx", "csv"), DATABASES)),
    *(
        Case("warm", "xlsx", d, "append", *kind)
        for kind, d in product([(10_000, "wide"), (50_000, "text")], DATABASES)
    ),
    *(
        Case("command", f, d, "append", n)
        for n, f, d in product((200_000, 1_000), ("xlsx", "csv"), DATABASES)
    ),
]


@cache
def expected(shape, count, changed):
    rows = [row[:3] for row in files.SHAPES[shape].rows(count, changed)]
    return count, *(
        sum(round(row[at] * scale) for row in rows) for at, scale in enumerate((1, 1, 100))
    )


def measure(case, name, server):
    """In upsert and scd2, the table is full and each file changes 1% of its rows."""
    path, appends = files.table(case.shape, case.count, case.format), case.mode == "append"
    times = 1 if case.count > 1_000 and name == "pandas" else 2 if case.count > 200_000 else 3
    with workspace(server if case.database == "PostgreSQL" else None) as (folder, url):
        write_job(folder, files.SHAPES[case.shape].columns, mode=case.mode, key=["id"])
        setting = (name, case.mode, case.shape, folder, url)
        script = (sys.executable, "-m", "benchmarks.contenders", *setting)
        if case.style == "command":
            own = (SHEETDOCK, "load", "job", path, "--yes", "--workspace", folder)
            command = own if name == "sheetdock" else (*script, path)
            taken = seconds(
                lambda: run(*command),
                lambda: contenders.empty(*setting),
                times,
                warm=name != "pandas",
            )
        else:
            if appends:
                turns = ["-", files.table(case.shape, 1_000, case.format), *["-", path] * times]
            else:
                changed = files.table(case.shape, case.count, case.format, changed=True)
                turns = ["-", path, changed, path, changed]
            taken = statistics.median(map(float, run(*script, *turns).split()[1:]))
        current = " where valid_to is null" if case.mode == "scd2" else ""
        sums = "count(*), sum(id), sum(quantity), sum(round(amount * 100))"
        (found,) = contenders.query(url, f"select {sums} from t{current}")
        assert tuple(map(int, found)) == expected(case.shape, case.count, not appends), (case, name)
    return taken


def main(words):
    with postgresql() as server:
        header("Run", "File", "Database", "Mode", "Rows", "Sheetdock", *PEERS)
        for case in (case for case in CASES if set(words) <= set(str(case).split())):
            own = measure(case, "sheetdock", server)
            theirs = [measure(case, name, server) if case.has(name) else None for name in PEERS]
            cells = [f"{taken:.2f} s ({taken / own:.1f}×)" if taken else "" for taken in theirs]
            kind = case.format if case.shape == "orders" else f"{case.format}, {case.shape}"
            row(
                case.style,
                kind,
                case.database,
                case.mode,
                f"{case.count:,}",
                f"{own:.2f} s",
                *cells,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
