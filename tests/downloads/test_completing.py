"""A corrected download completes its run's file: in any order, each row is in the table once."""

import io
import random
import shutil
import subprocess

import pytest

from etl_core import Fix, Person
from etl_core.api.faults import Faults
from tests.dock import counts, faults, messages
from tests.downloads.conftest import edited, opened

COLUMNS = {"id": "integer", "n": "integer"}
FILE = "id,n\n1,10\n2,two\n3,30\n"
WHOLE = [(1, 10), (2, 20), (3, 30)]
KINDS = ["rejected_rows", "marked_up"]


def corrected(dock, run, kind="rejected_rows", reverse=False, **mended):
    """Download, type over the cells that hold these words, and perhaps sort."""
    book = opened(getattr(dock.workspace().downloads, kind)(run.run_id))
    sheet, stream = book.worksheets[0], io.BytesIO()
    rows = [[(mended or {"two": 20}).get(value, value) for value in row] for row in sheet.values]
    for number, row in enumerate(rows[:0:-1] if reverse else rows[1:], 2):
        for column, value in enumerate(row, 1):
            sheet.cell(number, column).value = value
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def job(dock):
    dock.job(COLUMNS, create=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("state", ["unconfirmed", "before", "after", "undone"])
def test_the_state_at_the_upload_counts(dock, job, kind, state):
    plan = dock.load(FILE) if state in ("before", "undone") else dock.check(FILE)
    data = corrected(dock, plan, kind, reverse=True)
    if state == "after":
        dock.workspace().load(plan)
    if state == "undone":
        dock.undo(plan)
    report = dock.load(data)
    expected = {"read": 3, "inserted": 3}
    if state in ("before", "after"):
        skipped = {"read": 3, "skipped": 2} if kind == "marked_up" else {}
        expected = {"read": 1, "inserted": 1, **skipped}
    assert (counts(report), dock.rows()) == (expected, WHOLE)
    assert f"completes run {plan.run_id[:8]} (in.csv)" in report.details.completes
    assert (dock.load(data).status, dock.rows()) == ("succeeded", WHOLE)


@pytest.mark.parametrize(
    "mode",
    [{"key": ["id"]}, {"mode": "upsert", "key": ["id"]}, {"mode": "insert-only", "key": ["id"]}],
)
def test_both_kinds_of_download_of_a_workbook(dock, mode):
    dock.job(COLUMNS, create=True, **mode)
    plan = dock.check([["id", "n"], [1, 10], [2, "two"], [3, 30]])
    for data in [corrected(dock, plan, kind) for kind in KINDS]:
        assert (dock.load(data).status, dock.rows()) == ("succeeded", WHOLE)


def test_the_original_plan_does_not_load_after_its_copy(two_docks):
    dock = two_docks
    dock.job(COLUMNS, create=True)
    plan = dock.check(FILE)
    dock.load(corrected(dock, plan))
    assert "A corrected copy of this file has been loaded" in messages(dock.workspace().load(plan))
    assert dock.rows() == WHOLE


def test_a_copy_is_planned_again_if_the_original_loads_first(dock, job):
    original = dock.check(FILE)
    copy = dock.check(corrected(dock, original))
    dock.workspace().load(original)
    stale = dock.workspace().load(copy)
    dock.workspace().load(dock.workspace().history.report(stale.details.next_run))
    assert dock.rows() == WHOLE


def test_a_run_that_waits_for_approval(dock):
    dock.job(COLUMNS, {"access": {"load": ["*"], "approve": ["boss"]}}, create=True)
    boss = dock.workspace(Person("boss"))
    original = dock.load(FILE)
    copy = dock.load(corrected(dock, original))
    assert [boss.approve(run).status for run in (copy, original)] == ["succeeded", "halted"]
    assert dock.rows() == WHOLE


def test_two_people_mend_one_row_in_two_ways(two_docks):
    dock = two_docks
    dock.job(COLUMNS, create=True)
    run = dock.load(FILE)
    dock.load(corrected(dock, run))
    second = dock.load(corrected(dock, run, two=22))
    assert (second.errors.codes, dock.rows()) == ({"loaded_already"}, WHOLE)


def test_a_row_that_was_mended_on_the_page_since(dock, job):
    plan = dock.check("id,n\n1,10\n2,two\n3,three\n")
    data, workspace = corrected(dock, plan, three=30), dock.workspace()
    choices = workspace.history.run(plan.run_id).choices
    fixes = (Fix(row=3, column="B", value="20"),)
    workspace.load(workspace.recheck(plan.run_id, choices.model_copy(update={"fixes": fixes})))
    assert (dock.load(data).status, dock.rows()) == ("succeeded", WHOLE)


@pytest.mark.parametrize("key", [{}, {"key": ["id"]}])
def test_a_change_to_a_loaded_row_needs_the_load_replaced(dock, key):
    dock.job(COLUMNS, create=True, **key)
    run = dock.load(FILE)
    data = edited(corrected(dock, run, "marked_up", reverse=True), B4=11)
    plan = dock.check(data)
    assert faults(plan) == [("4", "RuleViolation")]
    assert f"--replace-run {run.run_id}" in messages(plan)
    dock.load(data, replace_run=run.run_id)
    assert dock.rows() == [(1, 11), (2, 20), (3, 30)]


def test_an_upsert_applies_the_changes_and_reverts_nobody(dock):
    dock.job(COLUMNS, create=True, mode="upsert", key=["id"])
    data = corrected(dock, dock.load(FILE), "marked_up")
    dock.load("id,n\n3,33\n")
    assert dock.check(edited(data, A2=7)).errors.codes == {"loaded_already"}
    dock.load(edited(data, B2=11))
    assert dock.rows() == [(1, 11), (2, 20), (3, 33)]


def test_a_row_that_equals_a_loaded_one_is_no_repeat(dock, job):
    run = dock.load("id,n\n1,20\n1,two\n")
    assert dock.load(corrected(dock, run)).status == "succeeded"
    assert dock.rows() == [(1, 20), (1, 20)]


@pytest.mark.parametrize("kind", KINDS)
def test_next_months_rows_in_the_workbook_raise_a_question(dock, job, kind):
    data = edited(corrected(dock, dock.check(FILE), kind), A2=7, B2=7, A3=8, B3=8, A4=9, B4=9)
    assert [question.setting for question in dock.check(data).details.questions] == ["completes"]
    dock.load(data, answers={"completes": "no"})
    assert dock.rows() == [(7, 7), (8, 8), (9, 9)]


def test_rows_that_are_pasted_back_in_are_not_doubled(dock, job):
    dock.load(edited(corrected(dock, dock.check(FILE)), A3=1, B3=10, A4=4, B4=40))
    assert dock.rows() == [*WHOLE, (4, 40)]


def test_a_stamp_of_another_job_brings_no_rows(dock, job):
    dock.jobs({"table": "u", "columns": COLUMNS, "create": True}, name="other")
    report = dock.load(corrected(dock, dock.check(FILE)), "other")
    assert "a file of its own" in messages(report.notices)
    assert dock.rows("u") == [(2, 20)]


def test_an_expired_original_is_named(dock, job):
    data = corrected(dock, dock.check(FILE))
    shutil.rmtree(dock.root / "data/uploads")
    assert "whose file is not kept any more" in messages(dock.load(data))


def test_a_run_that_another_file_has_replaced(dock, job):
    run = dock.load(FILE)
    data = corrected(dock, run)
    dock.load("id,n\n1,10\n2,20\n3,30\n", replace_run=run.run_id)
    assert (dock.load(data).errors.codes, dock.rows()) == ({"outdated_copy"}, WHOLE)


def test_a_row_left_behind_that_is_refused_by_now_is_reported(dock):
    dock.job(COLUMNS, create=True, key=["id"])
    plan = dock.check(FILE)
    data = corrected(dock, plan)
    dock.load("id,n\n3,33\n")
    report = dock.load(data)
    assert counts(report) == {"read": 3, "rejected": 1, "inserted": 2}
    assert messages(report).startswith(f"Run {plan.run_id[:8]}!A4")
    assert dock.workspace().fixing.faults(report.run_id) == Faults()


@pytest.mark.parametrize("confirmed", [False, True])
def test_sums_are_made_of_the_whole_file(dock, confirmed):
    dock.job(COLUMNS, create=True, steps=[{"cube": {"dimensions": ["id"], "measures": ["n"]}}])
    run = (dock.load if confirmed else dock.check)("id,n\n1,4\n1,6\n2,0\n2,two\n3,30\n")
    report = dock.load(corrected(dock, run))
    assert counts(report) == {"read": 5, "inserted": 1 if confirmed else 3}
    assert dock.rows() == WHOLE
    changed = edited(corrected(dock, run, "marked_up"), B3=7)
    assert dock.check(changed).errors.codes == {"loaded_already"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("confirmed", [False, True])
@pytest.mark.parametrize(
    ("name", "cells"),
    [("budget", [1, 2]), ("purchases", ["Wrenlow planter", 12])],
)
def test_grids_and_orders_with_their_lines(sample, name, cells, confirmed, kind):
    plan = sample.check(name, sample.samples(name)[1].path)
    book, stream = (
        opened(getattr(sample.downloads, kind)(plan.run_id), data_only=True),
        io.BytesIO(),
    )
    wrong = {error.received for error in plan.errors if error.code != "missing_parent"}
    bad = [c for s in book.worksheets for r in s for c in r if c.comment]
    bad = [cell for cell in bad if name == "budget" or str(cell.value) in wrong]
    for cell, value in zip(bad, cells, strict=True):
        cell.value = value
    book.save(stream)
    if confirmed:
        sample.load(plan)
    report = sample.load(sample.check(name, io.BytesIO(stream.getvalue())))
    missing = [table.rejected + (0 if confirmed else table.inserted) for table in plan.tables]
    assert (faults(report), [table.inserted for table in report.tables]) == ([], missing)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_stamp_survives_libreoffice(dock, job):
    path = dock.write("copy.xlsx", corrected(dock, dock.check(FILE)))
    profile = f"-env:UserInstallation={(dock.root / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", dock.root / "saved", path]
    subprocess.run(["soffice", profile, *convert], check=True, capture_output=True, timeout=120)
    dock.load(dock.root / "saved/copy.xlsx")
    assert dock.rows() == WHOLE


@pytest.mark.parametrize("seed", range(4))
def test_chains_of_corrections_in_any_order(dock, seed):
    chance, words = random.Random(seed), {"a": 1, "b": 1, "c": 3}
    dock.job(COLUMNS, create=True)
    whole = [(1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (3, 3)]
    runs = [dock.check("id,n\n1,1\n1,a\n2,2\n1,b\n2,2\n3,c\n")]
    loaded = []
    for _ in range(9):
        run, deed = chance.choice(runs), chance.random()
        if deed < 0.45:
            kind = chance.choice(KINDS) if run.total("rejected") else "marked_up"
            mended = dict(chance.sample(sorted(words.items()), 1))
            runs.append(dock.check(corrected(dock, run, kind, chance.random() < 0.5, **mended)))
        elif deed < 0.85:
            report = dock.workspace().load(run)
            loaded += [report] if report.total("inserted") else []
        elif loaded:
            dock.undo(loaded.pop())
    last = dock.load(corrected(dock, chance.choice(runs[:1]), chance.choice(KINDS), **words))
    assert (faults(last), dock.rows()) == ([], whole)


@pytest.mark.parametrize("loaded", [False, True])
def test_a_correction_among_several_files_completes_its_run(two_docks, loaded):
    (dock := two_docks).job(COLUMNS, create=True)
    run = dock.load(FILE) if loaded else dock.check(FILE)
    files = [dock.write("a.csv", "id,n\n4,40\n"), dock.write("b.xlsx", corrected(dock, run))]
    batches = dock.workspace().batches
    assert batches.load(batches.check("job", files)).verdict == "2 files: 2 loaded."
    assert dock.rows() == [*WHOLE, (4, 40)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_correction_of_a_replacing_file_does_not_go_in_beside_that_load(dock, job, kind):
    earlier = dock.load("id,n\n7,70\n8,80\n")
    data = corrected(dock, dock.check(FILE, replace_run=earlier.run_id), kind)
    halted = dock.load(data)
    assert (halted.status, halted.details.forceable) == ("halted", True)
    (named,) = (found.runs for found in halted.details.loaded_before)
    assert named == (earlier.run_id,)
    dock.load(data, replace_run=named)
    assert (dock.load(data).status, dock.rows()) == ("succeeded", WHOLE)


def test_the_verdict_blames_the_guard_and_not_a_row_that_could_be_left_out(dock, job):
    dock.load(FILE)
    assert dock.check(FILE).verdict.endswith("because a safety check stopped the load.")
