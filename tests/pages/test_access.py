"""Every page by its own address, as on a server that has just started."""

from functools import partial

import pytest
from streamlit import config

from etl_core import Person
from tests.pages.conftest import APP, SIGNED_OUT, shown

PAGES = sorted(path.stem for path in APP.parent.glob("pages/[!_]*.py"))
FOR_OWNERS = ("jobs", "batches", "workflows")


@pytest.fixture
def run_id(dock):
    """Of a job that is for Ann alone."""
    table = {"table": "salaries", "columns": {"pay": "text"}, "create": True}
    dock.jobs(table, name="payroll", title="Payroll", access={"load": ["ann@example.com"]})
    dock.write("workflows/payroll.md", "# Payroll")
    return dock.load(dock.write("payroll.csv", "pay\nplenty\n"), "payroll").run_id


def gives_nothing_away(at):
    everything = shown(at) + str([widget.options for widget in (*at.selectbox, *at.multiselect)])
    return not any(word in everything.lower() for word in ("payroll", "salaries", "plenty"))


@pytest.mark.parametrize("page", PAGES)
def test_each_page_holds_out_those_without_rights(visit, run_id, page, request):
    at = visit(page, SIGNED_OUT, run=run_id)
    assert ([title.value for title in at.title], [button.label for button in at.button]) == (
        ["Sign in to Sheetdock"],
        ["Sign in"],
    )
    assert gives_nothing_away(at)
    at = visit(page, Person("eve@example.com"), run=run_id, job="payroll")
    assert at.title[0].value == page.title()
    assert gives_nothing_away(at)
    assert ("Only an owner may" in shown(at)) == (page in FOR_OWNERS)
    # With no sign-in at all, on a server that other machines can reach.
    request.addfinalizer(partial(config.set_option, "server.address", "127.0.0.1"))
    config.set_option("server.address", "0.0.0.0")
    at = visit(page, run=run_id)
    assert "sign-in is needed" in shown(at)
    assert gives_nothing_away(at)


def test_the_person_with_the_right_sees_the_run(visit, run_id):
    assert "plenty" in shown(visit(person=Person("ann@example.com"), run=run_id))


def test_sign_in_that_is_half_set_up_lets_nobody_in(dock, visit, run_id):
    dock.settings('[access]\nsign_in = "oidc"')
    at = visit(run=run_id)
    assert "has no [auth] section" in shown(at)
    assert gives_nothing_away(at)
