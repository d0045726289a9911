from etl_core import Person
from tests.pages.conftest import click, labelled, shown

ANN = Person("ann@example.com")


def test_a_table_is_paged_with_only_the_jobs_columns(dock, visit):
    dock.sql(
        "create table t as select range as id, '**bold**' as note, 'hush' as secret from range(250)"
    )
    columns = {"id": "integer", "note": {"type": "text", "header": "<b>"}}
    dock.job(columns, {"access": {"load": [ANN.name]}}, key=["id"])
    at = visit("tables", ANN)
    assert "id,<b>\n0,**bold**\n" in shown(at)
    assert "1 to 100 of 250 rows in t" in shown(at)
    assert "hush" not in shown(at)
    at.pagination[0].select(3)
    assert list(at.run().dataframe[0].value["id"]) == [str(n) for n in range(200, 250)]
    dock.sql("delete from t where id >= 150")
    assert "101 to 150 of 150 rows" in shown(at.run())


def test_a_table_that_is_not_there_yet(dock, visit):
    dock.job({"id": "integer"}, create=True)
    assert "The table t does not exist yet." in shown(visit("tables"))


def test_another_persons_job_cannot_be_asked_for(dock, visit):
    dock.job({"id": "integer"}, create=True)
    dock.load("id\n4711\n")
    text = shown(visit("tables", ANN, job="job"))
    assert "You have no job with a table to show." in text
    assert "4711" not in text


def ids(at):
    assert not at.exception, at.exception[0].message
    return [int(id) for id in at.dataframe[0].value["id"]]


def test_the_view_covers_the_whole_table_and_is_in_the_address(dock, visit):
    dock.sql("create table t as select range as id, 'a:' || range % 100 as note from range(250)")
    dock.job({"id": "integer", "note": "text"})
    at = visit("tables")
    at.pagination[0].select(2).run()
    assert ids(labelled(at.text_input, "Search").set_value("A:99").run()) == [99, 199]
    assert ids(labelled(at.selectbox, "Sort by").set_value(("id", True)).run()) == [199, 99]
    labelled(at.selectbox, "Condition").set_value("is at least")
    labelled(at.text_input, "Value").set_value("100")
    assert "1 matching row in t" in shown(click(at, "Filter"))

    reloaded = visit("tables", **at.query_params)
    assert labelled(reloaded.text_input, "Search").value == "A:99"
    assert ids(reloaded) == [199]
    assert ids(click(reloaded, "id is at least 100")) == [199, 99]


def test_a_filter_that_cannot_be_read_can_be_taken_off(dock, visit):
    dock.sql("create table t as select 1 as id")
    dock.job({"id": "integer"})
    at = visit("tables", job="job", filter="id:is:ten", sort="id")
    assert 'id cannot be "ten"' in shown(at)
    assert ids(click(at, "id is ten")) == [1]
