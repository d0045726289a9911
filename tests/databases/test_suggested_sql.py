"""The SQL that is suggested for a mismatch keeps every value."""

import pytest
import sqlalchemy as sa

from etl_core.databases import connect
from etl_core.validate.table_fit import match_table
from tests.dock import MONEY


def mismatches(dock):
    with connect(sa.make_url(dock.url)) as database, database.transaction():
        return match_table(database, dock.workspace().job("job").tables[0])[1]


def test_a_type_that_would_round_or_strip_is_never_suggested(two_docks):
    two_docks.sql("create table t(rate float8, code varchar(9), seen timestamp null)")
    two_docks.job({"rate": MONEY, "code": "integer", "seen": "time"})
    assert [(m.sql, m.problem.message.rpartition(". ")[2]) for m in mismatches(two_docks)] == [
        (None, f"Give the job's column the type {kind}.") for kind in ("float", "text", "datetime")
    ]


@pytest.mark.parametrize("kind", ["duckdb", "postgresql", "mariadb"])
def test_a_wider_type_is_suggested_and_keeps_the_values(new_dock, kind):
    dock = new_dock(kind)
    dock.sql("create table t(a bigint not null, b int, c date)")
    dock.sql(f"insert into t values ({2**63 - 1}, 7, '2024-01-31')")
    dock.job({"a": MONEY, "b": "text", "c": "datetime"})
    dock.sql(*(m.sql for m in mismatches(dock)))
    assert mismatches(dock) == []
    assert [str(value) for value in dock.rows()[0]] == [
        f"{2**63 - 1}.00",
        "7",
        "2024-01-31 00:00:00",
    ]
    assert "may not be empty" in dock.check("a,b,c\n,x,\n").errors[0].message


@pytest.mark.parametrize("now", ["unit_price", "amount"])
def test_a_column_that_looks_renamed_gets_no_twin(any_dock, now):
    any_dock.sql(f"create table t(id int, {now} decimal(12,2) not null)")
    any_dock.job({"id": "integer", "price": MONEY})
    found = mismatches(any_dock)
    assert [m.sql for m in found] == [None, None]
    assert now in found[0].problem.message


@pytest.mark.parametrize("declared", ["bit(8)", "int(5) zerofill"])
def test_a_number_that_would_print_otherwise_is_not_made_text(maria_dock, declared):
    maria_dock.sql(f"create table t(v {declared})")
    maria_dock.job({"v": "text"})
    assert [m.sql for m in mismatches(maria_dock)] == [None]


def test_an_altered_column_keeps_its_check_and_comment(maria_dock):
    extras = "COMMENT 'it''s {0}' CHECK (`{0}` > 0)"
    maria_dock.sql(
        f"create table t(v int {extras.format('v')}, w time not null {extras.format('w')})"
    )
    maria_dock.job({"v": MONEY})
    maria_dock.sql(*(m.sql for m in mismatches(maria_dock)))
    table = maria_dock.sql("show create table t")[0][1]
    assert (mismatches(maria_dock), [n for n in "vw" if extras.format(n) not in table]) == ([], [])


def test_a_code_that_was_a_number_gets_no_twin(dock):
    dock.sql("create table t(id int, cust_no int)")
    dock.job({"id": "integer", "account": "text"})
    assert [(m.sql, "cust_no" in m.problem.message) for m in mismatches(dock)] == [(None, True)]
