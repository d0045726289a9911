"""Foreign keys, `references` and `lookup`."""

import pytest

from tests.dock import counts, faults, messages

PARENT = {"table": "p", "sheet": "P", "key": ["id"], "columns": {"id": "integer", "n": "integer"}}
CHILD = {"table": "c", "sheet": "C", "key": ["id"], "columns": {"id": "integer", "p_id": "integer"}}
SYNC = {"mode": "upsert", "delete_missing": True}
COUNTER = {
    "duckdb": "int primary key default nextval('s')",
    "postgresql": "int generated always as identity primary key",
    "mariadb": "int primary key auto_increment",
    "sqlite": "integer primary key",
}


def family(dock, on_delete=""):
    dock.sql(
        "create table p(id int primary key, n int)",
        "create table c(id int primary key, p_id int, "
        f"foreign key (p_id) references p(id) {on_delete})",
    )


def book(parents, children):
    return {"P": [["id", "n"], *parents], "C": [["id", "p_id"], *children]}


def places(report):
    return [(e.table, f"{e.column or ''}{e.row or ''}", e.type) for e in report.errors]


def test_parents_go_first_and_children_follow_a_rejected_one(any_dock):
    family(any_dock)
    any_dock.sql("insert into p values (9, 9)")
    any_dock.jobs(CHILD, PARENT)
    report = any_dock.load(book([[1, 1], [2, "x"]], [[1, 1], [2, 2], [3, 3], [4, 9], [5, None]]))
    assert places(report) == [
        ("c", "B3", "DbInsertError"),
        ("c", "B4", "DbInsertError"),
        ("p", "B3", "DataTypeMismatch"),
    ]
    assert "See P row 3" in report.errors[0].message
    assert any_dock.rows("c") == [(1, 1), (4, 9), (5, None)]
    assert (any_dock.undo(report).errors, any_dock.rows("p"), any_dock.rows("c")) == (
        [],
        [(9, 9)],
        [],
    )


def test_references_needs_no_constraint(two_docks):
    child = CHILD | {
        "columns": {"id": "integer", "p_id": {"type": "integer", "references": "p.id"}}
    }
    two_docks.jobs(child | {"create": True}, PARENT | {"create": True})
    assert places(two_docks.load(book([[1, 1]], [[1, 1], [2, 2]]))) == [
        ("c", "B3", "RuleViolation")
    ]
    assert two_docks.load(book([[2, 1]], [[3, 1], [4, 2]])).errors == []
    two_docks.jobs(child | {"columns": {"id": {"type": "integer", "references": "p.idd"}}})
    assert 'Did you mean "id"' in messages(two_docks.load("id\n1\n"))


def test_a_row_that_another_table_needs_is_never_deleted(any_dock):
    family(any_dock, "" if any_dock.kind == "duckdb" else "on delete cascade")
    any_dock.jobs(PARENT | SYNC)
    first = any_dock.load("id,n\n1,1\n2,2\n")
    any_dock.sql("insert into c values (1, 2)")
    for report in (any_dock.load("id,n\n1,1\n"), any_dock.undo(first)):
        assert (report.status, faults(report)) == ("halted", [("id", "TargetMismatch")])
    update = any_dock.load("id,n\n2,5\n")
    assert (any_dock.rows("p"), any_dock.undo(update).errors) == ([(2, 5)], [])
    assert (any_dock.rows("p"), any_dock.rows("c")) == ([(1, 1), (2, 2)], [(1, 2)])


@pytest.mark.parametrize("mode", [{"mode": "replace"}, SYNC], ids=["replace", "sync"])
def test_parent_and_child_are_replaced_together(any_dock, mode):
    family(any_dock)
    any_dock.sql("insert into p values (1, 1), (2, 2)", "insert into c values (1, 1), (2, 2)")
    any_dock.jobs(PARENT | mode, CHILD | mode)
    report = any_dock.load(book([[3, 3]], [[1, 3]]))
    if any_dock.kind == "duckdb":
        assert "cannot delete a parent and its children" in messages(report)
    else:
        assert (any_dock.rows("p"), any_dock.rows("c"), any_dock.undo(report).errors) == (
            [(3, 3)],
            [(1, 3)],
            [],
        )
    assert any_dock.rows("p") == any_dock.rows("c") == [(1, 1), (2, 2)]


def test_a_table_that_refers_to_itself(any_dock):
    any_dock.sql(
        "create table t(id int primary key, boss int, n int, foreign key (boss) references t(id))"
    )
    any_dock.job({"id": "integer", "boss": "integer", "n": "integer"})
    report = any_dock.load("id,boss,n\n3,2,1\n2,1,1\n1,,1\n6,5,1\n5,4,1\n4,,x\n")
    assert ([address for address, _ in faults(report)], len(any_dock.rows())) == (
        ["B5", "B6", "C7"],
        3,
    )
    assert (any_dock.undo(report).errors, any_dock.rows()) == ([], [])


def test_names_become_ids(any_dock):
    any_dock.sql(
        "create table firms(id int, name varchar(9))",
        "insert into firms values (7, 'Acme'), (8, 'Twin'), (9, 'Twin')",
    )
    lookup = {"table": "firms", "match": "name", "take": "id"}
    any_dock.job(
        {"id": "integer", "firm": {"type": "integer", "lookup": lookup, "min": 1}}, create=True
    )
    report = any_dock.load("id,firm\n1, Acme\n2,Acne\n3,Twin\n4,\n5,Far too long a name\n")
    assert faults(report) == [(address, "RuleViolation") for address in ("B3", "B4", "B6")]
    assert (report.errors[0].message[-20:], any_dock.rows()) == (
        'Did you mean "Acme"?',
        [(1, 7), (4, None)],
    )


def orders_with_lines(dock):
    dock.sql(
        *["create sequence s"] * (dock.kind == "duckdb"),
        f"create table orders(id {COUNTER[dock.kind]}, number varchar(9) unique, firm varchar(9))",
        "create table items(order_id int not null, sku varchar(9), n int, "
        "primary key (order_id, sku), foreign key (order_id) references orders(id))",
    )
    order = {
        "header": "number",
        "type": "integer",
        "lookup": {"table": "orders", "match": "number", "take": "id"},
    }
    dock.jobs(
        {
            "table": "items",
            "mode": "upsert",
            "key": ["order_id", "sku"],
            "reject_together": "order_id",
            "columns": {"order_id": order, "sku": "text", "n": "integer"},
        },
        {
            "table": "orders",
            "mode": "upsert",
            "key": ["number"],
            "distinct": True,
            "columns": {"number": "text", "firm": "text"},
        },
    )
    return lambda: dock.rows("items join orders on id = order_id", "number, firm, sku, n")


def test_one_flat_sheet_feeds_a_parent_and_its_children(any_dock):
    joined = orders_with_lines(any_dock)
    first = any_dock.load("number,firm,sku,n\nA,x,s,1\nA,x,t,2\nB,y,s,3\nB,y,t,many\nC,z,s,5\n")
    assert (counts(first, 0), counts(first, 1)) == (
        {"read": 5, "rejected": 2, "inserted": 3},
        {"read": 5, "rejected": 1, "skipped": 2, "inserted": 2},
    )
    assert first.details.previews[0].inserted[0] == ("Row 2", "(new) A", "s", "1")
    assert joined() == [("A", "x", "s", 1), ("A", "x", "t", 2), ("C", "z", "s", 5)]
    before = any_dock.rows("orders"), any_dock.rows("items")
    second = any_dock.load("number,firm,sku,n\nD,w,s,1\nA,X,s,1\nA,X,t,9\nE,v,s,1\n")
    assert counts(second) == {"read": 4, "inserted": 2, "updated": 1, "unchanged": 1}
    assert joined() == [
        ("A", "X", "s", 1),
        ("A", "X", "t", 9),
        ("C", "z", "s", 5),
        ("D", "w", "s", 1),
        ("E", "v", "s", 1),
    ]
    assert (any_dock.undo(second).errors, (any_dock.rows("orders"), any_dock.rows("items"))) == (
        [],
        before,
    )


def test_lines_of_an_order_that_contradicts_itself_are_left_out(dock):
    joined = orders_with_lines(dock)
    report = dock.load("number,firm,sku,n\nA,x,s,1\nA,y,t,2\nB,z,s,3\n")
    assert (report.total("rejected"), joined()) == (4, [("B", "z", "s", 3)])


def test_a_name_whose_id_has_changed_makes_the_plan_stale(dock):
    dock.sql("create table firms(id int, name text)", "insert into firms values (7, 'Acme')")
    dock.job(
        {"firm": {"type": "integer", "lookup": {"table": "firms", "match": "name", "take": "id"}}},
        create=True,
    )
    plan = dock.check("firm\nAcme\n")
    dock.sql("update firms set id = 8")
    assert dock.workspace().load(plan).details.next_run


def named(table):
    return {"type": "integer", "lookup": {"table": table, "match": "name", "take": "id"}}


def with_ids(dock, columns, table="t"):
    counter = ["create sequence s"] * (dock.kind == "duckdb")
    dock.sql(*counter, f"create table {table}(id {COUNTER[dock.kind]}, {columns})")


def test_a_row_is_pointed_at_a_new_row_of_its_own_table(any_dock):
    any_dock.sql(
        "create table t(id int primary key, boss int, foreign key (boss) references t(id))",
        "insert into t values (1, null)",
        "insert into t values (2, 1)",
    )
    mode = {"mode": "upsert"} if any_dock.kind == "duckdb" else SYNC
    any_dock.job({"id": "integer", "boss": "integer"}, key=["id"], **mode)
    report = any_dock.load("id,boss\n2,3\n3,\n")
    assert any_dock.rows()[-2:] == [(2, 3), (3, None)]
    assert (any_dock.undo(report).errors, any_dock.rows()) == ([], [(1, None), (2, 1)])


def test_a_replaced_parent_keeps_its_new_rows_while_its_children_move(pg_dock):
    with_ids(pg_dock, "name text", "p")
    pg_dock.sql(
        "create table c(id int primary key, p_id int references p on delete cascade)",
        "insert into p(name) values ('a'), ('b')",
        "insert into c values (1, 1), (2, 2)",
    )
    pg_dock.jobs(
        {"table": "p", "sheet": "P", "mode": "replace", "columns": {"name": "text"}},
        CHILD | {"mode": "upsert", "columns": {"id": "integer", "p_id": named("p")}},
    )
    report = pg_dock.load(
        {"P": [["name"], ["a"], ["z"]], "C": [["id", "p_id"], [1, "a"], [2, "z"]]}
    )
    assert (pg_dock.rows("p"), pg_dock.rows("c")) == ([(3, "a"), (4, "z")], [(1, 3), (2, 4)])
    assert (pg_dock.undo(report).errors, pg_dock.rows("c")) == ([], [(1, 1), (2, 2)])


def test_a_lookup_finds_the_rows_of_its_own_file_that_are_loaded(two_docks):
    columns = {"id": "integer", "name": "text", "boss": named("t")}
    two_docks.job(columns, key=["id"], create=True, source_filter="id < 9")
    report = two_docks.load("id,name,boss\n1,a,b\n2,b,\n3,c,z\n9,z,\n")
    assert faults(report) == [("C4", "RuleViolation")]
    assert two_docks.rows() == [(1, "a", 2), (2, "b", None)]


def test_a_lookup_never_takes_an_id_that_the_load_deletes(two_docks):
    with_ids(two_docks, "name text, boss int")
    two_docks.sql("insert into t(name) values ('a')")
    two_docks.job({"name": "text", "boss": named("t")}, mode="replace")
    report = two_docks.load("name,boss\na,\nb,a\n")
    assert (faults(report), two_docks.rows()) == ([("B3", "RuleViolation")], [(1, "a", None)])


def test_a_value_that_another_table_refers_to_is_not_changed(any_dock):
    cascade = "" if any_dock.kind == "duckdb" else "on update set null"
    any_dock.sql(
        "create table t(id int primary key, code int unique, n int)",
        f"create table c(code int, foreign key (code) references t(code) {cascade})",
        "insert into t values (1, 1, 0), (2, 2, 0), (3, 3, 0)",
        "insert into c values (1), (3)",
    )
    any_dock.job(dict.fromkeys(["id", "code", "n"], "integer"), key=["id"], mode="upsert")
    report = any_dock.load("id,code,n\n1,7,0\n2,8,0\n3,3,5\n")
    assert faults(report) == [("B2", "DbInsertError")]
    assert any_dock.rows() == [(1, 1, 0), (2, 8, 0), (3, 3, 5)]
    assert (any_dock.undo(report).errors, any_dock.rows("c")) == ([], [(1,), (3,)])


def test_a_foreign_key_that_the_file_gives_in_part(any_dock):
    any_dock.sql(
        "create table p(a int, b int, primary key (a, b))",
        "create table t(id int primary key, a int, b int default 1, "
        "foreign key (a, b) references p(a, b))",
        "insert into p values (1, 1), (2, 2)",
        "insert into t values (1, 2, 2)",
    )
    any_dock.job({"id": "integer", "a": "integer"}, key=["id"], mode="upsert")
    report = any_dock.load("id,a\n1,1\n2,1\n3,2\n4,\n")
    assert faults(report) == [("B2", "DbInsertError"), ("B4", "DbInsertError")]
    assert any_dock.rows() == [(1, 2, 2), (2, 1, 1), (4, None, 1)]


@pytest.mark.parametrize("kind", ["duckdb", "sqlite", "mariadb"])
def test_a_foreign_key_may_be_spelt_in_another_letter_case(new_dock, kind):
    dock, parent = new_dock(kind), "p" if kind == "mariadb" else "P"
    dock.sql(
        "create table p(id int primary key)",
        f"create table t(n int, foreign key (N) references {parent}(ID))",
        "insert into p values (1)",
    )
    dock.job({"n": "integer"})
    assert faults(dock.load("n\n1\n2\n")) == [("A3", "DbInsertError")]
    assert dock.rows() == [(1,)]
