import pytest

from etl_core import AccessDenied, JobError, Person, UsageError
from etl_core.api.authoring import Overtaken
from tests.dock import faults

TEXT = "tables: [{table: t, create: true, columns: {id: {type: integer}}}]\n"


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", ".hidden", "a b", "NUL", "a\n", "x" * 64, "JOB"]
)
def test_only_sane_and_free_names_are_saved(dock, name):
    authoring = dock.workspace().authoring
    authoring.save("job", TEXT)
    with pytest.raises(UsageError):
        authoring.save(name, TEXT)
    assert [path.name for path in dock.root.rglob("*.yaml*")] == ["job.yaml"]


def test_saving_never_loses_a_change_or_breaks_a_job(dock):
    path, authoring = dock.write("jobs/job.yml", TEXT), dock.workspace().authoring
    authoring.save("job", f"title: A\n{TEXT}", based_on=TEXT)
    with pytest.raises(Overtaken):
        authoring.save("job", f"title: B\n{TEXT}", based_on=TEXT)
    with pytest.raises(JobError):
        authoring.save("job", "tables: 1", based_on=f"title: A\n{TEXT}")
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], f"title: A\n{TEXT}")


def test_a_trial_leaves_nothing_to_load(dock):
    workspace = dock.workspace()
    report = workspace.authoring.trial(TEXT, "new", b"id\n1\nx\n", "in.csv")
    assert (faults(report), report.total("inserted")) == ([("A3", "DataTypeMismatch")], 1)
    with pytest.raises(UsageError, match="There is no run"):
        workspace.load(report)
    assert workspace.authoring.table_names() == []
    assert faults(workspace.authoring.trial(TEXT, "new", b"", "in.csv")) == [("", "FileError")]


@pytest.mark.parametrize(
    ("file_name", "tables", "errors"),
    [("sales_2024.csv", ["t_sales"], []), ("2024.csv", [], ["unusable_file_name"])],
)
def test_a_trial_names_the_table_as_the_check_does(dock, file_name, tables, errors):
    text = "files: {from: in/*, table_name: {regex: '^([a-z]+)_'}}\n" + TEXT.replace(" t,", " t_*,")
    workspace, path = dock.workspace(), dock.write(file_name, "id\n1\n")
    workspace.authoring.save("job", text)
    for report in workspace.authoring.trial(text, "job", path, file_name), dock.check(path):
        assert [counts.table for counts in report.tables if counts.read] == tables
        assert [error.code for error in report.errors] == errors


def test_it_is_for_owners(dock):
    with pytest.raises(AccessDenied):
        dock.workspace(Person("ann@example.com")).authoring.save("job", TEXT)
