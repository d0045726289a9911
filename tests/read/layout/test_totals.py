"""A total needs both arithmetic and a mark. In doubt, a row is data."""

import random

import pytest

from tests.dock import MONEY, messages

HEAD = ["name", "n"]
ROWS = [["a", 1234], ["b", 2345]]


@pytest.fixture
def dock(dock):
    dock.job({"name": "text", "n": "integer"}, create=True)
    return dock


def names(dock):
    return [name for name, *_ in dock.rows()]


def bold(*rows):
    def finish(book, sheet):
        for number, values in rows:
            sheet.write_row(number - 1, 0, values, book.add_format({"bold": True}))

    return finish


@pytest.mark.parametrize(
    "label",
    ["Total for Acme", "Summe", "Zwischensumme", "Итого:", "合計", "الإجمالي", "Razem", None],
)
def test_what_marks_a_total(dock, label):
    dock.load([HEAD, *ROWS, [label, 3579]])
    assert names(dock) == ["a", "b"]


def test_bold_marks_a_total(dock):
    dock.load(dock.xlsx([HEAD, *ROWS], bold((4, ["Both", 3579]))))
    assert names(dock) == ["a", "b"]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["c", 3579]],
        [*ROWS, ["TotalFuels", 3579]],
        [*ROWS, ["Total Fuels", 2345], ["c", 1]],
        [["a", 50], ["Total Fuels", 50], ["c", 1]],
        [*ROWS, ["Summer", 3579]],
    ],
)
def test_a_sum_by_chance_is_data(dock, rows):
    dock.load([HEAD, *rows])
    assert dock.rows() == sorted(map(tuple, rows))


def test_ids_that_count_up_are_no_sum(dock):
    dock.job({"id": "integer", "n": "integer", "note": "text"}, create=True)
    dock.load("id,n,note\n1,5,x\n2,7,y\n3,,\n")
    assert len(dock.rows()) == 3


def test_nested_totals_and_results(dock):
    rows = [["Income"], *ROWS, ["Total Income", 3579], [], ["Costs"], ["c", 1111], ["d", 1]]
    rows += [
        ["Total Costs", 1112],
        [],
        ["Profit", 2467],
        [],
        ["Tax"],
        ["e", 400],
        ["Total Tax", 400],
    ]
    report = dock.load([HEAD, *rows, ["Result", 2067]])
    assert [name for name, n in dock.rows() if n] == list("abcde")
    assert [area.range for area in report.details.set_aside] == ["A5:B5", "A10:B12", "A16:B17"]


def test_a_total_above_its_rows(dock):
    dock.load([HEAD, ["Total", 3600], ["Fruit", 3579], ["  a", 1234], ["  b", 2345], ["c", 21]])
    assert names(dock) == ["a", "b", "c"]


def test_a_parent_s_own_amount_is_data(dock):
    dock.load([HEAD, ["Labour", 3500], ["  a", 3500], ["Total Labour", 7000]])
    assert names(dock) == ["Labour", "a"]


def test_the_last_part_of_a_whole_is_no_result(dock):
    rows = [["a", 7531], ["b", 1222], ["Total", 8753], ["Weekday", 6001], ["Weekend", 2752]]
    dock.load([HEAD, ["By shop"], *rows[:3], [], ["By day"], *rows[3:], ["Total", 8753]])
    assert [name for name, n in dock.rows() if n] == ["Weekday", "Weekend", "a", "b"]


def test_rounded_figures_and_rates(dock):
    dock.job({"name": "text", "n": "integer", "rate": MONEY}, create=True)
    dock.load([[*HEAD, "rate"], ["a", 1234, 2.5], ["b", 2345, 3.5], ["Total", 3580, 3.1]])
    assert names(dock) == ["a", "b"]


def test_a_wrong_total_is_noticed_and_spoils_no_other(dock):
    rows = [*ROWS, ["Subtotal", 3000], ["c", 5], ["d", 6], ["Subtotal", 11], ["Total", 3011]]
    report = dock.load([HEAD, *rows])
    assert names(dock) == ["Subtotal", *"abcd"]
    assert "row 4 is labelled as a total, but read as data" in messages(report.notices)


def test_total_may_be_one_more_category(dock):
    rows = [
        [sex, rate + year]
        for year in range(9)
        for sex, rate in (("Men", 4), ("Women", 5), ("Total", 4))
    ]
    assert dock.load([HEAD, *rows]).total("inserted") == 27


@pytest.mark.parametrize("seed", range(5))
def test_no_row_of_a_plain_list_is_lost(dock, seed):
    pick = random.Random(seed).choice
    shops = ["Total Fuels", "Sum Up", "Corner shop", " Bakery", "Bank", None]
    rows = [
        [pick(shops), pick([1, 2, 3, 5, 10, 20, 1250, 2500]), pick(["x", None])] for _ in range(400)
    ]
    dock.job({"name": "text", "n": "integer", "note": "text"}, create=True)
    assert (
        dock.check([[*HEAD, "note"], ["a", 77, "x"], ["b", 91, "x"], *rows]).total("inserted")
        == 402
    )


def test_a_typo_does_not_make_data_of_the_total_above_it(dock):
    rows = [["Fruit", 3579], ["  a", 1234], ["  b", 2345], ["Nuts", 35], ["  c", "2S"], ["  d", 10]]
    assert (dock.load([HEAD, *rows]).total("rejected"), names(dock)) == (1, ["a", "b", "d"])


def test_a_group_s_name_outlasts_its_total(dock):
    dock.job({"land": "text", "town": "text", "shop": "text", "n": "integer"}, create=True)
    file = "land,town,shop,n\nUK,,,1000\n,Hull,,737\n,,Ax,310\n,,Bo,427\n,Bath,,263\n,,Ax,200\n"
    report = dock.load(file + ",,Bo,63\nEire,,,555\n,Cork,,555\n,,Ax,123\n,,Bo,432\n")
    places = [("Eire", "Cork"), ("UK", "Bath"), ("UK", "Hull")]
    assert (dock.rows(columns="land, town"), report.caution) == (sorted(2 * places), None)


@pytest.mark.parametrize(("rest", "lost"), [([["c", 21]], ["A2"]), ([], [])])
def test_the_verdict_names_a_group_s_name_that_has_no_column(dock, rest, lost):
    report = dock.check([HEAD, ["Fruit", 3579], ["  a", 1234], ["  b", 2345], *rest])
    assert [area.range for area in report.details.unexplained] == lost


def test_totals_that_are_called_so_may_stand_above_their_groups(dock):
    dock.job({"region": "text", "item": "text", "n": "integer"}, create=True)
    dock.load("region,item,n\nNorth total,,35\n,a,12\n,b,23\nSouth total,,737\n,c,310\n,d,427\n")
    assert dock.rows(columns="item") == [("a",), ("b",), ("c",), ("d",)]


@pytest.mark.parametrize(
    ("end", "last"), [("Profit,29", []), ("Other,\n  e,29\n  f,1\nTotal Other,30", ["e", "f"])]
)
def test_a_small_difference_of_two_totals_is_a_result_only_outside_the_sections(dock, end, last):
    part = {"type": "text", "from": "section_path"}
    dock.job({"name": "text", "n": "integer", "part": part}, create=True)
    income = "Income,\n  a,50\n  b,30\nTotal Income,80"
    dock.load(f"name,n\n{income}\nCosts,\n  c,20\n  d,31\nTotal Costs,51\n{end}\n")
    assert names(dock) == ["a", "b", "c", "d", *last]


@pytest.mark.parametrize("costs", [120_000, -120_000])
def test_a_round_result_of_two_totals_is_one_whatever_follows(dock, costs):
    part = {"type": "text", "from": "section_path"}
    dock.job({"name": "text", "n": "integer", "part": part}, create=True)
    income = "Income,\n  a,150000\n  b,50000\nTotal Income,200000"
    spent = f"Costs,\n  c,{costs // 4}\n  d,{costs * 3 // 4}\nTotal Costs,{costs}"
    dock.load(f"name,n\n{income}\n{spent}\nNet profit,80000\nTax,7\n")
    assert sorted(names(dock)) == ["Tax", "a", "b", "c", "d"]


INCOME = "Income,\n  a,32000\n  b,3000\nTotal Income,35000"
SECTIONS = f"{INCOME}\nCosts,\n  c,8000\n  d,2000\nTotal Costs,10000"


def load_report(dock, lines):
    part = {"type": "text", "from": "section_path"}
    dock.job({"name": "text", "n": "integer", "part": part}, create=True)
    return dock.load(f"name,n\n{lines}\n")


@pytest.mark.parametrize("amount", [25_000, 45_000])
@pytest.mark.parametrize("rest", ["", "\nTax,7"])
def test_a_round_row_that_two_totals_give_loads_in_doubt(dock, amount, rest):
    report = load_report(dock, f"{SECTIONS}\nDonation,{amount}{rest}")
    assert "Donation" in names(dock)
    assert [notice.row for notice in report.notices.with_code("doubtful_rows")] == [10]


@pytest.mark.parametrize(
    "end",
    [
        "Profit before tax,25000\ne,5000\nNet profit,20000",
        "Betriebsergebnis,25000\ne,-5000\nJahresüberschuss,20000",
        "Net Operating Income,25000\nOther,\n  e,5000\nTotal Other,5000\n"
        "Net Other Income,-5000\nNet Income,20000",
    ],
)
def test_rows_that_are_called_results_are_set_aside(dock, end):
    report = load_report(dock, f"{SECTIONS}\n{end}")
    assert (names(dock), report.caution) == (list("abcde"), None)


def test_a_result_needs_no_headings_and_may_have_a_rate_beside_it(dock):
    dock.job({"name": "text", "n": "integer", "rate": MONEY}, create=True)
    income = "a,3000,1.5\nb,500,2.5\nTotal income,3500,1.7"
    costs = "c,1200,0.5\nd,800,0.7\nTotal expenses,2000,0.6"
    dock.load(f"name,n,rate\n{income}\n{costs}\nNet income,1500,3.4\n")
    assert names(dock) == list("abcd")


@pytest.mark.parametrize("end", ["Total Equity,25000", "Funds,25000"])
def test_the_year_s_profit_is_data_within_the_equity(dock, end):
    equity = f"Equity,\n  Shares,1000\n  Profit for the year,24000\n{end}"
    load_report(dock, f"{SECTIONS}\nNet assets,25000\n{equity}")
    assert {"Profit for the year", "Net assets"} & set(names(dock)) == {"Profit for the year"}


def test_where_nothing_is_called_a_total_the_results_load_in_doubt(dock):
    lines = "Revenue,48213\nCosts,30127\nGross profit,18086\nTax,1782\nNet profit,16304"
    report = dock.load(f"name,n\n{lines}\n")
    assert report.total("inserted") == 5
    assert "Rows 4 and 6 are read as data, but may count twice" in messages(report.notices)


@pytest.mark.parametrize(
    ("lines", "skipped", "doubtful"),
    [
        ("Total,3300 a,1200 b,450 North_total,1650 c,1200 d,450 South_total,1650", 3, None),
        ("Total_Gym,5 Mat,2 Rope,3", 0, "Row 2 is"),
        ("Total_Oil,500 Gas,120 Coal,75 Total_Wine,30 Beer,10 Gin,20", 0, "Rows 2 and 5 are"),
        ("Rent,100 Fuel,20 Post,3 Total_costs,999", 0, "Row 5 is"),
        ("a,1200 b,450 North_total,1650 c,7 d,9 South_total,999 e,2000", 1, "Row 7 is"),
        ("A_total,9 a,1 b,2 B_total,7 c,3 d,4 C_total,11 e,5 f,6", 2, "Row 2 is"),
        ("Rent,1200 Fuel,300 Post,45 Laptop,2900 Total_costs,1545", 0, "Row 6 is"),
        ("a,1000 b,500 c,90 A_total,1500 d,1200 e,900 B_total,2100", 1, "Row 5 is"),
        ("Rent,9000 Refund,-8000 Post,3 Total_costs,999", 0, "Row 5 is"),
        ("Gas,1200 Coal,750 Total_Oil,500 Rent,900 Total_costs,3350", 1, None),
        ("Gas,120 Total_Oil,500 Coal,75 Total_Wine,30", 0, None),
    ],
)
def test_a_label_with_the_word_is_a_total_or_in_doubt_by_its_sums(dock, lines, skipped, doubtful):
    dock.job({"name": "text", "n": "integer"}, create=True)
    report = dock.check("name,n\n" + lines.replace(" ", "\n").replace("_", " "))
    assert report.total("skipped") == skipped
    assert [notice.message for notice in report.notices.with_code("doubtful_rows")] == [
        f"{doubtful} read as data, but the label suggests a total."
    ] * bool(doubtful)
