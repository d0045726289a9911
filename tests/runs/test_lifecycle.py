"""A confirm or an approval holds only for the plan that the person saw."""

import pytest

from etl_core import Choices, Fix, Person, UsageError
from etl_core.runs.lifecycle import Consent, State

ANN, BOB = Person("ann@example.com"), Person("bob@example.com")
ACCESS = {"access": {"load": [ANN.name], "approve": [BOB.name]}}
THOUSANDFOLD = Choices(fixes=[Fix(row=2, column="A", value="80000")])


def test_an_approval_is_void_once_the_plan_has_changed(dock):
    dock.job({"amount": "integer"}, ACCESS, create=True)
    sender, approver = dock.workspace(ANN), dock.workspace(BOB)
    seen = approver.history.report(
        sender.load(sender.check("job", dock.file("amount\n80\n"))).run_id
    )
    withdrawn = sender.decline(seen, "A typo")
    assert withdrawn.verdict == "Withdrawn by ann@example.com, so nothing was written."
    sender.load(sender.recheck(seen, THOUSANDFOLD))
    with pytest.raises(UsageError, match="has a new plan since you opened it"):
        approver.approve(seen)
    approver.approve(approver.history.report(seen.run_id))
    assert dock.rows() == [(80000,)]


def test_neither_an_old_report_nor_its_refusal_confirms_a_new_plan(dock):
    dock.job({"amount": "integer"}, create=True)
    workspace = dock.workspace()
    seen = workspace.history.report(dock.check("amount\n80\n").run_id)
    workspace.recheck(seen, THOUSANDFOLD)
    refusal = workspace.load(seen)
    assert [report.errors[0].code for report in (refusal, workspace.load(refusal))] == [
        "stale_plan"
    ] * 2
    assert workspace.history.run(seen.run_id).status == "ready"


def test_a_run_moves_only_from_the_state_that_was_seen(dock):
    dock.job({"amount": "integer"}, create=True)
    folder = dock.workspace().folder
    ready, lifecycle = folder.ledger.get(dock.check("amount\n80\n").run_id), folder.lifecycle
    consent = Consent(ANN.name, ready.fingerprint)
    assert lifecycle.approve(ready, consent) is None
    assert lifecycle.begin_undo(ready, ANN.name) is None
    assert lifecycle.confirm(ready, Consent(ANN.name, None), needs_approval=False) is None
    assert State.of(lifecycle.confirm(ready, consent, needs_approval=True)) == "awaiting_approval"
    assert lifecycle.confirm(ready, consent, needs_approval=False) is None
    assert State.of(folder.ledger.get(ready.id)) == "awaiting_approval"


def test_a_refused_undo_does_not_blame_the_file(dock):
    dock.sql("create table t(id int primary key)", "create table c(p int references t(id))")
    dock.job({"id": "integer"})
    loaded = dock.load("id\n1\nx\n")
    dock.sql("insert into c values (1)")
    assert dock.undo(loaded).verdict == "Nothing was written, because the load cannot be undone."
