import datetime as dt

from tests.dock import counts, faults, messages

COLUMNS = {"id": "integer", "v": "text"}
SCD2 = {"mode": "scd2", "key": ["id"], "create": True}


def versions(dock, end="valid_to is null"):
    return dock.sql(f"select id, v, {end} from t order by id, valid_from")


def test_versions_are_closed_opened_and_undone(any_dock):
    any_dock.job(COLUMNS, **SCD2)
    any_dock.load("id,v\n1,a\n2,b\n3,c\n")
    before, file = any_dock.rows(), "id,v\n1,a\n2,B\n4,d\n"
    report = any_dock.load(file)
    assert counts(report) == {"read": 3, "inserted": 1, "updated": 1, "unchanged": 1, "deleted": 1}
    assert versions(any_dock) == [
        (1, "a", True),
        (2, "b", False),
        (2, "B", True),
        (3, "c", False),
        (4, "d", True),
    ]
    assert any_dock.sql(
        "select count(*) from t a join t b on a.id = b.id and a.valid_to = b.valid_from"
    ) == [(1,)]
    assert counts(any_dock.load(file)) == {"read": 3, "unchanged": 3}
    assert (any_dock.undo(report).errors, any_dock.rows()) == ([], before)


def test_undo_never_opens_a_second_version(any_dock):
    any_dock.job(COLUMNS, **SCD2)
    _, closing, _ = (any_dock.load(f"id,v\n1,a\n{more}") for more in ("2,b", "", "2,c"))
    assert "id = 2 cannot come back" in messages(any_dock.undo(closing))


def test_identical_rows_never_become_two_open_versions(dock):
    dock.job(COLUMNS, **SCD2)
    assert dock.load("id,v\n1,a\n1,a\n").status == "halted"


def test_boundary_and_open_end_in_the_job_s_time_zone(any_dock):
    def job(day):
        moments = {
            "boundary": dt.datetime(2024, 1, day, 12, tzinfo=dt.UTC),
            "active_until": dt.datetime(9999, 12, 31),
        }
        any_dock.job(COLUMNS, {"timezone": "Europe/Berlin"}, **moments, **SCD2)

    for day, value in [(1, "a"), (3, "b")]:
        job(day)
        any_dock.load(f"id,v\n1,{value}\n")
    assert [tuple(map(str, row[2:])) for row in any_dock.rows()] == [
        ("2024-01-01 13:00:00", "2024-01-03 13:00:00"),
        ("2024-01-03 13:00:00", "9999-12-31 00:00:00"),
    ]
    job(2)
    assert faults(any_dock.load("id,v\n1,c\n")) == [("", "LoadGuard")]


def test_loads_within_one_tick_of_the_column_stay_in_order(pg_dock):
    pg_dock.sql(
        "create table t(sk serial, id int, v text, valid_from timestamptz(0), "
        "valid_to timestamptz(0), primary key (id, valid_from))",
        "create unique index on t(id) where valid_to is null",
    )
    pg_dock.job(COLUMNS, **SCD2)
    reports = [pg_dock.load(f"id,v\n1,{value}\n") for value in "abc"]
    assert versions(pg_dock) == [(1, "a", False), (1, "b", False), (1, "c", True)]
    assert (pg_dock.undo(reports[2]).errors, versions(pg_dock)) == (
        [],
        [(1, "a", False), (1, "b", True)],
    )


def test_a_missing_optional_column_is_carried_forward(any_dock):
    any_dock.job(COLUMNS | {"n": {"type": "integer", "optional": True}}, **SCD2)
    any_dock.load("id,v,n\n1,a,7\n")
    any_dock.load("id,v\n1,b\n2,c\n")
    assert any_dock.rows(columns="id, v, n") == [(1, "a", 7), (1, "b", 7), (2, "c", None)]


def test_only_the_file_s_branches_are_closed(two_docks):
    two_docks.job(COLUMNS, merge_key=["v"], **SCD2)
    two_docks.load("id,v\n1,north\n2,north\n3,south\n")
    two_docks.load("id,v\n1,north\n")
    assert versions(two_docks) == [(1, "north", True), (2, "north", False), (3, "south", True)]


def test_a_table_with_one_row_for_each_key_cannot_keep_history(dock):
    dock.sql("create table t(id int primary key, v text, valid_from date, valid_to date)")
    dock.job(COLUMNS, **SCD2)
    assert faults(dock.load("id,v\n1,a\n")) == [("id", "TargetMismatch")]
