"""What a check and a load send to the database and fetch from it."""

from types import SimpleNamespace

import pytest

from etl_core.databases import DATABASES
from tests.dock import MONEY, counts, faults

OLD_ROWS = 2_000


@pytest.fixture
def traffic(any_dock, monkeypatch):
    """The rows of each staging, and of each fetch. The ledger's own are left out."""
    seen = SimpleNamespace(staged=[], fetched=[])
    transfer = DATABASES[any_dock.kind].transfer_class
    stage, fetch = transfer.stage, transfer.fetch

    def counted_stage(self, columns, rows, index=()):
        seen.staged.append(len(rows))
        return stage(self, columns, rows, index)

    def counted_fetch(self, query):
        rows = fetch(self, query)
        if "ledger" not in self.connection.engine.url.database:
            seen.fetched.append(len(rows))
        return rows

    monkeypatch.setattr(transfer, "stage", counted_stage)
    monkeypatch.setattr(transfer, "fetch", counted_fetch)
    return seen


def fill(dock, **top):
    dock.job({"id": "integer", "amount": MONEY}, top, mode="replace", key=["id"])
    values = ", ".join(f"({n}, 0.10)" for n in range(OLD_ROWS))
    dock.sql(
        "create table t(id int primary key, amount decimal(12, 2))",
        f"insert into t values {values}",
    )


def test_an_upsert_into_a_constrained_table_stages_the_file_once(any_dock, traffic):
    dock = any_dock
    dock.job(
        {"id": "integer", "code": "text", "n": "integer", "p": "integer"}, mode="upsert", key=["id"]
    )
    dock.sql(
        "create table parent(id int primary key)",
        "insert into parent values (1)",
        "create table t(id int primary key, code varchar(9) unique, n int check (n >= 0), p int, "
        "foreign key (p) references parent(id))",
        "insert into t values " + ", ".join(f"({n}, 'c{n}', 0, 1)" for n in range(600)),
    )
    plan = dock.check("id,code,n,p\n" + "".join(f"{n},c{n},{n % 2},1\n" for n in range(1000)))
    assert counts(plan) == {"read": 1000, "inserted": 400, "updated": 300, "unchanged": 300}
    assert traffic.staged == [1000]
    assert sum(traffic.fetched) <= 700 + 1  # the changed rows, and whether the table is empty
    traffic.staged.clear()
    assert dock.workspace().load(plan).status == "succeeded"
    assert traffic.staged == [1000, 300]  # the file to compare, then the values to update


def test_constraints_pass_over_the_staged_rows_that_are_not_written(any_dock):
    dock = any_dock
    dock.job({"id": "integer", "n": "integer"}, mode="insert-only", key=["id"])
    dock.sql(
        "create table t(id int primary key, n int unique check (n < 9))",
        "insert into t values (1, 1), (2, 2)",
    )
    plan = dock.check("id,n\n1,99\n2,1\n3,2\n4,99\n")
    assert faults(plan) == [("B4", "DbInsertError"), ("B5", "DbInsertError")]


@pytest.mark.parametrize("undo", [False, True])
def test_a_replace_fetches_old_rows_only_for_its_undo_image(any_dock, traffic, undo):
    fill(any_dock, undo=undo)
    plan = any_dock.check("id,amount\n1,5\n", force=True)
    shown = plan.details.previews[0]
    assert (shown.counts.deleted, len(shown.deleted)) == (OLD_ROWS, 100)
    assert [(total.before, total.after) for total in shown.totals] == [("200.00", "5.00")]
    assert sum(traffic.fetched) < 110
    traffic.fetched.clear()
    assert any_dock.workspace().load(plan).status == "succeeded"
    assert sum(traffic.fetched) - OLD_ROWS * undo in range(110)
    assert any_dock.rows(columns="id") == [(1,)]


def test_a_plan_goes_stale_when_a_row_that_it_deletes_changes(any_dock):
    fill(any_dock, undo=False)
    plan = any_dock.check("id,amount\n1,5\n", force=True)
    # The count, the totals and the sample stay as they were.
    any_dock.sql(f"update t set id = {OLD_ROWS} where id = {OLD_ROWS - 1}")
    stale = any_dock.workspace().load(plan)
    assert stale.status == "halted"
    assert stale.details.next_run
    assert len(any_dock.rows()) == OLD_ROWS


def test_the_database_adds_up_the_deleted_rows_exactly(any_dock):
    any_dock.job({"n": "integer", "x": "float"}, mode="replace")
    single = "real" if any_dock.kind == "postgresql" else "float"
    any_dock.sql(
        f"create table t(n bigint, x {single})",
        f"insert into t values ({2**63 - 1}, 0.1), ({2**63 - 1}, 0.2), (null, null)",
    )
    totals = any_dock.check("n,x\n1,1\n").details.previews[0].totals
    assert [total.before for total in totals] == [f"{2**64 - 2:,}", "0.3"]
