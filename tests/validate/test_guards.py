import pytest

from etl_core import Choices
from tests.dock import counts, faults, messages

COLUMNS = {"id": "integer", "v": "text"}
GUARD = [("", "LoadGuard")]


def numbered(count, value="a"):
    return "id,v\n" + "".join(f"{n},{value}\n" for n in range(count))


@pytest.mark.parametrize(
    "mode",
    [
        {"mode": "replace"},
        {"mode": "delete-insert"},
        {"mode": "scd2"},
        {"mode": "upsert", "delete_missing": True},
    ],
)
def test_a_bad_row_halts_a_mode_that_removes_rows(dock, mode):
    dock.job(COLUMNS, create=True, key=["id"], **mode)
    report = dock.load("id,v\n1,a\ntwo,b\n", force=True)
    assert (report.status, "old version" in messages(report.notices)) == ("halted", True)


def test_the_same_rows_are_not_appended_twice_from_any_file(any_dock):
    any_dock.job(COLUMNS | {"file": {"type": "text", "from": "file_name"}}, create=True)
    first = any_dock.load("id,v\n1,a\n2,b\n")
    resaved = [["v", "id"], ["b", 2], ["c", 3], ["a", 1]]
    halted = any_dock.load(resaved)
    assert (faults(halted), halted.details.repeats, halted.details.forceable) == (
        GUARD,
        first.run_id,
        True,
    )
    few = any_dock.check("id,v\n1,a\n8,x\n")
    assert (few.status, faults(few.notices)) == ("ready", GUARD)
    forced = any_dock.load(resaved, force=True, reason="Really twice")
    assert (len(any_dock.rows()), "Really twice" in messages(forced.notices)) == (5, True)


def test_undone_and_vanished_rows_are_no_repeats(dock):
    dock.job(COLUMNS, create=True)
    dock.load(numbered(1, "other"))
    dock.undo(dock.load(numbered(2)))
    assert dock.load(numbered(2)).status == "succeeded"
    dock.sql("delete from t")
    dock.load(numbered(1, "other"))
    assert dock.load(numbered(2)).status == "succeeded"


def test_only_new_counts_equal_rows_one_by_one(dock):
    dock.job(COLUMNS, create=True)
    dock.load("id,v\n1,a\n1,a\nx,b\n")
    report = dock.load("id,v\n1,a\n1,a\n2,b\n1,a\n", only_new=True)
    assert counts(report) == {"read": 4, "skipped": 2, "inserted": 2}
    dock.load("id,v\n1,a\n1,a\n2,b\n1,a\n3,c\n", only_new=True)
    assert dock.rows() == [(1, "a")] * 3 + [(2, "b"), (3, "c")]


def test_replacing_a_run_is_one_plan_and_is_undone_as_one(any_dock):
    any_dock.job(COLUMNS, create=True)
    history = any_dock.workspace().history
    any_dock.load("id,v\n9,z\n")
    first = any_dock.load("id,v\n1,a\n2,typo\n")
    before, file = any_dock.rows(), "id,v\n1,a\n2,b\n3,c\n"
    plan = any_dock.check(file, replace_run=first.run_id)
    assert (counts(plan), any_dock.rows()) == ({"read": 3, "inserted": 3, "deleted": 2}, before)
    second = any_dock.workspace().load(plan)
    assert (history.run(first.run_id).status, any_dock.rows()) == (
        "undone",
        [(1, "a"), (2, "b"), (3, "c"), (9, "z")],
    )
    assert faults(any_dock.load(file, replace_run=first.run_id)) == GUARD
    assert (any_dock.undo(second).errors, any_dock.rows()) == ([], before)
    assert (any_dock.undo(first).errors, any_dock.rows()) == ([], [(9, "z")])


def test_a_replacement_that_halts_leaves_the_first_run_standing(any_dock):
    any_dock.job(COLUMNS, create=True)
    first = any_dock.load(numbered(2))
    choices = Choices(replace_run=first.run_id)
    assert (
        any_dock.workspace().check_and_load("job", any_dock.file("id,v\nx,a\n"), choices).status
        == "halted"
    )
    assert (len(any_dock.rows()), any_dock.workspace().history.run(first.run_id).status) == (
        2,
        "succeeded",
    )


@pytest.mark.parametrize(
    "before, after, top, halts",
    [
        (21, 10, {}, True),
        (22, 11, {}, False),
        (20, 1, {}, False),
        (30, 26, {"max_shrink": 0.1}, True),
        (30, 29, {"max_shrink": 0}, True),
    ],
)
def test_shrinking(dock, before, after, top, halts):
    dock.job(COLUMNS, top, create=True, mode="replace")
    dock.load(numbered(before))
    assert faults(dock.check(numbered(after))) == GUARD * halts
    assert (dock.load(numbered(after), force=True).status, len(dock.rows())) == ("succeeded", after)


def test_shrinking_is_measured_within_the_file_s_period(any_dock):
    any_dock.job(COLUMNS, create=True, mode="delete-insert", merge_key=["v"])
    for month in ("jan", "feb", "mar"):
        any_dock.load(numbered(30, month))
    assert "from 30 to 5 rows" in messages(any_dock.load(numbered(5, "feb")))


def test_rows_outside_the_scope_make_up_for_none_within_it(any_dock):
    any_dock.job(COLUMNS, create=True, mode="replace", destination_scope="{table}.v = 'north'")
    any_dock.load(numbered(30, "north"))
    assert "from 30 to 0 rows" in messages(any_dock.load(numbered(30, "south")))
    assert any_dock.load(numbered(20, "north")).status == "succeeded"


def test_an_empty_sheet_does_not_empty_its_table_unasked(dock):
    dock.jobs(
        *(
            {"table": name, "sheet": name, "create": True, "mode": "replace", "columns": COLUMNS}
            for name in "ab"
        )
    )
    dock.load({name: [["id", "v"], [1, "x"]] for name in "ab"})
    assert faults(dock.load({"a": [["id", "v"], [1, "x"]], "b": [["id", "v"]]})) == GUARD


def test_a_run_of_another_table_is_not_replaced(dock):
    dock.job({"id": "integer"}, table="other", create=True)
    first = dock.load("id\n1\n")
    dock.job({"id": "integer"}, create=True)
    assert dock.load("id\n1\n", replace_run=first.run_id).status == "halted"
    assert dock.rows("other") == [(1,)]
