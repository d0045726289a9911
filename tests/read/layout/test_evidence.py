from datetime import date
from decimal import Decimal as D

import pytest

from tests.dock import faults, messages

FINE = {"type": "decimal", "precision": 12, "scale": 3}


def test_each_date_column_is_settled_by_its_own_majority(dock):
    dock.job({"a": "date", "b": "date"}, create=True)
    report = dock.load(
        "a,b\n31/01/2024,01/31/2024\n02/03/2024,02/03/2024\n30/01/2024,\n01/30/2024,\n"
    )
    assert faults(report) == [("A5", "DataTypeMismatch")]
    assert "day first" in messages(report)
    assert dock.rows()[-1] == (date(2024, 3, 2), date(2024, 2, 3))


@pytest.mark.parametrize("cells", ["03/04/2024", "03.04.24", "13/01/2024\n01/13/2024"])
def test_an_open_day_order_is_asked(dock, cells):
    dock.job({"day": "date"}, create=True)
    report = dock.load(f"day\n{cells}\n")
    assert (report.status, faults(report), "date_order" in messages(report)) == (
        "halted",
        [("A2", "DefinitionMismatch")],
        True,
    )


def test_the_question_shows_both_readings_and_takes_its_answer(dock):
    dock.job({"day": "date"}, create=True)
    (question,) = dock.load("day\n03/04/2024\n").details.questions
    assert question.choices == {
        "dmy": "Day first: 3 April 2024",
        "mdy": "Month first: 4 March 2024",
    }
    dock.load("day\n03/04/2024\n", answers={question.setting: "mdy"})
    dock.load("day\n05/05/2024\n")
    assert dock.rows() == [(date(2024, 3, 4),), (date(2024, 5, 5),)]


def test_a_setting_on_the_column_outranks_the_job(dock):
    dock.job(
        {"a": "date", "b": {"type": "date", "date_order": "mdy"}},
        {"date_order": "dmy"},
        create=True,
    )
    dock.load("a,b\n03/04/2024,03/04/2024\n")
    assert dock.rows() == [(date(2024, 4, 3), date(2024, 3, 4))]


@pytest.mark.parametrize(
    "text, row",
    [
        ("n|x\n1,234|1.234", (1234, D("1.234"))),
        ("n|x\n1.234|12,5", (1234, D("12.5"))),
        ("n|x\n1.234.567|1,234", (1234567, D("1.234"))),
        ("n|x\n12.0|1,234", (12, D(1234))),
        ("n;x\n1;0.234", (1, D("0.234"))),
        ("n|x\n1|1,234", None),
        ("n|x\n1.000|1", None),
        ("n;x\n1;1.234", None),
        ("n;x\n1,234;1", None),
        ("n|x\n1|1,5\n2|1.5", None),
    ],
)
def test_the_decimal_mark_is_settled_for_the_whole_table(dock, text, row):
    dock.job({"n": "integer", "x": FINE}, create=True)
    report = dock.load(text)
    if row:
        assert dock.rows() == [row]
    else:
        assert (report.status, len(report.errors), "decimal_mark" in messages(report)) == (
            "halted",
            1,
            True,
        )


def test_numbers_against_the_majority_are_errors(dock):
    dock.job({"x": FINE}, create=True)
    report = dock.load("x;\n1,5;\n2,5;\n3.5;\n")
    assert (faults(report), "1.234,50" in messages(report)) == ([("A4", "DataTypeMismatch")], True)
