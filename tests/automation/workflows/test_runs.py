"""Rights, the ledger, the command, and a job's `after`."""

import subprocess

import pytest

from etl_core import AccessDenied, Person, Workspace, samples
from tests.automation.workflows.writing import item, run, scripts, section, steps, succeed
from tests.servers import wait_until

ANN, BOB = Person("ann@example.com"), Person("bob@example.com")
COUNT = scripts(
    "CREATE TABLE IF NOT EXISTS seen (n INT)", "INSERT INTO seen SELECT count(*) FROM t"
)
SLOW = scripts("CREATE TABLE t AS SELECT 1 AS a") + item(
    "slow",
    script_sql=["INSERT INTO t VALUES (2)", "SELECT sum(hash(i)) FROM range(1000000000000) r(i)"],
)


def with_after(dock, workflow=COUNT, **top):
    dock.job({"a": "integer"}, {"after": "next", **top}, create=True)
    dock.write("workflows/next.md", workflow)


def followed(dock):
    return len(dock.workspace().workflows.runs("next"))


def test_only_an_owner_sees_or_runs_workflows(dock):
    done = succeed(dock, scripts("SELECT 1"))
    workflows = dock.workspace(ANN).workflows
    calls = [
        (workflows.files,),
        (workflows.run, "w"),
        (workflows.start, "w"),
        (workflows.runs, "w"),
    ]
    for call, *arguments in [*calls, (workflows.report, done.run.id)]:
        with pytest.raises(AccessDenied):
            call(*arguments)


def test_the_command(dock):
    dock.write("workflows/w.md", scripts("SELECT error('<fname>')"))
    refused = dock.run("workflow", "w")
    assert (refused.returncode, "line 6: <fname> needs a file" in refused.stderr) == (2, True)
    done = dock.run("workflow", "w", "--file", "x", "--json")
    entry = {
        "section": "SCRIPTS",
        "item": "t",
        "step": "script",
        "status": "failed",
        "message": "x.",
    }
    assert (done.returncode, done.json["status"], done.json["log"]) == (1, "failed", [entry])
    assert dock.workspace().workflows.report(done.json["run_id"]).to_json() == done.json


def test_a_killed_run_has_failed_at_its_step(dock):
    dock.write("workflows/w.md", SLOW + item("later", script_sql="SELECT 1"))
    workflows = dock.workspace().workflows
    with subprocess.Popen(dock.command("workflow", "w")) as process:
        try:
            wait_until(
                lambda: [r for r in workflows.runs("w") if r.item == "slow"], what="the step"
            )
            (alive,) = workflows.runs("w")
            assert workflows.to_come(workflows.report(alive.id)) == [("SCRIPTS", "later")]
        finally:
            process.kill()
    report = workflows.report(alive.id)
    assert (alive.status, report.status, dock.rows()) == ("running", "failed", [(1,)])
    assert steps(report) == [("t", "script", "succeeded"), ("slow", "script", "failed")]
    assert "cut short" in report.verdict


def test_after_follows_a_commit_and_nothing_else(two_docks):
    with_after(two_docks)
    two_docks.check("a\n1\n")
    two_docks.load("b\n1\n")
    report = two_docks.load("a\n1\nx\n2\n")
    two_docks.workspace().load(report.run_id)
    two_docks.undo(report)
    assert two_docks.rows("seen") == [(2,)]
    events = two_docks.workspace().history.events(report.run_id)
    assert [e.comment for e in events if e.action == "workflow"] == [
        'The workflow "next" succeeded.'
    ]


@pytest.mark.parametrize("workflow", [scripts("SELECT * FROM gone"), section("gone"), None])
def test_a_failed_after_is_told_and_the_load_stands(dock, workflow):
    with_after(dock, workflow or "", after="next" if workflow else "gone")
    report = dock.load("a\n1\n")
    assert (report.status, report.exit_status, dock.rows()) == ("succeeded", 0, [(1,)])
    assert report.notices[-1].message.startswith("The load is committed. The workflow")
    status, verdict = dock.workspace().workflows.after(report.run_id)
    assert (status, "gone" in verdict) == ("failed", True)


def test_after_runs_in_a_worker_for_people_who_are_no_owners(dock):
    with_after(dock, access={"load": [ANN.name], "approve": [BOB.name]})
    ann = dock.workspace(ANN)
    waiting = ann.check_and_load("job", dock.file("a\n1\n"))
    assert (waiting.status, followed(dock)) == ("awaiting_approval", 0)
    dock.workspace(BOB).background.approve(waiting)
    seen = set()

    def done():
        seen.add((ann.workflows.after(waiting.run_id) or [None])[0])
        return seen - {None, "running"}

    wait_until(done, what="the workflow")
    assert (seen - {None, "running"}, dock.rows("seen")) == ({"succeeded"}, [(1,)])


def test_after_runs_once_for_a_batch_and_never_for_a_load_item(dock):
    with_after(dock, files={"from": "inbox/*.csv", "skip_processed": True})
    for n in (1, 2):
        dock.write(f"inbox/{n}.csv", f"a\n{n}\n")
    dock.workspace().batches.run("job")
    dock.write("inbox/3.csv", "a\n3\n")
    dock.file("a\n4\n")
    succeed(dock, section("LOAD"), item(job="job"), item(job="job", file="in.csv"))
    assert (dock.rows(), dock.rows("seen")) == ([(1,), (2,), (3,), (4,)], [(2,)])
    dock.write("inbox/5.csv", "b\n5\n")
    assert "5.csv: Nothing was written" in run(dock, section("LOAD", job="job")).verdict


def test_after_follows_a_file_that_a_batch_checked_and_a_person_loaded_alone(dock):
    with_after(dock)
    workspace = dock.workspace()
    (checked,) = workspace.batches.check("job", [dock.file("a\n1\n")]).items
    assert (workspace.load(checked.run_id).status, dock.rows("seen")) == ("succeeded", [(1,)])


@pytest.mark.parametrize("file", [{"file": "inbox/1.csv"}, {}])
def test_a_load_item_does_not_pass_approval(dock, file):
    with_after(dock, files={"from": "inbox/*.csv"}, access={"approve": [BOB.name]})
    dock.write("inbox/1.csv", "a\n1\n")
    assert "until another person approves" in run(dock, section("LOAD", job="job", **file)).verdict
    bob = dock.workspace(BOB)
    bob.approve(bob.history.waiting()[0].summary)
    assert (dock.rows(), followed(dock)) == ([(1,)], 0)


def test_the_sample_runs_again_and_again(tmp_path):
    samples.create(tmp_path)
    for _ in range(2):
        report = Workspace(tmp_path).workflows.run("stock_report")
        assert (report.exit_status, {entry.status for entry in report.log}) == (0, {"succeeded"})
    assert report.log[-2].message.startswith("Wrote 2 rows to exports/depot-values-")
