import csv
import io
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from etl_core.cli import terminal
from etl_core.cli.app import app


@pytest.fixture
def dock(dock):
    dock.job({"id": "integer", "v": "text"}, create=True, mode="upsert", key=["id"])
    return dock


def invoke(dock, *words, typed=None):
    return CliRunner().invoke(
        app, [*map(str, words), "--workspace", str(dock.root)], typed, catch_exceptions=False
    )


def test_check_load_runs_and_undo(dock):
    file = dock.write("=x.csv", "id,v\n1,a\n[red]\x1b[2J,b\n")
    checked = invoke(dock, "check", "job", file)
    assert (checked.exit_code, r'A3 (id): found "[red]\x1b[2J"' in checked.stdout) == (3, True)
    loaded = dock.run("load", "job", file, "--yes", "--json")
    assert (loaded.returncode, loaded.json["status"], dock.rows()) == (
        3,
        "completed_with_errors",
        [(1, "a")],
    )
    run_id = loaded.json["run_id"]
    assert run_id[:8] in invoke(dock, "runs").stdout
    assert (
        json.loads(invoke(dock, "runs", run_id, "--json").stdout)["errors"] == loaded.json["errors"]
    )
    assert (invoke(dock, "undo", run_id[:8], "--yes").exit_code, dock.rows()) == (0, [])
    assert "undone" in invoke(dock, "runs", run_id).stdout
    records = csv.DictReader(io.StringIO(invoke(dock, "runs", "--csv").stdout))
    assert [(r["status"], r["file_name"]) for r in records] == [
        ("undone", "'=x.csv"),
        ("ready", "'=x.csv"),
    ]


@pytest.mark.parametrize("answer, status, value", [("y", 0, "b"), ("n", 1, "a")])
def test_load_shows_the_changes_and_asks(dock, monkeypatch, answer, status, value):
    dock.load("id,v\n1,a\n")
    monkeypatch.setattr(terminal, "require_terminal", lambda *_: None)
    done = invoke(dock, "load", "job", dock.file("id,v\n1,b\n"), typed=answer)
    assert ["B2", "1", "v", "a", "b"] in [line.split() for line in done.stdout.splitlines()]
    assert (done.exit_code, dock.rows()) == (status, [(1, value)])


@pytest.mark.parametrize(
    "words, said",
    [
        (["load", "job", "in.csv"], "--yes"),
        (["check", "job", "in.csv", "--set", "date_ordr=dmy"], '"date_order"'),
        (["undo", "nope", "--yes"], "no run"),
    ],
)
def test_wrong_usage_exits_2_with_one_message(dock, words, said):
    done = dock.run(*words, "--json")
    assert (done.returncode, said in done.stderr, said in done.json["message"]) == (2, True, True)


def test_a_file_that_is_not_there(dock):
    for words in (["check", "job"], ["inspect"]):
        done = invoke(dock, *words, dock.root / "nope.xlsx", "--json")
        assert (done.exit_code, json.loads(done.stdout)["errors"][0]["type"]) == (1, "FileError")


def test_inspect(dock):
    book = dock.xlsx({"A": [["x"]], "B": [[], [None, " a ", 1.5], [None, True], [None, "cut"]]})
    found = json.loads(invoke(dock, "inspect", book, "--sheet", "B", "--rows", 2, "--json").stdout)
    assert (found["sheets"], found["sheet"]) == (["A", "B"], "B")
    assert found["cells"] == {
        "B2": {"kind": "text", "value": " a "},
        "C2": {"kind": "number", "value": 1.5},
        "B3": {"kind": "boolean", "value": True},
    }


def test_verify_prints_the_statements_that_mend(two_docks):
    two_docks.sql("create table t(id int, day date, must int not null)")
    two_docks.jobs(
        {"columns": {"id": "integer", "day": "datetime", "v": "boolean"}},
        {"table": "u", "columns": {"id": "integer"}},
    )
    done = invoke(two_docks, "verify")
    assert done.exit_code == 1
    two_docks.sql(*(line for line in done.stdout.splitlines() if line.endswith(";")))
    assert invoke(two_docks, "verify").exit_code == 0


def test_help_imports_no_heavy_library():
    code = (
        "import sys, etl_core.cli; print({'pandas', 'pyarrow', 'sqlalchemy', 'pydantic', "
        "'streamlit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
