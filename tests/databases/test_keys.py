"""Keys that the table holds, or compares, in another spelling than the file's."""

import pytest

from tests.dock import counts, faults, messages

SPELLINGS = [
    ("timestamp", "datetime", "2024-01-01 10:00:00.000000", "2024-01-01 10:00"),
    ("datetime", "datetime", "2024-01-01T10:00:00.500", "2024-01-01 10:00:00.5"),
    ("text", "datetime", "2024-01-01T10:00", "2024-01-01 10:00"),
    ("date", "date", "2024-01-01 00:00:00", "2024-01-01"),
    ("time", "time", "10:00:00.000000", "10:00"),
]


@pytest.mark.parametrize("declared, kind, stored, given", SPELLINGS)
def test_sqlite_finds_a_time_however_it_is_spelt(new_dock, declared, kind, stored, given):
    dock = new_dock("sqlite")
    dock.sql(
        f"create table t(k {declared} primary key, seen {declared}, n int)",
        f"insert into t values ('{stored}', '{stored}', 1)",
    )
    columns, file = {"k": kind, "seen": kind, "n": "integer"}, f"k,seen,n\n{given},{given},2\n"
    for mode, expected in [
        ({"mode": "upsert", "key": ["k"], "delete_missing": True}, {"updated": 1}),
        ({"mode": "delete-insert", "key": ["k"]}, {"deleted": 1, "inserted": 1}),
        ({"mode": "delete-insert", "merge_key": ["seen"]}, {"deleted": 1, "inserted": 1}),
    ]:
        dock.job(columns, **mode)
        report = dock.load(file)
        assert (counts(report), dock.rows(columns="n")) == ({"read": 1, **expected}, [(2,)])
        assert (dock.undo(report).status, dock.rows()) == ("undone", [(stored, stored, 1)])
    dock.job(columns, mode="upsert", key=["k"])
    assert dock.check(file.replace(",2\n", ",1\n")).total("unchanged") == 1
    dock.job(columns, key=["k"])
    assert faults(dock.check(file)) == [("A2", "DbInsertError")]


@pytest.mark.parametrize(
    "stored, words",
    [
        ("(1704103200, 1)", "1704103200"),
        ("('2024-01-01 10:00:00+01:00', 1)", "+01:00"),
        ("('2024-01-01 10:00:00', 1), ('2024-01-01T10:00:00', 1)", "more than once"),
    ],
)
def test_sqlite_writes_nothing_where_a_time_is_unclear(new_dock, stored, words):
    dock = new_dock("sqlite")
    dock.sql("create table t(k timestamp primary key, n int)", f"insert into t values {stored}")
    dock.job({"k": "datetime", "n": "integer"}, mode="upsert", key=["k"])
    assert words in messages(dock.load("k,n\n2024-01-01 10:00,2\n"))
    assert dock.sql("select distinct n from t") == [(1,)]


ICU = "create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
CASE_BLIND = [
    ("duckdb", "varchar collate nocase", []),
    ("sqlite", "text collate nocase", []),
    ("mariadb", "varchar(9) collate utf8mb4_general_ci", []),
    ("postgresql", "text collate blind", [ICU]),
    ("postgresql", "ext.citext", ["create schema ext", "create extension citext schema ext"]),
]


@pytest.mark.parametrize("kind, declared, setup", CASE_BLIND)
@pytest.mark.parametrize("unique", ["", "primary key", "index"])
def test_twins_in_a_key_are_rejected_by_row(new_dock, kind, declared, setup, unique):
    dock = new_dock(kind)
    dock.sql(
        *setup,
        f"create table t(k {declared} {unique.replace('index', '')}, n int)",
        *["create unique index u on t(k)"] * (unique == "index"),
        "insert into t values ('old', 0)",
    )
    dock.job({"k": "text", "n": "integer"}, mode="upsert", key=["k"])
    report = dock.load("k,n\nabc,1\nABC,2\nOLD,3\nnew,4\n")
    assert faults(report) == [("A2", "DbInsertError"), ("A3", "DbInsertError")]
    assert dock.rows() == [("new", 4), ("old", 3)]
    assert (dock.undo(report).status, dock.rows()) == ("undone", [("old", 0)])


INDEXED = [
    ("sqlite", "text", [], "k collate nocase"),
    ("postgresql", "text", [ICU], "k collate blind"),
]


@pytest.mark.parametrize(
    "kind, declared, setup, index", [*((*case, "k") for case in CASE_BLIND), *INDEXED]
)
@pytest.mark.parametrize("mode", [{}, {"mode": "upsert", "key": ["n"]}, {"key": ["k"]}])
def test_twins_in_a_unique_column_are_rejected_by_row(new_dock, kind, declared, setup, index, mode):
    dock = new_dock(kind)
    dock.sql(
        *setup,
        f"create table t(k {declared}, n int)",
        f"create unique index u on t({index})",
        "insert into t values ('old', 0)",
    )
    dock.job({"k": "text", "n": "integer"}, **mode)
    report = dock.load("k,n\nabc,1\nABC,2\nOLD,3\nnew,4\n")
    assert sorted(faults(report)) == [(f"A{row}", "DbInsertError") for row in (2, 3, 4)]
    assert dock.rows() == [("new", 4), ("old", 0)]
