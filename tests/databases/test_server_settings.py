"""A server's own settings change nothing about a load."""

from tests.servers import execute

COLUMNS = {"id": "integer", "v": "text"}


def test_a_postgresql_database_in_sql_ascii(pg_dock, postgresql):
    name = pg_dock.url.rpartition("/")[2]
    execute(postgresql, f"drop database {name}")
    execute(postgresql, f"create database {name} encoding 'SQL_ASCII' template template0")
    pg_dock.job(COLUMNS, create=True, mode="upsert", key=["id"])
    pg_dock.load("id,v\n1,Łódź\n")
    assert pg_dock.undo(pg_dock.load("id,v\n1,x\n")).status == "undone"
    assert execute(f"{pg_dock.url}?client_encoding=utf8", "select * from t") == [(1, "Łódź")]


def test_safe_updates_and_a_select_limit_on_mariadb(maria_dock):
    limits = "set sql_safe_updates=1,sql_select_limit=2,max_join_size=2"
    maria_dock.settings(url=f"{maria_dock.url}?init_command={limits}")
    maria_dock.sql("create table t(id int, v text)", "insert into t(id) values (1), (2), (3)")
    maria_dock.job(COLUMNS, mode="replace")
    report = maria_dock.load("id,v\n4,a\n")
    assert (report.status, maria_dock.rows()) == ("succeeded", [(4, "a")])
    assert maria_dock.undo(report).status == "undone"
    assert maria_dock.rows() == [(1, None), (2, None), (3, None)]
