import csv
import datetime as dt
from decimal import Decimal

import pyarrow.parquet
import pytest
from openpyxl import load_workbook
from python_calamine import CalamineWorkbook

from etl_core import AccessDenied, Person, UsageError
from tests.automation.workflows.writing import failure, item, scripts, section, succeed

UUID = "00000000-0000-0000-0000-000000000001"
QUERY = f"""
SELECT '=1+1' AS "=a", '007' AS b, 9007199254740993 AS c, CAST(-1.50 AS DECIMAL(4, 2)) AS d,
  DATE '2024-02-29' AS e, DATE '1850-01-01' AS f, true AS g, NULL::text AS h, '{UUID}'::uuid AS i,
  'a' || chr(1) || '_x0041_' AS j
"""


def export(dock, path, query=QUERY):
    succeed(dock, section("EXPORTS"), item(query=query, path=path))
    return dock.root / path


def test_xlsx_keeps_text_as_text_and_every_digit(two_docks):
    path = export(two_docks, "out/a.xlsx")
    _, row = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert row == [
        "=1+1",
        "007",
        "9007199254740993",
        -1.5,
        dt.date(2024, 2, 29),
        "1850-01-01",
        True,
        "",
        UUID,
        "a\x01_x0041_",
    ]
    assert [cell.data_type for cell in load_workbook(path).active["A"]] == ["s", "s"]


def test_csv_holds_no_formula(two_docks):
    with export(two_docks, "a.csv").open(encoding="utf-8-sig", newline="") as file:
        headers, row = csv.reader(file)
    assert headers[0] == "'=a"
    assert row == [
        "'=1+1",
        "007",
        "9007199254740993",
        "-1.50",
        "2024-02-29",
        "1850-01-01",
        "true",
        "",
        UUID,
        "a\x01_x0041_",
    ]


def test_parquet_keeps_types(two_docks):
    rows = pyarrow.parquet.read_table(export(two_docks, "a.parquet"), columns=["=a", "c", "d", "e"])
    assert list(rows.to_pylist()[0].values()) == [
        "=1+1",
        9007199254740993,
        Decimal("-1.50"),
        dt.date(2024, 2, 29),
    ]


def test_rare_types_and_no_rows_export_in_every_format(two_docks):
    query = """
    SELECT INTERVAL '90 minutes' AS a, ARRAY[1, 2] AS b, '{"a": 1}'::json AS c, 'NaN'::float8 AS d,
      TIMESTAMPTZ '2024-01-01 10:00:00+00' AS e, TIME '10:00:00' AS f, 'ab'::bytea AS g, NULL AS h,
      1.5::float4 AS i
    """
    for suffix in ("csv", "parquet"):
        export(two_docks, f"none.{suffix}", f"{query} WHERE false")
        export(two_docks, f"a.{suffix}", query)
    _, row = load_workbook(export(two_docks, "a.xlsx", query)).active.values
    assert row[1:4] + row[5:6] == ("[1, 2]", '{"a": 1}', "nan", dt.time(10))
    assert list(
        load_workbook(export(two_docks, "none.xlsx", f"{query} WHERE false")).active.values
    ) == [tuple("abcdefghi")]


def test_a_failed_export_leaves_the_old_file(dock):
    old = dock.write("out/a.xlsx", "old")
    message = failure(
        dock, section("EXPORTS", query="SELECT repeat('a', 40000) AS long", path="out/a.xlsx")
    )
    assert '"long" has text longer' in message
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_copy_reaches_files_on_this_machine(two_docks):
    copy = (
        "COPY (SELECT 1 AS a, ' TO ''x''' AS b FROM (SELECT 1) o) TO '<fname>' (FORMAT csv, HEADER)"
    )
    succeed(
        two_docks,
        section("EXPORTS"),
        item(export_sql=copy, path="out/it's.csv"),
        scripts(
            "CREATE TABLE t (a INT, b TEXT)",
            "COPY t (a, b) FROM 'out/it''s.csv' (FORMAT csv, HEADER)",
        ),
        section("EXPORTS", export_sql="COPY t TO 't.csv'"),
    )
    assert (two_docks.root / "out/it's.csv").read_text() == "a,b\n1, TO 'x'\n"
    assert (two_docks.root / "t.csv").read_text() == "a,b\n1, TO 'x'\n"


def test_a_copy_to_nowhere_is_refused(pg_dock):
    assert "needs a file" in failure(pg_dock, scripts("COPY (SELECT 1) TO STDOUT"))


def test_copy_to_a_csv_file_is_csv_whatever_its_other_options(two_docks):
    succeed(
        two_docks, section("EXPORTS", export_sql="COPY (SELECT 1 a, 'x,y' b) TO 'a.csv' (HEADER)")
    )
    assert (two_docks.root / "a.csv").read_text() == 'a,b\n1,"x,y"\n'


@pytest.mark.parametrize("text, mark", [("e", ""), ("é", "\ufeff")])
def test_csv_has_a_byte_order_mark_only_where_excel_needs_it(dock, text, mark):
    succeed(dock, section("EXPORTS", query=f"SELECT '{text}' AS a", path="a.csv"))
    assert (dock.root / "a.csv").read_text("utf-8") == f'{mark}"a"\n"{text}"\n'


def test_an_owner_gets_the_files_that_a_run_wrote_and_no_others(dock):
    copy = f"COPY (SELECT 'x' AS a) TO '{dock.root}/b.csv' (HEADER false)"
    items = item(query="SELECT 1 AS a", path="out/a.csv"), item("b", export_sql=copy)
    succeed(dock, section("EXPORTS"), *items)
    workflows = dock.workspace().workflows
    (run,) = workflows.runs("w")
    assert [file.name for file in workflows.exports(run.id)] == ["out/a.csv", "b.csv"]
    assert workflows.export(run.id, "b.csv") == b"x\n"
    with pytest.raises(UsageError, match="wrote no file"):
        workflows.export(run.id, "sheetdock.toml")
    with pytest.raises(AccessDenied):
        dock.workspace(Person("ann@example.com")).workflows.export(run.id, "b.csv")
    dock.write("b.csv", "later")
    with pytest.raises(UsageError, match="changed or removed since"):
        workflows.export(run.id, "b.csv")
