import pytest

from etl_core import JobError
from tests.dock import messages

COLUMNS = {"id": "integer", "month": "integer"}


def test_it_is_the_first_strategy_with_its_options_and_the_plan_says_so(any_dock):
    any_dock.job(COLUMNS, create=True, mode="merge", merge_key="month")
    any_dock.load("id,month\n1,1\n2,2\n")
    plan = any_dock.check("id,month\n3,2\n")
    assert plan.details.previews[0].mode == "delete-insert"
    assert "mode: merge means delete-insert" in messages(plan.notices)
    any_dock.workspace().load(plan)
    assert any_dock.rows() == [(1, 1), (3, 2)]


def test_the_command_names_the_strategy(dock):
    dock.job(COLUMNS, create=True, mode="merge", key="id")
    assert "means delete-insert" in dock.run("check", "job", dock.file("id,month\n1,1\n")).stdout


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, "needs a key or a merge_key"),
        ({"key": "id", "delete_missing": True}, "not for mode merge, only for upsert"),
    ],
)
def test_options_that_the_strategy_lacks(dock, options, message):
    dock.job(COLUMNS, mode="merge", **options)
    with pytest.raises(JobError, match=message):
        dock.workspace().job("job")
