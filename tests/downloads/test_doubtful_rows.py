"""What becomes of a total that does not add up, when its file's other rows are corrected."""

import pytest

from etl_core import Omission
from tests.dock import MONEY, messages
from tests.downloads.conftest import edited

DAY = "2026-01-01"
ROWS = [
    ["item", "amount", "day"],
    ["Rent", 100, DAY],
    ["Fuel", 20.5, "x"],
    ["Post", 3, DAY],
    ["Total", 999],
]
TOTAL = Omission(sheet="Data", row=5)


@pytest.fixture(autouse=True)
def job(dock):
    dock.job({"item": "text", "amount": MONEY, "day": "date"}, create=True)


def test_the_doubt_comes_along_with_the_rows_that_a_download_brings_in(dock):
    first = dock.check(ROWS)
    plan = dock.check(edited(dock.workspace().downloads.rejected_rows(first.run_id), C2=DAY))
    assert plan.total("inserted") == 4
    assert plan.caution == "Some rows may be totals or balances, and not real data."
    assert f"In run {first.run_id[:8]} (in.xlsx): Data row 5 is" in messages(plan.notices)


@pytest.mark.parametrize(
    ("kind", "mend"), [("rejected_rows", {"C2": DAY}), ("marked_up", {"C3": DAY})]
)
def test_a_row_that_was_left_out_stays_out(dock, kind, mend):
    first = dock.load(ROWS, omissions=[TOTAL])
    report = dock.load(edited(getattr(dock.workspace().downloads, kind)(first.run_id), **mend))
    assert report.caution is None
    assert dock.rows(columns="item") == [("Fuel",), ("Post",), ("Rent",)]


def test_a_long_label_is_cut_and_the_amount_is_not(dock):
    plan = dock.check([*ROWS[:2], ROWS[3], ["Total for " + "all\n" * 30, 1000.25]])
    (row,) = dock.workspace().fixing.doubtful_rows(plan.run_id)
    assert row.text == "Total for all all all all all all all al… · 1000.25"
