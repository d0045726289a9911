"""Columns may be named like those that Sheetdock adds to its own queries."""

import pytest

OURS = ["row", "key_0", "digest", "action", "changed", "gone", "in_scope", "0"]
NAMES = [*(f"sheetdock_{name}" for name in OURS), "k0", "c0", "p0", "p1", "v0", "one", "key_0"]


@pytest.mark.parametrize("in_job", [True, False])
def test_any_name_loads_and_undoes(any_dock, in_job):
    dock, given = any_dock, NAMES if in_job else []
    dock.sql(
        f"create table t(id int, v int, {', '.join(f'{n} int' for n in NAMES)}, unique (k0, c0))",
        *(f"insert into t values ({', '.join([n] * (len(NAMES) + 2))})" for n in "123"),
    )
    before = dock.rows()
    columns = {**dict.fromkeys(["id", "v", *given], "integer"), "out": "boolean"}
    lines = [
        list(columns),
        *([n, *[v] * (len(given) + 1), out] for n, v, out in ("170", "480", "221")),
    ]
    for mode in ("upsert", "delete-insert"):
        dock.job(columns, mode=mode, key=["id"], hard_delete="out", destination_scope="id < 9")
        report = dock.load("".join(",".join(line) + "\n" for line in lines))
        assert (report.errors, dock.rows(columns="id, v")) == ([], [(1, 7), (3, 3), (4, 8)])
        assert (dock.undo(report).errors, dock.rows()) == ([], before)
