import pytest

from tests.dock import messages
from tests.validate.test_related_tables import COUNTER

COLUMNS = {"id": "integer", "v": "text"}
OTHER_COLUMNS = {
    "duckdb": {
        "hugeint": "170141183460469231731687303715884105727",
        "json": """'{"a": [1, null]}'""",
        "blob": "'\\x00\\xFF'",
        "varchar[]": "['a,b', null, '', 'NULL']",
        "struct(a int, b varchar)": "{'a': 1, 'b': ' x'}",
        "real": "0.1",
        "interval": "interval '1 month 2 days 3 seconds'",
        "timestamp_ns": "'2024-01-01 00:00:00.123456789'",
        "enum('a', 'b')": "'b'",
        "double": "'nan'",
        "date": "'infinity'",
        "varchar": "''",
    },
    "postgresql": {
        "numeric": "1.500",
        "json": """'{"a":  1}'""",
        "bytea": "'\\x00ff'",
        "text[]": "array['a,b', null, '']",
        "point": "'(1,2)'",
        "real": "0.1",
        "interval": "'1 month -2 days'",
        "timestamptz": "'2024-01-01 00:00:00.000001+05'",
        "text": "''",
        "char(3)": "'a'",
        "varchar": "e'\\\\.\\r\\n'",
    },
    "mariadb": {
        "bigint unsigned": "18446744073709551615",
        "json": """'{"a":  1}'""",
        "blob": "x'00ff'",
        "float": "0.12345678",
        "bit(3)": "b'101'",
        "set('a', 'b')": "'a,b'",
        "time(6)": "'-01:00:00.5'",
        "date": "'0000-00-00'",
        "decimal(65,30)": "1.5",
        "year": "2024",
        "text": "''",
        "point": "point(1, 2)",
    },
    "sqlite": {
        "blob": "x'00ff'",
        "": "9007199254740993",
        "numeric": "0.1",
        "int": "'text'",
        "text": "''",
    },
}


@pytest.mark.parametrize("key", ["primary key", ""], ids=["keyed", "bare"])
def test_columns_that_the_job_does_not_know_come_back_exactly(any_dock, key):
    others = OTHER_COLUMNS[any_dock.kind]
    any_dock.sql(
        f"create table t(id int {key}, v varchar(9), "
        f"{', '.join(f'c{at} {kind}' for at, kind in enumerate(others))})",
        f"insert into t values (1, 'a', {', '.join(others.values())})",
        "insert into t(id, c1) values (2, '1.5')",
    )
    before = repr(any_dock.sql("select * from t order by id"))
    for mode in ("replace", "upsert"):
        any_dock.job(COLUMNS, mode=mode, key=["id"])
        report = any_dock.load("id,v\n1,A\n3,c\n")
        assert (report.errors, any_dock.undo(report).errors) == ([], [])
        assert repr(any_dock.sql("select * from t order by id")) == before


def test_generated_ids_and_computed_columns(any_dock):
    computed = "int generated always as (length(v))" + " stored" * (any_dock.kind != "duckdb")
    any_dock.sql(
        *["create sequence s"] * (any_dock.kind == "duckdb"),
        f"create table t(id {COUNTER[any_dock.kind]}, v varchar(9), size {computed})",
    )
    any_dock.job({"v": "text"}, mode="replace")
    any_dock.load("v\na\nbb\n")
    report = any_dock.load("v\nccc\nccc\n")
    assert (any_dock.undo(report).errors, any_dock.rows()) == ([], [(1, "a", 1), (2, "bb", 2)])


def test_equal_rows_of_other_loads_stay(any_dock):
    any_dock.sql(
        "create table t(id int, v varchar(9), note varchar(9) default 'x')",
        "insert into t(id, v) values (1, 'a'), (1, 'A'), (null, null)",
    )
    any_dock.job(COLUMNS)
    before = any_dock.rows()
    first, second = (any_dock.load("id,v\n1,a\n1,a\n2,\n", force=True) for _ in range(2))
    assert (any_dock.undo(first).errors, len(any_dock.rows())) == ([], 6)
    assert (any_dock.undo(second).errors, any_dock.rows()) == ([], before)


@pytest.mark.parametrize(
    "since, words",
    [
        ("update t set note = 'later' where id = 2", "id = 2 has been changed"),
        ("delete from t where id = 3", "id = 3 has been changed or deleted"),
        ("insert into t values (1, 'again', null)", "id = 1 cannot come back"),
    ],
)
def test_undo_names_rows_that_have_changed_and_writes_nothing(any_dock, since, words):
    any_dock.sql(
        "create table t(id int, v varchar(9), note varchar(9))",
        "insert into t(id, v) values (1, 'a'), (2, 'b')",
    )
    any_dock.job(COLUMNS, mode="upsert", key=["id"], delete_missing=True)
    report = any_dock.load("id,v\n2,B\n3,c\n")
    any_dock.sql(since)
    before, refusal = any_dock.rows(), any_dock.undo(report)
    assert (
        refusal.exit_status,
        len(refusal.errors),
        words in messages(refusal),
        any_dock.rows(),
    ) == (1, 1, True, before)
    assert any_dock.workspace().history.run(report.run_id).status == "succeeded"


STAMPS = {
    "postgresql": [
        "create function f() returns trigger language plpgsql as $$ begin new.seen = "
        "clock_timestamp(); return new; end $$",
        "create trigger g before insert or update of v on t for each row execute function f()",
    ],
    "mariadb": ["alter table t modify seen timestamp(6) default now(6) on update now(6)"],
    "sqlite": [
        f"create trigger {n} after {e} on t begin update t set seen = random() where id = "
        "new.id; end"
        for n, e in [("g", "insert"), ("h", "update of v")]
    ],
}


@pytest.mark.parametrize("kind", STAMPS)
def test_what_a_trigger_set_is_no_later_change(new_dock, kind):
    dock = new_dock(kind)
    dock.sql(
        "create table t(id int primary key, v varchar(9), seen timestamp null)",
        *STAMPS[kind],
        "insert into t(id, v) values (1, 'a')",
    )
    dock.job(COLUMNS, mode="upsert", key=["id"])
    assert (dock.undo(dock.load("id,v\n1,A\n2,b\n")).errors, dock.rows(columns="id, v")) == (
        [],
        [(1, "a")],
    )


def test_a_value_in_a_column_added_since_is_a_change(dock):
    dock.job(COLUMNS, create=True)
    first, second = dock.load("id,v\n1,a\n"), dock.load("id,v\n2,b\n")
    dock.sql("alter table t add note text", "update t set note = 'keep' where id = 1")
    assert [dock.undo(report).status for report in (first, second)] == ["halted", "undone"]


def test_what_cannot_be_undone_says_why(dock):
    dock.job(COLUMNS, create=True)
    assert "wrote nothing" in messages(dock.undo(dock.check("id,v\n1,a\n")))
    dock.undo(report := dock.load("id,v\n1,a\n"))
    assert "undone already" in messages(dock.undo(report))
    report = dock.load("id,v\n2,b\n")
    dock.sql("delete from sheetdock_receipts")
    assert "no receipt" in messages(dock.undo(report))
    dock.job(COLUMNS, {"undo": False})
    report = dock.load("id,v\n3,c\n")
    assert (
        "cannot be undone" in messages(report.notices),
        "not kept" in messages(dock.undo(report)),
    ) == (True, True)
