import pytest

from tests.dock import counts

COLUMNS = {"id": "integer", "v": "text"}
BEFORE = [(1, "a"), (2, "b"), (3, None)]
FILE = "id,v\n2,B\n3,\n4,d\n"
FILED = [(2, "B"), (3, None), (4, "d")]
CASES = {
    "append": ({}, [*BEFORE, (4, "d")], {"rejected": 2, "inserted": 1}),
    "replace": ({}, FILED, {"inserted": 3, "deleted": 3}),
    "insert-only": ({}, [*BEFORE, (4, "d")], {"inserted": 1, "unchanged": 2}),
    "upsert": ({}, [(1, "a"), *FILED], {"inserted": 1, "updated": 1, "unchanged": 1}),
    "upsert deleting": (
        {"delete_missing": True},
        FILED,
        {"inserted": 1, "updated": 1, "unchanged": 1, "deleted": 1},
    ),
    "delete-insert": ({}, [(1, "a"), *FILED], {"inserted": 3, "deleted": 2}),
}


@pytest.mark.parametrize("constraint", ["primary key", ""], ids=["keyed", "bare"])
def test_each_mode_loads_and_is_undone(any_dock, constraint):
    any_dock.sql(
        f"create table t(id int {constraint}, v varchar(9), note varchar(9) default 'new')"
    )
    any_dock.sql("insert into t values (1, 'a', 'x'), (2, 'b', 'y'), (3, null, null)")
    whole = any_dock.rows()
    for name, (options, after, expected) in CASES.items():
        any_dock.job(COLUMNS, key=["id"], mode=name.split()[0], **options)
        report = any_dock.load(FILE)
        assert (counts(report), any_dock.rows(columns="id, v")) == (
            {"read": 3, **expected},
            after,
        ), (name, report.errors)
        undone = any_dock.undo(report)
        assert (undone.status, undone.errors, any_dock.rows()) == ("undone", [], whole), name
