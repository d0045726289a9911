"""A person's regular expression means what it means in Python, and cannot run without limit."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl_core.errors import SlowPattern
from etl_core.tabular import patterns
from tests.automation.batches.inbox import job, names
from tests.automation.workflows.writing import failure, scripts
from tests.dock import faults, messages

SLOW, CELL = r"(?!x)(a|aa)+$", "a" * 60 + "!"
PIECES = [
    *[
        r"\w",
        r"\W",
        r"\d",
        r"\D",
        r"\s",
        r"\S",
        r"\b",
        r".",
        r"^",
        r"$",
        r"a",
        r"é",
        r"[^\W\d]",
        r"[\w-]",
        r"[^\s\]]",
        r"[a\S]",
        r"\\w",
        r"a{2}",
        r"x{d}",
        r"a{e<=1}",
    ],
    *[
        r"(\w+)",
        r"(?=\w)",
        r"(?<!\w)",
        r"(?i:É)",
        r"(?a:\w)",
        r"",
        r"\N{SPACE}",
        r"(?#[)",
        r"\Ba",
    ],
]


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)


def test_ordinary_patterns_mean_what_they_do_in_python():
    texts = ["", "x{d}", "a{e<=1}", "\\w", *(f"a{c}a{c}" for c in "²½éÉ\u0301\u093e‿_ \x1c\xa0٣-]")]

    @given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join))
    def agree(pattern):
        expected = [(m := re.search(pattern, text)) and m[min(m.re.groups, 1)] for text in texts]
        assert [patterns.picked(pattern, text) for text in texts] == expected

    agree()
    for piece in PIECES:
        agree.hypothesis.inner_test(piece)


def test_a_pattern_that_only_backtracks_in_vain_gets_its_answer(dock):
    dock.job({"a": {"type": "text", "pattern": r"(?!.*  )(\w+ ?)+"}}, create=True)
    assert faults(dock.check(f"a\nfine\n{'a' * 46}!\n")) == [("A3", "RuleViolation")]


def test_the_limit_holds_for_a_column_of_cells_that_are_each_within_it():
    texts = [f"{'a' * 18}!{n}" for n in range(2000)]
    assert patterns.picked(SLOW, texts[0]) is None
    with pytest.raises(SlowPattern):
        list(patterns.run(SLOW, texts))


@pytest.mark.parametrize(
    "column, table",
    [
        ({"pattern": SLOW}, {}),
        ({"extract": SLOW}, {}),
        ({}, {"skip_rows": {"column": "a", "matches": SLOW}}),
        ({}, {"stop_at": {"column": "a", "matches": SLOW}}),
    ],
)
def test_a_slow_pattern_halts_at_its_cell_and_the_file_stays(dock, column, table):
    job(dock, {"id": "integer", "a": {"type": "text", **column}}, table=table, delete_on_error=True)
    dock.write("inbox/1.csv", f"id,a\n1,a\n2,\n3,{CELL}\n")
    batches = dock.workspace().batches
    report = batches.report(batches.run("job").items[0])
    assert (report.status, faults(report)) == ("halted", [("B4", "LoadGuard")])
    assert (report.errors[0].code, report.details.forceable) == ("slow_pattern", False)
    assert all(part in messages(report) for part in (SLOW, "B4"))
    assert names(dock) == ["1.csv"]


def test_a_slow_table_name_halts_its_file(dock):
    job(dock, table={"table": "t_*"}, table_name={"regex": SLOW})
    said = messages(dock.check(dock.write(f"{CELL}.csv", "id\n1\n")))
    assert all(part in said for part in (SLOW, f"{CELL}.csv", "too long"))


def test_a_slow_handler_fails_its_step(dock):
    said = failure(
        dock, scripts(f"SELECT error('{CELL}')", on_err_patt=SLOW, on_err_sql="SELECT 1")
    )
    assert CELL.rstrip("!") in said
    assert f"the pattern {SLOW} takes too long" in said
