"""What a release stored must open in every later one. Each zip is a workspace as that format's
release left it. Add one for each new format, and never rewrite one."""

import shutil
from pathlib import Path

import pytest

from etl_core import Workspace
from etl_core.ledger import schema
from etl_core.write import undo_image
from tests.dock import faults
from tests.servers import execute

STORED = sorted(Path(__file__).parent.glob("*.zip"))


def test_the_current_format_is_among_them():
    assert max(schema.FORMAT, undo_image.FORMAT) == int(STORED[-1].stem)


@pytest.mark.parametrize("archive", STORED, ids=lambda path: path.stem)
def test_it_lists_guards_and_undoes(tmp_path, archive):
    shutil.unpack_archive(archive, tmp_path)
    workspace = Workspace(tmp_path)
    second, _, logged = workspace.history.runs()
    assert faults(workspace.history.report(logged.id)) == [("A3", "DataTypeMismatch")]
    assert (
        workspace.check("log", workspace.history.original(logged.id)).details.repeats == logged.id
    )
    assert [workspace.undo(run.id).status for run in (second, logged)] == ["undone", "undone"]
    rows = execute(f"sqlite:///{tmp_path}/data/warehouse.sqlite", "select * from stock order by id")
    assert rows == [(1, "a"), (2, "b")]
    for table in schema.metadata.sorted_tables:  # a table or column added since needs a migration
        with workspace.permissions.folder.ledger.transaction() as ledger:
            ledger.connection.execute(table.select())
