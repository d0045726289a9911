import pytest

from tests.dock import faults, messages

COLUMNS = {
    "id": {"type": "integer", "header": "Order ID"},
    "note": {"type": "text", "header": "Café", "aliases": ["Remark"]},
}


def mismatches(problems):
    return [(p.column, p.expected, p.received) for p in problems if p.type == "DefinitionMismatch"]


@pytest.mark.parametrize("note", ["CAFE\u0301", " café\xa0", "remark"])
def test_lenient_headers_match_with_a_notice(dock, note):
    dock.job(COLUMNS, create=True)
    report = dock.load([[note, "order_id", "More"], ["a", 1, "x"]])
    assert (report.status, dock.rows()) == ("succeeded", [(1, "a")])
    assert mismatches(report.notices) == [
        ("B", "Order ID", "order_id"),
        ("A", "Café", note),
        ("C", None, "More"),
    ]


def test_exact_headers_demand_spelling_and_order(dock):
    dock.job(COLUMNS, create=True, headers="exact")
    assert mismatches(dock.load("Order ID,café\n1,a\n").errors) == [("B", "Café", "café")]
    swapped = mismatches(dock.load("Café,Order ID\na,1\n").errors)
    assert swapped == [("A", "Order ID", "Café"), ("B", "Café", "Order ID")]


def test_a_missing_column_halts_and_can_be_mapped(dock):
    dock.job(COLUMNS, create=True)
    file = "Ordr ID,Other,Café\n1,x,a\n"
    report = dock.load(file)
    assert (report.status, mismatches(report.errors)) == ("halted", [(None, "Order ID", "Ordr ID")])
    (question,) = report.details.questions
    assert list(question.choices) == ["Ordr ID", "Other"]
    assert (dock.load(file, answers={question.setting: "Ordr ID"}).status, dock.rows()) == (
        "succeeded",
        [(1, "a")],
    )


def test_two_columns_for_one_halt(dock):
    dock.job(COLUMNS, create=True)
    assert "B1 and C1 all fit" in messages(dock.load("Order ID,Café,Remark\n1,a,b\n"))


def test_the_wrong_workbook_gets_one_message(dock):
    dock.job(COLUMNS, create=True)
    report = dock.load([["Name", "Age"], ["x", 1]])
    assert (faults(report), "right file" in messages(report)) == (
        [("", "DefinitionMismatch")],
        True,
    )


def test_addresses_survive_titles_gaps_and_margins(dock):
    dock.job(COLUMNS, create=True)
    rows = [[], [None, "Orders"], [], [None, "Order ID", None, "Café"], [None, 1], [], [None, "x"]]
    report = dock.check({"Read me": [["Order ID"]], "March": rows})
    assert (report.last_row, messages(report)) == (
        7,
        'March!B7 (id): found "x", expected a whole number.',
    )


def test_equal_sheets_are_asked_about_and_hidden_ones_passed_over(dock):
    dock.job(COLUMNS, create=True)
    sheets = {name: [["Order ID", "Café"], [1, name]] for name in ("A", "B", "Old")}
    book = dock.xlsx(sheets, lambda _, sheet: sheet.hide())
    assert [list(q.choices) for q in dock.load(book).details.questions] == [["A", "B"]]
    assert 'Did you mean "B"' in messages(dock.load(book, answers={"sheet": "Bb"}))
    dock.load(book, answers={"sheet": "b"})
    assert dock.rows() == [(1, "B")]


def test_an_optional_column_is_left_alone(two_docks):
    two_docks.sql(
        "create table t(id int primary key, a text, b text default 'new')",
        "insert into t values (1, 'a', 'kept')",
    )
    columns = {"id": "integer", "a": "text", "b": {"type": "text", "optional": True}}
    two_docks.job(columns, key=["id"], mode="upsert")
    two_docks.load("id,a\n1,A\n2,B\n")
    assert two_docks.rows() == [(1, "A", "kept"), (2, "B", "new")]
    two_docks.job(columns, mode="replace")
    assert "replace would lose" in messages(two_docks.load("id,a\n1,A\n"))


def test_extra_columns_halt_or_are_added(any_dock):
    any_dock.sql("create table t(id int primary key)", "insert into t values (1)")
    file = "id,Post Code,n\n1,01234,5\n2,99999,\n"
    any_dock.job({"id": "integer"}, key=["id"], mode="upsert", extra_columns="halt")
    assert faults(any_dock.load(file)) == [
        ("B1", "DefinitionMismatch"),
        ("C1", "DefinitionMismatch"),
    ]
    any_dock.job({"id": "integer"}, key=["id"], mode="upsert", extra_columns="add")
    assert (any_dock.check(file).details.previews[0].adds, any_dock.rows()) == (
        ("post_code", "n"),
        [(1,)],
    )
    report = any_dock.load(file)
    assert any_dock.rows(columns="id, post_code, n") == [(1, "01234", 5), (2, "99999", None)]
    assert any_dock.load(file).total("unchanged") == 2
    assert (any_dock.undo(report).errors, any_dock.rows()) == ([], [(1, None, None)])
