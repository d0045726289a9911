import datetime as dt

import pytest

from etl_core import SettingsError, UsageError
from tests.dock import messages
from tests.servers import execute


def ledger(dock, statement):
    return execute(f"sqlite:///{dock.root}/data/ledger.sqlite", statement)


def test_everything_stays_until_the_settings_say_otherwise(dock):
    dock.job({"id": "integer"}, create=True)
    old, waiting = dock.load("id\n1\nsecret\n"), dock.check("id\n2\n")
    then = dt.datetime.now(dt.UTC).replace(tzinfo=None) - dt.timedelta(days=10)
    ledger(dock, f"update runs set started_at = '{then}', finished_at = '{then}'")
    new = dock.check("id\n2\n")
    dock.workspace().history.runs()
    assert dock.workspace().history.original(old.run_id).read_text() == "id\n1\nsecret\n"

    dock.settings("[keep]\noriginals_days = 9\nundo_days = 9\nerrors_days = 9")
    history = dock.workspace().history
    assert [(run.status, run.error_count) for run in history.runs() if run.id == old.run_id] == [
        ("completed_with_errors", 1)
    ]
    with pytest.raises(UsageError, match="not kept"):
        history.original(old.run_id)
    assert (ledger(dock, "select * from errors"), "expired" in messages(dock.undo(old))) == (
        [],
        True,
    )
    assert [path.read_text() for path in (dock.root / "data/uploads").iterdir()] == ["id\n2\n"]
    assert list(dock.root.glob("data/runs/*/undo")) == []
    assert [dock.workspace().load(plan.run_id).status for plan in (waiting, new)] == [
        "halted",
        "succeeded",
    ]


def test_a_ledger_from_a_later_release_is_refused(dock):
    dock.workspace().history.runs()
    ledger(dock, "update ledger_format set version = 99")
    with pytest.raises(SettingsError, match="newer Sheetdock"):
        dock.workspace().history.runs()
