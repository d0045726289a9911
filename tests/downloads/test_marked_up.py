import csv
import datetime as dt
import io
from decimal import Decimal
from zipfile import ZipFile

import pyarrow.compute as pc
import pytest

from etl_core import AccessDenied, Fix, Omission, Person, Replacement
from etl_core.read.formats.xlsx_form import ROWS
from tests.dock import MONEY, counts, faults
from tests.downloads.conftest import TRICKY, coloured, edited, opened, values

COLUMNS = {"id": "integer", "amount": MONEY}


def marked(dock, file, **choices):
    return dock.workspace().downloads.marked_up(dock.check(file, **choices).run_id)


def test_bad_cells_are_coloured_annotated_and_listed(dock):
    dock.job({**COLUMNS, "name": {"type": "text", "required": True}}, create=True)

    def finish(book, sheet):
        sheet.write_comment("B3", "Ask finance")
        sheet.add_table("A1:C3", {"columns": [{"header": h} for h in ("id", "amount", "name")]})

    data = marked(dock, dock.xlsx({"It's": [[], [1, 2], [2, "=1+1", "x"]]}, finish))
    sheet, index, _ = opened(data).worksheets
    assert coloured(data) == ["C2", "B3"]
    assert sheet["B3"].comment.text == 'Ask finance\nSheetdock: found "=1+1", expected a number.'
    assert [index[cell].hyperlink.location for cell in ("A5", "A6")] == ["'It''s'!C2", "'It''s'!B3"]
    assert list(sheet.tables) == ["Table1"]


def test_warnings_are_yellow_until_they_are_mended(dock):
    dock.job(COLUMNS, create=True, checks=[{"expression": "amount < 7", "level": "warning"}])
    data = marked(dock, [["id", "amount"], [1, 7], ["x", 1], [3, 8]])
    assert (coloured(data), coloured(data, colour="FFFFF1B9")) == (["A3"], ["B2", "B4"])
    sheet, index, _ = opened(data).worksheets
    assert sheet["B2"].comment.text == "Sheetdock: expected amount < 7. This is only a warning."
    assert index["A1"].value == "This workbook has 1 problem, and 2 warnings in yellow."
    again = marked(dock, dock.write("again.xlsx", edited(data, B2=6, A3=2)))
    assert (coloured(again), coloured(again, colour="FFFFF1B9")) == ([], ["B4"])


def test_formulas_keep_their_results_and_fixes_are_made(dock):
    dock.job(COLUMNS, create=True, sheets={"match": "*"})

    def finish(book, sheet):
        sheet.write_formula("B2", "=A2*2.5", None, 2.5)
        sheet.write_formula("B7", "=SUM(B2:B6)", None, 2.5)

    file = dock.xlsx([["id", "amount"], [1], [2, "x"], [3, "?"], [4, "?"], [5, "y"]], finish)
    fixes = [Fix(sheet="Data", row=3, column="B", value="7")]
    replacements = [Replacement(sheet="Data", column="B", was="?", value="")]
    data = marked(dock, file, fixes=fixes, replacements=replacements)
    assert opened(data).worksheets[0]["B2"].value == "=A2*2.5"
    assert faults(dock.load(data)) == [("B6", "DataTypeMismatch")]
    assert dock.rows() == [(1, 2.5), (2, 7), (3, None), (4, None)]


def test_a_second_round_replaces_the_marks_of_the_first(dock):
    dock.job(COLUMNS, create=True)
    first = marked(dock, [["id", "amount"], [1, "x"], [2, "y"]])
    second = marked(dock, edited(first, B2=1))
    book = opened(second)
    assert (coloured(second), book.sheetnames) == (
        ["B3"],
        ["Data", "Sheetdock errors", "Sheetdock stamp"],
    )
    assert book["Data"]["B2"].comment is None
    assert values(second, 1)[0][0] == "This workbook has 1 problem."


def test_a_csv_file_becomes_a_workbook_that_needs_no_answers(dock):
    dock.job({**COLUMNS, "day": "date", "note": "text"}, create=True)
    answers = {"date_order": "mdy", "decimal_mark": ",", "column.t.note": "remark"}
    file = "id;amount;day;remark\n1;1.234;03/04/2024;=1+1\n2;x;;007\n3;;;\n"
    data = marked(dock, file, answers=answers, omissions=[Omission(row=4)])
    assert values(data)[:3] == [
        ("id", "amount", "day", "note"),
        (1, 1234, dt.datetime(2024, 3, 4), "=1+1"),
        (2, "x", None, "007"),
    ]
    assert coloured(data) == ["B3", "A4"]
    assert counts(dock.check(data)) == {"read": 3, "rejected": 1, "inserted": 2}


def test_long_numbers_and_microseconds_survive_from_json(dock):
    exact = {"type": "decimal", "precision": 30, "scale": 3}
    dock.job({"id": "integer", "n": exact, "seen": "datetime", "code": "text"}, create=True)
    good = '"id": 9007199254740993, "n": 12345678901234567.891, "code": 1.50'
    dock.load(marked(dock, f'[{{{good}, "seen": "2024-01-31T10:00:00.000001"}}, {{"id": "x"}}]'))
    seen = dt.datetime(2024, 1, 31, 10, 0, 0, 1)
    assert dock.rows() == [(9007199254740993, Decimal("12345678901234567.891"), seen, "1.50")]


def test_a_csv_row_with_too_many_values_stays_an_error(dock):
    dock.job({"id": "integer", "name": "text"}, create=True)
    data = marked(dock, "id,name\n1,Tiles, Ltd\n2,ok\n")
    assert values(data)[1] == (1, "#N/A", "Tiles", " Ltd")
    assert faults(dock.check(data)) == [("B2", "DataTypeMismatch")]


def test_a_workbook_that_cannot_be_patched_is_written_anew(dock):
    dock.job(COLUMNS, create=True)
    rows = [["id", "amount"], [1, 2], ["x", 3]]
    plain = dock.xlsx(rows, lambda _, sheet: sheet.write_formula("B4", "=SUM(B2:B3)", None, 5))
    odd = io.BytesIO()
    with ZipFile(plain) as source, ZipFile(odd, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b'<c r="A3" ', b"<c "))
    data = marked(dock, odd.getvalue())
    assert coloured(data) == ["A3"]
    assert counts(dock.check(data)) == {"read": 3, "rejected": 1, "skipped": 1, "inserted": 1}


def test_wrong_headers_are_listed(dock):
    dock.job(COLUMNS, create=True)
    data = marked(dock, [["id", "amonut"], [1, 2]])
    assert values(data, 1)[4] == (
        None,
        'Sheet "Data" has no column "amount". Is it "amonut", in column B?',
    )


def test_no_download_turns_text_into_a_formula(dock):
    dock.job({"id": "integer", "n": "integer"}, create=True)
    bad = [text for text in TRICKY if text not in ("+1", "007")]
    run = dock.check([["id", "n"], *([n, text] for n, text in enumerate(bad))]).run_id
    downloads = dock.workspace().downloads
    for data in (downloads.marked_up(run), downloads.rejected_rows(run)):
        cells = (cell for sheet in opened(data) for row in sheet.iter_rows() for cell in row)
        assert "f" not in {cell.data_type for cell in cells}
        assert [error.received for error in dock.check(data).errors] == bad
    lines = list(csv.DictReader(io.StringIO(downloads.errors_csv(run).decode("utf-8-sig"))))
    assert [line["received"] for line in lines[:2]] == ["'=1+1", "**bold**"]


@pytest.mark.parametrize("download", ["marked_up", "rejected_rows", "errors_csv"])
def test_a_stranger_gets_nothing(dock, download):
    dock.job(COLUMNS, create=True)
    run = dock.check("id,amount\nx,1\n").run_id
    with pytest.raises(AccessDenied):
        getattr(dock.workspace(Person("someone@example.com")).downloads, download)(run)


def test_a_marked_sheet_stays_in_the_form_that_is_quick_to_read(dock):
    dock.job({"id": "integer", "day": "integer", "n": {"type": "integer", "required": True}})
    dock.sql("create table t (id bigint, day bigint, n bigint)")
    rows = [["id", "day", "n"], ["x", dt.date(2026, 1, 1)], ["y", 2, 3]]
    data = marked(dock, rows, fixes=[Fix(sheet="Data", row=3, column="A", value="4")])
    assert coloured(data) == ["A2", "B2", "C2"]
    xml = ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").decode()
    body = xml.partition("<sheetData>")[2].partition("</sheetData>")[0]
    assert pc.match_substring_regex(body, ROWS.grammar).as_py()
