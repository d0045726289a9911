"""What each type makes of each kind of cell."""

import datetime as dt
from decimal import Decimal as D

import pytest

from etl_core.read.formats.sheet import Digits, to_cells
from etl_core.read.inference import to_column
from etl_core.read.types import Spelling

NO = "refused"
MONEY = {"type": "decimal", "precision": 12, "scale": 2}
UUID = "123e4567-e89b-12d3-a456-426614174000"


def read(column, cells, **spelling):
    column = to_column({"type": column} if isinstance(column, str) else column)
    parsed = column.parse(column.cleaned(to_cells(cells)), Spelling(**spelling))
    causes = [None] * len(cells) if parsed.causes is None else parsed.causes.to_pylist()
    values = parsed.values.to_pylist()
    assert not any(cause and value is not None for cause, value in zip(causes, values, strict=True))
    return [NO if cause else value for cause, value in zip(causes, values, strict=True)]


def expect(column, pairs, **spelling):
    """Together and one by one, since a column of one shape takes a quicker way."""
    cells = [cell for cell, _ in pairs]
    assert list(zip(cells, read(column, cells, **spelling), strict=True)) == pairs
    assert [(cell, *read(column, [cell], **spelling)) for cell in cells] == pairs


def test_text():
    expect("text", [
        ("NA", "NA"), ("007", "007"), (" \xa0a b\t", "a b"), ("  ", None), ("a\0b", NO),
        (12345.0, "12345"), (0.1 + 0.2, "0.3"), (283.528580810862, "283.528580810862"),
        (1.23e-10, "0.000000000123"), (999999999999999.0, "999999999999999"), (1e15, NO),
        (-0.0, "0"), (True, "TRUE"), (dt.date(2024, 1, 31), "2024-01-31"),
        (dt.datetime(2024, 1, 31, 9, 0, 0, 500000), "2024-01-31 09:00:00.5"),
        (dt.time(9, 30), "09:30:00"), (dt.timedelta(hours=36), "36:00:00"),
        (Digits("12345678901234567890"), "12345678901234567890"),
    ])  # fmt: skip
    expect({"type": "text", "trim": False}, [(" a ", " a ")])


def test_integer():
    expect("integer", [
        (12.0, 12), (28.99999999999999, 29), (3.7, NO), (True, NO), (1e15, NO), (1e300, NO),
        ("12", 12), ("12.0", 12), ("+7", 7), ("007", 7), ("1,234", 1234), ("1 234", 1234),
        ("(5)", -5), ("−5", -5), ("1e3", 1000), ("3.7", NO), ("0x1F", NO), ("1_000", NO),
        ("9223372036854775807", 2**63 - 1), ("-9223372036854775808", -(2**63)),
        ("9223372036854775808", NO), ("1" * 60, NO), ("8.26839E+17", NO), ("1.23457E+11", NO),
        ("1.23456789012E+11", 123456789012), ("12,34", NO), ("١٢", NO),
        ("－１，２３４", -1234),
        (dt.date(2024, 1, 1), NO), (Digits("5.0"), 5),
    ])  # fmt: skip


def test_decimal():
    expect(MONEY, [
        (0.1 + 0.2, D("0.3")), (-7.0, D(-7)), (1.005, NO), (1e10, NO), (1e-300, NO), (1e300, NO),
        (9999999999.99, D("9999999999.99")), ("1,234.50", D("1234.5")), ("1'234.50", D("1234.5")),
        ("(12.00)", D(-12)), ("12.00-", D(-12)), ("$12", D(12)), ("-$12", D(-12)),
        ("$-12", D(-12)), ("($1,200.5)", D("-1200.5")), ("12 €", D(12)), ("1.5e3", D(1500)),
        ("1.5E-1", D("0.15")), ("12%", D("0.12")), ("(5%)", D("-0.05")), ("12.5%", NO),
        (".5", D("0.5")), ("5.", D(5)), ("1.500", D("1.5")), ("0.000", D(0)), ("0e999", D(0)),
        ("1.005", NO), ("12,34.5", NO), ("1,2345", NO), ("NaN", NO), ("inf", NO), ("-", NO),
        ("--1", NO), ("(-1)", NO), ("1e999", NO), ("12 34", NO), ("10000000000", NO),
    ])  # fmt: skip
    pairs = [
        ("1.234,50", D("1234.5")),
        ("1\u202f234,50", D("1234.5")),
        (",5", D("0.5")),
        ("1.5", NO),
    ]
    expect(MONEY, pairs, decimal_mark=",")


def test_decimal_rounds_half_away_from_zero_when_asked():
    expect(MONEY | {"round": True}, [
        (1.005, D("1.01")), (-1.005, D("-1.01")), ("2.675", D("2.68")), ("0.0049", D(0)),
        ("0.005", D("0.01")), ("1e-90", D(0)), ("9999999999.995", NO), (1 / 3, D("0.33")),
    ])  # fmt: skip


def test_decimal_at_its_widest():
    nines = "9" * 38
    expect({"type": "decimal", "precision": 38, "scale": 0}, [(nines, D(nines)), (1e20, D(10**20))])
    expect(
        {"type": "decimal", "precision": 38, "scale": 38},
        [(f".{nines}", D(f".{nines}")), ("1", NO), (0.5, D(".5"))],
    )


def test_float():
    expect("float", [
        (0.1 + 0.2, 0.1 + 0.2), ("0.1234567890123456", 0.1234567890123456), ("1,234.5", 1234.5),
        ("12.3%", 0.123), ("1.23E-10", 1.23e-10), ("NaN", NO), ("inf", NO), ("1e999", NO),
        ("1e-999", NO), (True, NO),
    ])  # fmt: skip


def test_boolean():
    pairs = [
        (True, True),
        ("YES", True),
        ("n", False),
        (1.0, True),
        ("0", False),
        (2.0, NO),
        ("ja", NO),
    ]
    expect("boolean", pairs)
    own = {"type": "boolean", "true_values": ["ja"], "false_values": ["nein"]}
    expect(own, [("Ja", True), ("nein", False), ("yes", NO), (False, False)])


def test_date():
    day = dt.date(2024, 1, 31)
    spellings = ["2024-01-31", "2024/01/31", "2024-1-31", "31.01.2024", "31-01-2024", "31/1/24"]
    spellings += ["31 Jan 2024", "31-JAN-24", "January 31, 2024", "Wed, 31st January 2024"]
    spellings += ["2024-01-31 00:00:00", "2024-01-31T00:00:00Z", day, dt.datetime(2024, 1, 31)]
    wrong = [
        "2023-03",
        "30/02/2024",
        "2023-02-29",
        "1900-02-29",
        "2024-01-31 09:00",
        "epoch",
        "03-04-05",
    ]
    wrong += [
        "0000-01-01",
        "2024-13-01",
        "01/31/2024",
        "45322",
        45322.0,
        dt.datetime(2024, 1, 1, 9),
    ]
    expect("date", [(cell, day) for cell in spellings] + [(cell, NO) for cell in wrong])
    centuries = [("1/31/29", dt.date(2029, 1, 31)), ("1/31/30", dt.date(1930, 1, 31))]
    expect("date", centuries, date_order="mdy")


def test_date_with_a_format():
    expect({"type": "date", "format": "%b-%y"}, [("Feb-35", dt.date(2035, 2, 1)), ("Fbe-27", NO)])
    packed = [
        ("20240131", dt.date(2024, 1, 31)),
        (20240131.0, dt.date(2024, 1, 31)),
        ("20240230", NO),
        ("2024111", NO),
    ]
    expect({"type": "date", "format": "%Y%m%d"}, packed)
    expect(
        {"type": "date", "format": "%Y-%d-%m"},
        [("2024-02-01", dt.date(2024, 1, 2)), ("2024-01-31", NO)],
    )


def test_datetime():
    at = dt.datetime(2024, 7, 1, 13, 30)
    expect("datetime", [
        (at, at), (at.date(), dt.datetime(2024, 7, 1)), ("2024-07-01T13:30", at),
        ("1/7/2024 1:30 PM", at), ("2024-07-01 11:30:00Z", at), ("2024-07-01T07:30-04:00", at),
        ("2024-07-01 13:30:00.1234560", at.replace(microsecond=123456)),
        ("2024-07-01 13:30:00.1234567", NO), ("2024-07-01 24:00", NO), ("2024-07-01 13", NO),
        ("2024-07-01 13:30:60", NO), ("9999-12-31 23:00Z", NO), (dt.time(9), NO),
    ], timezone="Europe/Berlin")  # fmt: skip


def test_time():
    expect("time", [
        (dt.time(13, 30), dt.time(13, 30)), ("13:30", dt.time(13, 30)), ("12 am", dt.time(0)),
        ("1:30 PM", dt.time(13, 30)),
        ("12:00:01.5 p.m.", dt.time(12, 0, 1, 500000)), ("13", NO),
        ("24:00", NO), ("13:30 PM", NO), (dt.timedelta(hours=2), dt.time(2)),
        (dt.timedelta(hours=25), NO), (0.5, NO),
    ])  # fmt: skip


def test_duration():
    long = dt.timedelta(hours=36, minutes=15)
    expect("duration", [
        (long, long), ("36:15", long), ("36:15:00", long), ("-36:15:00", -long), ("PT36H15M", long),
        ("1 day, 12:15:00", long), (dt.time(2), dt.timedelta(hours=2)), ("P", NO), ("1:75", NO),
        ("-1 day, 23:00:00", NO), ("0:00:00.25", dt.timedelta(seconds=0.25)), (1.5, NO),
    ])  # fmt: skip


@pytest.mark.parametrize("text", [UUID, UUID.upper(), f"{{{UUID}}}", UUID.replace("-", "")])
def test_uuid(text):
    expect("uuid", [(text, UUID), (text[1:], NO)])
