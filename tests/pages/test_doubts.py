from tests.dock import MONEY
from tests.pages.conftest import click, labelled, shown, unescaped, upload

COLUMNS = {"item": "text", "amount": MONEY}
WRONG_TOTAL = "item,amount\nRent,100\nFuel,20.5\nPost,3\nTotal,999\n"


def test_a_total_that_does_not_add_up_can_be_left_out(dock, visit):
    dock.job(COLUMNS, create=True)
    at = upload(visit(), dock.file(WRONG_TOTAL))
    (box,) = at.checkbox
    assert unescaped(box.label).startswith("**Row 5:** Total · 999 :gray[(labelled as a total")
    box.check().run()
    assert labelled(at.button, "Load 4 rows").disabled
    click(at, "Apply the ticks")
    assert "may be totals" not in shown(at)
    assert not at.checkbox
    click(at, "Load 3 rows").run()
    assert [item for item, _ in dock.rows()] == ["Fuel", "Post", "Rent"]
    (run,) = dock.workspace().history.runs()
    assert (run.tables[0].read, run.tables[0].skipped) == (4, 1)


def test_it_loads_unless_it_is_ticked(dock, visit):
    dock.job(COLUMNS, create=True)
    at = upload(visit(), dock.file(WRONG_TOTAL))
    click(at, "Load 4 rows").run()
    assert len(dock.rows()) == 4
    assert not at.checkbox
