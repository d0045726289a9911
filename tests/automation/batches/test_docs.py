import re
from pathlib import Path

from tests.automation.batches.inbox import names, run

MANUAL = (Path(__file__).parents[3] / "docs/batches.md").read_text()


def test_the_manuals_jobs_work(dock):
    for name, text in zip(
        ("stock", "raw"), re.findall(r"(?s)```yaml\n(.*?)```", MANUAL), strict=True
    ):
        dock.write(f"jobs/{name}.yaml", text)
    dock.write("exports/0412_invoices.json", '[{"id": 1}]')
    dock.write("inbox/stock-east.xlsx", dock.xlsx([["sku", "units"], ["A1", 4]]).read_bytes())
    run(dock, "stock"), run(dock, "raw")
    assert (dock.rows("stock"), dock.rows("raw_invoices")) == ([("A1", 4)], [(1,)])
    assert names(dock, "archive") == ["stock-east.xlsx"]
