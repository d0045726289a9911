"""Checks that look across rows, and warnings."""

import pytest

from tests.dock import MONEY, faults, messages

COLUMNS = {"entry": "integer", "amount": MONEY, "day": "date"}
BALANCES = {"expression": "sum(amount) over (partition by entry) = 0", "message": "No balance"}


def file(*lines):
    return "entry,amount,day\n" + "".join(f"{line},2024-01-31\n" for line in lines)


@pytest.mark.parametrize(
    "expression, cells",
    [
        (BALANCES["expression"], "B3 B6"),
        ("entry <= 1 + lag(entry) over ()", "A5"),
        ("sum(amount) over (rows unbounded preceding) < 8", "B3 B5"),
        ("amount < 7 * avg(abs(amount)) over () / 4.2", "B3"),
        ("amount < (select max(amount) from rows)", "B3"),
        ("entry = 1 or 1 / (entry - 1) = 1", "A5 A7"),
        ("1 / (entry - 1) > 0", "A2 A4"),
        ("sum(1 / (entry - 1)) over () > 0", "A2 A4"),
    ],
)
def test_errors_name_the_right_rows(dock, expression, cells):
    dock.job(COLUMNS, create=True, checks=[{"expression": expression}])
    report = dock.load(file("1,5", "2,7", "1,-5", "3,1", "2,-6", "3,-1"))
    assert faults(report) == [(cell, "RuleViolation") for cell in cells.split()]


def test_a_large_file_keeps_its_rows_apart(dock):
    dock.job(COLUMNS, create=True, checks=[BALANCES])
    entries = [n * 7919 % 20_000 for n in range(20_000)]
    lines = [f"{n},1" for n in entries] + [f"{n},{-1 - (n == 7919)}" for n in entries[::-1]]
    assert [error.row for error in dock.check(file(*lines)).errors] == [3, 40_000]


def test_a_row_with_another_fault_makes_no_gap(dock):
    dock.job(COLUMNS, create=True, checks=[{"expression": "entry = lag(entry) over () + 1"}])
    assert faults(dock.load(file("1,1", "2,x", "3,1"))) == [("B3", "DataTypeMismatch")]


def test_an_unreadable_amount_is_named_as_the_likely_cause(dock):
    dock.job(COLUMNS, create=True, checks=[BALANCES])
    assert messages(dock.load(file("1,5", "1,x", "2,1", "2,-1"))).splitlines() == [
        "B2 (amount): No balance. It reads B3, which has an error, so mend that first.",
        'B3 (amount): found "x", expected a number.',
    ]


def test_no_entry_loads_by_half_whatever_rejects_one_of_its_rows(two_docks):
    two_docks.sql("create table t (entry int, amount numeric(12, 2) check (amount < 9), day date)")
    two_docks.job(COLUMNS, checks=[BALANCES])
    report = two_docks.load(file("1,5", "2,9", "2,-9", "3,1", "3,-1") + "1,-5,never\n")
    assert [row[0] for row in two_docks.rows()] == [3, 3]
    left_out = [error.row for error in report.errors if error.code == "left_out_together"]
    assert left_out == [2, 4]


@pytest.mark.parametrize(
    "skipping",
    [
        {"source_filter": "amount <> -3"},
        {"key": ["entry", "amount"], "dedup": {"by": "day", "keep": "highest"}},
    ],
)
def test_no_entry_loads_without_a_row_that_is_skipped(dock, skipping):
    dock.job(COLUMNS, create=True, checks=[BALANCES], **skipping)
    report = dock.load(file("1,6", "1,-3", "1,-3", "2,1", "2,-1"))
    assert [row[0] for row in dock.rows()] == [2, 2]
    assert "B2 (amount): left out, because without the rows that are skipped" in messages(report)


def test_a_warning_holds_nothing_up(dock):
    check = {"expression": "amount < 7", "level": "warning", "message": "This is a lot"}
    dock.job(COLUMNS, top={"on_bad_rows": "halt"}, create=True, checks=[check])
    report = dock.load(file("1,5", "2,7"))
    assert (report.status, len(dock.rows())) == ("succeeded", 2)
    warnings = [notice.message for notice in report.notices if notice.type == "RuleViolation"]
    assert warnings == ["B3 (amount): This is a lot."]
