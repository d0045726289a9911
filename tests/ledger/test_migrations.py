"""A ledger in an older format is upgraded when it is opened, on every database."""

import subprocess
import sys

import pytest

from etl_core import Person, SettingsError
from etl_core.ledger import schema

ANN, BOB = Person("ann@example.com"), Person("bob@example.com")


def declined_run(dock):
    dock.settings(f'[ledger]\nurl = "{dock.url}"')
    dock.job(
        {"id": "integer"}, {"access": {"load": [ANN.name], "approve": [BOB.name]}}, create=True
    )
    sender = dock.workspace(ANN)
    sent = sender.load(sender.check("job", dock.file("id\n1\nx\n")))
    return dock.workspace(BOB).decline(sent, "Too early")


@pytest.mark.parametrize("undone", [["errors", "notices"], ["notices"]], ids=["whole", "cut short"])
def test_format_1_gains_codes(any_dock, undone):
    declined = declined_run(any_dock)
    if any_dock.kind == "duckdb":  # which drops no column of a table with an index
        any_dock.sql(*(f"drop index ix_{table}_job_id" for table in undone))
    any_dock.sql(
        *(f"alter table {table} drop column code" for table in undone),
        "update ledger_format set version = 1",
    )
    report = any_dock.workspace().history.report(declined.run_id)
    assert sorted((e.code, e.message) for e in report.errors) == sorted(
        (e.code, e.message) for e in declined.errors
    )
    assert report.verdict == "Declined by bob@example.com, so nothing was written."
    assert [notice.type for notice in report.notices] == ["TargetMismatch"]
    assert any_dock.rows("ledger_format") == [(schema.FORMAT,)]


def test_a_senders_own_decline_becomes_a_withdrawal(any_dock):
    declined = declined_run(any_dock)
    sender = any_dock.workspace(ANN)
    sent = sender.load(sender.check("job", any_dock.file("id\n2\n")))
    sender.decline(sent, "My mistake")
    any_dock.sql(
        "update events set action = 'declined' where action = 'withdrawn'",
        "update ledger_format set version = 1",
    )
    history = any_dock.workspace().history
    decisions = history.decisions(history.runs())
    assert {run_id: event.action for run_id, event in decisions.items()} == {
        declined.run_id: "declined",
        sent.run_id: "withdrawn",
    }


@pytest.mark.parametrize("version", [0, schema.FORMAT + 1])
def test_an_unknown_format_is_refused(new_dock, version):
    declined_run(dock := new_dock("sqlite"))
    dock.sql(f"update ledger_format set version = {version}")
    with pytest.raises(SettingsError, match=f"The ledger has format {version}"):
        dock.workspace().history.runs()


def test_a_current_ledger_does_not_import_alembic(new_dock):
    declined_run(dock := new_dock("sqlite"))
    code = (
        "import etl_core, sys; etl_core.Workspace(sys.argv[1]).history.runs(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, dock.root], text=True).split()
    assert ("sqlalchemy" in modules, "alembic" in modules) == (True, False)
