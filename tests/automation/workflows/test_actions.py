import gzip
import zipfile

import pytest

from tests.automation.workflows.writing import failure, item, section, succeed


def action(type, **params):
    return section("ACTIONS") + item(type=type, params=params)


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()
    }


def test_files_go_there_and_back(dock):
    for name in ("a.csv", "b.csv", "deep/c.txt"):
        dock.write(f"in/{name}", name)
    succeed(
        dock,
        action("copy_file", source="in/a.csv", target="out/first.csv"),
        action("copy_file", source="in/*.csv", target="out/all"),
        action("compress", compression="zip", files=["in/a.csv", "in/deep"], output="<tmp>/x.zip"),
        action("decompress", compression="zip", input="<tmp>/x.zip", output="out/zip"),
        action("compress", source="in/b.csv", target="b.csv.gz"),
        action("decompress", source="b.csv.gz", target="out/gz/"),
    )
    assert contents(dock.root / "out") == {
        "first.csv": "a.csv",
        "all/a.csv": "a.csv",
        "all/b.csv": "b.csv",
        "zip/a.csv": "a.csv",
        "zip/deep/c.txt": "deep/c.txt",
        "gz/b.csv": "b.csv",
    }


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{root}/x", "C:/x", "link/x"])
def test_nothing_is_unpacked_outside_the_folder(dock, name):
    (dock.root / "out").mkdir()
    (dock.root / "out/link").symlink_to(dock.root / "data")
    with zipfile.ZipFile(dock.root / "a.zip", "w") as archive:
        archive.writestr("fine", "1")
        archive.writestr(name.format(root=dock.root), "2")
    assert "outside the folder" in failure(dock, action("decompress", source="a.zip", target="out"))
    assert [*dock.root.rglob("x"), *dock.root.rglob("fine")] == []


def test_bad_files_are_named(dock):
    dock.settings("[limits]\nunpacked_mb = 1")
    dock.write("big.gz", gzip.compress(bytes(3_000_000)))
    dock.write("text.zip", "text")
    assert "limits.unpacked_mb" in failure(
        dock, action("decompress", source="big.gz", target="out")
    )
    assert "cannot be unpacked" in failure(
        dock, action("decompress", source="text.zip", target="out")
    )
    assert (
        failure(dock, action("copy_file", source="gone", target="out/"))
        == '"gone" cannot be used: No such file or directory.'
    )
    assert contents(dock.root / "out") == {}
