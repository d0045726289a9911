from datetime import date

import pytest

from tests.dock import counts, faults, messages

JAN, FEB = date(2027, 1, 1), date(2027, 2, 1)
BUDGET = {
    "region": {"type": "text", "from": "sheet_name"},
    "version": {"type": "text", "from": {"cell": "A1"}, "extract": r"Budget (\w+)"},
    "centre": "text",
    "month": {"type": "date", "format": "%b-%y"},
    "amount": "integer",
}
GRID = {
    "create": True,
    "sheets": {"match": "*", "except": ["Summary"]},
    "skip_rows": {"column": "centre", "matches": "^Total "},
    "stop_at": {"column": "centre", "matches": "^Notes"},
    "unpivot": {"into": "month", "value": "amount"},
    "mode": "upsert",
    "key": ["region", "centre", "month"],
}
TOP = [["Budget v2"], ["Centre", JAN, "Feb-27", "Year"]]


def places(report):
    return [(error.sheet, error.column, error.row) for error in report.errors]


def test_a_budget_grid_loads_changes_and_is_undone(two_docks):
    dock = two_docks
    dock.job(BUDGET | {"by": {"type": "text", "from": "run_id"}}, **GRID)
    north = [*TOP, ["IT", 1, 2, 3], ["HR", None, 4, 4], ["Total N", 1, 6, 7], ["Notes"], ["x", 9]]
    south = [["Budget v3"], [], [None, "Feb-27", "centre"], [None, 5, "IT"], [None, "tbc", "HR"]]
    first = dock.load({"Summary": TOP, "N": north, "S": south})
    assert (places(first), counts(first)) == (
        [("S", "B", 5)],
        {"read": 8, "rejected": 1, "skipped": 3, "inserted": 4},
    )
    loaded = dock.rows()
    assert [row[:5] for row in loaded] == [
        ("N", "v2", "HR", FEB, 4),
        ("N", "v2", "IT", JAN, 1),
        ("N", "v2", "IT", FEB, 2),
        ("S", "v3", "IT", FEB, 5),
    ]
    second = dock.load({"N": [*TOP, ["IT", 1, 20]]})
    assert [(c.address, c.old, c.new) for c in second.details.previews[0].cells] == [
        ("N!C3", "2", "20")
    ]
    assert dock.rows(columns='amount, "by"')[::3] == [(1, first.run_id), (20, second.run_id)]
    assert (dock.undo(second).status, dock.rows()) == ("undone", loaded)


def test_a_cell_that_many_rows_share_is_reported_once(dock):
    dock.job(BUDGET | {"centre": {"type": "text", "max_length": 2}}, **GRID)
    report = dock.check(
        {"N": [["Forecast"], TOP[1], ["IT", 1, 2]], "S": [*TOP, ["Long", 1, 2], ["IT", 1]]}
    )
    assert (places(report), counts(report)["rejected"]) == ([("N", "A", 1), ("S", "A", 3)], 4)


def test_a_grid_s_own_total_row_is_skipped(dock):
    dock.job(BUDGET, **GRID)
    report = dock.check({"N": [*TOP, ["IT", 1, 2], ["HR", 3], ["Total", 4, 2]]})
    assert counts(report) == {"read": 5, "skipped": 2, "inserted": 3}


@pytest.mark.parametrize("merged", [True, False])
def test_a_header_of_two_rows(dock, merged):
    names = ["Name", "Plan Units", "Plan Cost", "Actual Units", "Actual Cost"]
    dock.job(dict.fromkeys(names, "text"), create=True, header_row=[2, 3])
    rows = [
        ["Title"],
        ["Name", "Plan", None, "Actual"],
        [None, "Units", "Cost", "Units", "Cost"],
        list("abcde"),
    ]
    dock.load(dock.xlsx(rows, lambda _, sheet: merged and sheet.merge_range("B2:C2", "Plan")))
    assert dock.rows() == [tuple("abcde")]


def test_values_from_outside_the_columns(dock):
    sources = {
        "file": "file_name",
        "fixed": {"value": 7},
        "period": "ask",
        "who": "user",
        "line": "source_row",
    }
    columns = {name: {"type": "text", "from": source} for name, source in sources.items()}
    dock.job(
        {"id": "integer", **columns, "day": {"type": "date", "from": "loaded_at"}}, create=True
    )
    asked = dock.load("id\n\n1\n")
    assert (asked.status, [q.setting for q in asked.details.questions]) == (
        "halted",
        ["extras.period"],
    )
    run = dock.workspace().history.run(
        dock.load("id\n\n1\n", answers={"extras.period": "Q1"}).run_id
    )
    assert dock.rows() == [(1, "in.csv", "7", "Q1", run.person, "3", run.started_at.date())]


@pytest.mark.parametrize(
    "stated, errors",
    [(0.3, []), ("0,30", []), (0.31, [("B1", "LoadGuard")]), (None, [("B1", "LoadGuard")])],
)
def test_a_control_total(dock, stated, errors):
    dock.job(
        {"name": "text", "n": "float"}, create=True, control_total={"column": "n", "cell": "B1"}
    )
    report = dock.load([["Check", stated], ["name", "n"], ["a", 0.1], ["b", 0.2]])
    assert (faults(report), report.status == "halted") == (errors, bool(errors))
    assert not errors or "add up to 0.3" in messages(report)


def test_a_grid_s_total_row_may_say_0_under_an_empty_month(dock):
    dock.job(BUDGET, **GRID)
    report = dock.check({"N": [*TOP, ["IT", 1], ["Total", 1, 0]], "S": TOP, "W": [*TOP, ["IT", 1]]})
    assert counts(report) == {"read": 4, "skipped": 2, "inserted": 2}


def test_an_answer_is_no_evidence_of_the_file_s_decimal_mark(dock):
    dock.job({"n": "float", "rate": {"type": "float", "from": "ask"}}, create=True)
    dock.load("n;x\n1.234;a\n2,5;b\n", answers={"extras.rate": "1.5"})
    assert dock.rows() == [(2.5, 1.5), (1234, 1.5)]
