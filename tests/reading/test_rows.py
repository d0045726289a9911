"""Which rows are data."""

from decimal import Decimal

import pytest

from etl_core import Choices, Fix, Omission, Replacement
from tests.dock import MONEY, counts, faults, messages

HEAD = ["name", "n"]


@pytest.fixture
def dock(dock):
    dock.job({"name": "text", "n": "integer"}, create=True)
    return dock


@pytest.mark.parametrize("label", ["Total", "totals", "SUM", "Grand total:"])
def test_a_last_row_that_adds_up_is_skipped(dock, label):
    report = dock.load([HEAD, ["a", 1], ["b", "2"], [], [label, 3]])
    assert (counts(report), "row 5 is skipped" in messages(report.notices)) == (
        {"read": 3, "skipped": 1, "inserted": 2},
        True,
    )


@pytest.mark.parametrize(
    "rows", [[["a", 1], ["Total", 5]], [["a", 1], ["Total", 1], ["b", 0]], [["Total", 0]]]
)
def test_any_other_total_is_data(dock, rows):
    report = dock.load([HEAD, *rows])
    assert (dock.rows(), "read as data" in messages(report.notices)) == (
        sorted(map(tuple, rows)),
        True,
    )


def test_a_total_may_stand_in_an_id_column_and_overflow_its_own(dock):
    dock.job({"id": "integer", "amount": MONEY | {"precision": 3}}, create=True)
    report = dock.load("id,amount\n1,9.10\n2,9.20\nTotal,18.30\n")
    assert (report.status, dock.rows()) == ("succeeded", [(1, Decimal("9.1")), (2, Decimal("9.2"))])


def test_rows_of_sums_are_skipped_but_other_formulas_are_data(dock):
    def formulas(book, sheet):
        sheet.write_formula("B4", "=SUM(B2:B3)")
        sheet.write_formula("B6", "=SUBTOTAL(9,B5:B5)", None, 4)
        sheet.write_formula("B7", "=SUM(C7:D7)", None, 5)
        sheet.write_formula("B8", "=SUM(B2:B3)*2", None, 6)
        sheet.write_formula("B9", "=SUM(Other!B2:B3)", None, 7)

    rows = [HEAD, ["a", 1], ["b", 2], ["North"], ["c", 4], ["South"], ["d"], ["e"], ["f"]]
    report = dock.load(dock.xlsx(rows, formulas))
    assert [n for _, n in dock.rows()] == [1, 2, 4, 5, 6, 7]
    assert "rows 4 and 6 are skipped" in messages(report.notices)


def test_a_merge_fills_labels_but_never_repeats_an_amount(dock):
    def merges(book, sheet):
        sheet.merge_range("A2:A3", "a")
        sheet.merge_range("B4:B5", 9)

    report = dock.load(dock.xlsx([HEAD, [None, 1], [None, 2], ["b"], ["c"]], merges))
    assert (faults(report), dock.rows()) == (
        [("B5", "DataTypeMismatch")],
        [("a", 1), ("a", 2), ("b", 9)],
    )


def test_null_words_are_empty_except_in_text(dock):
    report = dock.load("name,n\nNA,n/a\nNULL,NULL\n")
    assert (dock.rows(), faults(report.notices)[0]) == (
        [("NA", None), ("NULL", None)],
        ("B2", "DataTypeMismatch"),
    )
    dock.job({"name": "text", "n": {"type": "integer", "null_values": ["-", -999]}}, create=True)
    report = dock.check([HEAD, ["a", "-"], ["b", -999], ["c", "NA"]])
    assert faults(report) == [("B4", "DataTypeMismatch")]


def test_repeated_headers_and_side_notes_are_accounted_for(dock):
    report = dock.load("name,n,note\na,1,\nname,n,note\n,,ask Finance\nb,2,\n")
    assert (counts(report), dock.rows()) == (
        {"read": 4, "skipped": 2, "inserted": 2},
        [("a", 1), ("b", 2)],
    )


def test_fixes_update_the_same_run(dock):
    plan = dock.check([HEAD, ["a", "one"], ["b", "tbc"], ["c", "tbc"], ["d", "?"]])
    place = {"sheet": "Data", "column": "B"}
    choices = Choices(
        fixes=[Fix(row=2, value="1", **place)],
        replacements=[Replacement(was="tbc", value="", **place)],
        omissions=[Omission(sheet="Data", row=5)],
    )
    workspace = dock.workspace()
    report = workspace.load(workspace.recheck(plan, choices))
    assert (report.run_id, report.status) == (plan.run_id, "succeeded")
    assert dock.rows() == [("a", 1), ("b", None), ("c", None)]
    assert (
        workspace.history.report(plan.run_id).errors,
        workspace.history.run(plan.run_id).choices,
    ) == ([], choices)
