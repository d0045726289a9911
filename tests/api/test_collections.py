"""Collections: each person keeps to their part, the board follows the runs, and periods close."""

import datetime as dt
from decimal import Decimal

import pytest

from etl_core import Choices, Person, SheetdockError
from etl_core.api.page_edits import PageEdits
from etl_core.downloads.view import View
from etl_core.errors import AccessDenied, JobError, UsageError
from etl_core.tabular.periods import Period
from tests.dock import MONEY, faults, messages
from tests.downloads.conftest import edited, values

NOW = Period.holding(dt.datetime.now(dt.UTC).date(), "month").previous
BEFORE = NOW.previous
COLUMNS = {"region": "text", "month": "date", "item": "integer", "amount": MONEY}
PEOPLE = {"North": ["north@example.com", "both@*"], "South": ["group:south", "both@*"]}
KEY = ["region", "month", "item"]
REMOVING = {
    "replace": {},
    "delete-insert": {"merge_key": "month"},
    "upsert": {"key": KEY, "delete_missing": True},
    "scd2": {"key": KEY},
}


def collection(dock, mode="delete-insert", collect=None, top=None, **table):
    collect = {"period": "month", "part": "region", "people": PEOPLE, **(collect or {})}
    table = {**REMOVING.get(mode, {}), **table}
    dock.job(COLUMNS, {"collect": collect, **(top or {})}, create=True, mode=mode, **table)


def space(dock, who):
    return dock.workspace(who and Person(f"{who}@example.com", ("south",) * (who == "south")))


def file(*rows):
    lines = (f"{region},{period.last},{item},{amount}" for region, period, item, amount in rows)
    return "\n".join(["region,month,item,amount", *lines])


def hand_in(dock, who, *rows, **choices):
    workspace = space(dock, who)
    return workspace.load(workspace.check("job", dock.file(file(*rows)), Choices(**choices)))


def held(dock, mode=None):
    table = "t where valid_to is null" if mode == "scd2" else "t"
    return [(region, int(amount)) for region, amount in dock.rows(table, "region, amount")]


def without_id(report):
    """The whole report as text, but for its random id, which may hold any digits."""
    return str(report.to_json()).replace(report.run_id, "")


def board(dock, who=None, period=NOW):
    entries = space(dock, who).collections.board("job", str(period)).of(period)
    return [(entry.part, entry.label, entry.total) for entry in entries]


@pytest.mark.parametrize(
    "mode, who", list(zip(REMOVING, ["north", None, "both", "north"], strict=True))
)
def test_a_file_removes_only_rows_of_its_own_parts(any_dock, mode, who):
    collection(any_dock, mode)
    hand_in(any_dock, "south", ("South", NOW, 1, 777))
    hand_in(any_dock, "north", ("North", NOW, 1, 1), ("North", NOW, 2, 2))
    report = hand_in(any_dock, who, ("North", NOW, 1, 5))
    assert held(any_dock, mode) == [("North", 5), ("South", 777)]
    assert "777" not in without_id(report)
    assert board(any_dock) == [("North", "Loaded", 5), ("South", "Loaded", 777)]
    assert space(any_dock, who).undo(report).status == "undone"
    assert board(any_dock) == [("North", "Loaded", 3), ("South", "Loaded", 777)]


@pytest.mark.parametrize(
    "who, region, said",
    [
        ("south", "North", 'A2 (region): found "North", but you hand in only "South". Check'),
        ("north", "north", 'but you hand in only "North". Did you mean "North"?'),
        ("other", "North", "but no part is yours."),
    ],
)
def test_a_file_with_another_part_halts_whatever_is_chosen(dock, who, region, said):
    collection(dock, top={"access": {"load": ["*@example.com"]}})
    report = hand_in(dock, who, (region, NOW, 1, 1), force=True, parts=("North", "north"))
    assert (report.status, report.errors[0].code) == ("halted", "others_part")
    assert said in messages(report)
    assert [run.id for run in space(dock, who).history.runs()] == [report.run_id]


@pytest.mark.parametrize("mode", ["upsert", "delete-insert", "scd2", "replace", "append"])
def test_a_key_cannot_take_over_another_parts_row(two_docks, mode):
    collection(
        two_docks, mode, key=["item"], **{"merge_key": []} if mode == "delete-insert" else {}
    )
    hand_in(two_docks, "south", ("South", NOW, 1, 777))
    report = hand_in(two_docks, "north", ("North", NOW, 1, 5))
    assert (report.status, held(two_docks, mode)) == ("halted", [("South", 777)])
    assert "777" not in without_id(report) and "South" not in str(report.to_json())


def test_each_sees_only_their_own_runs(dock):
    collection(dock, "append")
    north = hand_in(dock, "north", ("North", NOW, 1, 1), ("North", NOW, 2, "x")).run_id
    by_both = hand_in(dock, "both", ("South", NOW, 1, 2)).run_id
    own = hand_in(dock, "south", ("South", NOW, 2, 3)).run_id
    south = space(dock, "south")
    history, downloads = south.history, south.downloads
    assert [run.id for run in history.runs(limit=1)] == [own]
    assert [run.id for run in space(dock, "both").history.runs()] == [own, by_both, north]
    every = dock.workspace().history.runs()
    assert (south.trends.people(), south.trends.failures(every)) == (["south@example.com"], [])
    assert [record["run_id"] for record in history.audit(every)] == [own]
    deeds = [history.report, history.original, history.events, south.undo, south.load]
    for deed in [*deeds, downloads.marked_up, downloads.errors_csv, south.fixing.sheets]:
        with pytest.raises(AccessDenied):
            deed(north)
    with pytest.raises(AccessDenied):
        hand_in(dock, "south", ("South", NOW, 1, 1), replace_run=north)
    assert board(dock, "south") == [("South", "Loaded", 5)]


def test_several_files_keep_to_the_parts_too(dock):
    collection(dock)
    files = [dock.write(f"{r}.csv", file((r, NOW, 1, 1))) for r in ("North", "South")]
    batches = space(dock, "north").batches
    batch = batches.load(batches.check("job", files))
    assert held(dock) == [("North", 1)]
    with pytest.raises(AccessDenied):
        space(dock, "south").batches.get(batch.id)


def test_each_sees_and_edits_only_their_own_rows(any_dock):
    collection(any_dock)
    hand_in(any_dock, None, ("North", NOW, 1, 1), ("North", NOW, 2, 2), ("South", NOW, 1, 777))
    north = space(any_dock, "north")
    page = north.tables.page("job", "t", view=View(sort="item"))
    assert (page.total, north.tables.page("job", "t", view=View(search="777")).total) == (2, 0)
    data = north.downloads.table("job")
    assert [row[0] for row in values(data)] == ["region", "North", "North"]
    assert (
        north.check("job", any_dock.file(edited(data, A2="South"))).errors[0].code == "others_part"
    )
    south = space(any_dock, "south").check("job", any_dock.file(edited(data, D2=9)))
    assert south.status == "halted"
    edits = north.tables.edited("job", page, PageEdits({0: {"amount": "9"}}, [], frozenset([1])))
    north.check_and_load("job", any_dock.file(edits))
    assert held(any_dock) == [("North", 9), ("South", 777)]
    assert board(any_dock) == [("North", "Loaded", 9), ("South", "Loaded", 777)]


def test_the_board_follows_approval_errors_and_what_is_due(dock):
    collection(dock, "append", {"due_days": 0}, {"access": {"approve": ["boss@example.com"]}})
    boss, north = space(dock, "boss"), space(dock, "north")
    assert board(dock, "boss") == [("North", "Overdue", None), ("South", "Overdue", None)]
    assert board(dock, period=NOW.next)[0] == ("North", "Missing", None)
    boss.approve(hand_in(dock, "north", ("North", BEFORE, 1, "10.50")))
    waiting = hand_in(dock, "north", ("North", NOW, 1, 20), ("North", NOW, 2, "x"))
    assert board(dock, "north") == [("North", "Waiting for approval", None)]
    assert north.collections.owed() == []
    boss.approve(waiting)
    (entry,) = north.collections.board("job").of(NOW)
    assert (entry.label, entry.person, entry.run_id) == (
        "Loaded with errors",
        "north@example.com",
        waiting.run_id,
    )
    assert (entry.total, entry.previous_total) == (20, Decimal("10.50"))
    (owed,) = space(dock, "south").collections.owed()
    assert [(e.period, e.part) for e in owed.owed] == [(BEFORE, "South"), (NOW, "South")]
    dock.workspace().collections.close("job", str(BEFORE))
    assert [entry.period for entry in boss.collections.board("job").owed] == [NOW]


def test_a_replace_shows_the_period_that_it_removed_as_missing(dock):
    collection(dock, "replace")
    hand_in(dock, "north", ("North", BEFORE, 1, 1))
    hand_in(dock, "north", ("North", NOW, 1, 2))
    assert board(dock, "north", BEFORE) == [("North", "Missing", None)]


@pytest.mark.parametrize("mode", REMOVING)
def test_nothing_touches_a_closed_period(any_dock, mode):
    collection(any_dock, mode)
    first = hand_in(any_dock, "north", ("North", BEFORE, 1, 1))
    north, owner = space(any_dock, "north"), any_dock.workspace()
    planned = north.check("job", any_dock.file(file(("North", BEFORE, 1, 2))))
    data = north.downloads.table("job")
    owner.collections.close("job", str(BEFORE))
    refused = [
        north.load(planned),
        north.check("job", any_dock.file(edited(data, D2=3))),
        north.check("job", any_dock.file(edited(data, B2=NOW.last))),
        hand_in(any_dock, None, ("South", BEFORE, 1, 4), force=True),
        owner.undo(first),
    ]
    assert [(r.status, "closed_period" in r.errors.codes) for r in refused] == [
        ("halted", True)
    ] * 5
    later = hand_in(any_dock, "north", ("North", NOW, 1, 5))
    assert held(any_dock, mode) == [("North", 1), ("North", 5)]
    owner.collections.reopen("job", str(BEFORE), "A late invoice")
    assert [owner.undo(run).status for run in (later, first)] == ["undone", "undone"]
    record = owner.collections.board("job").record
    assert [(c.action, c.reason) for c in record] == [
        ("closed", ""),
        ("reopened", "A late invoice"),
    ]


def test_another_job_on_the_table_keeps_out_of_a_closed_period(two_docks):
    dock = two_docks
    collection(dock, "upsert")
    dock.jobs({"columns": COLUMNS, "create": True}, name="append")
    dock.jobs({"columns": COLUMNS, "create": True, "table": "u"}, name="elsewhere")
    by_item = {"columns": {"item": "integer", "amount": MONEY}, "mode": "upsert", "key": ["item"]}
    dock.jobs(by_item, name="undated")
    first = dock.load(file(("North", BEFORE, 1, 1), ("North", NOW, 2, 2)), "append")
    dock.workspace().collections.close("job", str(BEFORE))
    refused = [
        dock.load(file(("South", BEFORE, 3, 3)), "append"),
        dock.load("item,amount\n1,9\n", "undated"),
        dock.workspace().undo(first),
    ]
    assert [report.errors.codes for report in refused] == [{"closed_period"}] * 3
    assert f"{BEFORE} of job is closed" in messages(refused[0])
    assert dock.load(file(("South", BEFORE, 3, 3)), "elsewhere").status == "succeeded"
    dock.load("item,amount\n2,9\n", "undated")
    assert held(dock) == [("North", 1), ("North", 9)]


def test_a_fault_in_the_collections_file_reopens_nothing_but_its_removal_does(dock):
    collection(dock)
    dock.jobs({"columns": COLUMNS}, name="other")
    hand_in(dock, "north", ("North", BEFORE, 1, 1))
    dock.workspace().collections.close("job", str(BEFORE))
    late, job = file(("South", BEFORE, 3, 3)), dock.write("jobs/job.yaml", "tables: [")
    assert dock.check(late, "other").errors.codes == {"closed_period"}
    job.unlink()
    assert dock.check(late, "other").status == "ready"


def test_a_closing_holds_under_any_name_for_its_database(any_dock):
    dock = any_dock
    same = dock.url.replace("127.0.0.1", "localhost").replace("/data/", "/data/../data/")
    assert same != dock.url
    dock.settings(f'same = "{same}"\nanother = "sqlite:///data/another.sqlite"')
    collection(dock)
    dock.workspace().collections.close("job", str(BEFORE))
    for name, status in [("same", "halted"), ("another", "ready")]:
        dock.jobs({"columns": COLUMNS, "create": True}, name=name, connection=name)
        assert dock.check(file(("South", BEFORE, 3, 3)), name).status == status


@pytest.mark.parametrize("mode", ["delete-insert", "upsert", "scd2"])
def test_a_file_stands_for_every_day_of_its_periods(any_dock, mode):
    collection(any_dock, mode, top={"max_shrink": 1}, merge_key="month")
    first = [
        f"North,{BEFORE.last},1,1",
        f"North,{NOW.first},2,2",
        f"North,{NOW.last},3,4",
        f"South,{NOW.last},4,8",
        f"North,{NOW.next.first},5,16",
    ]
    any_dock.load("\n".join(["region,month,item,amount", *first]))
    second = any_dock.load(f"region,month,item,amount\nNorth,{NOW.first.replace(day=10)},2,32")
    assert held(any_dock, mode) == [("North", 1), ("North", 16), ("North", 32), ("South", 8)]
    assert board(any_dock) == [("North", "Loaded", 32), ("South", "Loaded", 8)]
    any_dock.undo(second)
    assert sum(amount for _, amount in held(any_dock, mode)) == 31


@pytest.mark.parametrize("type", ["timestamp", "timestamptz"])
def test_every_day_is_found_in_a_column_of_times(two_docks, type):
    two_docks.sql(f"create table t (region text, month {type}, item int, amount decimal(12, 2))")
    collection(two_docks, top={"max_shrink": 1, "timezone": "Asia/Tokyo"})
    hand_in(two_docks, "north", ("North", BEFORE, 1, 1), ("North", NOW, 2, 2))
    two_docks.sql(f"insert into t values ('North', '{NOW.first.replace(day=9)} 09:30', 3, 8)")
    two_docks.load(f"region,month,item,amount\nNorth,{NOW.first},2,4")
    assert held(two_docks) == [("North", 1), ("North", 4)]


def test_a_stray_date_does_not_empty_its_period_unasked(dock):
    collection(dock)
    hand_in(dock, "north", *[("North", BEFORE, item, 1) for item in range(10)])
    rows = [("North", BEFORE, 0, 1), *[("North", NOW, item, 1) for item in range(30)]]
    assert f"shrink North {BEFORE} from 10 to 1 row" in messages(hand_in(dock, "north", *rows))
    assert hand_in(dock, "north", *rows, force=True).total("deleted") == 10


def test_a_stray_date_is_noticed_in_a_second_table(dock):
    table = {"create": True, "mode": "delete-insert", "merge_key": "month", "columns": COLUMNS}
    totals = {**table, "table": "u", "mode": "upsert", "key": KEY, "merge_key": []}
    dock.jobs(totals, table, collect={"period": "month", "part": "region"})
    hand_in(dock, None, *[("North", BEFORE, item, 1) for item in range(10)])
    rows = [("North", BEFORE, 0, 1), *[("North", NOW, item, 1) for item in range(30)]]
    assert messages(hand_in(dock, None, *rows)).startswith("In t, this load would shrink North")


def test_rows_that_move_to_another_period_are_no_loss(dock):
    collection(dock, "upsert", key=["region", "item"], merge_key="month")
    hand_in(dock, "north", *[("North", BEFORE, item, 1) for item in range(10)])
    moved = [("North", NOW if item > 2 else BEFORE, item, 1) for item in range(1, 10)]
    report = hand_in(dock, "north", *moved)
    assert (report.total("updated"), report.total("deleted")) == (7, 1)


def test_a_period_s_halt_counts_neither_lost_nor_moved_rows_as_left(dock):
    collection(dock, "upsert", key=["region", "item"], merge_key="month")
    hand_in(dock, "north", *[("North", BEFORE, item, 1) for item in range(10)])
    report = hand_in(dock, "north", ("North", BEFORE, 0, 1), ("North", NOW, 1, 1))
    assert f"shrink North {BEFORE} from 10 to 1 row" in messages(report)


def test_the_last_period_of_the_calendar_is_replaced_too(any_dock):
    collection(any_dock)
    for line in ("North,9999-12-31,1,1", "North,9999-12-01,1,2"):
        any_dock.load(f"region,month,item,amount\n{line}", force=True)
    assert held(any_dock) == [("North", 2)]


def test_a_closing_holds_from_another_of_the_servers_databases(maria_dock):
    dock, (server, _, name) = maria_dock, maria_dock.url.rpartition("/")
    dock.settings(f'other = "{server}/mysql"')
    collection(dock)
    hand_in(dock, "north", ("North", BEFORE, 1, 1))
    dock.workspace().collections.close("job", str(BEFORE))
    for table, status in [(f"{name}.t", "halted"), ("t", "ready")]:
        settings = {"table": table, "columns": COLUMNS, "create": True}
        dock.jobs(settings, name="other", connection="other")
        assert dock.check(file(("South", BEFORE, 3, 3)), "other").status == status


def test_a_closing_holds_while_its_own_connection_fails(pg_dock):
    dock = pg_dock
    collection(dock)
    dock.workspace().collections.close("job", str(BEFORE))
    broken = dock.url.replace("127.0.0.1", "localhost").replace("postgres@", "nobody@")
    dock.settings(f'other = "{dock.url}"', url=broken)
    dock.jobs({"columns": COLUMNS, "create": True}, name="other", connection="other")
    assert dock.check(file(("South", BEFORE, 3, 3)), "other").errors.codes == {"closed_period"}


@pytest.mark.parametrize(("period", "status"), [(BEFORE, "halted"), (NOW, "ready")])
def test_an_unsaved_job_is_tried_against_the_closed_periods(dock, period, status):
    collection(dock, "upsert")
    dock.jobs({"columns": COLUMNS, "create": True}, name="other")
    dock.workspace().collections.close("job", str(BEFORE))
    authoring, rows = dock.workspace().authoring, dock.file(file(("South", period, 3, 3)))
    assert authoring.trial(authoring.text("other"), "new", rows, "in.csv").status == status


def test_an_edit_clears_loaded_with_errors_only_by_adding_the_missing_rows(dock):
    collection(dock, "upsert", delete_missing=False)
    north = space(dock, "north")
    hand_in(dock, "north", ("North", NOW, 1, 1), ("North", NOW, 2, "x"))
    north.check_and_load("job", dock.file(edited(north.downloads.table("job"), D2=5)))
    assert board(dock, "north") == [("North", "Loaded with errors", 5)]
    added = edited(north.downloads.table("job"), A3="North", B3=NOW.last, C3=2, D3=2)
    north.check_and_load("job", dock.file(added))
    assert board(dock, "north") == [("North", "Loaded", 7)]


def test_a_run_in_a_closed_period_is_not_replaced_but_unchanged_rows_may_come_again(dock):
    collection(dock, "upsert")
    first = hand_in(dock, "north", ("North", BEFORE, 1, 1))
    dock.workspace().collections.close("job", str(BEFORE))
    replacing = hand_in(dock, "north", ("North", NOW, 1, 2), replace_run=first.run_id)
    assert replacing.errors[0].code == "closed_period"
    changing = hand_in(dock, "north", ("North", NOW, 1, 2), ("North", BEFORE, 1, 9))
    assert faults(changing) == [("B3", "LoadGuard")]
    assert (
        hand_in(dock, "north", ("North", BEFORE, 1, 1), ("North", NOW, 1, 2)).status == "succeeded"
    )


def test_only_an_owner_closes_and_only_once(dock):
    collection(dock)
    with pytest.raises(AccessDenied):
        space(dock, "north").collections.close("job", str(NOW))
    with pytest.raises(UsageError, match="is not closed"):
        dock.workspace().collections.reopen("job", str(NOW), "Why not")


def test_reopening_takes_a_reason(dock):
    collection(dock)
    collections = dock.workspace().collections
    collections.close("job", str(NOW))
    with pytest.raises(UsageError, match="Give a reason"):
        collections.reopen("job", str(NOW), " ")
    refused = dock.run("collection", "job", "--reopen")
    assert refused.returncode == 2 and "--reason" in refused.stderr
    assert collections.board("job").closed == [NOW]


def test_a_far_period_is_asked_about(dock):
    collection(dock)
    last_year = Period(NOW.first.replace(year=NOW.first.year - 1), "month")
    old, new = ("North", last_year, 1, 1), ("North", NOW, 1, 1)
    report = hand_in(dock, "north", old, new)
    assert report.details.forceable
    assert messages(report).startswith(f"This file has rows for {last_year}, but {NOW} is expected")
    assert hand_in(dock, "north", old, force=True).status == "succeeded"
    assert [hand_in(dock, "north", *rows).status for rows in ([old], [old, new])] == [
        "halted",
        "succeeded",
    ]


def test_a_plan_does_not_outlast_its_makers_part(dock):
    collection(dock)
    north = space(dock, "north")
    plan = north.check("job", dock.file(file(("North", NOW, 1, 1))))
    collection(dock, collect={"people": {"North": "new@example.com", "East": "north@example.com"}})
    with pytest.raises(SheetdockError):
        north.load(plan)


def test_the_command(dock):
    collection(dock, collect={"part": None, "people": {}, "every": "year"})
    run = hand_in(dock, None, ("North", Period(dt.date(2019, 3, 1), "month"), 1, 5), force=True)
    said = dock.run("collection", "job", "--period", "2019", "--close", "--json").json
    assert (said["period"], said["closed"]) == ("2019", True)
    assert [(p["part"], p["status"], p["run_id"], p["total"]) for p in said["parts"]] == [
        (None, "loaded", run.run_id, "5.00")
    ]
    shown = dock.run(
        "collection", "job", "--period", "2019", "--reopen", "--reason", "Audit"
    ).stdout
    assert shown.startswith("job, 2019: 1 of 1 loaded.") and shown.endswith(": Audit\n")
    wrong = dock.run("collection", "job", "--period", "March")
    assert (wrong.returncode, wrong.stderr) == (
        2,
        '"March" is not a year. Write one such as 2026.\n',
    )


@pytest.mark.parametrize(
    "label, every, first, last",
    [
        ("2026-W01", "week", "2025-12-29", "2026-01-04"),
        ("2024-02", "month", "2024-02-01", "2024-02-29"),
        ("2026-Q4", "quarter", "2026-10-01", "2026-12-31"),
        ("9999", "year", "9999-01-01", "9999-12-31"),
    ],
)
def test_periods(label, every, first, last):
    period = Period.parse(label, every)
    assert (str(period), str(period.first), str(period.last)) == (label, first, last)
    assert Period.parse(last, every) == period == period.previous.next


@pytest.mark.parametrize(
    "collect, message",
    [
        ({"period": "mnoth"}, 'period: t has no column "mnoth". Did you mean "month"'),
        ({"period": "item"}, '"item" must have the type date'),
        ({"part": None}, "people needs a part"),
        ({"part": "item"}, '"North" is not a whole number'),
    ],
)
def test_a_collection_that_cannot_work_is_refused(dock, collect, message):
    collection(dock, collect=collect)
    with pytest.raises(JobError, match=message):
        dock.workspace().job("job")


def test_a_job_names_no_other_part_to_one_who_hands_in(dock):
    notify = [{"on": "overdue", "to": "south@example.com"}]
    collection(dock, top={"access": {"load": ["group:south"]}, "notify": notify})
    north, run_id = space(dock, "north"), hand_in(dock, "north", ("North", NOW, 1, 1)).run_id
    seen = north.job("job"), north.jobs(), north.history.job(run_id), north.collections.board("job")
    assert "south" not in repr(seen).lower()
    assert list(north.job("job").collect.people) == ["North"]
    with pytest.raises(AccessDenied, match="names every part"):
        north.history.job_text(run_id)
    assert "South" in space(dock, None).history.job_text(run_id)
