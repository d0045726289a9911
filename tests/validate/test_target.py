"""The job against the live table."""

import datetime as dt
import uuid
from decimal import Decimal

import pytest

from tests.dock import MONEY, counts, faults, messages

ALL_TYPES = {
    "id": "integer",
    "t": "text",
    "d": {"type": "decimal", "precision": 15, "scale": 4},
    "f": "float",
    "b": "boolean",
    "day": "date",
    "at": "datetime",
    "clock": "time",
    "span": "duration",
    "u": "uuid",
}
UUID = "123e4567-e89b-12d3-a456-426614174000"
AWKWARD = 'a "b",\n\\N \\. 😀 %s'
ALL_VALUES = [
    list(ALL_TYPES),
    [
        "9223372036854775807",
        AWKWARD,
        "-12345678901.2345",
        "0.30000000000000004",
        True,
        "0099-01-31",
        "2024-01-31 09:00:00.000001",
        "23:59:59.5",
        "-36:15:00",
        UUID,
    ],
    [1],
]


def test_every_type_arrives_whole_compares_equal_and_comes_back(any_dock):
    any_dock.job(ALL_TYPES, create=True, mode="upsert", key=["id"])
    assert any_dock.load(ALL_VALUES).errors == []
    loaded = any_dock.rows()
    if any_dock.kind in ("duckdb", "postgresql"):
        assert loaded[1] == (
            2**63 - 1,
            AWKWARD,
            Decimal("-12345678901.2345"),
            0.1 + 0.2,
            True,
            dt.date(99, 1, 31),
            dt.datetime(2024, 1, 31, 9, 0, 0, 1),
            dt.time(23, 59, 59, 500000),
            -dt.timedelta(hours=36.25),
            uuid.UUID(UUID),
        )
    assert counts(any_dock.load(ALL_VALUES)) == {"read": 2, "unchanged": 2}
    emptied = any_dock.load([ALL_VALUES[0], ALL_VALUES[1][:1]])
    shown = [cell.old for cell in emptied.details.previews[0].cells]
    assert shown == ["TRUE" if value is True else value for value in ALL_VALUES[1][1:]]
    assert (any_dock.undo(emptied).errors, any_dock.rows()) == ([], loaded)


def test_header_and_table_mismatches_come_together(any_dock):
    any_dock.sql(
        "create table t(a boolean, b int, c date, must int not null, fine int not null default 1)"
    )
    kinds = {"a": "date", "b": MONEY, "c": "datetime", "d": "text"}
    any_dock.job(kinds)
    report = any_dock.load("a,b,c\n1,1,1\n")
    assert sorted(faults(report)) == [("", "DefinitionMismatch")] + [
        (name, "TargetMismatch") for name in (*kinds, "must")
    ]


def test_a_missing_table_and_a_view(any_dock):
    any_dock.sql("create table orders(id int)", "create view t as select * from orders")
    any_dock.job({"id": "integer"}, table="order")
    assert 'Did you mean "orders"' in messages(any_dock.load("id\n1\n"))
    any_dock.job({"id": "integer"})
    assert "it is a view" in messages(any_dock.load("id\n1\n"))


def test_names_are_only_ever_names(any_dock):
    names = ['a "b" `c`', "100%", "x:y", "Select", "é.é", "?"]
    table = 'T "x"; %s'
    any_dock.job(
        dict.fromkeys(names, "integer"), table=table, create=True, mode="upsert", key=names[:2]
    )
    reports = [any_dock.load([names, [1, 2, 3, 4, 5, last]]) for last in (6, 7)]
    assert (counts(reports[1]), any_dock.undo(reports[1]).errors) == ({"read": 1, "updated": 1}, [])
    assert any_dock.rows(f"`{table}`" if any_dock.kind == "mariadb" else '"T ""x""; %s"') == [
        (1, 2, 3, 4, 5, 6)
    ]


def test_letter_case_of_names_and_schemas(two_docks):
    two_docks.sql(
        "create schema sales", "create table sales.orders(id int primary key, amount int)"
    )
    two_docks.job(
        {"ID": "integer", "Amount": "integer"}, table="Sales.Orders", mode="upsert", key=["ID"]
    )
    reports = [two_docks.load(f"id,amount\n1,{amount}\n") for amount in (5, 6)]
    assert (two_docks.undo(reports[1]).errors, two_docks.rows("sales.orders")) == ([], [(1, 5)])
    two_docks.job({"a": "integer"}, table="fresh.t", create=True)
    assert (two_docks.load("a\n1\n").errors, two_docks.rows("fresh.t")) == ([], [(1,)])


def test_names_that_collide_or_are_too_long(pg_dock):
    pg_dock.job({"a": "text", "A": "text", "é" * 32: "text"}, create=True)
    assert sorted(faults(pg_dock.load(f"a,A,{'é' * 32}\n1,2,3\n"))) == [
        ("A", "TargetMismatch"),
        ("é" * 32, "TargetMismatch"),
    ]


NARROW = [
    ("smallint", "integer", "32767", "32768", "duckdb postgresql mariadb"),
    ("tinyint unsigned", "integer", "255", "-1", "mariadb"),
    ("decimal(4,1)", MONEY, "999.9", "1.25", "duckdb postgresql mariadb sqlite"),
    ("decimal(4,1)", "integer", "999", "1000", "duckdb postgresql mariadb"),
    ("decimal(20,10)", "float", "123456789.123", "1e-11", "duckdb postgresql mariadb"),
    (
        "decimal(30,2)",
        {**MONEY, "precision": 30},
        "1234567890123.45",
        "12345678901234.56",
        "sqlite",
    ),
    ("double precision", "integer", "9007199254740992", "9007199254740993", "duckdb postgresql"),
    ("float4", "float", "0.1", "0.123456789", "duckdb postgresql mariadb"),
    ("varchar(3)", "text", "ééé", "abcd", "postgresql mariadb sqlite"),
    ("text charset latin1", "text", "é€", "Ł", "mariadb"),
    ("enum('a', 'b')", "text", "a", "A", "duckdb mariadb"),
    ("time(0)", "time", "09:00:01", "09:00:01.5", "postgresql mariadb"),
    ("time", "duration", "838:00:00", "839:00:00", "mariadb"),
    ("timestamp null", "datetime", "2024-01-01 10:00", "1960-01-01 10:00", "mariadb"),
]


def test_values_that_a_narrow_table_would_cut_are_reported(any_dock):
    cases = {f"c{at}": case for at, case in enumerate(NARROW) if any_dock.kind in case[4]}
    any_dock.sql(
        "create table t(id int primary key, "
        f"{', '.join(f'{name} {case[0]}' for name, case in cases.items())})"
    )
    any_dock.job(
        {"id": "integer", **{name: case[1] for name, case in cases.items()}},
        mode="upsert",
        key=["id"],
    )
    rows = [["id", *cases], *([row, *(case[row] for case in cases.values())] for row in (2, 3))]
    report = any_dock.load(rows)
    assert [(e.field, e.row, e.type) for e in report.errors] == [
        (name, 3, "DataTypeMismatch") for name in cases
    ]
    assert counts(any_dock.load(rows[:2])) == {"read": 1, "unchanged": 1}


def test_a_column_with_a_time_zone(two_docks):
    two_docks.sql("create table t(id int, seen timestamptz)")
    two_docks.job(
        {"id": "integer", "seen": "datetime"},
        {"timezone": "Europe/Berlin"},
        mode="upsert",
        key=["id"],
    )
    cells = [
        "2024-07-01 12:00",
        "2024-03-31 02:30",
        "2024-10-27 02:30",
        "2024-10-27 02:30+01:00",
        "2024-10-27T00:30Z",
        "2050-07-01 12:00",
    ]
    rows = [["id", "seen"], *enumerate(cells, 2)]
    assert [address for address, _ in faults(two_docks.load(rows))] == ["B3", "B4"]
    in_utc = [
        f"{seen.astimezone(dt.UTC):%m-%d %H:%M}"
        for (seen,) in two_docks.sql(
            "select seen at time zone 'UTC' at time zone 'UTC' from t where id < 7 order by id"
        )
    ]
    assert in_utc == ["07-01 10:00", "10-27 01:30", "10-27 00:30"]
    assert two_docks.sql(
        "select extract(hour from seen at time zone 'UTC') from t where id = 7"
    ) == [(10,)]
    assert two_docks.load(rows).total("unchanged") == 4


@pytest.mark.parametrize(
    "kind, declared",
    [("duckdb", "timestamp_s"), ("postgresql", "timestamp(0)"), ("mariadb", "datetime")],
)
def test_timestamps_are_kept_at_the_column_s_precision(new_dock, kind, declared):
    dock = new_dock(kind)
    dock.sql(f"create table t(id int, seen {declared})")
    dock.job({"id": "integer", "seen": "datetime"}, mode="upsert", key=["id"])
    file = "id,seen\n1,2024-01-01 10:00:00.9\n"
    assert "first at B2" in messages(dock.load(file).notices)
    assert (dock.load(file).total("unchanged"), dock.rows()) == (
        1,
        [(1, dt.datetime(2024, 1, 1, 10))],
    )
