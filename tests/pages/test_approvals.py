import pytest

from etl_core import Choices, Fix, Person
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
    return click(at, "Send for approval: Update 1 row in t")


def test_a_second_person_sees_the_plan_and_approves(dock, visit, sent):
    assert "until another person approves" in shown(sent)
    assert "Nothing is waiting for you." in shown(visit("approvals", ANN))
    at = visit("approvals", BOB)
    assert ",name,a,b" in shown(at)
    assert dock.rows() == [(1, "a")]
    assert "Updated 1 row in t." in shown(click(at, "Approve"))
    assert dock.rows() == [(1, "b")]
    assert "Updated 1 row" in shown(sent.run())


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


def resend(dock, name):
    """Ann withdraws her load, changes its name, and sends it again."""
    ann = dock.workspace(ANN)
    (run,) = ann.history.runs()
    ann.decline(run.id, "A typo")
    ann.load(ann.recheck(run.id, Choices(fixes=[Fix(row=2, column="B", value=name)])))


@pytest.mark.parametrize("deed", ["Approve", "Decline"])
def test_a_plan_that_was_changed_is_not_decided_unseen(dock, visit, sent, deed):
    at = visit("approvals", BOB)
    resend(dock, "80000")
    labelled(at.text_input, "Comment").input("Seen")
    assert "has a new plan since you opened it" in shown(click(at, deed))
    assert ",name,a,80000" in shown(at)
    assert dock.rows() == [(1, "a")]
    click(at, "Approve")
    assert dock.rows() == [(1, "80000")]


def test_another_load_never_takes_the_place_of_the_one_shown(dock, visit, sent):
    at, ann = visit("approvals", BOB), dock.workspace(ANN)
    ann.decline(sent.query_params["run"], "A typo")
    other = ann.load(ann.check("job", dock.file("id,name\n1,80000\n")))
    assert "Withdrawn by ann@example.com" in shown(click(at, "Approve"))
    assert "80000" not in shown(at)
    assert dock.rows() == [(1, "a")]
    click(at.radio[0].set_value(other.run_id).run(), "Approve")
    assert dock.rows() == [(1, "80000")]


def test_a_late_decline_or_withdrawal_says_who_approved(dock, visit, sent):
    at, cy = visit("approvals", BOB), dock.workspace(Person("cy@example.com", ("controllers",)))
    cy.approve(cy.history.report(sent.query_params["run"]))
    for page, field, deed in ((at, "Comment", "Decline"), (sent, "Why", "Withdraw this")):
        labelled(page.text_input, field).input("No")
        assert "Too late: cy@example.com has approved in.csv" in shown(click(page, deed))


@pytest.mark.parametrize(("person", "words"), [(BOB, "Declined by bob"), (ANN, "Withdrawn by ann")])
def test_every_page_says_who_turned_a_load_down(dock, visit, sent, person, words):
    report = dock.workspace(person).decline(sent.query_params["run"], "Wrong month")
    assert report.verdict == f"{words}@example.com, so nothing was written."
    assert words in shown(visit("history", ANN))
    assert f"{words}@example.com: Wrong month" in shown(visit("approvals", ANN))


@pytest.mark.parametrize("anew", [False, True])
def test_a_resent_load_says_that_it_was_declined(dock, visit, sent, anew):
    ann, run_id = dock.workspace(ANN), sent.query_params["run"]
    dock.workspace(BOB).decline(run_id, "Wrong month")
    file = dock.file("id,name\n1,c\n")
    ann.load(ann.check("job", file) if anew else ann.recheck(run_id, Choices()))
    at = visit("approvals", BOB)
    assert "was declined by bob@example.com" in shown(at) and "Wrong month" in shown(at)
    click(at, "Approve")
    ann.load(ann.check("job", dock.file("id,name\n1,d\n")))
    assert "declined" not in shown(visit("approvals", BOB))


def test_a_job_that_stops_needing_approval_strands_nothing(dock, visit, sent):
    ann, bob = dock.workspace(ANN), dock.workspace(BOB)
    approved = bob.approve(ann.load(ann.check("job", dock.file("id,name\n2,x\n"))))
    top = {"access": {"load": ["*@example.com"]}}
    dock.job({"id": "integer", "name": "text"}, top, mode="upsert", key=["id"])
    assert "no longer needs approval" in shown(visit("approvals", ANN))
    assert "no longer needs approval" in shown(sent.run())
    click(click(sent, "Update 1 row"), "Update 1 row")
    assert ann.undo(approved).status == "undone"
    assert dock.rows() == [(1, "b")]
