"""A name leads to one table, from the check to the undo."""

import hashlib
import json
import uuid

import pytest

from tests.dock import messages

PAIR = {"id": "integer", "v": "text"}
FILE = "id,v\n9,new\n"


def search(dock, path):
    dock.sql(f"alter database {dock.root.name} set search_path = {path}")


def test_the_account_s_own_schema_is_not_public(pg_dock):
    role = f"u{uuid.uuid4().hex}"
    pg_dock.sql(
        f"create role {role} login superuser",
        f"create schema {role}",
        "create table t(id int, v text)",
        "insert into t values (1, 'live')",
    )
    pg_dock.settings(url=pg_dock.url.replace("postgres@", f"{role}@"))
    pg_dock.job(PAIR, table=f"{role}.t", create=True, mode="replace")
    pg_dock.load(FILE)
    assert (pg_dock.rows("public.t"), pg_dock.rows(f"{role}.t")) == ([(1, "live")], [(9, "new")])


def test_a_family_further_down_the_search_path(pg_dock):
    pg_dock.sql(
        "create schema a",
        "create table t(id int primary key, v text)",
        "create table c(id int references t on delete cascade)",
    )
    search(pg_dock, "a, public")
    pg_dock.jobs({"table": "c", "columns": {"id": "integer"}}, {"columns": PAIR})
    report = pg_dock.load(FILE)
    assert (report.status, pg_dock.undo(report).status) == ("succeeded", "undone")


@pytest.mark.parametrize("path", ["a, public", "a"])
def test_undo_after_the_search_path_changed(pg_dock, path):
    pg_dock.job(PAIR, create=True)
    report = pg_dock.load(FILE)
    pg_dock.sql("create schema a", "create table a.t as table t")
    search(pg_dock, path)
    assert pg_dock.undo(report).status == "undone"
    assert (pg_dock.rows("public.t"), pg_dock.rows("a.t")) == ([], [(9, "new")])


def test_a_plan_is_not_loaded_into_another_table(pg_dock):
    pg_dock.sql("create table t(id int, v text)", "create schema a", "create table a.t as table t")
    pg_dock.job(PAIR)
    plan = pg_dock.check(FILE)
    search(pg_dock, "a, public")
    pg_dock.workspace().load(plan)
    assert pg_dock.rows("a.t") == []


def test_an_undo_image_that_names_no_schema(pg_dock):
    pg_dock.sql("create table t(id int primary key, v text)", "create table c(id int references t)")
    pg_dock.jobs({"columns": PAIR}, {"table": "c", "columns": {"id": "integer"}})
    first = pg_dock.load(FILE)
    (path,) = pg_dock.root.rglob("manifest.json")
    manifest = json.loads(path.read_text())
    for entry in manifest["stages"][0]:
        entry["table"] = {"name": entry["table"]["name"], "schema": None}
    path.write_text(json.dumps(manifest))
    assert pg_dock.load("id,v\n8,x\n", replace_run=first.run_id).status == "succeeded"
    assert pg_dock.rows("c") == [(8,)]


@pytest.mark.parametrize("schema", ["warehouse", "Warehouse", "system"])
def test_a_schema_named_like_a_duckdb_database(dock, schema):
    dock.sql("create table t(id int, v text)", "insert into t values (1, 'live')")
    dock.job(PAIR, table=f"{schema}.t", create=True, mode="upsert", key=["id"])
    assert dock.load(FILE).status == "succeeded"
    report = dock.load("id,v\n9,newer\n8,x\n")
    assert (report.status, dock.undo(report).status) == ("succeeded", "undone")
    assert (dock.rows(), dock.rows(f"warehouse.{schema}.t")) == ([(1, "live")], [(9, "new")])
    dock.sql(
        f"use warehouse.{schema}",
        "create table c(id bigint references t)",
        "insert into c select 9",
    )
    dock.job(PAIR, table=f"{schema}.t", mode="replace")
    assert "still refers" in messages(dock.load("id,v\n7,y\n"))


@pytest.mark.parametrize("table", ["sheetdock_0", "sheetdock_1"])
def test_no_staging_table_shadows_the_target(any_dock, table):
    any_dock.job(PAIR, table=table, create=True, mode="upsert", key=["id"])
    any_dock.load(FILE)
    report = any_dock.load("id,v\n9,newer\n8,x\n")
    assert any_dock.rows(table) == [(8, "x"), (9, "newer")]
    assert (any_dock.undo(report).status, any_dock.rows(table)) == ("undone", [(9, "new")])


@pytest.mark.parametrize("table, stored", [("t", "t"), ("public.t", "t"), ("s.t", "s.t")])
def test_row_hashes_are_kept_under_the_short_name(pg_dock, table, stored):
    pg_dock.job(PAIR, table=table, create=True)
    pg_dock.load(FILE)
    target = hashlib.sha256(f"default\n{stored}".encode()).hexdigest()
    assert [path for path in pg_dock.root.rglob("*") if target[:16] in path.name]
