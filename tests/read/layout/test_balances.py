"""A statement's balance lines are none of its entries."""

import pytest

from tests.dock import MONEY, messages
from tests.drafting.test_from_file import drafted

RUNNING = {"day": "date", "text": "text", "paid": MONEY, "got": MONEY, "left": MONEY}
PLAIN = {"day": "date", "text": "text", "amount": MONEY}
RENT, PAY = "2026-01-02,Rent,900.10,,100.15", "2026-01-05,Pay,,2000,2100.15"
ENTRIES = ["2026-01-02,Rent,-900.10", "2026-01-05,Pay,2000"]


def loaded(dock, columns, lines):
    dock.job(columns, create=True)
    report = dock.load("\n".join([",".join(columns), *lines, ""]))
    return [text for (text,) in dock.rows(columns="text")], report


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        (RUNNING, [",Start,,,1000.25", RENT, PAY, ",End,,,2100.15"]),
        (RUNNING, ["2026-01-31,Endsaldo,0,0,2100.15", PAY, RENT, "2026-01-01,Saldo,0,0,1000.25"]),
        (RUNNING, ["Opening balance,,,,1000.25", RENT, ",Carried forward,,,100.15", PAY]),
        (PLAIN, [",Start,1000.25", *ENTRIES, ",End,2100.15"]),
        (PLAIN, ["2026-01-01,Solde,1000.25", *ENTRIES, "2026-01-31,Solde,2100.15"]),
    ],
    ids=["undated", "newest first", "at a page break", "among the amounts", "by the word"],
)
def test_balance_lines_are_set_aside(dock, columns, lines):
    texts, report = loaded(dock, columns, lines)
    assert (texts, report.caution) == (["Pay", "Rent"], None)
    assert "skipped: a balance" in messages(report.notices)


def test_figures_with_a_column_to_themselves(dock):
    file = "Owner,Day,Text,Amount,From,To,Fees\nAnn,,,,10,,\n"
    drafted(
        dock,
        file + ",2026-01-02,From balance,-3,,,\n,2026-01-03,To balance,5,,,\n,,,,,12,\n,,,,,,0\n",
    )
    assert dock.rows(columns="owner, text, amount") == [
        ("Ann", "From balance", -3),
        ("Ann", "To balance", 5),
    ]


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        (RUNNING, ["2026-01-01,First reading,,,1000.25", RENT, PAY]),
        (RUNNING, [RENT, PAY, ",Pending,50,,2050.15"]),
        (
            RUNNING,
            [",Bank balance,,,1000.25", RENT, PAY, ",Till balance,,,950", RENT[:-6] + "49.9"],
        ),
        (PLAIN, ["2026-01-01,Balance transfer,1000.25", *ENTRIES, ",Fee,7"]),
        (
            PLAIN,
            ["2026-01-01,Balance bike,100", "2026-01-02,Bell,20", "2026-01-03,Balance bike,120"],
        ),
        (PLAIN, [f"2026-0{n}-28,Closing balance,{n * (n - 1) + 100 * n}" for n in (1, 2, 3)]),
        (
            PLAIN,
            ["2026-01-01,Balance transfer,1000.25", *ENTRIES, "2026-01-31,Balance payment,2100.15"],
        ),
        (
            PLAIN,
            [
                "2026-01-01,Saldotransfer-Gebühr,1000.25",
                *ENTRIES,
                "2026-01-31,Saldozahlung,2100.15",
            ],
        ),
        (RUNNING, [RENT, PAY, "2026-01-31,Interest on balance,,0,2100.15"]),
        (
            {**RUNNING, "tax": MONEY},
            [f"{RENT},", f"{PAY},1", "2026-01-31,Tax on balance,,,2100.15,15"],
        ),
    ],
    ids=[
        "a meter",
        "no date yet",
        "several accounts",
        "just the word",
        "a sum by chance",
        "only balances",
        "a card that is paid off",
        "the same in German",
        "an entry of nothing",
        "a figure of its own",
    ],
)
def test_entries_that_look_like_balances_load(dock, columns, lines):
    texts, report = loaded(dock, columns, lines)
    assert (len(texts), report.caution) == (len(lines), None)


def test_a_balance_that_nothing_bears_out_loads_in_doubt(dock):
    texts, report = loaded(dock, PLAIN, ["2026-01-01,Opening balance,1000.25", *ENTRIES])
    assert (len(texts), bool(report.caution)) == (3, True)
    assert "Row 2 is read as data, but may be an opening or closing balance" in messages(
        report.notices
    )


def test_a_typo_does_not_make_entries_of_the_balances(dock):
    lines = [
        ",Opening balance,1000.25",
        ENTRIES[0],
        "2026-01-05,Pay,2OOO",
        ",Closing balance,2100.15",
    ]
    texts, report = loaded(dock, PLAIN, lines)
    assert (texts, report.total("rejected")) == (["Rent"], 1)
