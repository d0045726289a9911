"""Formulas, spellings, checks, lookups and schemas, changed by choosing."""

from datetime import date
from decimal import Decimal

import pytest

from etl_core import UsageError
from tests.api.test_designing import form  # noqa: F401
from tests.dock import counts

SALES = "code,land,qty,price\na1,UK,2,2.50\nb2,,3,4.25\n"
JOB = """\
# Ask Ann.
tables:
  - table: t
    create: true
    columns:
      code: {type: text}  # as printed
      land:
        type: text
        map:
          007: GB  # an old code
      qty: {type: integer}
      price: {type: decimal, precision: 8, scale: 2}
"""


@pytest.fixture
def sales(form):  # noqa: F811
    return form(SALES, JOB)


@pytest.mark.parametrize(
    ("sql", "type", "value"),
    [
        ("qty * price", "decimal", Decimal("5.00")),
        ("round(price / 3, 3)", "decimal", Decimal("0.833")),
        ("qty / 4", "float", 0.5),
        ("sum(qty) over ()", "integer", 5),
        ("qty > 2", "boolean", False),
        ("code || land", "text", "a1UK"),
        ("make_date(2026, qty, 1)", "date", date(2026, 2, 1)),
    ],
)
def test_a_new_column_gets_the_type_of_its_result(sales, sql, type, value):
    sales.change("formula", 0, "new", "qty")
    sales.change("formula", 0, "new", sql)
    assert (sales.table.columns[-1].type, sales.rows()[0][-1]) == (type, value)
    sales.change("formula", 0, "new", "")
    assert sales.text == JOB


@pytest.mark.parametrize("sql", ["upper(code)", "land"])
def test_a_column_of_the_file_outlasts_its_formula(sales, sql):
    before = sales.rows()
    sales.change("formula", 0, "code", sql)
    assert sales.rows() != before
    sales.change("formula", 0, "code", "")
    assert sales.rows() == before


def test_spellings_and_defaults_keep_comments_and_outlast_a_new_type(sales):
    sales.change("map", 0, "land", {"007": "GB", "UK": "GB", "no": None})
    sales.change("default", 0, "land", "FR")
    assert [row[1] for row in sales.rows()] == ["GB", "FR"]
    assert "007: GB  # an old code" in sales.text
    sales.change("map", 0, "qty", {"none": None, "01": "1"})
    sales.change("default", 0, "qty", "0")
    sales.change("formula", 0, "qty", "qty * 2")
    sales.column("qty", type="decimal")
    qty = sales.table.settings.columns["qty"]
    assert (qty.map, qty.default, qty.sql) == ({"none": None, "01": "1"}, "0", "qty * 2")


def test_a_check_is_added_softened_and_removed(sales):
    sales.change("check", 0, 0, {"expression": "qty < 3"})
    assert [problem.place for problem in sales.table.errors] == ["C3"]
    sales.change("check", 0, 0, {"level": "warning"})
    sales.change("check", 0, 0, {"message": "Many"})
    assert [(p.place, p.cause) for p in sales.table.warnings] == [("C3", "Many")]
    assert not sales.table.errors
    sales.change("check", 0, 0, None)
    assert sales.text == JOB


def test_a_window_sees_all_rows_of_a_long_file(form):  # noqa: F811
    sales = form("code,land,qty,price\n" + "a,b,1,1\n" * 20_000 + "a,b,-20000,1\n", JOB)
    sales.change("check", 0, 0, {"expression": "sum(qty) over (partition by code) = 0"})
    assert (len(sales.table.errors), sales.table.checked) == (0, 20_001)


def test_a_lookup_is_guessed_narrowed_renamed_and_removed(dock, sales):
    dock.sql(
        "create table items (id integer primary key, land text, code text)",
        "insert into items values (7, 'UK', 'a1'), (8, 'FR', 'a1'), (9, 'FR', 'b2')",
    )
    sales.change("default", 0, "land", "FR")
    sales.change("lookup", 0, "code", {"table": "items"})
    assert "lookup: {table: items, match: code, take: id}" in sales.text
    sales.change("lookup", 0, "code", {"match": {"land": "land", "code": "code"}})
    sales.change("check", 0, 0, {"expression": "code > 0"})
    sales.column("land", name="country")
    sales.column("code", name="item")
    assert not sales.table.errors
    assert counts(sales.load())["inserted"] == 2
    assert dock.rows(columns="item, country") == [(7, "UK"), (9, "FR")]
    sales.change("check", 0, 0, None)
    sales.change("lookup", 0, "item", {"table": None})
    assert sales.rows()[0][0] == "a1"


@pytest.mark.parametrize("name", ["interval", "values", "between", "xor"])
def test_a_new_name_that_is_also_a_word_of_sql_stays_a_column(sales, name):
    sales.change("formula", 0, "new", "qty - 1")
    sales.column("qty", name=name)
    assert [row[-1] for row in sales.rows()] == [1, 2]


@pytest.mark.parametrize("name", ["units", "order", "Units sold"])
def test_a_new_name_follows_into_formulas_and_checks(sales, name):
    sales.change("formula", 0, "note", "'qty ' || QTY || \"qty\"")
    sales.change("check", 0, 0, {"expression": "qty<3"})
    sales.column("qty", name=name)
    assert [row[-1] for row in sales.rows()] == ["qty 22"]


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("pandera: a.py:schema", "The schema"), ("steps: [{filter: {where: qty > 2}}]", "steps uses")],
)
def test_a_new_name_that_cannot_follow_is_refused(sales, setting, reason):
    sales.text += f"    {setting}\n"
    with pytest.raises(UsageError, match=reason):
        sales.column("qty", name="units")


def test_schemas_are_listed_without_running_them(dock, sales):
    dock.write("schemas/a.py", "1 / 0\nMOST = 3\nschema = pa.DataFrameSchema()\nclass M(Base): ...")
    dock.write("schemas/broken.py", "(")
    assert sales.designer.schemas() == ["a.py:schema", "a.py:M"]
    sales.change("schema", 0, "a.py:M")
    assert sales.table.settings.pandera == "a.py:M"


def test_the_next_load_adds_a_new_column_to_a_live_table(dock, sales):
    sales.load()
    sales.change("formula", 0, "twice", "qty * 2")
    assert sales.load("code,land,qty,price\nc3,FR,4,1\n").status == "succeeded"
    assert dock.rows(columns="code, twice") == [("a1", None), ("b2", None), ("c3", 8)]
