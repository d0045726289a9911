"""Rights and approval, as the engine enforces them."""

import csv
import io

import pytest

from etl_core import AccessDenied, Choices, Person, UsageError
from tests.dock import messages

OWNER, ANALYST, COLLEAGUE = (
    Person(f"{name}@example.com") for name in ("Owner", "analyst", "colleague")
)
CONTROLLER = Person("controller@example.com", ("controllers",))
STRANGER = Person("analyst@example.com.evil.test", ("*",))
TABLE = {"columns": {"id": "integer"}, "create": True, "key": ["id"]}


@pytest.fixture
def dock(dock):
    dock.settings('[access]\nowners = ["owner@example.com"]')
    dock.jobs(TABLE, name="open", access={"load": ["*@example.com"]})
    dock.jobs(
        TABLE, name="guarded", access={"load": ["*@example.com"], "approve": ["group:controllers"]}
    )
    dock.jobs(TABLE, name="private")
    return dock


def confirmed(dock, person, job, text="id\n1\n"):
    workspace = dock.workspace(person)
    return workspace.load(workspace.check(job, dock.file(text)))


def test_people_see_only_their_jobs_and_runs(dock):
    private, own = confirmed(dock, OWNER, "private"), confirmed(dock, ANALYST, "open", "id\n2\n")
    seen = {
        p: ([j.name for j in dock.workspace(p).jobs()], len(dock.workspace(p).history.runs()))
        for p in (OWNER, ANALYST, STRANGER)
    }
    assert list(seen.values()) == [
        (["guarded", "open", "private"], 2),
        (["guarded", "open"], 1),
        ([], 0),
    ]
    workspace = dock.workspace(ANALYST)
    history = workspace.history
    assert history.runs(["private"]) == []
    for request in (
        history.run,
        history.report,
        history.events,
        history.original,
        history.job_text,
        workspace.undo,
        workspace.load,
        workspace.background.undo,
    ):
        for run_id in (private.run_id, "no-such-run"):
            with pytest.raises(AccessDenied, match="You have no run"):
                request(run_id)
    for request in (
        lambda: workspace.check("private", dock.file("id\n1\n")),
        lambda: workspace.check("open", dock.file("id\n1\n"), Choices(replace_run=private.run_id)),
        lambda: workspace.check(
            "open", dock.file("id\n1\n"), Choices(replace_run=(own.run_id, private.run_id))
        ),
        lambda: workspace.job("../sheetdock"),
        workspace.verify,
    ):
        with pytest.raises(AccessDenied):
            request()
    assert dock.workspace(COLLEAGUE).undo(own).status == "undone"


def test_only_its_maker_changes_or_confirms_a_plan(dock):
    plan, other = (
        dock.workspace(ANALYST).check("open", dock.file("id\n1\n")),
        dock.workspace(COLLEAGUE),
    )
    for request in (lambda: other.load(plan), lambda: other.recheck(plan, Choices())):
        with pytest.raises(AccessDenied, match="belongs to"):
            request()


def test_a_second_person_approves(dock):
    waiting = confirmed(dock, ANALYST, "guarded")
    assert (waiting.status, dock.sql("show tables")) == ("awaiting_approval", [])
    with pytest.raises(UsageError):
        dock.workspace(ANALYST).recheck(waiting, Choices())
    for person in (ANALYST, OWNER, None):
        assert dock.workspace(person).history.waiting() == []
        with pytest.raises(AccessDenied):
            dock.workspace(person).approve(waiting)
    approver = dock.workspace(CONTROLLER)
    assert [run.id for run in approver.history.waiting()] == [waiting.run_id]
    assert (approver.approve(waiting, "=Fine").status, dock.rows()) == ("succeeded", [(1,)])
    with pytest.raises(AccessDenied):
        dock.workspace(ANALYST).undo(waiting)
    approver.undo(waiting)
    (record,) = csv.DictReader(
        io.StringIO(approver.history.audit_csv(approver.history.runs()).decode("utf-8-sig"))
    )
    assert [record[name] for name in ("person", "approved_by", "undone_by", "status")] == [
        ANALYST.name,
        CONTROLLER.name,
        CONTROLLER.name,
        "undone",
    ]
    assert [event.action for event in approver.history.events(waiting.run_id)] == [
        "checked",
        "confirmed",
        "approved",
        "loaded",
        "undone",
    ]


def test_nobody_approves_their_own_run(dock):
    waiting = confirmed(dock, CONTROLLER, "guarded")
    with pytest.raises(AccessDenied, match="their own"):
        dock.workspace(Person(CONTROLLER.name.upper(), CONTROLLER.groups)).approve(waiting)


def test_the_command_line_waits_for_approval_too_and_can_be_declined(dock):
    waiting = dock.workspace().check_and_load("guarded", dock.file("id\n1\n"))
    assert (waiting.status, waiting.exit_status) == ("awaiting_approval", 0)
    declined = dock.workspace(CONTROLLER).decline(waiting, "Wrong month")
    assert (declined.status, "Wrong month" in messages(declined), dock.sql("show tables")) == (
        "halted",
        True,
        [],
    )


def test_a_plan_that_went_stale_while_waiting_is_shown_anew(dock):
    waiting, approver = (
        confirmed(dock, ANALYST, "guarded", "id\n1\n2\n"),
        dock.workspace(CONTROLLER),
    )
    confirmed(dock, OWNER, "private")
    stale = approver.approve(waiting)
    (fresh,) = approver.history.waiting()
    assert (stale.details.next_run, fresh.person, fresh.total("rejected"), dock.rows()) == (
        fresh.id,
        ANALYST.name,
        1,
        [(1,)],
    )
    assert (approver.approve(fresh.summary).status, dock.rows()) == (
        "completed_with_errors",
        [(1,), (2,)],
    )


def test_approval_that_is_required_after_a_check_is_not_skipped(dock):
    workspace = dock.workspace(ANALYST)
    plan = workspace.check("open", dock.file("id\n1\n"))
    dock.write("jobs/open.yaml", (dock.root / "jobs/guarded.yaml").read_text())
    assert workspace.load(workspace.load(plan).details.next_run).status == "awaiting_approval"
