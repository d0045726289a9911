"""Numbers and dates as other programs export them."""

import datetime as dt
from decimal import Decimal as D

import pytest

from etl_core.read.inference import from_cells
from etl_core.tabular.cells import Cells
from tests.dock import MONEY, messages
from tests.read.types.test_cells import NO, expect


def test_amounts():
    expect(MONEY, [
        ("1,23,456.78", D("123456.78")), ("1,23,45.6", NO), ("NGN 2,100.50", D("2100.5")),
        ("₦5", D(5)), ("-HK$5", D(-5)), ("5 zł", D(5)), ("Rs.50", D(50)), ("5 kr.", D(5)),
        ("EUR.50", D("0.5")), ("5 PCS", NO), ("-\ufeff17", D(-17)), ("\u200e 1\u200b2", D(12)),
        ("\u200b", None), ("7 DR", NO), ("7 IDR", D(7)), ("50¢", NO),
    ])  # fmt: skip
    expect(MONEY, [("kr. 1.234,50", D("1234.5"))], decimal_mark=",")


def test_a_multiple_is_not_taken_for_part_of_a_currency():
    expect(MONEY, [(cell, NO) for cell in ("12 M€", "5 K$", "T€ 5", "3 MM$", "5 US¢")])


def test_a_dash_in_place_of_the_cents_is_no_minus():
    expect(MONEY, [("Fr. 12.-", NO), ("12.-", NO), ("12.0-", D(-12)), ("12 €-", D(-12))])
    expect(MONEY, [("12,-", NO), ("12,50-", D("-12.5"))], decimal_mark=",")


def test_debits_and_credits():
    expect(MONEY | {"negative": "DR"}, [
        ("7.25 DR", D("-7.25")), ("9.00 CR", D(9)), ("$1,000Dr.", D(-1000)), ("DR 5", D(-5)),
        ("5 EUR DR", D(-5)), ("-5", D(-5)), ("-5 DR", NO), ("(5) CR", NO), ("5 IDR", D(5)),
        ("5 PCS DR", NO), ("DR", NO),
    ])  # fmt: skip
    expect({"type": "integer", "negative": "CR"}, [("5 cr", -5), ("5 DR", 5)])


def test_dates():
    day = dt.date(2024, 2, 5)
    written = ["5 févr. 2024", "5 FEVR 2024", "5. Februar 2024", "5 de febrero de 2024"]
    written += ["5 февраля 2024", "5 ŞUBAT 2024", "20240205", 20240205.0]
    wrong = ["5 listopada 2024", "5 lip 2024", "5 Foo 2024", "05022024", "20122012", "20240230"]
    expect("date", [(cell, day) for cell in written] + [(cell, NO) for cell in wrong])


def test_serial_numbers():
    day = dt.date(2024, 1, 31)
    expect({"type": "date", "format": "excel"}, [
        ("45322", day), (45322.0, day), (day, day), ("2024-01-31", day), (45322.5, NO), ("0", NO),
        ("59", dt.date(1900, 2, 28)), ("60", NO), ("61", dt.date(1900, 3, 1)), ("9999999", NO),
    ])  # fmt: skip
    at = dt.datetime(2024, 1, 31, 14, 30)
    pairs = [(45322 + 14.5 / 24, at), ("45322,60416666667", at), ("45.322", NO)]
    expect({"type": "datetime", "format": "excel"}, pairs)


@pytest.mark.parametrize(
    "column, cell, setting", [(MONEY, "7 DR", "negative"), ("date", "45322", "format: excel")]
)
def test_an_error_names_the_setting_that_mends_it(dock, column, cell, setting):
    dock.job({"v": column}, create=True)
    assert setting in messages(dock.check(f"v\n{cell}\n"))


@pytest.mark.parametrize(
    "cells, answer, loaded",
    [
        ("-4.000\n250", {"decimal_mark": ","}, [-4000, 250]),
        ("$1\n€2", {"currencies": "mixed"}, [1, 2]),
    ],
)
def test_doubtful_amounts_are_asked_about(dock, cells, answer, loaded):
    dock.job({"v": MONEY}, create=True)
    [question] = dock.load(f"v\n{cells}\n").details.questions
    assert question.setting.partition(".")[0] in answer
    dock.load(f"v\n{cells}\n", answers=answer)
    assert dock.rows() == [(D(amount),) for amount in loaded]


def test_a_sign_and_its_code_are_one_currency(dock):
    dock.job({"v": MONEY}, create=True)
    dock.load("v\n€1\n2 EUR\n3\nask $ later\n")
    assert dock.rows() == [(D(1),), (D(2),), (D(3),)]


@pytest.mark.parametrize(
    "cells, kind",
    [
        ("T F", "boolean"),
        ("F F", "text"),
        ("RM101 RM102", "text"),
        ("20240131 20240201", "integer"),
    ],
)
def test_drafted_types(cells, kind):
    assert from_cells(Cells.of_text(*cells.split()))["type"] == kind
