"""Templates and downloaded tables, uploaded again."""

import datetime as dt
import io

import pytest

from etl_core import AccessDenied, Person, UsageError
from etl_core.downloads.values import surrounded
from etl_core.tabular.patterns import picked
from tests.dock import MONEY, counts, faults
from tests.downloads.conftest import TRICKY, edited, opened, values

EVERY_TYPE = {
    "id": "integer",
    "big": "integer",
    "exact": {"type": "decimal", "precision": 30, "scale": 10},
    "ratio": "float",
    "flag": {"type": "boolean", "true_values": ["ja"], "false_values": ["nein"]},
    "day": {"type": "date", "format": "%d.%m.%Y"},
    "moment": "datetime",
    "clock": "time",
    "span": "duration",
    "code": "text",
    "token": "uuid",
}
EVERY_VALUE = (
    ",".join(EVERY_TYPE) + "\n"
    "1,9223372036854775807,12345678901234567890.0123456789,0.30000000000000004,ja,31.01.2024,"
    "2024-01-31 10:11:12.123456,23:59:59.999999,100:00:00.000001,007,"
    "00000000-0000-0000-0000-000000000001\n"
    "2,-999999999999999,0.0000000001,1e-300,nein,28.02.1900,9999-12-31 23:59:59,00:00,0:00,1e5,\n"
    "3,1000000000000000,1234.567,5,,01.03.1900,1850-01-01 00:00,13:30,36:15:00,NULL,\n"
    "4,,,,,,,,,,\n"
)


def test_a_downloaded_table_of_every_type_uploads_unchanged(two_docks):
    two_docks.job(EVERY_TYPE, create=True, mode="upsert", key=["id"])
    assert counts(two_docks.load(EVERY_VALUE)) == {"read": 4, "inserted": 4}
    again = two_docks.check(two_docks.workspace().downloads.table("job"))
    assert (faults(again), faults(again.notices)) == ([], [])
    assert counts(again) == {"read": 4, "unchanged": 4}


def test_text_stays_text(dock):
    dock.job({"id": "integer", "=note": "text"}, create=True, mode="upsert", key=["id"])
    dock.load([["id", "=note"], *([n, text] for n, text in enumerate(TRICKY))])
    data = dock.workspace().downloads.table("job")
    assert {cell.data_type for cell in opened(data).worksheets[0]["B"]} == {"s"}
    assert counts(dock.check(data)) == {"read": len(TRICKY), "unchanged": len(TRICKY)}
    assert [note for _, note in dock.rows()] == TRICKY


def test_times_that_occur_twice_keep_their_moment(two_docks):
    two_docks.sql("create table t (id bigint primary key, seen timestamptz)")
    columns = {"id": "integer", "seen": "datetime"}
    two_docks.job(columns, {"timezone": "Europe/Berlin"}, mode="upsert", key=["id"])
    two_docks.load("id,seen\n1,2024-10-27 00:30Z\n2,2024-10-27 01:30Z\n3,2024-07-01 10:00Z\n")
    data = two_docks.workspace().downloads.table("job")
    assert values(data)[3] == (3, dt.datetime(2024, 7, 1, 12))
    assert counts(two_docks.check(data)) == {"read": 3, "unchanged": 3}


def test_only_the_jobs_own_rows_and_columns_are_given(two_docks):
    two_docks.sql(
        "create table t (id bigint, name text, book text, secret text, "
        "valid_from timestamp, valid_to timestamp)",
        "insert into t values (9, 'other', 'B', 'hush', '2020-01-01', null)",
    )
    columns = {"id": "integer", "name": "text", "book": {"type": "text", "from": {"value": "A"}}}
    two_docks.job(columns, mode="scd2", key=["id"], destination_scope="book = 'A'")
    two_docks.load("id,name\n1,old\n2,same\n")
    two_docks.load("id,name\n1,new\n2,same\n")
    data = two_docks.workspace().downloads.table("job")
    assert values(data) == [("id", "name"), (1, "new"), (2, "same")]
    assert counts(two_docks.check(data)) == {"read": 2, "unchanged": 2}


def test_a_grid_comes_back_as_a_grid(sample):
    sample.check_and_load("budget", sample.samples("budget")[0].path)
    data = sample.downloads.table("budget")
    assert [s.title for s in opened(data) if s.sheet_state == "visible"] == [
        "East",
        "North",
        "South",
        "Sheetdock guide",
    ]
    assert [row[:2] for row in values(data, "North")[:4]] == [
        ("Budget v1", None),
        (None, None),
        ("Cost centre", dt.datetime(2026, 1, 1)),
        ("Energy", 1200),
    ]
    assert counts(sample.check("budget", io.BytesIO(data))) == {"read": 180, "unchanged": 180}


def test_rows_that_differ_in_their_title_do_not_load_under_one(dock):
    columns = {"version": {"type": "text", "from": {"cell": "A1"}}, "id": "integer"}
    dock.job(columns, create=True, mode="upsert", key=["id"])
    dock.load([["v1"], ["id"], [1]])
    dock.load([["v2"], ["id"], [2]])
    data = dock.workspace().downloads.table("job")
    assert values(data)[2:] == [("id", "version"), (1, "v1"), (2, "v2")]
    assert faults(dock.check(data)) == [("A1", "DataTypeMismatch")]


def test_orders_and_lines_come_back_flat_with_names_for_ids(sample):
    original = sample.samples("purchases")[0].path
    loaded = sample.check_and_load("purchases", original)
    data = sample.downloads.table("purchases")
    assert values(data) == values(original.read_bytes())
    sample.undo(loaded)
    again = sample.check("purchases", io.BytesIO(data))
    assert (again.tables, faults(again.notices)) == (loaded.tables, [])


def test_two_header_rows_a_control_total_and_a_shared_title(dock):
    title = {"from": {"cell": "A1"}}
    columns = {
        "year": {"type": "integer", "extract": r"(\d{4})", **title},
        "plan": {"type": "text", "extract": r"^Plan\s+(\w+)", **title},
        "id": "integer",
        "sales": {"header": "Q1 Sales", **MONEY},
    }
    total = {"column": "sales", "cell": "B20"}
    dock.job(
        columns, create=True, mode="upsert", key=["id"], header_row=[2, 3], control_total=total
    )
    rows = [["Plan B for 2031"], [None, None, None, "Q1"], [None, None, "id", "Sales"]]
    rows += [[None, None, 1, 2.5], [None, None, 2, 4]]
    dock.load(dock.xlsx(rows, lambda _, sheet: sheet.write("B20", 6.5)))
    again = dock.check(dock.workspace().downloads.table("job"))
    assert (faults(again), counts(again)) == ([], {"read": 2, "unchanged": 2})


def test_a_template_has_formats_drop_downs_and_a_guide(sample):
    data = sample.downloads.template("customers")
    sheet = opened(data).worksheets[0]
    assert values(data) == [("Account", "Name", "City", "Tier", "Credit limit", "Closed")]
    assert sheet.column_dimensions["A"].number_format == "@"
    lists = [(str(rule.sqref)[:2], rule.formula1) for rule in sheet.data_validations.dataValidation]
    assert lists == [("D2", '"Standard,Silver,Gold"'), ("F2", '"yes,no"')]
    guide = ("customers", "Account", "Text", "Yes", r"matches \d{5}; unique", "Five digits.")
    assert guide in values(data, -1)
    filled = edited(data, A2="00999", B2="Ivelstone Tiles", D2="Gold", F2="no")
    plan = sample.check("customers", io.BytesIO(filled))
    assert (faults(plan), faults(plan.notices), plan.total("inserted")) == ([], [], 1)


def test_the_guide_shows_the_spelling_that_the_job_asks_for(dock):
    dock.job({"month": {"type": "date", "format": "%b-%y"}, "flag": EVERY_TYPE["flag"]})
    holds = [row[2] for row in dock.workspace().downloads.guide("job")[1:]]
    assert holds == ["A date written like Mar-23", "One of ja or nein"]


def test_the_guide_keeps_the_capitals_of_uuid(dock):
    dock.job({"id": {"type": "uuid"}})
    holds = dock.workspace().downloads.guide("job")[1][2]
    assert holds == "A UUID such as 123e4567-e89b-12d3-a456-426614174000"


def test_a_filled_in_grid_template_loads(sample):
    filled = edited(sample.downloads.template("budget"), A1="Budget v3", A4="Rent", B4=10, M4=12)
    plan = sample.check("budget", io.BytesIO(filled))
    assert (faults(plan), counts(plan)) == ([], {"read": 2, "inserted": 2})


def test_odd_choices_are_listed_on_the_guide(dock):
    dock.job({"kind": {"type": "text", "allowed": ["=1+1", "a,b"]}})
    data = dock.workspace().downloads.template("job")
    (rule,) = opened(data).worksheets[0].data_validations.dataValidation
    assert rule.formula1 == "'Sheetdock guide'!$H$2:$H$3"
    assert [row[7] for row in values(data, -1)[1:3]] == ["=1+1", "a,b"]


def test_each_table_gets_its_own_sheet(dock):
    dock.jobs(
        {"table": "a", "sheet": "First", "create": True, "columns": {"id": "integer"}},
        {"table": "b", "create": True, "columns": {"id": "integer", "name": "text"}},
    )
    data = dock.workspace().downloads.template("job")
    assert opened(data).sheetnames == ["First", "b", "Sheetdock guide"]
    plan = dock.check(edited(edited(data, A2=1), 1, A2=2, B2="x"))
    assert [table.inserted for table in plan.tables] == [1, 1]


def test_inferred_columns_come_from_the_table(dock):
    dock.job("infer", create=True)
    with pytest.raises(UsageError, match="takes its columns from the file"):
        dock.workspace().downloads.template("job")
    dock.load("a,b\n1,x\n")
    assert values(dock.workspace().downloads.template("job")) == [("a", "b")]


@pytest.mark.parametrize(
    "pattern",
    [r"Budget (\w+)", r"(?i)^Week\s+no\.?\s*(\w+) of \d{4}$", r"(?:FY|CY)[-_](\w+).*", r"\w+"],
)
def test_text_is_made_up_around_an_extracted_value(pattern):
    assert picked(pattern, surrounded(pattern, "v2")) == "v2"


def test_tables_are_paged_and_only_for_those_with_the_job(sample):
    page = sample.tables.page("customers", "customers", offset=4, limit=1)
    assert page.total == 6
    assert list(page.rows.to_pylist()[0].values()) == [
        "00105", "Elmsworthy Garden Supply", "Exeter", "Silver", "15000.00", None
    ]  # fmt: skip
    with pytest.raises(UsageError, match='no table "contracts"'):
        sample.tables.page("customers", "contracts")
    stranger = type(sample)(sample.root, Person("someone@example.com"))
    for ask in (stranger.downloads.table, stranger.downloads.template):
        with pytest.raises(AccessDenied):
            ask("customers")
