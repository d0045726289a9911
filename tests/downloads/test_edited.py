"""Downloads of a table that are edited and uploaded: just the edits are loaded."""

import io
import os
import random
import shutil
import subprocess
from decimal import Decimal

import pytest

from etl_core import Person
from etl_core.api.tables import contents_of
from etl_core.downloads.edited import edited_workbook
from etl_core.runs import retention
from tests.dock import MONEY, counts, faults, messages
from tests.downloads.conftest import TRICKY, edited, opened
from tests.downloads.test_filling import EVERY_TYPE, EVERY_VALUE

PAIR = {"id": "integer", "v": "text"}
TRIPLE = {**PAIR, "w": "text"}
UPSERT = {"mode": "upsert", "key": ["id"]}
REMOVING = {
    "upsert": {**UPSERT, "delete_missing": True},
    "replace": {"mode": "replace"},
    "keyed replace": {"mode": "replace", "key": ["id"]},
    "delete-insert": {"mode": "delete-insert", "merge_key": ["w"]},
}


def table(dock, rows, columns="id int, v text", job=PAIR, **mode):
    """Make the table and its job, and return a download."""
    dock.sql(f"create table t ({columns})", f"insert into t values {rows}")
    dock.job(job, **mode)
    return download(dock)


def download(dock):
    return dock.workspace().downloads.table("job")


def rearranged(data, order, columns=None):
    """The sheet with these rows, by their old numbers, in the first `columns` or in all."""
    book, stream = opened(data), io.BytesIO()
    sheet = book.worksheets[0]
    old = list(sheet.values)
    for number in range(2, max(len(old), len(order) + 1) + 1):
        row = old[order[number - 2] - 1] if number - 2 < len(order) else [None] * len(old[0])
        for column, value in enumerate(row[:columns], 1):
            sheet.cell(number, column).value = value
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("mode", REMOVING)
def test_just_the_edits_are_loaded_and_undone(two_docks, mode):
    dock, rows = two_docks, "(1, 'a', ' x', 7), (2, 'b', '', 8), (3, 'c', 'y', 9), (4, 'd', 'y', 0)"
    data = table(dock, rows, "id int, v text, w text, other int", TRIPLE, **REMOVING[mode])
    dock.sql("update t set v = 'theirs' where id = 4", "insert into t values (9, 'z', 'y', 1)")
    before = dock.rows()
    file = edited(rearranged(data, [5, 3, 2]), B4="mine", B3=None, A5=5, B5="new", C5="y")
    report = dock.load(file)
    assert counts(report) == {"read": 4, "inserted": 1, "updated": 2, "unchanged": 1, "deleted": 1}
    after = [(1, "mine", " x", 7), (2, None, "", 8), (4, "theirs", "y", 0), (5, "new", "y", None)]
    assert dock.rows() == [*after, (9, "z", "y", 1)]
    assert counts(dock.load(file)) == {"read": 4, "unchanged": 4}
    dock.undo(report)
    assert dock.rows() == before
    assert counts(dock.check(file)) == counts(report)


def test_untouched_cells_keep_their_very_values_on_every_database(any_dock):
    rows = "(1, ' a ', 1.234), (2, '', 2.345), (3, 'c', 3)"
    job = {"id": "integer", "v": {"type": "text", "required": True}, "n": {**MONEY, "max": 2}}
    data = table(any_dock, rows, "id int primary key, v varchar(9), n decimal(9,3)", job, **UPSERT)
    before = any_dock.rows()
    report = any_dock.load(edited(data, B2="x", C3=1.5, C4=2.5))
    assert (faults(report), report.total("updated")) == ([("C4", "RuleViolation")], 2)
    assert any_dock.rows() == [(1, "x", before[0][2]), (2, "", Decimal("1.5")), before[2]]


def test_each_type_is_edited_beside_untouched_cells(any_dock):
    kinds = {"flag": "boolean", "day": "date", "at": "datetime", "clock": "time", "x": "float"}
    any_dock.job({"id": "integer", **kinds, "n": MONEY}, create=True, **UPSERT)
    old = ["true", "2024-01-31", "2024-01-31 10:11:12", "10:11", "0.1", "1.25"]
    new = ["false", "2025-02-01", "2025-02-01 01:02:03", "23:00", "2.5", "7"]

    def file(edits):
        rows = ([str(n), *old[:n], edits[n], *old[n + 1 :]] for n in range(6))
        return "\n".join(map(",".join, [["id", *kinds, "n"], *rows]))

    any_dock.load(file(old))
    before, cells = any_dock.rows(), {f"{'BCDEFG'[n]}{n + 2}": new[n] for n in range(6)}
    report = any_dock.load(edited(download(any_dock), **cells))
    assert report.details.previews[0].cell_count == 6
    assert counts(any_dock.check(file(new))) == {"read": 6, "unchanged": 6}
    any_dock.undo(report)
    assert any_dock.rows() == before


def test_a_new_parent_on_one_sheet_is_looked_up_from_another(two_docks):
    two_docks.sql(
        "create sequence ids start 5",
        "create table p (id int default nextval('ids'), name text)",
        "insert into p values (1, 'One')",
        "create table t (id int, p int, v text)",
        "insert into t values (1, 1, 'a'), (2, 99, 'b')",
    )
    lookup = {"type": "integer", "lookup": {"table": "p", "match": "name", "take": "id"}}
    parents = {"table": "p", "sheet": "P", "columns": {"name": "text"}, **UPSERT, "key": ["name"]}
    two_docks.jobs(parents, {"sheet": "T", "columns": {**PAIR, "p": lookup}, **UPSERT})
    two_docks.load(edited(edited(download(two_docks), A3="Two"), 1, C2="Two", B3="x"))
    assert two_docks.rows() == [(1, 5, "a"), (2, 99, "x")]


def test_a_title_is_a_cell_of_each_row_on_its_sheet(sample):
    sample.check_and_load("budget", sample.samples("budget")[0].path)
    file = edited(edited(sample.downloads.table("budget"), A1="Budget v2"), 1, B4=1)
    report = sample.check_and_load("budget", io.BytesIO(file))
    assert counts(report) == {"read": 180, "updated": 61, "unchanged": 119}
    assert counts(sample.check("budget", io.BytesIO(file))) == {"read": 180, "unchanged": 180}


def test_conflicts_show_three_values_and_hold_nothing_up(two_docks):
    rows = ", ".join(f"({n}, 'old', 'old')" for n in range(1, 7))
    data = table(two_docks, rows, "id int, v text, w text", TRIPLE, **REMOVING["upsert"])
    two_docks.sql(
        "update t set v = 'theirs' where id in (1, 2, 5)",
        "delete from t where id = 3",
        "insert into t values (7, 'theirs', 'new')",
    )
    file = edited(
        rearranged(data, [2, 3, 4, 5]), B2="mine", C3="mine", B4="mine", A6=7, B6="mine", C6="new"
    )
    report = two_docks.load(file)
    assert counts(report) == {"read": 6, "rejected": 4, "updated": 1, "unchanged": 1, "deleted": 1}
    assert sorted(
        messages(report)
        .replace(" To change it, start again from the table as it is now.", "")
        .splitlines()
    ) == [
        'The row with id "5" was removed from this file, but someone else has changed it, so it '
        'stays. In v, the download had "old", and the table has "theirs".',
        't!B2 (v): found "mine", but someone else has changed this cell too. It was "old" in the '
        'download, and is "theirs" now.',
        't!B4 (v): found "mine", but someone has deleted this row since the download. The '
        'download had "old".',
        't!B6 (v): found "mine", but t has a row with this key already. There it is "theirs".',
    ]
    assert two_docks.rows(columns="id, w") == [
        (1, "old"),
        (2, "mine"),
        (4, "old"),
        (5, "old"),
        (7, "new"),
    ]
    downloads = two_docks.workspace().downloads
    for again in (downloads.marked_up(report.run_id), downloads.rejected_rows(report.run_id)):
        plan = two_docks.check(again)
        assert [plan.total(count) for count in ("inserted", "updated", "deleted")] == [0, 0, 0]
        assert plan.errors.codes == {"edit_conflict"}


def test_a_plan_is_stale_once_its_row_changes(dock):
    plan = dock.check(edited(table(dock, "(1, 'a')", **UPSERT), B2="mine"))
    dock.sql("update t set v = 'theirs'")
    assert dock.workspace().load(plan).status == "halted"
    assert dock.rows() == [(1, "theirs")]


@pytest.mark.parametrize("mode", [{}, {"key": ["id"]}, {"mode": "insert-only", "key": ["id"]}])
def test_a_job_that_only_adds_takes_each_new_row_once(dock, mode):
    data = table(dock, "(1, 'a'), (2, 'b'), (3, 'c')", **mode)
    file = edited(rearranged(data, [2, 3, 3]), B2="edited", A4=4, B4="copied")
    report = dock.load(file)
    assert faults(report) == [("B2", "RuleViolation")]
    assert "only adds rows" in messages(report)
    assert "1 row of the download is not in this file" in messages(report.notices)
    assert dock.load(edited(file, A5=5, B5="later")).total("inserted") == 1
    assert dock.load(edited(file, B4="changed")).total("inserted") == 0
    assert dock.rows() == [(1, "a"), (2, "b"), (3, "c"), (4, "copied"), (5, "later")]


def test_a_loaded_file_can_be_edited_further_but_takes_nothing_back(dock):
    data = table(dock, "(1, 'a'), (2, 'b')", **REMOVING["upsert"])
    first = edited(data, B2="once", A4=3, B4="once")
    dock.load(first)
    second = edited(first, B2="twice", B4="twice")
    assert counts(dock.load(second)) == {"read": 3, "updated": 2, "unchanged": 1}
    copy = dock.load(edited(data, B3="copy"))
    assert 'made it "twice"' in messages(copy.notices)
    dock.sql("update t set v = 'a' where id = 1", "delete from t where id = 3")
    assert counts(dock.load(second)) == {"read": 3, "unchanged": 3}
    assert dock.rows() == [(1, "a"), (2, "copy")]


def test_two_people_with_one_download_meet_a_conflict(dock):
    dock.sql("create table t (id int, v text)", "insert into t values (1, 'a')")
    dock.job(PAIR, {"access": {"load": ["*@example.com"]}}, **UPSERT)
    data = download(dock)
    dock.load(edited(data, B2="mine"))
    other = dock.workspace(Person("other@example.com"))
    assert other.check("job", io.BytesIO(edited(data, B2="theirs"))).errors.codes == {
        "edit_conflict"
    }


def test_one_of_several_equal_rows_is_edited_or_removed(any_dock):
    data = table(any_dock, ", ".join(["(1, 'a')"] * 4), "id int, v varchar(9)", mode="replace")
    file = edited(rearranged(data, [2, 3, 4]), B2="x", B3="y")
    report = any_dock.load(file)
    any_dock.load(file)
    assert any_dock.rows() == [(1, "a"), (1, "x"), (1, "y")]
    any_dock.undo(report)
    assert any_dock.rows() == [(1, "a")] * 4


def test_a_sort_that_leaves_the_hidden_column_behind(dock):
    data = table(dock, "(1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')", **UPSERT)
    file = edited(rearranged(data, [5, 4, 3, 2], columns=2), B2="x")
    assert [(c.key, c.old, c.new) for c in dock.check(file).details.previews[0].cells] == [
        ("4", "d", "x")
    ]
    dock.job(PAIR)
    assert dock.check(file).errors.codes == {"unusable_download"}


def test_a_key_changes_only_where_the_job_removes_keys(two_docks):
    columns = "id int primary key, v text, other int"
    file = edited(table(two_docks, "(1, 'a', 7), (2, 'b', 8)", columns, **UPSERT), A2=5)
    assert "must keep its own" in messages(two_docks.check(file))
    two_docks.job(PAIR, **REMOVING["upsert"])
    assert faults(two_docks.check(edited(file, A2=2))) == [("A2", "DbInsertError")]
    report = two_docks.load(file)
    assert two_docks.rows() == [(2, "b", 8), (5, "a", 7)]
    two_docks.undo(report)
    assert two_docks.rows() == [(1, "a", 7), (2, "b", 8)]


def test_history_is_kept_within_its_scope(two_docks):
    columns = "id int, v text, w text, valid_from timestamp, valid_to timestamp"
    rows = ", ".join(
        f"({n}, 'old', '{w}', '2020-01-01', null)" for n, w in enumerate(["a ", "a", "a", "b"])
    )
    mode = {"mode": "scd2", "key": ["id"], "destination_scope": "w <> 'b'"}
    data = table(two_docks, rows, columns, TRIPLE, **mode)
    report = two_docks.load(edited(rearranged(data, [2, 3]), B2="new", A4=3, B4="new", C4="a"))
    assert "Every new row" in messages(report)
    report = two_docks.load(edited(rearranged(data, [2, 3]), B2="new"))
    assert counts(report) == {"read": 2, "updated": 1, "unchanged": 1, "deleted": 1}
    current = two_docks.rows("t where valid_to is null", "id, v, w")
    assert current == [(0, "new", "a "), (1, "old", "a"), (3, "old", "b")]


def test_rules_lookups_and_markers(two_docks):
    two_docks.sql(
        "create table p (id int, name text)", "insert into p values (1, 'One'), (2, 'Two')"
    )
    job = {
        "id": "integer",
        "v": {"type": "text", "unique": True},
        "p": {"type": "integer", "lookup": {"table": "p", "match": "name", "take": "id"}},
        "gone": {"type": "boolean", "load": False},
    }
    rows = (
        "(1, 'a', 99), (2, 'b', 1), (3, 'c', 1), (4, 'd', 1), (5, 'e', 1), (6, 'f', 1), (7, 'g', 2)"
    )
    options = {"hard_delete": "gone", "checks": [{"expression": "v <> 'no' or p = 1"}]}
    data = table(two_docks, rows, "id int, v text, p int", job, **UPSERT, **options)
    report = two_docks.load(edited(data, B2="x", C3="Two", C4="Three", B5="e", D7=True, B8="no"))
    assert [place for place, _ in faults(report)] == ["C4", "B5", "B8"]
    assert two_docks.rows()[:2] == [(1, "x", 99), (2, "b", 2)]
    assert counts(report) == {"read": 7, "rejected": 3, "updated": 2, "unchanged": 1, "deleted": 1}


@pytest.mark.parametrize("removes", [False, True])
def test_a_cleared_grid_cell_is_an_edit(dock, removes):
    columns = {"who": "text", "year": "integer", "n": "integer"}
    mode = {"mode": "upsert", "key": ["who", "year"], "delete_missing": removes}
    grid = {"unpivot": {"into": "year", "value": "n"}}
    rows = "('a', 2020, 1), ('a', 2021, 2), ('b', 2020, 3)"
    data = table(dock, rows, "who text, year int, n int", columns, **mode, **grid)
    dock.sql("update t set n = 9 where who = 'b'")
    dock.load(edited(data, B2=None, C2=5, C3=6))
    cleared = [] if removes else [("a", 2020, None)]
    assert dock.rows() == [*cleared, ("a", 2021, 5), ("b", 2020, 9), ("b", 2021, 6)]


def test_a_download_that_cannot_be_told_apart_is_refused(dock):
    data = table(dock, "(1, 'a')")
    dock.jobs({"columns": PAIR}, name="other")
    assert "another job" in messages(dock.check(data, "other"))
    assert "not in its workbook" in messages(dock.check("id,v,Sheetdock row\n1,a,1\n"))
    dock.job(PAIR, steps=[{"filter": {"where": "id > 0"}}])
    assert "through the job's steps" in messages(dock.check(data))
    dock.job(PAIR)
    (kept,) = (dock.root / "data/downloads").iterdir()
    os.utime(kept, (0, 0))
    retention.expire(dock.workspace().permissions.folder)
    assert "has expired, or is from another workspace" in messages(dock.check(data))


def test_tables_that_share_a_sheet_load_whole_only_while_that_is_safe(dock):
    lines = {"table": "lines", "create": True, "columns": PAIR}
    heads = {"create": True, "distinct": True, "columns": {"id": "integer"}, **UPSERT}
    dock.jobs(heads, {**lines, "mode": "replace"})
    dock.load("id,v\n1,a\n1,b\n")
    data = download(dock)
    assert dock.check(data).status == "ready"
    dock.sql("update lines set v = 'c' where v = 'b'")
    assert "would take back what has changed in lines" in messages(dock.check(data))
    dock.jobs(heads, lines)
    assert "would add all its rows to lines again" in messages(dock.check(download(dock)))


def test_a_page_of_a_grids_table_is_edited_in_place(two_docks):
    columns = {"id": "integer", "year": "integer", "n": MONEY}
    mode = {**REMOVING["upsert"], "key": ["id", "year"], "decimal_mark": ","}
    rows = ", ".join(f"({n}, 2020, {n})" for n in range(5))
    grid = {"unpivot": {"into": "year", "value": "n"}}
    table(two_docks, rows, "id int, year int, n decimal(12,2)", columns, **mode, **grid)
    permissions = two_docks.workspace().permissions
    with contents_of(permissions, "job") as (contents,):
        page = contents.cells(1, 2)
    edits = {0: {"n": "1.50"}}, [{"id": "7", "year": "2021", "n": "7"}], [1]
    data = edited_workbook(permissions.folder.storage.downloads, "job", contents, page, *edits)
    assert counts(two_docks.load(data)) == {"read": 2, "inserted": 1, "updated": 1, "deleted": 1}
    assert two_docks.rows(columns="id, n") == [(0, 0), (1, 1.5), (3, 3), (4, 4), (7, 7)]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_saving_in_libreoffice_or_openpyxl_edits_nothing(dock, tmp_path):
    dock.job(EVERY_TYPE, create=True, mode="replace")
    dock.load(EVERY_VALUE)
    texts = [*TRICKY, " padded ", "", " ", "a\tb", "a\nb", "a\rb", "a  b"]
    dock.sql(
        *(f"insert into t (id, code) values ({n}, '{text}')" for n, text in enumerate(texts, 5))
    )
    data, count = download(dock), len(texts) + 4
    profile = f"-env:UserInstallation=file://{tmp_path}/profile"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path]
    subprocess.run([*convert, dock.write("d.xlsx", data)], check=True, capture_output=True)
    saved = (tmp_path / "d.xlsx").read_bytes()
    for file in (data, saved, edited(data), edited(saved)):
        plan = dock.check(file)
        assert (plan.details.previews[0].cells, faults(plan)) == ((), [])
        assert counts(plan) == {"read": count, "unchanged": count}


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_to_a_keyless_table_give_the_sheets_rows(dock, seed):
    dice = random.Random(seed)
    rows = ", ".join(f"({dice.randrange(3)}, '{dice.choice('ab')}')" for _ in range(12))
    data = table(dock, rows, mode="replace")
    order = dice.choices(range(2, 14), k=12)
    cells = {f"B{row}": dice.choice("abc") for row in dice.sample(range(2, 14), 4)}
    file = edited(rearranged(data, order), **cells)
    wanted = sorted(row[:2] for row in list(opened(file).worksheets[0].values)[1:])
    for _ in range(2):
        assert faults(dock.load(file, force=True)) == []
        assert dock.rows() == wanted


def test_several_downloads_are_edits_too_each_on_the_one_before(two_docks):
    dock = two_docks
    first = edited(table(dock, "(1, 'a'), (2, 'b')", **UPSERT), B2="first")
    second = edited(download(dock), B2="second", B3="second")
    batches = dock.workspace().batches
    checked = batches.check("job", [dock.write("a.xlsx", first), dock.write("b.xlsx", second)])
    assert batches.report(checked.items[1]).errors.codes == {"edit_conflict"}
    batches.load(checked)
    assert dock.rows() == [(1, "first"), (2, "second")]
