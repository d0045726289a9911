"""A column's `sql`."""

import datetime as dt
import operator
import re
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl_core.transform.engine.engine import Engine
from etl_core.transform.engine.syntax import parse
from tests.dock import counts, faults, messages
from tests.downloads.conftest import edited

MONEY = {"type": "decimal", "precision": 20, "scale": 2}
ROUNDED = {**MONEY, "round": True}
FINE = {"type": "decimal", "precision": 38, "scale": 18}
COLUMNS = {
    "n": "integer",
    "price": MONEY,
    "large": MONEY,
    "fine": FINE,
    "rate": "float",
    "Unit Name": "text",
    "day": "date",
}
FILE = (
    "n,price,large,fine,rate,Unit Name,day\n3,2.01,1234567890123456.78,100.005,0.1,kg,2024-02-28\n"
)


def formula(sql, column="integer"):
    return {**({"type": column} if isinstance(column, str) else column), "sql": sql}


@pytest.mark.parametrize(
    "sql, column, result",
    [
        ("if(\"Unit Name\" = 'kg', -price, price)", MONEY, "-2.01"),
        ('upper("unit name") || N', "text", "KG3"),
        ("make_date(2020 + n, n, 1)", "date", "2023-03-01"),
        ("day + interval 2 day", "date", "2024-03-01"),
        ("day + n - (n - 1)", "date", "2024-02-29"),
        ("day - date '2024-01-01'", "integer", "58"),
        ("day::timestamp - timestamp '2024-02-26 23:30'", "duration", "24:30:00"),
        ("1 / n * 3", "integer", "1"),
        ("1 / n * 3 = 1", "boolean", "TRUE"),
        ("1 / n", {**FINE, "round": True}, "0.333333333333333333"),
        ("large / 2", MONEY, "617283945061728.39"),
        ("large * large / large", MONEY, "1234567890123456.78"),
        ("fine * fine * fine", FINE, "1000150.007500125000000000"),
        ("coalesce(fine, large::decimal(38, 2))", FINE, "100.005000000000000000"),
        ("price / 2", ROUNDED, "1.01"),
        ("round(-price / 2, 2)", MONEY, "-1.01"),
        ("round(large / 1, -3)", MONEY, "1234567890123000.00"),
        ("(price / 2)::decimal(9, 2)", MONEY, "1.01"),
        ("round(price / 2, 2) || ' each'", "text", "1.01 each"),
        ("floor(0.3 / 0.1)", "integer", "3"),
        ("-7 % n", "integer", "-1"),
        ("case n when 3 then price / 3 else 1 / 0 end", MONEY, "0.67"),
        ("greatest(null, n / 2, 1)", MONEY, "1.50"),
        ("price / nullif(n - 3, 0)", MONEY, None),
        ("rate * n", MONEY, "0.30"),
        ("list_sum([x / 2 for x in [n, 5]]) -- a remark", "integer", "4"),
        ("n = 3 or 1 / (n - 3) > 0", "boolean", "TRUE"),
        (" + ".join(f"1 / (n + {k})" for k in range(60)), ROUNDED, "3.21"),
        ("null", "date", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_results_are_exact(transformed, sql, column, result):
    outcome = transformed(FILE, {**COLUMNS, "out": formula(sql, column)})
    assert (outcome["out"], outcome.errors) == ([result], [])


@pytest.mark.parametrize(
    "sql, column, message",
    [
        ("n / 2", "integer", 'found "1.5", expected a whole number. It is the result of `n / 2`.'),
        ("price / 2", MONEY, 'found "1.005", expected at most 2 decimal places.'),
        ("1 / n", FINE, "expected at most 18 decimal places."),
        ("large * 1000", MONEY, "expected at most 18 digits before the decimal mark."),
        ("large::double", MONEY, "expected at most 15 digits"),
        ("price / (n - 3)", MONEY, "`price / (n - 3)` divides by zero."),
        ("rate / 0", "float", "divides by zero."),
        ("exp(1000 * n)", "float", "gives a number that is too large."),
        ("make_date(2024, 2, 10 * n)", "date", "fails: Date out of range: 2024-2-30."),
        ("day + interval 1 hour", "date", 'found "2024-02-28 01:00:00", expected'),
        ("to_months(n)", "duration", "gives months, which have no fixed length."),
        ('"Unit Name"', "integer", 'found "kg", expected a whole number.'),
        ("unnest([1, n])", "integer", "fails: it must give one value for each row."),
    ],
)
def test_a_result_that_does_not_fit_rejects_its_row(transformed, sql, column, message):
    (error,) = transformed(FILE, {**COLUMNS, "out": formula(sql, column)}).errors
    assert error.startswith("Row 2 (out): ") and message in error


def test_only_the_rows_that_fail_are_rejected_and_each_once(transformed):
    columns = {
        "twice": formula("2 * share"),
        "share": formula("12 / code::int"),
        "code": "text",
        "n": "integer",
        "next": formula("n + 1"),
    }
    result = transformed("code,n\n4,1\n0,1\nx,1\n,1\n6,y\n3,1\n", columns)
    assert result["twice"] == ["6", None, "8"]
    assert result.errors == [
        "Row 3 (share): `12 / code::int` divides by zero.",
        "Row 4 (share): `12 / code::int` fails: Could not convert string 'x' to INT32.",
        'B6 (n): found "y", expected a whole number.',
    ]


def test_its_own_name_stands_for_its_own_cell(transformed):
    columns = {
        "code": formula("upper(code)", "text"),
        "note": {**formula("upper(note)", "text"), "optional": True},
        "date": formula("cast('2024-01-01' as date)", "date"),
    }
    result = transformed("code\nab\n", columns)
    assert (result["code"], result["date"], "note" in result.rows) == (
        ["AB"],
        ["2024-01-01"],
        False,
    )


def test_map_and_default_apply_to_a_result(transformed):
    land = {**formula("upper(code)", "text"), "map": {"UK": "GB"}, "default": "FR"}
    result = transformed("n,code\n1,uk\n2,\n3,de\n", {"n": "integer", "code": "text", "land": land})
    assert result["land"] == ["GB", "FR", "DE"]


@pytest.mark.parametrize(
    "sql, values",
    [
        ("sum(n) over (rows unbounded preceding)", "5 12 13 15"),
        ("sum(n) over (partition by box order by day rows unbounded preceding)", "6 7 1 9"),
        ("row_number() over (partition by box)", "1 1 2 2"),
        ("lag(n, 1, 0) over ()", "0 5 7 1"),
        ("last_value(n) over (partition by box)", "1 2 1 2"),
        ("15 * n / sum(n) over ()", "5 7 1 2"),
        ("count(*) filter (where n > 1) over (partition by upper(box))", "1 2 1 2"),
    ],
)
def test_a_window_goes_in_the_order_of_the_file(transformed, sql, values):
    columns = {"box": "text", "day": "integer", "n": "integer", "out": formula(sql)}
    result = transformed("box,day,n\nb,2,5\na,1,7\nb,1,1\na,1,2\n", columns)
    assert result["out"] == values.split()


@pytest.mark.parametrize(
    "sql, bad_row, loaded",
    [
        ("sum(n) over (partition by box rows unbounded preceding)", "1,2,x", [2, 5]),
        ("sum(n) over (partition by box)", "1,2,x", [5]),
        ("lag(n) over ()", "1,2,x", [2, 5]),
        ("sum(n) over (partition by box order by day)", "1,x,1", [5]),
        ("sum(n) over (partition by box)", "x,2,1", []),
        ("sum(6 // n) over (partition by box)", "1,2,0", [5]),
        ("sum(n) over (partition by box)", "1,x,1", [2, 4, 5]),
    ],
)
def test_no_window_loads_short_of_an_unreadable_cell(transformed, sql, bad_row, loaded):
    columns = {"box": "integer", "day": "integer", "n": "integer", "out": formula(sql)}
    rows = transformed(f"box,day,n\n1,1,1\n{bad_row}\n1,3,1\n2,1,1\n", columns).rows
    assert rows.row[~rows.rejected].tolist() == loaded
    assert sorted(error.row for error in rows.errors) == rows.row[rows.rejected].tolist()


def test_an_amount_times_a_rate_does_not_overflow_in_a_window(transformed):
    columns = {
        "amount": {**MONEY, "precision": 12},
        "rate": {**MONEY, "precision": 14, "scale": 10},
        "total": formula("sum(round(amount * rate, 2)) over ()", MONEY),
    }
    result = transformed("amount,rate\n1234567.89,1.2345678901\n1,0.5\n", columns)
    assert result["total"] == ["1524158.38"] * 2


def test_the_row_on_which_a_window_fails_is_told_why(transformed):
    columns = {"n": "integer", "out": formula("sum(6 // n) over ()")}
    assert transformed("n\n1\n0\n", columns).errors == [
        "Row 2 (out): left out, because it is worked out from row 3, which has an error.",
        "Row 3 (out): `sum(6 // n) over ()` divides by zero.",
    ]
    columns["out"] = formula("sum(6 // n) filter (where n <> 0) over ()")
    assert transformed("n\n1\n0\n", columns)["out"] == ["6", "6"]


@pytest.mark.parametrize(
    "sql, causes",
    [
        ("sum(n) over (partition by box rows unbounded preceding)", {5: 3, 6: 4, 7: 3}),
        ("lag(n) over ()", {5: 4}),
        ("sum(box) over (partition by n)", {2: 3, 5: 3, 6: 3, 7: 3}),
    ],
)
def test_a_row_that_is_held_back_names_the_one_at_fault(transformed, sql, causes):
    columns = {"box": "integer", "n": "integer", "out": formula(sql)}
    errors = transformed("box,n\n1,1\n1,x\n2,y\n1,1\n2,1\n1,1\n", columns).rows.errors
    assert {error.row: error.cause for error in errors.with_code("left_out_together")} == {
        row: f"left out, because it is worked out from B{faulty}, which has an error"
        for row, faulty in causes.items()
    }


RUNNING = formula("sum(n) over (partition by box rows unbounded preceding)")


def test_no_window_counts_a_bad_row_that_a_filter_would_skip(transformed):
    columns = {"box": "integer", "day": "integer", "n": "integer", "out": RUNNING}
    step = {"filter": {"where": "n < 7"}}
    result = transformed("box,day,n\n1,x,7\n1,2,1\n2,1,8\n2,2,2\n", columns, step)
    assert (result["out"], result.counts) == (["2"], (4, 2, 1))


@pytest.mark.parametrize(
    "rule, checks",
    [({"max": 99}, []), ({}, [{"expression": "given - min(given) over (partition by box) < 99"}])],
)
def test_no_window_loads_a_cell_that_breaks_a_rule(dock, rule, checks):
    columns = {"box": "integer", "given": {"type": "integer", **rule}, "n": formula("-given")}
    dock.job(columns | {"out": RUNNING}, create=True, checks=checks)
    report = dock.load("box,given\n1,1\n1,500\n1,5\n2,2\n")
    assert [error.row for error in report.errors] == [3, 4]
    assert re.search("from (B|row )3, which has an error", report.errors[1].message)
    (grid,) = dock.workspace().fixing.faults(report.run_id).grids
    assert [set(row.faulty) for row in grid.rows] == [{"B"}, set()]
    mended = edited(dock.workspace().downloads.rejected_rows(report.run_id), B2=50)
    dock.load(mended)
    assert dock.rows(columns="given, out") == [(1, -1), (2, -2), (5, -56), (50, -51)]


def test_no_window_loads_a_duplicate(dock):
    columns = {"id": "integer", "box": "integer", "n": "integer", "out": RUNNING}
    dock.job(columns, create=True, key=["id"], source_filter="id > 0")
    dock.load("id,box,n\n0,3,1\n1,1,1\n2,1,5\n2,1,5\n3,1,1\n4,2,1\n")
    assert dock.rows(columns="id, out") == [(1, 1), (4, 1)]


@pytest.mark.parametrize(
    "skipping",
    [{"source_filter": "n <> 5"}, {"key": ["id"], "dedup": {"by": "n", "keep": "lowest"}}],
)
def test_no_window_counts_a_row_that_is_skipped(dock, skipping):
    columns = {"id": "integer", "box": "integer", "n": "integer", "stated": "integer"}
    columns |= {"out": {**RUNNING, "max": 4}, "share": formula("100 * out / sum(n) over ()")}
    dock.job(columns, create=True, checks=[{"expression": "out = stated"}], **skipping)
    report = dock.load("id,box,n,stated\n1,1,1,1\n2,1,5,6\n2,1,2,3\n3,1,1,4\n")
    assert counts(report) == {"read": 4, "skipped": 1, "inserted": 3}
    assert dock.rows(columns="id, out, share") == [(1, 1, 25), (2, 3, 75), (3, 4, 100)]


def test_a_window_after_the_skipping_sees_a_lookups_name(dock):
    dock.sql("create table boxes as select 7 as id, 'a' as name")
    box = {"type": "integer", "lookup": {"table": "boxes", "match": "name", "take": "id"}}
    out = formula("sum(n - length(box)) over (partition by box rows unbounded preceding)")
    columns = {"box": box, "n": "integer", "out": out}
    dock.job(columns, {"timezone": "Europe/Berlin"}, create=True, source_filter="n <> 5")
    dock.load("box,n\na,2\na,5\na,3\n")
    assert dock.rows() == [(7, 2, 1), (7, 3, 3)]


def test_a_window_that_the_skipping_reads_comes_before_it(dock):
    columns = {"box": "integer", "n": "integer", "line": formula("row_number() over ()")}
    dock.job(columns | {"out": RUNNING}, create=True, source_filter="line > 1")
    dock.load("box,n\n1,1\n1,2\n1,4\n")
    assert dock.rows(columns="line, out") == [(2, 2), (3, 6)]


@pytest.mark.parametrize(
    "sql, loaded, cell, mended",
    [
        (RUNNING["sql"], [(1, 1), (5, 1)], "D2", [1, 2, 3, 4, 1]),
        ("sum(n) over (partition by box)", [(5, 1)], "D3", [4, 4, 4, 4, 1]),
        ("sum(n) over (rows 1 preceding)", [(1, 1), (4, 2), (5, 2)], "D2", [1, 2, 2, 2, 2]),
        ("row_number() over ()", [(1, 1), (3, 3), (4, 4), (5, 5)], "D2", [1, 2, 3, 4, 5]),
    ],
)
def test_no_sum_loads_with_a_row_that_the_database_refuses(dock, sql, loaded, cell, mended):
    dock.sql("create table t (id int, box int, n int, note text not null, out int)")
    columns = {"id": "integer", "box": "integer", "n": "integer", "note": "text"}
    dock.job(columns | {"out": formula(sql)})
    report = dock.load("id,box,n,note\n1,1,1,a\n2,1,1,\n3,1,1,a\n4,1,1,a\n5,2,1,a\n")
    assert dock.rows(columns="id, out") == loaded
    rejected = dock.workspace().downloads.rejected_rows(report.run_id)
    dock.load(edited(rejected, **{cell: "b"}))
    assert [out for _, out in dock.rows(columns="id, out")] == mended


def test_equal_rows_count_once_in_a_window(dock):
    dock.job({"box": "integer", "n": "integer", "out": RUNNING}, create=True, distinct=True)
    assert counts(dock.load("box,n\n1,1\n1,1\n1,2\n")) == {"read": 3, "skipped": 1, "inserted": 2}
    assert dock.rows() == [(1, 1, 1), (1, 2, 3)]


def test_times_are_in_the_zone_of_the_job(dock):
    took = formula("epoch(ended::timestamptz) - epoch(began::timestamptz)")
    check = {"expression": "began = timestamptz '2024-03-31 00:00Z'"}
    columns = {"began": "datetime", "ended": "datetime", "took": took}
    dock.job(columns, {"timezone": "Europe/Berlin"}, create=True, checks=[check])
    dock.load("began,ended\n2024-03-31 01:00,2024-03-31 04:00\n")
    assert dock.rows(columns="took") == [(7200,)]


@pytest.mark.parametrize(
    "sql",
    [
        "epoch(ended - began) / 3600",
        "date_diff('hour', began, ended)",
        "datediff('mins', began, ended) / 60",
    ],
)
def test_a_difference_of_times_is_the_time_that_has_passed(dock, sql):
    columns = {"began": "datetime", "ended": "datetime", "hours": formula(sql)}
    dock.job(columns, {"timezone": "Europe/Berlin"}, create=True)
    report = dock.load(
        "began,ended\n2024-03-30 22:00,2024-03-31 06:00\n2024-10-26 22:00,2024-10-27 06:00\n"
        "2024-10-27 02:30+02:00,2024-10-27 02:30+01:00\n2024-10-26 22:30,2024-10-27 02:30\n"
        "2024-06-01 22:00,\n"
    )
    assert dock.rows(columns="hours") == [(None,), (1,), (7,), (9,)]
    assert messages(report) == (
        f"Row 5 (hours): `{sql}` needs an offset such as +01:00, since the clocks of "
        "Europe/Berlin change then."
    )


def test_full_hours_are_counted_on_the_jobs_clock(dock):
    hours = formula("date_diff('hour', began, ended)")
    columns = {"began": "datetime", "ended": "datetime", "hours": hours}
    dock.job(columns, {"timezone": "Asia/Kolkata"}, create=True)
    dock.load("began,ended\n2024-01-05 09:20,2024-01-05 09:40\n2024-01-05 09:00,2024-01-05 17:30\n")
    assert dock.rows(columns="hours") == [(0,), (8,)]


def test_a_formula_comes_after_the_steps_unless_one_names_it(transformed):
    columns = {
        "side": "text",
        "n": "integer",
        "signed": formula("if(side = 'D', -n, n)"),
        "share": formula("12 / signed"),
    }
    steps = [{"filter": {"where": "signed != 0"}}, {"cube": {"measures": ["signed"]}}]
    result = transformed("side,n\nD,2\nC,0\nC,5\n", columns, *steps)
    assert (result["signed"], result["share"], result.errors) == (["3"], ["4"], [])


@pytest.mark.parametrize(
    "sql, message",
    [
        ("prise * 2", 'this formula cannot run: there is no column "prise". Did you mean "price"?'),
        ('"Debit"', 'this formula cannot run: there is no column "Debit". Put text in single'),
        ("n +", "this formula cannot run: it is not one expression in SQL"),
        ("1); select (2", "this formula cannot run: it is not one expression in SQL"),
        ("sum(n)", "this formula cannot run: a total needs a window"),
        ("n > 1", "out: found true or false, expected a whole number"),
        ("[n]", "this formula gives a list or a struct"),
        ("epoch(now())", "this formula would give the load another value"),
        ("hour(current_localtime())", "this formula would give the load another value"),
        ("random()", "this formula would give the load another value"),
        ("other", "the formulas of "),
        ("(select count(*) from read_text('/etc/hosts'))", "this formula cannot run: "),
    ],
)
def test_refuses_what_no_file_could_satisfy(refusal, sql, message):
    columns = {**COLUMNS, "out": formula(sql), "other": formula("out")}
    assert refusal(columns).startswith(message)


def test_refuses_a_formula_that_is_both_before_and_after_a_step(refusal):
    columns = {"n": "integer", "a": {"type": "integer", "computed": True}, "b": formula("a + 1")}
    steps = [{"calculate": {"assign": {"a": "n"}}}, {"filter": {"where": "b > 1"}}]
    assert refusal(columns, *steps).startswith("a step needs b, so its formula cannot wait")


def test_a_formula_is_held_to_the_rules_loaded_and_undone(two_docks):
    columns = {
        "year": {"type": "integer", "load": False},
        "month": {"type": "integer", "load": False},
        "period": {**formula("make_date(year, month, 1)", "date"), "min": dt.date(2020, 1, 1)},
        "net": MONEY,
        "gross": formula("net * 1.19", ROUNDED),
    }
    two_docks.job(columns, create=True, mode="upsert", key=["period"])
    report = two_docks.load("year,month,net\n2024,1,10.50\n2024,13,1\n2019,1,1\n")
    assert two_docks.rows() == [(dt.date(2024, 1, 1), Decimal("10.50"), Decimal("12.50"))]
    assert counts(report) == {"read": 3, "rejected": 2, "inserted": 1}
    assert faults(report) == [("3", "DataTypeMismatch"), ("4", "RuleViolation")]
    two_docks.undo(two_docks.load("year,month,net\n2024,1,100\n"))
    assert two_docks.rows(columns="gross") == [(Decimal("12.50"),)]


UNITS = st.integers(-9, 9) | st.integers(-(2**64), 2**64) | st.integers(-(10**37), 10**37)
OPERATIONS = {
    "({} + {})": operator.add,
    "({} - {})": operator.sub,
    "({} * {})": operator.mul,
    "({} / {})": operator.truediv,
    "fmod({}, {})": operator.mod,
    "least({}, {})": min,
}
TREES = st.recursive(
    st.sampled_from(["a", "b", "3", "0.7"]),
    lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner),
    max_leaves=6,
).filter(lambda tree: isinstance(tree, tuple))


def spelt(tree):
    return tree if isinstance(tree, str) else tree[0].format(*map(spelt, tree[1:]))


def worked_out(tree, row):
    if isinstance(tree, str):
        return row[tree] if tree in row else Fraction(tree)
    return OPERATIONS[tree[0]](*(worked_out(side, row) for side in tree[1:]))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.tuples(UNITS, UNITS), min_size=1, max_size=3), st.integers(0, 20), TREES)
def test_arithmetic_agrees_with_fractions(pairs, scale, tree):
    a, b = (pa.array(side, pa.decimal128(38, 0)) for side in zip(*pairs, strict=True))
    columns = {"a": a.view(pa.decimal128(38, scale)), "b": b}
    result = Engine(len(pairs), columns).evaluate(parse(spelt(tree)))
    values, failures = [], []
    for a, b in pairs:
        try:
            values.append(worked_out(tree, {"a": Fraction(a, 10**scale), "b": Fraction(b)}))
            failures.append(False)
        except ZeroDivisionError:
            failures.append(True)
    assert (result.values.fractions(), result.failed.tolist()) == (values, failures)


PRICED = {"id": "integer", "note": "text", "n": "integer", "price": MONEY}


@pytest.mark.parametrize("key", [["id"], []])
def test_an_edited_download_gets_its_formulas_again(two_docks, key):
    formulas = {"each": formula("price / n", MONEY), "pair": formula("2 * each", MONEY)}
    two_docks.job(PRICED | formulas, create=True, mode="replace", key=key)
    two_docks.load("id,note,n,price\n1,a,2,8\n2,a,2,8\n3,a,2,8\n")
    two_docks.sql("update t set n = 0 where id = 3")
    data = two_docks.workspace().downloads.table("job")
    file = edited(data, C2=4, B4="b", C3=0, A5=4, C5=1, D5=5)
    assert faults(two_docks.check(file)) == [("3", "DataTypeMismatch")]
    file = edited(data, C2=4, B4="b", A5=4, C5=1, D5=5)
    rows = [(1, "a", 2, 4), (2, "a", 4, 8), (3, "b", 4, 8), (4, None, 5, 10)]
    for changes in ({"inserted": 1, "updated": 2, "unchanged": 1}, {"unchanged": 4}):
        assert counts(two_docks.load(file)) == {"read": 4, **changes}
        assert two_docks.rows(columns="id, note, each, pair") == rows


@pytest.mark.parametrize(
    "more, reason",
    [
        ({"n": formula("-n")}, "The formula of n cannot be worked out again"),
        ({"n": {"type": "integer", "load": False}, "m": formula("n")}, "The formula of m"),
        ({"m": formula("sum(n) over ()")}, "The job takes a file's rows for t together"),
    ],
)
def test_a_download_is_refused_where_a_formula_cannot_be_repeated(dock, more, reason):
    dock.job(PRICED | more, create=True, mode="replace")
    dock.load("id,note,n,price\n1,a,2,8\n")
    assert reason in messages(dock.check(edited(dock.workspace().downloads.table("job"), B2="b")))
