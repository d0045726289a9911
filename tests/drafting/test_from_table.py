import pytest

from etl_core import UsageError


def test_constraints_become_rules(any_dock):
    identity = {
        "duckdb": "bigint primary key default nextval('ids')",
        "postgresql": "bigint generated always as identity primary key",
        "mariadb": "bigint auto_increment primary key",
        "sqlite": "integer primary key",
    }
    any_dock.sql(
        *["create sequence ids"] * (any_dock.kind == "duckdb"),
        "create table depots (code varchar(5) primary key)",
        "insert into depots values ('A')",
        f"create table t (id {identity[any_dock.kind]}, sku varchar(8) not null unique, "
        "price decimal(7, 2) not null, state varchar(9) not null default 'new', depot varchar(5), "
        "foreign key (depot) references depots (code))",
    )
    workspace = any_dock.workspace()
    workspace.authoring.save("job", workspace.authoring.draft_table("t"))
    table = workspace.job("job").tables[0]
    sku, price, state, depot = table.columns.values()
    assert table.write.key == ("sku",)
    assert sku.max_length == (None if any_dock.kind == "duckdb" else 8)
    assert (price.precision, price.scale, price.required) == (7, 2, True)
    assert (state.optional, depot.references) == (True, "depots.code")
    assert any_dock.load("sku,price,depot\n007,2,A\n").status == "succeeded"
    assert any_dock.rows() == [(1, "007", 2, "new", "A")]


def test_a_misspelt_table_gets_a_suggestion(dock):
    dock.sql("create table orders (id bigint)")
    with pytest.raises(UsageError, match='Did you mean "orders"'):
        dock.workspace().authoring.draft_table("ordres")
