"""A workbook that a command has read ahead is used only if it is the very file that was kept."""

import pytest

from etl_core.read.formats import Limits, ahead, xlsx


@pytest.fixture
def started(dock):
    dock.job({"id": "integer"}, create=True)
    book = dock.xlsx([["id"], [1]])
    ahead.read_ahead(book, Limits())
    ahead._started[-1][1].result()
    return book


def test_it_is_not_read_again(dock, started, monkeypatch):
    monkeypatch.delattr(xlsx.Xlsx, "_read")
    assert (dock.load(started).status, dock.rows()) == ("succeeded", [(1,)])


def test_a_file_that_has_changed_meanwhile_is_read_again(dock, started):
    dock.load([["id"], [2]])
    assert dock.rows() == [(2,)]


def test_other_limits_still_apply(dock, started):
    dock.settings("[limits]\ncells = 1")
    assert "limits.cells" in dock.load(started).errors[0].message
