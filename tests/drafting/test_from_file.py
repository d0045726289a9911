"""A draft loads the file that it was drafted from."""

import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from etl_core import Choices
from etl_core.drafting.draft import flow
from etl_core.errors import UnreadableFile
from tests.dock import counts, faults, messages


def drafted(dock, given, **answers):
    """Saves the draft as `job` and loads the file with it. Gives its table and the report."""
    file, workspace = dock.file(given), dock.workspace()
    workspace.authoring.save(
        "job", workspace.authoring.draft(file, "t.x", Choices(answers=answers))
    )
    return workspace.job("job").tables[0], dock.load(file)


def types(table):
    return {name: column.type for name, column in table.columns.items()}


def test_every_row_is_looked_at_and_codes_stay_text(two_docks):
    rows = "".join(f"{n},{n},{n},{n},2024-01-31,yes\n" for n in range(1, 500))
    file = f"Order ID,Zip,Amount,Ref,Day,Paid?\n{rows}500,007,0.125,X12,,no\n"
    table, report = drafted(two_docks, file)
    assert list(types(table).values()) == ["integer", "text", "decimal", "text", "date", "boolean"]
    assert (table.create, table.header("paid"), report.status) == (True, "Paid?", "succeeded")
    assert two_docks.rows()[-1] == (500, "007", Decimal("0.125"), "X12", None, False)


def test_titles_totals_and_notes_are_set_aside(dock):
    rows = [
        ["Sales", None, "Draft"],
        ["Printed", "by", "the till"],
        ["Shop", "Item", "Units", "Sum"],
    ]
    rows += [["Total Tiles", "a", 1, 2.5], ["Bath", "b", 2, 3], ["Subtotal", None, 3, 5.5]]
    rows += [["York", "c", 4, 1], ["Grand total", None, 7, 6.5], [], ["Source: the tills"]]
    table, report = drafted(dock, {"Cover": [["Read me"], ["Twice"]], "Sales": rows})
    assert (table.sheet, counts(report)) == ("Sales", {"read": 6, "skipped": 3, "inserted": 3})
    assert dock.rows(columns="shop, units") == [("Bath", 2), ("Total Tiles", 1), ("York", 4)]


def test_a_sparse_last_row_is_data(dock):
    _, report = drafted(dock, "name,a,b,c\nx,1,2,3\ny,4,5,6\nz,,,\n")
    assert counts(report) == {"read": 3, "inserted": 3}


@pytest.mark.parametrize(
    ("headers", "first"),
    [
        ([dt.date(2026, month, 1) for month in (1, 2, 3)], dt.date(2026, 1, 1)),
        (["Jan-26", "Feb-26", "Mar-26"], dt.date(2026, 1, 1)),
        (["2026-01", "2026-02", "2026-03"], dt.date(2026, 1, 1)),
        (["01/02/2026", "01/03/2026", "01/04/2026"], dt.date(2026, 2, 1)),
        ([2024, 2025, 2026], 2024),
        (["April", "May", "June"], "April"),
    ],
)
def test_a_grid_is_unpivoted(dock, headers, first):
    sheet = [
        ["Budget"],
        ["Centre", *headers, "Total"],
        ["Rent", 1, 2, None, 3],
        ["Pay", 4.5, 5, 6, 15.5],
    ]
    _, report = drafted(dock, {"Notes": [["Hello"]], "North": sheet, "South": sheet})
    assert (faults(report), counts(report)) == ([], {"read": 10, "inserted": 10})
    assert dock.rows()[0] == ("North", "Pay", first, Decimal("4.5"))


def test_bands_tell_repeated_headers_apart(dock):
    rows = [
        [None, "North", None, "South"],
        ["Shop", "Sales", "Cost", "Sales", "Cost"],
        ["York", 1, 2, 3, 4],
    ]
    table, _ = drafted(dock, rows)
    assert list(table.columns) == ["shop", "north_sales", "north_cost", "south_sales", "south_cost"]
    assert dock.rows() == [("York", 1, 2, 3, 4)]


def test_odd_headers_are_kept(dock):
    headers = [
        "id",
        "ID",
        "a: b",
        "#",
        "it's",
        "two\nlines",
        "2024",
        "null",
        "=1+1",
        "twice",
        "twice",
    ]
    table, report = drafted(dock, [headers, list(range(11))])
    assert [table.header(name) for name in table.columns] == headers
    assert (report.status, dock.rows()) == ("succeeded", [tuple(range(11))])


def test_a_doubtful_date_is_asked_about_until_its_order_is_given(dock):
    table, report = drafted(dock, "day\n03/04/2024\n")
    assert (types(table), report.errors[0].expected) == ({"day": "date"}, "date_order")
    authoring = dock.workspace().authoring
    assert "set date_order" in authoring.text("job")
    text = authoring.draft(b"day\n03/04/2024\n", "t.csv", Choices(answers={"date_order": "mdy"}))
    assert "{type: date, date_order: mdy}" in text


def test_a_file_without_rows_is_refused(dock):
    with pytest.raises(UnreadableFile, match="no table to draft from"):
        drafted(dock, "a,b\n")


@settings(max_examples=150)
@given(st.text(max_size=8) | st.text(" -:#.,'\"1eE_~nul", max_size=5))
def test_any_text_survives_yaml(text):
    assert YAML(typ="safe", pure=True).load(f"a: {flow({'b': text})}") == {"a": {"b": text}}


def test_the_commands_draft_a_job_and_write_its_template(dock):
    dock.write("jobs/job.yaml", dock.run("draft", dock.file("Größe\n1\n"), "--table", "t").stdout)
    output = dock.root / "blank.xlsx"
    assert dock.run("template", "job", "-o", output, "--json").json["file"] == str(output)
    assert "no rows of data" in dock.check(output).errors[0].message


def statement(*months, more=()):
    lines = [["Income"], ["  Plants", 50], ["  Services"], ["    Design", 30], *more]
    total = sum(line[1] for line in lines if line[1:])
    lines += [["Total Income", total]]
    rows = [[label, *amount * len(months)] for label, *amount in lines]
    return [[None, *months], *rows, [], [f"Printed in {months[-1]}"]]


def test_a_statement_s_draft_serves_next_month(dock):
    drafted(dock, [["Profit and loss"], [], *statement("Jan 2027", "Feb 2027")])
    assert dock.rows()[0] == ("Income", "Income", "Plants", dt.date(2027, 1, 1), 50)
    april = statement("Apr 2027", more=[["    Total Care", 7], ["    Labour", 9]])
    report = dock.load([["Profit and loss"], ["Revised"], ["Unaudited"], [], *april])
    assert (report.status, counts(report)["inserted"]) == ("succeeded", 4)
    assert ("Income", "Income / Services", "Total Care", dt.date(2027, 4, 1), 7) in dock.rows()


def test_unlike_tables_become_several_and_notes_none(dock):
    stock = [["Account:", "12"], ["Balance", 5], [], ["Item", "Qty", "Bin"]]
    stock += [[f"Item {n}", n * 7, "A"] for n in range(9)]
    staff = [["Depot", "Staff"], ["North", 12], ["South", 30]]
    notes = [["No.", "Note"], [1, "Counted at night."], [2, "Not audited."]]
    drafted(dock, {"Notes": notes, "Stock": stock, "Staff": staff})
    assert [table.table for table in dock.workspace().job("job").tables] == ["t", "t_staff"]
    assert (len(dock.rows()), dock.rows("t_staff")) == (9, [("North", 12), ("South", 30)])


@pytest.mark.parametrize(
    "file, rows",
    [
        (
            "2027-01-05,Rent,4.5\n2027-01-06,Pay,9\n",
            [(dt.date(2027, 1, 5), "Rent", 4.5), (dt.date(2027, 1, 6), "Pay", 9)],
        ),
        (
            "Shop,Item,n\nYork,a,5\n,b,7\nHull,a,1\n,b,9\n",
            [("Hull", "a", 1), ("Hull", "b", 9), ("York", "a", 5), ("York", "b", 7)],
        ),
        (
            "Day,Text,n\n2027-01-05,Card,1\n,Shop\n2027-01-06,Fee,2\n",
            [(dt.date(2027, 1, 5), "Card Shop", 1), (dt.date(2027, 1, 6), "Fee", 2)],
        ),
        ("York\nitem,n\na,4\n\nHull\nitem,n\nb,9\n", [("Hull", "b", 9), ("York", "a", 4)]),
        (
            "Name,Ann,Bo,Cy\nAge,31,42,53\nTown,York,Hull,Bath\n",
            [("Ann", 31, "York"), ("Bo", 42, "Hull"), ("Cy", 53, "Bath")],
        ),
        ("Item,Margin,Market,Mark\na,1,2,4\n", [("a", 1, 2, 4)]),
        (
            "Item,2025,,2026,\n,No.,Share,No.,Share\na,1,2,3,4\n",
            [("a", 2025, 1, 2), ("a", 2026, 3, 4)],
        ),
        ("Item,Rate\na,5\nb,7\nTotal,6\n", [("a", 5), ("b", 7)]),
    ],
)
def test_layouts(dock, file, rows):
    _, report = drafted(dock, file)
    assert (faults(report), dock.rows()) == ([], rows)


def test_odd_cells_leave_a_column_its_type(dock):
    cells = ["-", "..", "*", "tbc", "1 200", *map(str, range(20))]
    table, report = drafted(dock, "item,n,price\n" + "".join(f"a,{cell},$5\n" for cell in cells))
    assert types(table) == {"item": "text", "n": "integer", "price": "decimal"}
    assert (table.columns["n"].null_values[:3], faults(report)) == (
        ("-", "..", "*"),
        [("B5", "DataTypeMismatch")],
    )


@pytest.mark.parametrize("result", ["#N/A", "#DIV/0!"])
def test_a_formula_with_no_value_loads_as_empty_with_a_notice(dock, result):
    rows = [["item", "n"], ["a", 12], ["b"], ["c", 7]]
    book = dock.xlsx(rows, lambda _, sheet: sheet.write_formula("B3", "=B2/C2", None, result))
    table, report = drafted(dock, book)
    assert result in table.columns["n"].null_values
    assert dock.rows() == [("a", 12), ("b", None), ("c", 7)]
    assert f'found "{result}", and it is read as an empty cell' in messages(report.notices)


def test_a_broken_reference_stays_an_error(dock):
    rows = [["item", "n"], ["a", 12], ["b"], ["c", 7]]
    book = dock.xlsx(rows, lambda _, sheet: sheet.write_formula("B3", "=#REF!", None, "#REF!"))
    _, report = drafted(dock, book)
    assert faults(report) == [("B3", "DataTypeMismatch")]


def test_numbers_in_no_table_are_refused(dock):
    loose = [[n * 7 % 11, n * 5 % 13, n * 3 % 7, n] for n in range(9)]
    words = [["Name", "Town", "Kind"], *[["a", "b", "c"]] * 40]
    with pytest.raises(UnreadableFile, match="Loose from row 1"):
        drafted(dock, {"Names": words, "Loose": loose})


def test_like_tables_side_by_side_keep_their_own_labels(dock):
    rows = [["North", None, None, "South"], ["Item", "n", None, "Item", "n"]]
    drafted(dock, [*rows, ["a", 1, None, "c", 5], ["b", 2, None, "d", 7]])
    tables = [table.table for table in dock.workspace().job("job").tables]
    assert list(map(dock.rows, tables)) == [
        [("North", "a", 1), ("North", "b", 2)],
        [("South", "c", 5), ("South", "d", 7)],
    ]


@pytest.mark.parametrize(
    "file, first",
    [
        ("Line,JAN 2027,FEB 2027\na,1,2\n", ("a", dt.date(2027, 1, 1), 1)),
        (
            "Title,Prices\nUnit,Index\nRelease,18-02-2026\nNotes\n1999,13\n2000,15\n2001,16\n2002,9\n2003,8\n",
            (1999, 13),
        ),
        ("Name,Amount\na,- $12.01\nb,+ $3.00\n", ("a", Decimal("-12.01"))),
        (
            "1/2/2027 Bill,Debit\nBank,5\n\n3/2/2027 Fees,Debit\nTill,7\n",
            ("1/2/2027 Bill", "Bank", 5),
        ),
    ],
)
def test_what_looks_like_a_figure(dock, file, first):
    _, report = drafted(dock, file)
    assert (faults(report), dock.rows()[0]) == ([], first)
