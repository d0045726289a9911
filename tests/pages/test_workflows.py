from etl_core import Person
from tests.automation.workflows.writing import item, run, scripts, section
from tests.pages.conftest import click, labelled, shown


def log(at):
    table = at.table[0].value
    return [(row["Status"].split()[-1].rstrip("]"), row["Item"]) for _, row in table.iterrows()]


def test_a_workflow_is_shown_and_run_once(dock, visit):
    sql = ["CREATE TABLE t AS SELECT '<fname>' AS a"]
    dock.write("workflows/w.md", "Month end.\n" + scripts(*sql) + item("off", active=False))
    at = visit("workflows")
    assert "Month end." in shown(at) and "has not been run yet" in shown(at)
    assert "<fname> needs a file" in shown(click(at, "Run workflow"))
    labelled(at.text_input, "File").set_value("in.csv")
    assert 'The workflow "w" succeeded.' in shown(click(at, "Run workflow"))
    assert log(at.run()) == [("Succeeded", "t"), ("Skipped", "off")]
    assert (dock.rows(), len(dock.workspace().workflows.runs("w"))) == ([("in.csv",)], 1)


def test_past_logs(dock, visit):
    dock.write("workflows/a.md", scripts("SELECT 1"))
    failed = run(dock, scripts("SELECT error('**bold**')"))
    run(dock, scripts("SELECT 1"))
    at = visit("workflows", workflow="w")
    assert log(at) == [("Succeeded", "t")]
    labelled(at.selectbox, "Run").set_value(failed.run.id).run()
    assert log(at) == [("Failed", "t")]
    assert r"\*\*bold\*\*" in at.error[0].value


def test_a_broken_workflow_cannot_be_run(dock, visit):
    assert "There is no workflow yet" in shown(visit("workflows"))
    dock.write("workflows/w.md", section("ETLL"))
    at = visit("workflows")
    assert 'line 1: unknown kind "ETLL"' in shown(at)
    assert labelled(at.button, "Run workflow").disabled


def test_it_is_for_owners(dock, visit):
    dock.write("workflows/w.md", "Private words.\n" + scripts("SELECT 1"))
    text = shown(visit("workflows", person=Person("ann@example.com")))
    assert "Only an owner" in text and "Private words" not in text


def test_exports_are_offered_while_they_are_as_the_run_wrote_them(dock, visit):
    run(dock, section("EXPORTS") + item(query="SELECT 1 AS a", path="out/a.csv"))
    at = visit("workflows")
    assert labelled(at.button, "out/a.csv")
    dock.write("out/a.csv", "later")
    assert "out/a.csv has been changed or removed since" in shown(at.run())
