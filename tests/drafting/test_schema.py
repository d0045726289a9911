import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from etl_core import JobError, samples
from etl_core.config.jobs import Table, parse_job
from etl_core.drafting.schema import job_schema
from etl_core.write.modes import MODES

VALIDATOR = Draft202012Validator(job_schema())
ID = "columns: {id: {type: integer}}"


def complaints(text):
    """An editor sees a date as text."""
    data = json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))
    return [error.message for error in VALIDATOR.iter_errors(data)]


def test_the_sample_jobs_point_to_the_schema_and_pass_it(tmp_path):
    samples.create(tmp_path)
    Draft202012Validator.check_schema(job_schema())
    for path in (tmp_path / "jobs").iterdir():
        link = re.match(r"# yaml-language-server: \$schema=(.*)", path.read_text())[1]
        assert json.loads((path.parent / link).read_text()) == job_schema()
        assert complaints(path.read_text()) == []


def test_the_manuals_jobs_pass():
    pages = (path.read_text("utf-8") for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    blocks = [block for page in pages for block in re.findall(r"(?s)```yaml\n(.*?)```", page)]
    jobs = [block for block in blocks if re.search(r"(?m)^tables:", block) and "columns:" in block]
    assert jobs
    assert [complaint for job in jobs for complaint in complaints(job)] == []


def test_it_has_every_key_that_a_table_takes():
    table = job_schema()["$defs"]["Table"]["properties"]
    assert set(table) == {*Table.model_fields, *Table.flattened_keys} - {"write"}
    assert table["mode"]["enum"] == list(MODES)


@pytest.mark.parametrize(
    ("settings", "valid"),
    [
        ("columns: infer", True),
        (f"sheet: 2024, header_row: 3, key: id, {ID}", True),
        (f"mode: scd2, key: [id], active_until: 9999-12-31 00:00:00, {ID}", True),
        (f"mode: upsert, key: [id], delete_missing: true, {ID}", True),
        (
            "columns: {id: {type: date, header: 1, min: 2024-01-01}, at: {type: text, from: user}}",
            True,
        ),
        ("columns: guess", False),
        ("columns: {}", False),
        ("columns: {id: {type: intger}}", False),
        ("columns: {id: {type: decimal}}", False),
        ("columns: {id: {type: integer, max_length: 3}}", False),
        ("columns: {id: {type: text, from: nowhere}}", False),
        (f"write: {{mode: append}}, {ID}", False),
        (f"mode: merge, {ID}", False),
        (f"mode: merge, merge_key: id, {ID}", True),
        (f"mode: upsert, {ID}", False),
        (f"delete_missing: true, {ID}", False),
        (f"mode: replace, valid_to: until, {ID}", False),
        (f"steps: [{{filtre: {{where: id > 1}}}}], {ID}", False),
    ],
)
def test_it_agrees_with_sheetdock(settings, valid):
    text = f"tables: [{{table: t, {settings}}}]"
    assert (not complaints(text)) == valid
    if valid:
        parse_job(text, "job")
    else:
        with pytest.raises(JobError):
            parse_job(text, "job")
