"""Rows that sum up or repeat others, with little to mark them."""

import pytest

from tests.dock import messages
from tests.drafting.test_from_file import drafted

SCORES = "name,score\nAnn,71\nBob,64\nCy,90\nDi,58\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Average,70.75\n",
        "Durchschnitt,70.8\n",
        "Min,58\nMax,90\nCount,4\n",
        "Total,283\n\nBest result,90\nWorst result,58\n",
    ],
)
def test_statistics_below_a_list_are_set_aside(dock, foot):
    _, report = drafted(dock, SCORES + foot)
    assert [name for name, _ in dock.rows()] == ["Ann", "Bob", "Cy", "Di"]
    assert "skipped" in messages(report.notices)


@pytest.mark.parametrize(
    ("row", "has_notice"), [("Average,12", True), ("Max,90", True), ("Max,12", False)]
)
def test_a_row_that_may_be_no_statistic_loads(dock, row, has_notice):
    _, report = drafted(dock, f"{SCORES}{row}\n")
    assert (len(dock.rows()), "may be a summary" in messages(report.notices)) == (5, has_notice)


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("A,20\nB,30\nC,50\nTotal,100\nTax,20\nPost,30\n", 5),
        ("Bad,3\nPoor,5\nGood,7\nAverage,5\n", 4),
    ],
)
def test_a_record_that_is_a_statistic_by_chance_loads(dock, rows, count):
    drafted(dock, f"name,amount\n{rows}")
    assert len(dock.rows()) == count


def statement(*lines):
    return [["Line", "North", "South"], *([name, n, 3 * n] for name, n in lines)]


def test_sums_above_their_parts_with_no_indent(dock):
    cash = [("Cash", 6990), ("Till", 1213), ("Bank", 5777)]
    stock = [("Stock", 5013), ("Parts", 4001), ("Goods", 1012)]
    _, report = drafted(dock, statement(*cash, *stock, ("Other", 317), ("Total assets", 12320)))
    assert len(dock.rows()) == 7
    assert "rows 2 and 5 are read as data, but may count twice" in messages(report.notices)
    assert report.caution == "Some rows may be totals or balances, and not real data."


def test_a_total_that_takes_in_an_unmarked_subtotal(dock):
    own = [("Shares", 121_311), ("Reserves", 577_712), ("Owners", 699_023)]
    _, report = drafted(
        dock, statement(("Loan", 911), *own, ("Others", 45), ("Total equity", 699_068))
    )
    assert len(dock.rows()) == 5
    assert "row 5 is read as data, but may count twice" in messages(report.notices)


def test_a_box_that_looks_one_record_up_is_not_loaded(dock):
    header, rows = ["Land", "Supply", "Share"], [[f"Land {n}", 7 * n, 50 - n] for n in range(1, 9)]
    drafted(dock, [["Choose a land"], [], header, rows[2], [], ["All lands"], [], header, *rows])
    assert dock.rows() == list(map(tuple, rows))


@pytest.mark.parametrize(("last", "is_named"), [("Total income", True), ("Staff", False)])
def test_a_small_list_with_a_total_above_the_table_is_named(dock, last, is_named):
    table = "item,plan,actual,left\nRent,160,150,10\nGas,60,65,-5\nFood,200,130,70\n"
    _, report = drafted(dock, f"Income\nPay,2500\n{last},5000\n\n{table}")
    assert (len(dock.rows()), "not loaded" in report.verdict) == (3, is_named)
