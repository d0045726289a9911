import datetime as dt
import shutil
from decimal import Decimal

import pytest

from etl_core import AccessDenied, Choices, Person, UsageError
from tests.dock import MONEY

REGION = {"type": "text", "allowed": ["North", "South"]}


def faults_of(dock, plan):
    return dock.workspace().fixing.faults(plan.run_id)


def recheck(dock, plan, choices):
    return dock.workspace().recheck(plan, choices)


def test_the_grid_has_the_bad_rows_as_the_file_has_them(dock):
    dock.job({"id": "integer", "amount": {**MONEY, "min": 0}}, create=True)
    plan = dock.check([["Title"], ["id", "amount", "note"], [1, 5], ["x", -2.5, "=1+1"]])
    (grid,) = faults_of(dock, plan).grids
    assert (grid.sheet, grid.headers) == ("Data", {"A": "id", "B": "amount", "C": "note"})
    assert [(row.number, row.cells, row.faulty) for row in grid.rows] == [
        (4, {"A": "x", "B": "-2.5", "C": "=1+1"}, {"A", "B"})
    ]


def test_a_cell_that_is_edited_twice_keeps_its_first_value_on_record(dock):
    dock.job({"id": "integer"}, create=True)
    plan, choices = dock.check("id\n1\nx\n"), Choices(force=True)
    for text in ("y", "2"):
        choices = faults_of(dock, plan).grids[0].edited(choices, {(3, "A"): text})
        plan = recheck(dock, plan, choices)
    assert [(fix.was, fix.value) for fix in choices.fixes] == [("x", "2")]
    assert (plan.errors, choices.force) == ([], False)


@pytest.mark.parametrize(
    ("cells", "left_out"), [({(2, "A"): "1"}, []), ({(3, "XFD"): "1"}, []), ({}, [1048576])]
)
def test_an_edit_outside_the_grid_is_refused(dock, cells, left_out):
    dock.job({"id": "integer"}, create=True)
    (grid,) = faults_of(dock, dock.check("id\n1\nx\n")).grids
    with pytest.raises(UsageError, match="not in the grid"):
        grid.edited(Choices(), cells, left_out)


def test_a_value_is_replaced_by_the_cells_own_text_even_where_a_fix_typed_it(dock):
    dock.job({"region": REGION, "amount": {**MONEY, "min": 0}}, create=True)
    plan = dock.check([["region", "amount"], ["Nrth ", -1], ["Nrth", -1], ["?", -1]])
    choices = faults_of(dock, plan).grids[0].edited(Choices(), {(4, "A"): "Nrth"})
    region, amount = faults_of(dock, recheck(dock, plan, choices)).values
    assert (region.text, region.count, region.suggestion, amount.text) == ("Nrth", 3, "North", "-1")
    choices = amount.replaced(region.replaced(choices, "North"), "1")
    dock.workspace().load(recheck(dock, plan, choices))
    assert dock.rows() == [("North", Decimal(1))] * 3


def test_a_repeated_key_is_not_offered_for_replacing(dock):
    dock.job({"id": "integer"}, create=True, key=["id"])
    found = faults_of(dock, dock.check("id\n1\n1\n2\n"))
    assert (found.values, found.row_count) == ((), 2)


def test_a_grid_of_months_on_many_sheets_is_fixed_at_its_own_cells(dock):
    columns = {
        "region": {"type": "text", "from": "sheet_name"},
        "year": {"type": "integer", "from": {"cell": "A1"}, "required": True},
        "centre": "text",
        "month": "date",
        "amount": "integer",
    }
    dock.job(
        columns, create=True, sheets={"match": "*"}, unpivot={"into": "month", "value": "amount"}
    )
    top = ["centre", dt.date(2026, 1, 1), dt.date(2026, 2, 1)]
    plan = dock.check(
        {"N": [[2026], top, ["a", "tbc", 2], ["b", "?", 4]], "S": [[], top, ["a", 5, "tbc"]]}
    )
    found = faults_of(dock, plan)
    (north, south), (value,) = found.grids, found.values
    assert value.columns == (("N", "B"), ("S", "C"))
    with pytest.raises(UsageError, match="not a row of data"):
        south.edited(Choices(), {}, [1])
    choices = south.edited(north.edited(Choices(), {}, [4]), {(1, "A"): "2027"})
    dock.workspace().load(recheck(dock, plan, value.replaced(choices, "0")))
    assert dock.rows(columns="region, year, amount") == [
        ("N", 2026, 0),
        ("N", 2026, 2),
        ("S", 2027, 0),
        ("S", 2027, 5),
    ]


def test_cached_cells_and_the_file_give_the_same_grid(dock):
    dock.job({"id": "integer"}, create=True)
    plan = recheck(dock, dock.check("id\nx\n"), Choices())
    cached = faults_of(dock, plan)
    shutil.rmtree(dock.root / "data/cache")
    assert faults_of(dock, plan) == cached


def test_cells_and_answers_are_for_those_who_may_see_the_job(dock):
    dock.job({"id": "integer"}, create=True)
    plan, fixing = dock.check("id\nx\n"), dock.workspace(Person("eve@example.com")).fixing
    with pytest.raises(AccessDenied):
        fixing.faults(plan.run_id)
    with pytest.raises(AccessDenied):
        fixing.earlier_answers("job")


def test_rows_that_only_go_with_a_bad_one_come_after_it(dock):
    dock.job({"box": "text", "size": "integer"}, create=True, reject_together="box")
    (grid,) = faults_of(dock, dock.check("box,size\na,1\na,x\nb,2\n")).grids
    assert [(row.number, row.faulty) for row in grid.rows] == [(3, {"B"}), (2, set())]
