"""No SQL Server is at hand, so the statements of real loads are built with its parts, compiled
for it, and parsed as T-SQL."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
import sqlglot
from sqlalchemy.dialects import mssql

from etl_core.databases.sqlite.dialect import SQLiteDialect
from etl_core.databases.sqlite.transfer import SQLiteTransfer
from etl_core.databases.sqlserver import SQLServerDialect, SQLServerTransfer

MODES = [
    {"mode": "append"},
    {"mode": "replace"},
    {"mode": "insert-only", "hard_delete": "gone"},
    {
        "mode": "upsert",
        "delete_missing": True,
        "merge_key": "v",
        "row_version": "n",
        "destination_scope": "v in {values.v}",
    },
    {"mode": "delete-insert", "merge_key": "v", "source_filter": "v <> {file_name}"},
    {"mode": "scd2"},
]


@pytest.mark.parametrize("mode", MODES, ids=[mode["mode"] for mode in MODES])
def test_every_statement_compiles(new_dock, monkeypatch, mode):
    dock, statements, theirs = new_dock("sqlite"), [], {}
    dock.sql(
        "create table t(id int, v text, n int check (n < 9), valid_from datetime, "
        "valid_to datetime)",
        "insert into t(id, v, n) values (1, 'a', 1), (2, 'a', 1)",
    )
    dock.job(
        {"id": "integer", "v": "text", "n": "integer", "gone": {"type": "boolean", "load": False}},
        key=["id"],
        **mode,
    )

    def twinned(name):
        own = getattr(SQLiteDialect, name)

        def build(self, argument):
            expression = own(self, argument)
            theirs[id(expression)] = (expression, getattr(SQLServerDialect(None), name)(argument))
            return expression

        monkeypatch.setattr(SQLiteDialect, name, build)

    def general_delete(self, table, pairs, own=SQLiteTransfer.delete):
        def execute(statement):
            statements.append(statement)
            return SimpleNamespace(rowcount=-1)

        SQLServerTransfer(SQLServerDialect(SimpleNamespace(execute=execute))).delete(table, pairs)
        count = own(self, table, pairs)
        statements.pop()
        return count

    def record(connection, statement, *_):
        if "warehouse" in connection.engine.url.database and not isinstance(
            statement, str | sa.TextClause
        ):
            statements.append(statement)

    monkeypatch.setattr(
        SQLiteDialect, "capabilities", replace(SQLiteDialect.capabilities, sums_rows=False)
    )
    twinned("digest"), twinned("exactly")
    monkeypatch.setattr(SQLiteTransfer, "delete", general_delete)
    sa.event.listen(sa.Engine, "before_execute", record)
    try:
        assert dock.undo(dock.load("id,v,n,gone\n1,a,2,\n3,a,1,\n")).status == "undone"
    finally:
        sa.event.remove(sa.Engine, "before_execute", record)
    assert any(statement.is_delete for statement in statements)
    for statement in statements:
        swapped = sa.sql.visitors.replacement_traverse(
            statement, {}, lambda e: theirs.get(id(e), (None, None))[1]
        )
        dialect = mssql.dialect(paramstyle="qmark")
        sql = str(swapped.compile(dialect=dialect, compile_kwargs={"render_postcompile": True}))
        assert sqlglot.parse_one(sql.replace("DELETE FROM", "DELETE"), dialect="tsql")
        assert not any(
            word in sql for word in (" LIMIT ", "IS DISTINCT", "true", "false", "||", "quote(")
        ), sql
