"""A load and its undo change no row of another table, seen or unseen."""

import uuid

import pytest

from tests.dock import faults, messages

PAIR = {"id": "integer", "v": "text"}
TABLE = "create table t(id int primary key, v varchar(9) unique)"
ROWS = "insert into t values (1, 'a'), (2, 'b')"


def limit(dock):
    """Sign in as an account that may write `t` and receipts, and no more."""
    name = f"u{uuid.uuid4().hex[:12]}"
    is_maria = dock.kind == "mariadb"
    account = f"{name}@localhost" if is_maria else name
    dock.sql(
        f"create user {account}",
        "create table sheetdock_receipts(run_id varchar(36), action varchar(20))",
        f"grant select, insert on sheetdock_receipts to {account}",
        f"grant select, insert, update, delete on t to {account}",
        *[f"grant create temporary tables on {dock.root.name}.* to {account}"] * is_maria,
    )
    dock.settings(url=dock.url.replace("root@" if is_maria else "postgres@", f"{name}@"))
    return account


def mend(dock):
    """Run what `verify` prints. One grant may bring the need for another to light."""
    for _ in range(2):
        dock.sql("select 1", *dock.workspace().verify()[0].statements)
    assert dock.workspace().verify()[0].mismatches == ()


def child(column="id", action="on delete cascade"):
    kind = "int" if column == "id" else "varchar(9)"
    return f"create table c(x {kind}, foreign key (x) references t({column}) {action})"


@pytest.fixture(params=["postgresql", "mariadb"])
def server_dock(request, new_dock):
    return new_dock(request.param)


@pytest.fixture(params=["postgresql", "mariadb", "sqlite"])
def cascading_dock(request, new_dock):
    return new_dock(request.param)


def hide_children(dock):
    account = limit(dock)
    if dock.kind == "postgresql":
        dock.sql(f"grant select on c to {account}", "alter table c enable row level security")
    return account


@pytest.mark.parametrize(
    "column, action, value, mode",
    [("id", "on delete cascade", 1, "replace"), ("v", "on update set null", "a", "upsert")],
)
def test_hidden_children_halt_a_load(server_dock, column, action, value, mode):
    dock = server_dock
    dock.sql(TABLE, ROWS, child(column, action), f"insert into c values ({value!r})")
    hide_children(dock)
    dock.job(PAIR, mode=mode, key=["id"])
    report = dock.load("id,v\n1,z\n")
    assert (report.status, dock.rows("c")) == ("halted", [(value,)])
    assert dock.workspace().verify()[0].statements[0] in messages(report)
    mend(dock)
    assert "refer" in messages(dock.load("id,v\n1,z\n"))
    assert dock.rows("c") == [(value,)]
    dock.sql("delete from c")
    assert dock.undo(dock.load("id,v\n1,z\n")).status == "undone"


def test_hidden_children_halt_an_undo_but_no_append(server_dock):
    dock = server_dock
    dock.sql(TABLE, child())
    hide_children(dock)
    dock.job(PAIR)
    report = dock.load("id,v\n1,a\n")
    dock.sql("insert into c values (1)")
    assert "To undo this load, an owner must first run" in messages(report.notices)
    assert (dock.undo(report).status, dock.rows("c")) == ("halted", [(1,)])


def test_mariadb_needs_no_grant_where_no_key_can_refer(maria_dock):
    maria_dock.sql("create table t(id int, v text)")
    limit(maria_dock)
    maria_dock.job(PAIR)
    assert maria_dock.workspace().verify()[0].mismatches == ()
    assert maria_dock.undo(maria_dock.load("id,v\n1,a\n")).status == "undone"
    maria_dock.sql("alter table t add primary key (id)", ROWS)
    maria_dock.job(PAIR, mode="upsert", key=["id"])
    assert maria_dock.undo(maria_dock.load("id,v\n1,z\n")).status == "undone"


def test_mariadb_keys_may_refer_to_any_index(maria_dock):
    maria_dock.sql(
        "create table t(id int primary key, v varchar(9), index (v))",
        ROWS,
        child("v", "on update cascade"),
        "insert into c values ('a')",
    )
    maria_dock.job(PAIR, mode="upsert", key=["id"])
    assert faults(maria_dock.load("id,v\n1,z\n2,y\n")) == [("B2", "DbInsertError")]
    assert maria_dock.rows("c") == [("a",)]


def test_a_key_that_cannot_cascade_needs_no_policy(pg_dock):
    pg_dock.sql(TABLE, child(action=""))
    hide_children(pg_dock)
    pg_dock.job(PAIR)
    assert pg_dock.undo(pg_dock.load("id,v\n1,a\n")).status == "undone"


def test_a_restrictive_policy_hides_children_despite_any_other(pg_dock):
    pg_dock.sql(TABLE, ROWS, child(), "insert into c values (1)")
    hide_children(pg_dock)
    pg_dock.sql(
        "create policy a on c using (true)", "create policy b on c as restrictive using (x > 5)"
    )
    pg_dock.job(PAIR, mode="replace")
    assert "BYPASSRLS" in messages(pg_dock.load("id,v\n3,z\n"))
    assert pg_dock.rows("c") == [(1,)]


@pytest.mark.parametrize("parent", ["t(V)", "T(v)", "T", "t"])
def test_sqlite_references_in_any_spelling(new_dock, parent):
    dock = new_dock("sqlite")
    dock.sql(
        "create table t(id int, v text collate nocase primary key)",
        ROWS,
        f"create table c(x text references {parent} on delete cascade)",
        "insert into c values ('A')",
    )
    dock.job(PAIR, mode="replace")
    assert (dock.load("id,v\n3,z\n").status, dock.rows("c")) == ("halted", [("A",)])


def test_a_reference_to_a_computed_column(cascading_dock):
    dock = cascading_dock
    dock.sql(
        "create table t(n int, v text, id int generated always as (n * 2) stored, unique (id))",
        "insert into t(n) values (1)",
        child(),
        "insert into c values (2)",
    )
    dock.job({"n": "integer"}, mode="replace")
    assert (dock.load("n\n3\n").status, dock.rows("c")) == ("halted", [(2,)])


@pytest.mark.parametrize("action", ["cascade", "set null"])
def test_an_undo_changes_no_value_that_a_later_row_refers_to(cascading_dock, action):
    dock = cascading_dock
    dock.sql(TABLE, ROWS, child("v", f"on update {action}"))
    dock.job(PAIR, mode="upsert", key=["id"])
    report = dock.load("id,v\n1,z\n")
    dock.sql("insert into c values ('z'), ('b')")
    assert (dock.undo(report).status, dock.rows("c")) == ("halted", [("b",), ("z",)])
    dock.sql("delete from c where x = 'z'")
    assert dock.undo(report).status == "undone"


@pytest.mark.parametrize("key", ["", "primary key"])
@pytest.mark.parametrize("mode", ["replace", "upsert", "delete-insert"])
def test_rows_of_an_inheriting_table_are_left_alone(pg_dock, key, mode):
    pg_dock.sql(
        f"create table t(id int {key}, v text)",
        "create table heir(extra text) inherits (t)",
        "insert into heir values (2, 'b', 'only here')",
    )
    pg_dock.job(PAIR, mode=mode, key=["id"])
    assert "heir" in messages(pg_dock.load("id,v\n2,z\n"))
    pg_dock.job(PAIR)
    assert pg_dock.undo(pg_dock.load("id,v\n3,c\n")).status == "undone"
    report = pg_dock.load("id,v\n4,d\n")
    pg_dock.sql("insert into heir values (4, 'd', 'twin')")
    assert pg_dock.undo(report).status == "halted"
    assert pg_dock.rows("heir") == [(2, "b", "only here"), (4, "d", "twin")]


def test_sqlite_triggers_in_any_spelling(new_dock):
    dock = new_dock("sqlite")
    dock.sql(TABLE, "create trigger g before insert on T begin select raise(ignore); end")
    dock.job(PAIR)
    assert dock.load("id,v\n1,a\n").status == "failed"


@pytest.mark.parametrize("table, left_out", [("t", [3, 4, 5]), ("low", [3, 4, 5, 6])])
def test_rows_with_no_partition_are_rejected_by_the_check(pg_dock, table, left_out):
    pg_dock.sql(
        "create table t(id int, v text) partition by range (id)",
        "create table low partition of t for values from (0) to (10) partition by list (v)",
        "create table low_a partition of low for values in ('a%')",
        "create table high partition of t for values from (20) to (30)",
    )
    pg_dock.job(PAIR, table=table)
    file = "id,v\n1,a%\n2,b\n15,a%\n,a%\n25,b\n"
    assert [error.row for error in pg_dock.check(file).errors] == left_out
    assert pg_dock.load(file).status == "completed_with_errors"


def test_a_table_with_no_partitions_takes_no_row(pg_dock):
    pg_dock.sql("create table t(id int, v text) partition by hash (id)")
    pg_dock.job(PAIR)
    assert ("A2", "DbInsertError") in faults(pg_dock.check("id,v\n1,a\n"))


def test_mariadb_verify_notices_missing_receipts(maria_dock):
    maria_dock.sql(TABLE)
    account = limit(maria_dock)
    maria_dock.sql(
        f"revoke all on sheetdock_receipts from {account}", "drop table sheetdock_receipts"
    )
    maria_dock.job(PAIR)
    assert "sheetdock_receipts" in messages(maria_dock.check("id,v\n1,a\n"))
    mend(maria_dock)
    assert maria_dock.undo(maria_dock.load("id,v\n1,a\n")).status == "undone"


def test_mariadb_tables_are_innodb_whatever_the_default(maria_dock):
    maria_dock.settings(url=f"{maria_dock.url}?init_command=SET default_storage_engine%3DMyISAM")
    maria_dock.job(PAIR, create=True)
    assert maria_dock.load("id,v\n1,a\n").status == "succeeded"
    engines = "select engine from information_schema.tables where table_schema = database()"
    assert maria_dock.sql(engines) == [("InnoDB",)] * 2
    maria_dock.sql("alter table sheetdock_receipts engine = MyISAM")
    assert "ENGINE=InnoDB" in messages(maria_dock.load("id,v\n2,b\n"))
    mend(maria_dock)


def test_a_receipt_is_written_once(any_dock):
    any_dock.job(PAIR, create=True)
    any_dock.load("id,v\n1,a\n")
    with pytest.raises(Exception, match=r"(?i)duplicate|unique"):
        any_dock.sql("insert into sheetdock_receipts select * from sheetdock_receipts")


def test_mariadb_sees_children_in_other_databases_through_a_role(new_dock):
    dock, other = new_dock("mariadb"), new_dock("mariadb")
    dock.sql(TABLE, ROWS)
    other.sql(child().replace(" t(", f" {dock.root.name}.t("), "insert into c values (1)")
    account, role = limit(dock), f"r{uuid.uuid4().hex[:12]}"
    dock.sql(
        f"create role {role}",
        f"grant references on *.* to {role}",
        f"grant {role} to {account}",
    )
    dock.job(PAIR, mode="replace")
    assert "GRANT REFERENCES" in messages(dock.load("id,v\n3,z\n"))
    dock.sql(f"set default role {role} for {account}")
    assert f"GRANT SELECT ON `{other.root.name}`.`c`" in messages(dock.load("id,v\n3,z\n"))
    assert other.rows("c") == [(1,)]


def test_mariadb_shows_a_limited_account_the_triggers(maria_dock):
    maria_dock.sql(TABLE, "create trigger g before insert on t for each row set new.v = 'set'")
    limit(maria_dock)
    maria_dock.job(PAIR)
    mend(maria_dock)
    assert maria_dock.undo(maria_dock.load("id,v\n1,a\n")).status == "undone"


def test_a_missing_hash_partition(pg_dock):
    pg_dock.sql(
        "create table t(id int primary key, v text) partition by hash (id)",
        "create table even partition of t for values with (modulus 2, remainder 0)",
    )
    pg_dock.job(PAIR)
    report = pg_dock.load("id,v\n" + "".join(f"{n},a\n" for n in range(20)))
    assert report.status == "completed_with_errors"
    assert len(report.errors) + len(pg_dock.rows()) == 20
