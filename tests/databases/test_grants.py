"""An account with only the grants that `verify` prints."""

import uuid

import pytest

from tests.dock import faults, messages

FILE = "code,v,p_id\na,new,1\nc,c,1\n"


@pytest.fixture
def account(pg_dock):
    name = f"loader_{uuid.uuid4().hex[:8]}"
    pg_dock.sql(
        f"create role {name} login",
        f"revoke all on database {pg_dock.root.name} from public",
        f"grant connect on database {pg_dock.root.name} to {name}",
        "create schema s",
        "create table s.p(id int primary key)",
        "create table s.t(id serial primary key, code text unique, v text, "
        "p_id int references s.p)",
        "create table s.c(t_id int references s.t)",
        "insert into s.p values (1)",
        "insert into s.t(code, v) values ('a', 'old'), ('b', 'old')",
    )
    pg_dock.settings(url=pg_dock.url.replace("postgres@", f"{name}@"))
    return name


def granted(dock, **mode):
    dock.job({"code": "text", "v": "text", "p_id": "integer"}, table="s.t", key=["code"], **mode)
    (verdict,) = dock.workspace().verify()
    dock.sql(*verdict.statements)
    assert [verdict.mismatches for verdict in dock.workspace().verify()] == [()]
    return verdict.statements


@pytest.mark.parametrize("mode", ["append", "replace", "insert-only", "upsert", "delete-insert"])
def test_they_are_enough_to_load_and_undo(pg_dock, account, mode):
    granted(pg_dock, mode=mode)
    before, report = pg_dock.rows("s.t"), pg_dock.load(FILE)
    assert (report.total("inserted") > 0, pg_dock.undo(report).errors, pg_dock.rows("s.t")) == (
        True,
        [],
        before,
    )


def test_each_is_needed_and_is_named_when_missing(pg_dock, account):
    statements = granted(pg_dock, mode="upsert", delete_missing=True)
    assert any(s.startswith("CREATE TABLE sheetdock_receipts") for s in statements)
    for grant in (statement for statement in statements if statement.startswith("GRANT")):
        pg_dock.sql(grant.replace("GRANT", "REVOKE").replace(" TO ", " FROM "))
        report = pg_dock.load(FILE)
        assert ({type for _, type in faults(report)}, grant in messages(report)) == (
            {"TargetMismatch"},
            True,
        ), grant
        pg_dock.sql(grant)


def test_an_append_needs_delete_only_to_be_undone(pg_dock, account):
    granted(pg_dock)
    pg_dock.sql(f"revoke delete on s.t from {account}")
    report = pg_dock.load("code,v,p_id\nz,z,1\n")
    grant = f"GRANT DELETE ON s.t TO {account};"
    assert (
        report.status,
        grant in messages(report.notices),
        grant in messages(pg_dock.undo(report)),
    ) == ("succeeded", True, True)


def test_mariadb_names_a_missing_grant(maria_dock):
    name, database = f"u{uuid.uuid4().hex[:8]}", maria_dock.root.name
    maria_dock.sql(
        "create table t(id int primary key, v text)",
        f"create user {name}@localhost",
        f"grant select, insert, create, create temporary tables on {database}.* to "
        f"{name}@localhost",
    )
    maria_dock.settings(url=maria_dock.url.replace("root@", f"{name}@"))
    maria_dock.job({"id": "integer", "v": "text"}, mode="upsert", key=["id"])
    assert "GRANT UPDATE ON `t`" in messages(maria_dock.load("id,v\n1,a\n"))
    maria_dock.sql(*maria_dock.workspace().verify()[0].statements)
    assert maria_dock.undo(maria_dock.load("id,v\n1,a\n")).status == "undone"


def test_a_key_with_no_unique_index_needs_the_right_to_lock(pg_dock, account):
    pg_dock.sql("alter table s.t drop constraint t_code_key")
    statements = granted(pg_dock, mode="append", top={"undo": False})
    assert f"GRANT DELETE ON s.t TO {account};" in statements
    assert pg_dock.load("code,v,p_id\nc,c,1\n").status == "succeeded"
