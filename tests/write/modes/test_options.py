"""The options that several modes share."""

import pytest

from tests.dock import counts, faults, messages

COLUMNS = {"id": "integer", "v": "text"}
VERSIONED = {**COLUMNS, "n": "integer"}
UPSERT = {"mode": "upsert", "key": ["id"]}
SYNC = {**UPSERT, "delete_missing": True}


def fill(dock, values, more=""):
    dock.sql(f"create table t(id int, v varchar(20){more})", f"insert into t values {values}")


def test_dedup_keeps_the_winner_and_rejects_a_tie(dock):
    dock.job(VERSIONED, create=True, dedup={"by": "n", "keep": "highest"}, **UPSERT)
    report = dock.load(
        "id,v,n\n1,old,1\n1,new,2\n2,same,1\n2,same,1\n3,x,5\n3,y,5\n3,z,1\n4,none,\n4,some,0\n"
    )
    assert faults(report) == [("A6", "RuleViolation"), ("A7", "RuleViolation")]
    assert counts(report) == {"read": 9, "rejected": 2, "skipped": 4, "inserted": 3}
    assert dock.rows() == [(1, "new", 2), (2, "same", 1), (4, "some", 0)]


def test_a_typo_in_the_newest_duplicate_never_lets_an_older_one_win(dock):
    columns = VERSIONED | {"v": {"type": "text", "max_length": 3}}
    dock.job(columns, create=True, dedup={"by": "n", "keep": "lowest"}, **UPSERT)
    dock.load("id,v,n\n1,typo,1\n1,old,2\n2,a,x\n2,b,2\n3,ok,1\n3,typo,2\n")
    assert dock.rows() == [(3, "ok", 1)]


def test_rows_are_filtered_before_they_are_deduplicated(any_dock):
    options = {"dedup": {"by": "n"}, "source_filter": "v not like 'dr%:x' -- no drafts"}
    any_dock.job(VERSIONED, create=True, **options, **UPSERT)
    report = any_dock.load("id,v,n\n1,final,1\n1,draft:x,2\n")
    assert (counts(report), any_dock.rows()) == (
        {"read": 2, "skipped": 1, "inserted": 1},
        [(1, "final", 1)],
    )


@pytest.mark.parametrize("mode", ["upsert", "delete-insert", "insert-only"])
def test_hard_delete_deletes_and_is_never_inserted(any_dock, mode):
    fill(any_dock, "(1, 'a'), (2, 'b')")
    columns = {"id": "integer", "v": {"type": "text", "required": True}, "gone": "date"}
    any_dock.job(columns, mode=mode, key=["id"], hard_delete="gone")
    report = any_dock.load("id,v,gone\n1,,2024-01-31\n3,c,2024-01-31\n4,d,\n")
    assert counts(report) == {"read": 3, "skipped": 2, "inserted": 1, "deleted": 1}
    assert any_dock.rows() == [(2, "b"), (4, "d")]
    assert (any_dock.undo(report).status, any_dock.rows()) == ("undone", [(1, "a"), (2, "b")])


def test_only_a_newer_row_version_changes_a_row(any_dock):
    fill(any_dock, "(1, 'a', 5), (2, 'b', 5), (3, 'c', 5), (4, 'd', 5), (5, 'e', null)", ", n int")
    gone = {"type": "boolean", "load": False}
    any_dock.job(VERSIONED | {"gone": gone}, row_version="n", hard_delete="gone", **UPSERT)
    any_dock.load("id,v,n,gone\n1,A,4,\n2,B,5,\n3,C,6,\n4,,4,y\n5,E,1,\n")
    assert [v for _, v, _ in any_dock.rows()] == ["a", "b", "C", "d", "E"]


def test_filtered_rows_cause_no_deletion(any_dock):
    fill(any_dock, "(1, 'a'), (2, 'a'), (3, 'a'), (4, 'b')")
    any_dock.job(COLUMNS, source_filter="id = 1", merge_key="v", **SYNC)
    any_dock.load("id,v\n1,a\n2,a\n9,b\n")
    assert any_dock.rows() == [(1, "a"), (2, "a"), (4, "b")]


def test_delete_insert_by_period_with_an_empty_period_too(any_dock):
    fill(any_dock, "(1, 'jan'), (2, 'feb'), (3, null)")
    any_dock.job(COLUMNS, mode="delete-insert", merge_key=["v"])
    for _ in range(2):
        any_dock.load("id,v\n7,jan\n7,jan\n8,\n")
        assert any_dock.rows() == [(2, "feb"), (7, "jan"), (7, "jan"), (8, None)]


def test_placeholders_are_bound_and_never_pasted(any_dock):
    fill(any_dock, "(1, 'O''Hare'), (2, 'Oslo'), (3, 'it''s %s :x.csv')")
    scope = (
        "{table}.v in {values.v} or v = {file_name} or id in (select id + 100 from {staging_table})"
    )
    any_dock.job(COLUMNS, destination_scope=scope, **SYNC)
    assert any_dock.load(any_dock.write("it's %s :x.csv", "id,v\n4,O'Hare\n")).errors == []
    assert any_dock.rows() == [(2, "Oslo"), (4, "O'Hare")]


def test_a_scope_with_no_values_deletes_nothing(two_docks):
    fill(two_docks, "(1, 'a')")
    two_docks.job(
        COLUMNS, destination_scope="v not in {values.v} and {loaded_at} > date '2020-01-01'", **SYNC
    )
    assert (two_docks.load("id,v\n2,\n").errors, two_docks.rows()) == ([], [(1, "a"), (2, None)])


def test_a_scope_leaves_no_duplicate_keys(any_dock):
    fill(any_dock, "(1, 'in'), (2, 'out')")
    any_dock.job(COLUMNS, mode="delete-insert", key=["id"], destination_scope="v = 'in'")
    report = any_dock.load("id,v\n1,x\n2,y\n")
    assert (report.status, faults(report)) == ("halted", [("A3", "DbInsertError")])


def test_a_condition_that_the_database_cannot_run(two_docks):
    two_docks.job(COLUMNS, create=True, source_filter="nope = 1")
    report = two_docks.load("id,v\n1,a\n")
    assert (faults(report), "nope" in messages(report)) == ([("", "TargetMismatch")], True)


def test_compound_keys_are_compared_part_by_part(any_dock):
    any_dock.job(
        {"a": "text", "b": "text", "n": "integer"}, create=True, mode="upsert", key=["a", "b"]
    )
    any_dock.load("a,b,n\n12,3,1\n")
    any_dock.load("a,b,n\n1,23,2\n")
    assert any_dock.rows() == [("1", "23", 2), ("12", "3", 1)]


def test_upsert_refuses_a_key_that_the_table_has_twice(any_dock):
    fill(any_dock, "(1, 'a'), (1, 'b'), (2, 'c')")
    any_dock.job(COLUMNS, **UPSERT)
    assert faults(any_dock.load("id,v\n1,a\n2,C\n")) == [("A2", "DbInsertError")]
    assert any_dock.rows() == [(1, "a"), (1, "b"), (2, "C")]


def test_truncate_only_where_it_rolls_back(any_dock):
    fill(any_dock, "(1, 'a')")
    any_dock.job(COLUMNS, mode="replace", replace_strategy="truncate")
    report = any_dock.load("id,v\n2,b\n")
    if any_dock.kind in ("mariadb", "sqlite"):
        assert faults(report) == [("", "TargetMismatch")]
    else:
        assert (any_dock.rows(), any_dock.undo(report).status) == ([(2, "b")], "undone")
    assert any_dock.rows() == [(1, "a")]


def test_the_file_s_values_may_stand_in_brackets(any_dock):
    any_dock.sql("create table t(id int, n int)", "insert into t values (1, 1), (2, 2), (3, 3)")
    scope = "n in ({values.n})"
    any_dock.job({"id": "integer", "n": "integer"}, mode="replace", destination_scope=scope)
    any_dock.load("id,n\n4,1\n5,2\n")
    assert any_dock.rows() == [(3, 3), (4, 1), (5, 2)]


def test_a_marker_with_only_its_key_names_no_period(dock):
    dock.sql("create table t(id int, n int)", "insert into t values (1, 1), (2, null), (3, 3)")
    columns = {"id": "integer", "n": "integer", "gone": "boolean"}
    dock.job(columns, mode="delete-insert", key=["id"], merge_key=["n"], hard_delete="gone")
    dock.load("id,n,gone\n1,1,\n3,,true\n")
    assert dock.rows() == [(1, 1), (2, None)]
