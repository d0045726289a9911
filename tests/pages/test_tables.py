from etl_core import Person
from tests.pages.conftest import shown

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
    at.session_state["page job t"] = 3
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
