import pytest

from etl_core import Person
from tests.pages.conftest import click, labelled, shown, upload

ANN, BOB = Person("ann@example.com", ("controllers",)), Person("bob@example.com", ("controllers",))


@pytest.fixture
def sent(dock, visit):
    """Ann's Load page, after she has sent a file for approval."""
    access = {"load": ["*@example.com"], "approve": ["group:controllers"]}
    columns = {"id": "integer", "name": "text"}
    dock.job(columns, {"access": access}, mode="upsert", key=["id"])
    dock.sql("create table t (id bigint primary key, name text)", "insert into t values (1, 'a')")
    at = upload(visit(person=ANN), dock.file("id,name\n1,b\n"))
    return click(at, "Send for approval: Load 0 rows into t, update 1")


def test_a_second_person_sees_the_plan_and_approves(dock, visit, sent):
    assert "until another person approves" in shown(sent)
    assert "Nothing is waiting for you." in shown(visit("approvals", ANN))
    at = visit("approvals", BOB)
    assert ",name,a,b" in shown(at)
    assert dock.rows() == [(1, "a")]
    assert "Loaded 0 rows into t, updated 1." in shown(click(at, "Approve"))
    assert dock.rows() == [(1, "b")]
    assert "Loaded 0 rows" in shown(sent.run())


def test_declining_needs_a_comment_which_the_analyst_reads(dock, visit, sent):
    at = visit("approvals", BOB)
    assert "Say why" in shown(click(at, "Decline"))
    labelled(at.text_input, "Comment").input("Wrong **month**")
    assert "You declined in.csv." in shown(click(at, "Decline"))
    assert "Declined by bob@example.com: Wrong **month**" in shown(sent.run())
    assert dock.rows() == [(1, "a")]


def test_a_plan_that_went_stale_comes_back_for_approval(dock, visit, sent):
    at = visit("approvals", BOB)
    dock.sql("update t set name = 'c'")
    assert "A new plan has been made." in shown(click(at, "Approve"))
    assert ",name,c,b" in shown(at)
    assert dock.rows() == [(1, "c")]


def test_the_analyst_can_withdraw(visit, sent):
    labelled(sent.text_input, "Why").input("Too early")
    assert "Withdrawn by ann@example.com" in shown(click(sent, "Withdraw this load"))
    assert "Nothing is waiting for you." in shown(visit("approvals", BOB))
