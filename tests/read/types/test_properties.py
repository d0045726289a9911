"""Any value, in any accepted spelling, comes back equal; any text parses or is reported."""

import csv
import datetime as dt
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl_core import Choices
from etl_core.config.facts import RunFacts
from etl_core.config.jobs import Job
from etl_core.read import reader
from etl_core.read.formats import Limits
from etl_core.read.layout.file import open_file
from tests.dock import write_workbook
from tests.read.types.test_cells import NO, read


def grouped(value, group, mark):
    return f"{value:,f}".translate({ord(","): group, ord("."): mark})


def clock(value):
    hours, rest = divmod(abs(value), dt.timedelta(hours=1))
    return f"{'-' * (value.days < 0)}{hours}:{(dt.datetime.min + rest):%M:%S.%f}"


def to_seconds(value):
    return value.replace(microsecond=0)


def in_excel(value):
    return value if value.year > 1900 else value.isoformat()


# For each type: its settings, its values, and the ways to write one. Text goes into both formats.
TYPES = {
    "text": (
        {},
        st.text(
            st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters='\n",;'),
            min_size=1,
        ).map(lambda t: f"<{t}>"),
        [str],
    ),
    "integer": (
        {},
        st.integers(-(2**63), 2**63 - 1),
        [str, "{:,}".format, "{}.0".format, lambda v: v if abs(v) < 1e15 else str(v)],
    ),
    "decimal": (
        {"precision": 15, "scale": 4},
        st.decimals(-(10**10), 10**10, places=4),
        [
            float,
            "{:f}".format,
            "{:e}".format,
            "${:,f}".format,
            lambda v: f"{v * 100:f}%",
            lambda v: f"({-v:f})" if v < 0 else f"{v:f}",
        ],
    ),
    "decimal,": (
        {"precision": 30, "scale": 4, "decimal_mark": ","},
        st.decimals(-(10**20), 10**20, places=4),
        [lambda v: grouped(v, ".", ","), lambda v: grouped(v, " ", ",") + " €"],
    ),
    "float": (
        {"decimal_mark": "."},
        st.floats(allow_nan=False, allow_infinity=False),
        [repr, "{:.17e}".format],
    ),
    "boolean": ({}, st.booleans(), [bool, int, str, lambda v: "NY"[v], lambda v: ["no", "Yes"][v]]),
    "date": (
        {"date_order": "dmy"},
        st.dates(dt.date(1000, 1, 1)),
        [in_excel, str, "{:%d.%m.%Y}".format, "{:%Y/%m/%d}".format, "{:%d %b %Y}".format],
    ),
    "datetime": (
        {"date_order": "mdy"},
        st.datetimes(dt.datetime(1000, 1, 2), dt.datetime(9999, 1, 1)).map(to_seconds),
        [
            in_excel,
            str,
            "{:%m/%d/%Y %I:%M:%S %p}".format,
            lambda v: f"{v + dt.timedelta(hours=2):%Y-%m-%dT%H:%M:%S}+02:00",
        ],
    ),
    "time": ({}, st.times().map(to_seconds), [lambda v: v, str, "{:%I:%M:%S %p}".format]),
    "duration": (
        {},
        st.integers(-(10**8), 10**8).map(lambda n: dt.timedelta(seconds=n)),
        [clock, lambda v: v if v.days >= 0 else clock(v)],
    ),
    "uuid": ({}, st.uuids().map(str), [str, str.upper, "{{{}}}".format]),
}


def read_back(path, column):
    columns = {"n": {"type": "integer"}, "v": column}
    job = Job.model_validate({"decimal_mark": ".", "tables": [{"table": "t", "columns": columns}]})
    facts = RunFacts("run", "person", path.name, dt.datetime.now(dt.UTC), Choices())
    found = reader.read(open_file(job, path, Limits(), facts), {})
    assert (found.halts, found.rows["t"].errors) == ([], [])
    return found.rows["t"]["v"].to_pylist()


@pytest.mark.parametrize("name", TYPES)
@settings(max_examples=12)
@given(data=st.data())
def test_any_value_comes_back_equal(tmp_path_factory, name, data):
    more, values, spellings = TYPES[name]
    pairs = data.draw(
        st.lists(st.tuples(values, st.sampled_from(spellings)), min_size=1, max_size=20)
    )
    rows = [["n", "v"], *([n, spell(value)] for n, (value, spell) in enumerate(pairs))]
    folder, text = tmp_path_factory.mktemp("values"), io.StringIO()
    csv.writer(text).writerows(
        [rows[0], *([n, clock(v) if isinstance(v, dt.timedelta) else v] for n, v in rows[1:])]
    )
    (folder / "in.csv").write_bytes(text.getvalue().encode())
    for path in (folder / "in.csv", write_workbook(folder / "in.xlsx", rows)):
        assert read_back(path, {"type": name.rstrip(","), **more}) == [value for value, _ in pairs]


NEAR_MISSES = st.lists(
    st.sampled_from(
        [*"0159.,-+:/eE%() T$Zp\0ſK", "12", "31", "2024", "000", "9" * 20, "Jan", "pm", "PT"]
    ),
    max_size=12,
).map("".join)


@pytest.mark.parametrize("name", TYPES)
@settings(max_examples=25)
@given(
    texts=st.lists(
        NEAR_MISSES | st.text(st.characters(exclude_categories=["Cs"])), min_size=1, max_size=40
    )
)
def test_any_text_parses_or_is_reported(name, texts):
    found = read(
        {"type": name.rstrip(","), **TYPES[name][0]}, texts, decimal_mark=",."[name != "decimal,"]
    )
    assert [
        text for text, value in zip(texts, found, strict=True) if value is None and text.strip()
    ] == []


@given(st.floats(-1e12, 1e12), st.integers(0, 8), st.booleans())
def test_a_number_cell_is_its_fifteen_digits(number, scale, round):
    shown = Decimal(f"{number:.15g}")
    fitted = shown.quantize(Decimal(10) ** -scale, "ROUND_HALF_UP")
    column = {"type": "decimal", "precision": 24, "scale": scale, "round": round}
    assert read(column, [number]) == [fitted if round or fitted == shown else NO]
