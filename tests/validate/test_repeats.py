import pytest

from etl_core import Choices
from tests.dock import counts, faults, messages

SPEND = {"day": "date", "who": "text", "amount": "integer"}
GUARD = [("", "LoadGuard")]


def spend(days, extra=0, month=3):
    lines = (f"2026-{month:02}-{day:02},P{day},{day + extra}\n" for day in days)
    return "day,who,amount\n" + "".join(lines)


def offered(report):
    return [run for found in report.details.loaded_before for run in found.runs]


@pytest.mark.parametrize("key", [{}, {"key": ["day", "who"]}])
def test_a_file_that_went_in_as_two_runs_is_replaced_and_undone_as_one(any_dock, key):
    any_dock.job(SPEND, create=True, **key)
    any_dock.load(spend([1, 2], month=2))
    runs = [any_dock.load(spend(days)).run_id for days in (range(1, 9), [9, 10])]
    before, corrected = any_dock.rows(), spend(range(1, 11), 100)
    assert offered(any_dock.check(corrected)) == runs
    half = any_dock.load(corrected, replace_run=runs[0])
    assert (half.status, offered(half), any_dock.rows()) == ("halted", runs[1:], before)

    plan = any_dock.check(corrected, replace_run=tuple(runs))
    (shown,) = plan.details.previews
    assert counts(plan) == {"read": 10, "inserted": 10, "deleted": 10}
    assert [(total.before, total.after) for total in shown.totals] == [("55", "1,055")]
    assert (len(shown.deleted), ("2026-03-09", "P9", "9") in shown.deleted) == (10, True)
    assert "lacks" not in messages(plan.notices)
    done, history = any_dock.workspace().load(plan), any_dock.workspace().history
    assert [row[2] for row in any_dock.rows()] == [1, 2, *range(101, 111)]
    assert [history.run(run).status for run in runs] == ["undone"] * 2
    assert (any_dock.undo(done).errors, any_dock.rows()) == ([], before)
    assert [history.run(run).status for run in runs] == ["succeeded"] * 2


def test_one_run_that_cannot_be_undone_leaves_all_standing(dock):
    dock.job(SPEND, create=True)
    runs = tuple(dock.load(spend(days)).run_id for days in ([1, 2], [3, 4]))
    dock.sql("update t set amount = 0 where who = 'P1'")
    before = dock.rows()
    assert (dock.load(spend(range(1, 5)), replace_run=runs).status, dock.rows()) == (
        "halted",
        before,
    )


def test_a_replacement_meets_the_guards_of_a_mode_that_removes_rows(dock):
    dock.job(SPEND, create=True)
    first = dock.load(spend(range(1, 31))).run_id
    assert "from 30 to 5 rows" in messages(dock.check(spend(range(1, 6)), replace_run=first))
    bad = dock.load(spend(range(1, 30)) + "2026-03-30,P30,x\n", replace_run=first, force=True)
    assert (bad.status, "old version" in messages(bad.notices)) == ("halted", True)
    short = dock.check(spend(range(1, 30), 1), replace_run=first)
    assert "lacks 1 row of the 30" in messages(short.notices)
    assert short.details.previews[0].deleted[0] == ("2026-03-30", "P30", "30")


def test_a_correction_of_an_overlapping_statement_skips_what_the_other_run_loaded(dock):
    dock.job(SPEND, create=True)
    dock.load(spend(range(1, 16)))
    second = dock.load(spend(range(11, 26)), only_new=True)
    corrected = spend(range(11, 26)).replace("P25,25", "P25,0")
    assert faults(dock.check(corrected, replace_run=second.run_id)) == GUARD
    dock.load(corrected, replace_run=second.run_id, only_new=True)
    assert [row[2] for row in dock.rows()] == [*range(1, 25), 0]


def test_of_months_with_the_same_undated_rows_only_the_last_is_offered(dock):
    dock.job({"who": "text"}, create=True)
    runs = [dock.load("who\na\nb\n", force=True).run_id for _ in range(3)]
    assert offered(dock.check("who\na\nb\nc\n")) == runs[-1:]


@pytest.mark.parametrize(
    "file, on_repeats, kind, rows",
    [
        (spend(range(1, 16), 100), "halt", "correction", 15),
        (spend(range(1, 16), 100), "skip", "correction", 15),
        (spend(range(1, 16), 100), "load", None, 30),
        (spend(range(1, 21)).replace("P7,7", "P7,70"), "skip", "correction", 15),
        (spend(range(11, 26)).replace("P11,11", "P11,0"), "skip", "correction", 15),
        (spend(range(13, 26)), "halt", "overlap", 15),
        (spend(range(13, 26)), "skip", None, 25),
        (spend(range(13, 26)), "load", None, 28),
        (spend(range(14, 26)), "halt", None, 27),
        (spend(range(14, 26)), "skip", None, 25),
        (spend([1, 20, 2, 21, 3, 22, 23]), "halt", None, 22),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_what_a_job_does_with_rows_loaded_before(dock, file, on_repeats, kind, rows):
    dock.job(SPEND, {"on_repeats": on_repeats}, create=True)
    dock.load(spend(range(1, 16)))
    (found,) = dock.load(file).details.loaded_before
    assert (found.kind, len(dock.rows())) == (kind, rows)


FARES = "day,who,amount\n" + "2026-03-31,bus,2\n" * 4
FIXED = "who,amount\nrent,9\ngas,2\npower,3\n"
UNDATED = {"who": "text", "amount": "integer"}


@pytest.mark.parametrize(
    "columns, on_repeats, first, second",
    [
        (SPEND, "halt", spend(range(1, 11)), spend(range(1, 11), month=4)),
        (SPEND, "halt", FARES, FARES + spend(range(1, 6), month=4).partition("\n")[2]),
        (SPEND, "halt", FARES, FARES.replace(",2\n", ",3\n")),
        (SPEND, "halt", spend([1]), spend([1], 5)),
        (SPEND, "halt", "day,who,amount\n,a,1\n,b,2\n", "day,who,amount\n,a,3\n,b,4\n"),
        (UNDATED, "halt", FIXED, "who,amount\nrent,10\ngas,3\npower,4\n"),
        (UNDATED, "halt", FIXED, FIXED + "a,1\nb,1\nc,1\n"),
        (UNDATED, "skip", FIXED, FIXED + "a,1\nb,1\nc,1\n"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_an_ordinary_next_file_loads_whole(dock, columns, on_repeats, first, second):
    dock.job(columns, {"on_repeats": on_repeats}, create=True)
    dock.load(first)
    assert counts(dock.load(second))["inserted"] == second.count("\n") - 1


def test_a_correction_is_found_whatever_the_other_columns_hold(dock):
    others = {"ok": "boolean", "at": "time", "took": "duration", "id": "uuid", "note": "text"}
    dock.job(SPEND | others, create=True)
    rest = "yes,13:30,1:30:00,123e4567-e89b-12d3-a456-426614174000,"

    def file(amount, names):
        lines = (f"2026-03-01,{name},{amount},{rest}\n" for name in names)
        return f"day,who,amount,{','.join(others)}\n" + "".join(lines)

    assert dock.load(file(1, ["ab", "é", "c"])).status == "succeeded"
    assert faults(dock.check(file(2, ["x", "é", "ab"]))) == GUARD
    assert dock.check(file(2, ["ba", "e", "cc"])).status == "ready"


def test_a_batch_s_plan_sees_a_correction_of_its_own_earlier_file(dock):
    dock.job(SPEND, create=True)
    files = [dock.write(f"{n}.csv", spend(range(1, 6), n)) for n in (0, 1)]
    batch = dock.workspace().batches.check("job", files)
    assert [item.status for item in batch.items] == ["ready", "halted"]


def test_a_plan_is_void_once_other_rows_would_be_skipped(dock):
    dock.job({"day": "datetime", "who": "text", "amount": "integer"}, create=True)
    dock.load(spend([9]))
    first = dock.load(spend([1]))
    plan = dock.workspace().check("job", dock.file(spend([1, 2])), Choices(only_new=True))
    dock.undo(first)
    dock.load(spend([2]))
    assert dock.workspace().load(plan).errors.codes == {"stale_plan"}
