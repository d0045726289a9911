from pathlib import Path

import pytest

from etl_core import AccessDenied, Person
from etl_core.api import handover
from pages.parts.server.returning import page_address
from tests.pages.conftest import APP, click, shown


def test_no_page_has_a_download_button_of_its_own():
    """The server refuses the addresses of Streamlit's own buttons."""
    pages = Path(APP.parent, "pages").rglob("*.py")
    assert [path.name for path in pages if "download_button" in path.read_text()] == []


def test_a_download_that_fails_says_why(dock, visit):
    dock.job({"a": "integer"}, create=True)
    run_id = dock.load("a\n1\n").run_id
    at = visit("history", run=run_id)
    dock.workspace().history.original(run_id).unlink()
    assert f"The file of run {run_id} is not kept." in shown(click(at, "Original file"))


def test_a_download_of_no_job_is_for_owners(dock):
    download = handover.Download("export.csv", b"a", jobs=())
    ann = Person("ann@example.com")
    dock.settings('[access]\nowners = ["ann@example.com"]')
    token = handover.hold(dock.workspace(ann).permissions, download)
    assert handover.collect(dock.workspace(ann).permissions, token) == download
    dock.settings()
    with pytest.raises(AccessDenied, match="Only an owner"):
        handover.collect(dock.workspace(ann).permissions, token)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("https://sheets.example.com/history?run=a%20b", "/history?run=a%20b"),
        ("/?job=orders", "/?job=orders"),
        ("https://sheets.example.com//example.org", "/"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("/auth/logout", "/"),
        ("/history?a\r\nb", "/"),
        ("", "/"),
    ],
)
def test_sign_in_returns_only_to_a_page_of_the_app(asked, expected):
    assert page_address(asked) == expected
