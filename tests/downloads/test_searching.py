import pytest

from etl_core.downloads.view import Filter, View
from etl_core.errors import UsageError
from tests.dock import MONEY

COLUMNS = {
    "id": "integer",
    "note": "text",
    "amount": MONEY,
    "paid": "boolean",
    "day": "date",
    "at": "datetime",
    "took": "duration",
}
ROWS = """id,note,amount,paid,day,at,took
1,100%,9.5,yes,2026-03-04,2026-03-04 00:00:00,10:00:00
2,a_b,100,no,2026-11-30,2026-03-04 23:59:59.5,9:00:00
3,axb,-20,,2025-12-31,2026-03-05 00:00:00,-0:30:00
4,O'Brien \\ [x] :y /,,yes,,,
5,ÄRGER,1000,no,2026-03-05,2026-03-03 12:00:00,100:00:00
10,,0.25,no,2026-01-01,2026-01-01 08:00:00,0:10:00
"""


def ids(dock, *filters, **view):
    view = View(filters=tuple(Filter(*parts) for parts in filters), **view)
    page = dock.workspace().tables.page("job", "t", view=view)
    assert page.total == len(page.rows)
    return [int(id) for id in page.rows["id"].to_pylist()]


def test_every_type_is_searched_filtered_and_sorted_by_its_values(any_dock):
    dock = any_dock
    dock.job(COLUMNS, create=True, key=["id"])
    assert dock.load(ROWS).status == "succeeded"
    searches = {
        "%": [1], "_": [2], "A_B": [2], "o'b": [4], "\\": [4], "[x]": [4], ":y /": [4], "\0": [],
        "ärg": [5], "000": [5], "9.50": [1], "true": [1, 4], "2026-11": [2], "' or 1=1 --": [],
    }  # fmt: skip
    assert {text: ids(dock, search=text) for text in searches} == searches
    filters = {
        ("amount", "is at least", "9.499"): [1, 2, 5],
        ("amount", "is at most", "0.25"): [3, 10],
        ("amount", "is not", "100"): [1, 3, 4, 5, 10],
        ("id", "is at least", "4.5"): [5, 10],
        ("note", "is", "A_B"): [2],
        ("note", "is empty"): [10],
        ("paid", "is", "FALSE"): [2, 5, 10],
        ("day", "is at most", "2026-03-04"): [1, 3, 10],
        ("day", "is not empty"): [1, 2, 3, 5, 10],
        ("at", "is", "2026-03-04"): [1, 2],
        ("took", "is at least", "9:30:00"): [1, 5],
    }
    assert {parts: ids(dock, parts) for parts in filters} == filters
    assert ids(dock, ("paid", "is", "no"), ("amount", "is at least", "1"), search="b") == [2]
    assert ids(dock, sort="amount") == [3, 10, 1, 2, 5, 4]
    assert ids(dock, sort="amount", descending=True) == [5, 2, 1, 10, 3, 4]
    assert ids(dock, sort="took") == [3, 10, 2, 1, 5, 4]
    assert ids(dock, sort="paid") == [2, 5, 10, 1, 4, 3]
    assert [id for id in ids(dock, sort="note") if id in (3, 4, 10)] == [3, 4, 10]


def test_a_lookup_goes_by_its_names(any_dock):
    dock = any_dock
    dock.sql(
        "create table towns (id int primary key, name varchar(20))",
        "insert into towns values (71, 'York'), (72, 'bath'), (73, 'Hull')",
        "create table t (id int, town int)",
        "insert into t values (1, 71), (2, 72), (3, 73), (4, 99), (5, null)",
    )
    town = {"type": "text", "lookup": {"table": "towns", "match": "name", "take": "id"}}
    dock.job({"id": "integer", "town": town}, mode="replace", destination_scope="id > 0")
    assert ids(dock, sort="town") == [4, 2, 3, 1, 5]
    assert [ids(dock, search=text) for text in ("york", "71", "99")] == [[1], [], [4]]
    assert ids(dock, ("town", "is", "Bath")) == [2]


def test_pages_of_a_table_without_a_key_hold_each_row_once(any_dock):
    dock, rows = any_dock, [(n * 37 % 50, "aA"[n % 2]) for n in range(50)]
    dock.sql("create table t (note varchar(5), id int)")
    dock.sql(f"insert into t (id, note) values {str(rows)[1:-1]}")
    dock.job({"note": "text", "id": "integer"})
    seen = []
    for offset in range(0, 50, 10):
        page = dock.workspace().tables.page("job", "t", offset, 10, View(sort="note"))
        seen += [(int(row["id"]), row["note"]) for row in page.rows.to_pylist()]
        dock.sql("update t set id = id where id % 3 = 0")  # which moves rows in PostgreSQL
    assert seen == sorted(rows, key=lambda row: row[::-1])


def test_a_moment_is_found_on_the_day_that_is_shown(two_docks):
    dock = two_docks
    dock.sql('create table t (id int, "at" timestamptz)')
    dock.sql("insert into t values (1, '2026-03-04 23:30:00+00'), (2, '2026-03-04 10:00:00+00')")
    dock.job({"id": "integer", "at": "datetime"}, {"timezone": "Europe/Berlin"})
    found = [ids(dock, search=text) for text in ("2026-03-05", "2026-03-04", "2026-03-04 11:00:00")]
    assert found == [[1], [2], [2]]


def test_a_filter_that_makes_no_sense_says_so(dock):
    dock.sql("create table t (id int, secret text)")
    dock.job({"id": "integer"})
    with pytest.raises(UsageError, match='id cannot be "ten"'):
        ids(dock, ("id", "is", "ten"))
    with pytest.raises(UsageError, match='t has no column "secret"'):
        ids(dock, ("secret", "contains", "a"))
