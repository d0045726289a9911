import json
import subprocess
import sys
import zipfile

import pytest

from tests.dock import faults, messages

ROWS = [["id", "v"], *([n, "x" * 30_000 + str(n)] for n in range(50))]


@pytest.fixture
def dock(dock):
    dock.job({"id": "integer", "v": "text"}, create=True)
    return dock


@pytest.mark.parametrize(
    "limit, file",
    [
        ("file_mb = 1", "id,v\n" + "1,a\n" * 300_000),
        ("unpacked_mb = 1", ROWS),
        ("text_mb = 1", ROWS),
        ("text_mb = 1", [ROWS[0], *[ROWS[1]] * 50]),
        ("cells = 100", ROWS),
        ("cells = 100", "id,v\n" + "1,a\n" * 60),
        ("cells = 100", "id,v\n" + "1,a\n" * 9 + "," * 30),
        ("cells = 100", json.dumps([{"id": 1, "v": "a"}] * 60)),
    ],
    ids=["file", "unpacked", "text", "one text", "workbook", "csv", "ragged csv", "json"],
)
def test_a_file_past_a_limit_is_refused_by_name(dock, limit, file):
    dock.settings(f"[limits]\n{limit}")
    report = dock.load(file)
    assert faults(report) == [("", "FileError")]
    assert f"limits.{limit.split()[0]}" in messages(report)


def test_a_merged_text_counts_for_each_row_that_it_fills(dock):
    dock.settings("[limits]\ntext_mb = 1")
    rows = [["id", "v"], *([n] for n in range(50))]
    file = dock.xlsx(rows, lambda _, sheet: sheet.merge_range("B2:B51", "x" * 30_000))
    assert "limits.text_mb" in messages(dock.load(file))


def stray_ods(path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{cell.format('id')}</table:table-row>"
        "<table:table-row "
        'table:number-rows-repeated="1048574"><table:table-cell/></table:table-row>'
        "<table:table-row><table:table-cell "
        f'table:number-columns-repeated="16383"/>{cell.format("x")}'
        "</table:table-row>"
    )
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
        for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="S">{rows}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{table}</office:document-content>"
        )
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with prlimit")
@pytest.mark.parametrize("stray", ["XFD1048576", "CQ1048576", "ods"])
def test_a_stray_cell_is_named_within_a_cap_on_memory(dock, stray):
    rows = [["id", "v"], *([n, "a"] for n in range(5000))]
    file = (
        stray_ods(dock.root / "in.ods")
        if stray == "ods"
        else dock.xlsx(rows, lambda _, sheet: sheet.write(stray, "x"))
    )
    capped = [
        "prlimit",
        f"--data={2 << 30}",
        "--cpu=60",
        *dock.command("check", "job", file, "--json"),
    ]
    report = json.loads(subprocess.run(capped, capture_output=True, check=False).stdout)
    if stray == "ods":
        assert "S!XFD1048576" in report["errors"][0]["message"]
    else:
        assert (report["tables"][0]["inserted"], stray in report["notices"][0]["message"]) == (
            5000,
            True,
        )
