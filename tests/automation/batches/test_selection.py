import os

import pytest

from etl_core import JobError, UsageError, Workspace
from tests.automation.batches.inbox import drop, ids, job, names, run


@pytest.mark.parametrize(
    "order, taken",
    [
        ("ascending", "abc"),
        ("descending", "cba"),
        ("oldest", "bca"),
        ("newest", "acb"),
        ("largest", "bac"),
        ("smallest", "cab"),
    ],
)
def test_orders(dock, order, taken):
    job(dock, order=order, table={"mode": "replace"})
    values = {"a": 22, "b": 333, "c": 1}
    drop(dock, **values)
    for name, age in {"a": 3000, "b": 1000, "c": 2000}.items():
        os.utime(dock.root / f"inbox/{name}.csv", (age, age))
    assert run(dock) == [(f"{name}.csv", "succeeded") for name in taken]
    assert ids(dock) == [values[taken[-1]]]


def test_include_exclude_and_what_is_never_taken(dock):
    job(dock, **{"from": "inbox/*"}, include=["*.csv", "odd[1].txt"], exclude=["old*"])
    for at, name in enumerate(["a.csv", "odd[1].txt", "b.txt", "old.csv", "~$a.csv", ".a.csv"]):
        dock.write(f"inbox/{name}", f"id\n{at}\n")
    (dock.root / "inbox/folder.csv").mkdir()
    (dock.root / "inbox/dangling.csv").symlink_to("nowhere")
    assert run(dock) == [("a.csv", "succeeded"), ("odd[1].txt", "succeeded")]


def test_subfolders_are_searched_but_never_the_one_that_files_move_to(dock):
    job(dock, **{"from": "inbox/**/*.csv"}, move_to="inbox/done", exclude=["drafts/*"])
    drop(dock, **{"a": 1, "east/a": 2, "drafts/b": 3})
    assert run(dock) == [("a.csv", "succeeded")] * 2
    assert (run(dock), ids(dock), names(dock, "inbox/done")) == ([], [1, 2], ["a-2.csv", "a.csv"])


def test_a_folder_without_a_wildcard_in_a_workspace_whose_name_has_one(dock):
    job(dock, **{"from": "inbox"})
    drop(dock, a=1)
    (dock.root / "sheetdock.toml").unlink()
    root = dock.root.rename(dock.root.with_name("work [2]"))
    assert Workspace(root).batches.run("job").verdict == "1 file: 1 loaded."


def test_a_name_that_is_not_utf8(dock):
    job(dock, move_to="done")
    dock.write(os.fsdecode(b"inbox/caf\xe9.csv"), "id\n1\n")
    assert (run(dock), names(dock)) == ([("caf?.csv", "succeeded")], [])


def test_an_empty_batch_is_clean_and_leaves_no_record(dock):
    job(dock)
    batches = dock.workspace().batches
    batch = batches.run("job")
    assert (batch.verdict, batch.exit_status, batches.recent("job")) == (
        "No file is waiting.",
        0,
        [],
    )


@pytest.mark.parametrize(
    "files, message",
    [
        ({"move_to": "./inbox/"}, "move_to is the folder that the files come from"),
        ({"from": "nowhere://bucket/*.csv"}, "an fsspec package"),
        ({"from": "${NO_SUCH_FOLDER}/*.csv"}, "needs the environment variable NO_SUCH_FOLDER"),
    ],
)
def test_settings_that_cannot_work(dock, files, message):
    job(dock, **files)
    with pytest.raises(JobError, match=message):
        run(dock)


def test_a_job_without_files(dock):
    dock.job({"id": "integer"})
    with pytest.raises(UsageError, match="does not say which files to take"):
        run(dock)


def test_verify_points_out_idle_settings(dock):
    job(dock, delete=True, skip_processed=True, move_to="done", remember_days=3)
    [verdict] = dock.workspace().verify("job")
    assert verdict.fits
    assert verdict.notices == (
        "files.skip_processed has no effect, since delete outranks it.",
        "files.move_to has no effect, since delete outranks it.",
        "files.remember_days has no effect, since it is only for skip_processed.",
    )


def test_the_summary_holds_no_password(dock):
    job(dock, **{"from": "sftp://ann:p@ss@host/in/*.csv"}, order="oldest", delete=True)
    assert dock.workspace().job("job").files.summary == (
        "Takes sftp://ann@host/in/*.csv, oldest first. A file that loads without errors is deleted."
    )


def test_include_and_exclude_may_be_one_text_with_commas(dock):
    job(dock, include="a.csv, b*,c.csv", exclude="c.csv")
    drop(dock, a=1, b=2, c=3, d=4)
    assert run(dock) == [("a.csv", "succeeded"), ("b.csv", "succeeded")]
