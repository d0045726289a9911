import pytest

from etl_core import JobError, SettingsError, Workspace
from etl_core.config.jobs import parse_job

JOB = """\
title: Orders
{top}
tables:
  - table: t
    {table}
    columns:
      id: {{type: integer}}
      v:
        type: {type}
        {column}
"""


@pytest.mark.parametrize(
    "part, line, words",
    [
        ({"column": "requried: true"}, 10, 'unknown key "requried". Did you mean "required"?'),
        ({"type": "txet"}, 9, '"txet" is not a valid type. Did you mean "text"?'),
        ({"type": "decimal", "column": "scale: 2"}, 8, '"precision" is missing'),
        ({"type": "integer", "column": "pattern: x"}, 10, 'unknown key "pattern"'),
        ({"column": "required: yes"}, 10, "valid boolean"),
        ({"column": "allowed: [007]"}, 10, "in quotes"),
        ({"column": "pattern: '('"}, 10, "not a regular expression"),
        ({"column": "from: shet_name"}, 10, 'Did you mean "sheet_name"?'),
        ({"column": "lookup: {table: a, mach: b, take: c}"}, 10, 'Did you mean "match"?'),
        ({"type": "date", "column": "format: '%Q'"}, 10, "%Q"),
        ({"table": "mode: upsret"}, 5, 'Did you mean "upsert"?'),
        ({"table": "mode: upsert"}, 5, "upsert needs a key"),
        ({"table": "kye: [id]"}, 5, 'Did you mean "key"?'),
        ({"table": "key: [idd]"}, 5, 'Did you mean "id"?'),
        ({"table": "delete_missing: true"}, 5, "only for upsert"),
        ({"table": "headers: exatc"}, 5, 'Did you mean "exact"?'),
        ({"table": "checks: [{expression: nope > 1}]"}, 5, "nope"),
        ({"table": "checks: [{expression: id + 1}]"}, 5, "true or false"),
        ({"table": "checks: [{expression: \"exists (from read_text('jobs'))\"}]"}, 5, "cannot run"),
        ({"table": "source_filter: id = {runid}"}, 5, 'Did you mean "run_id"?'),
        ({"table": "source_filter: id in {values.nope}"}, 5, 'no column "nope"'),
        ({"table": "source_filter: v = '{file_name}'"}, 5, "without quotes"),
        ({"table": "source_filter: id = 1; drop table t"}, 5, "not one SQL condition"),
        ({"table": "source_filter: id = 1) or (1 = 1"}, 5, "not one SQL condition"),
        ({"table": "source_filter: id = {run_id"}, 5, "not one SQL condition"),
        ({"table": "source_filter: id >"}, 5, "not one SQL condition"),
        ({"top": "timezone: Europe/Berln"}, 2, 'Did you mean "Europe/Berlin"?'),
        ({"top": "title: Twice"}, 2, "duplicate key"),
        ({"top": "on_bad_rows: [skip"}, 3, "not valid YAML"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_a_way_out(part, line, words):
    with pytest.raises(JobError) as raised:
        parse_job(
            JOB.format(**{"top": "", "table": "", "type": "text", "column": "", **part}),
            "jobs/j.yaml",
        )
    (message,) = str(raised.value).splitlines()
    assert message.startswith(f"jobs/j.yaml, line {line}: "), message
    assert words in message


def test_no_and_on_are_words():
    job = parse_job(JOB.format(top="", table="", type="text", column="allowed: [NO, on]"), "j")
    assert job.tables[0].columns["v"].allowed == ("NO", "on")


def test_one_broken_job_hides_no_other(dock):
    dock.job({"id": "integer"}, create=True)
    dock.write("jobs/broken.yaml", "")
    dock.write("jobs/binary.yml", b"\xff\xfe")
    assert [(v.name, v.fits) for v in dock.workspace().verify()] == [
        ("binary", False),
        ("broken", False),
        ("job", True),
    ]
    with pytest.raises(JobError, match='Did you mean "job"'):
        dock.check("id\n1\n", "jobb")


@pytest.mark.parametrize(
    "settings, words",
    [
        ("[limits]\nfile_md = 1", 'line 2: unknown key "file_md". Did you mean "file_mb"'),
        ("[connections", "cannot be read"),
        ('[connections]\ndefault = "hunter2"', "is not a URL"),
        ('[connections]\ndefault = "postgresql://u:a@hunter2@db/x"', "%40"),
        ('[connections]\ndefault = "postgresql://u:${NOT_SET}@db/x"', "variable NOT_SET"),
        ('[connections]\ndefault = "nosuch://u:hunter2@db/x"', "No driver"),
    ],
)
def test_wrong_settings(dock, settings, words):
    dock.job({"id": "integer"})
    dock.write("sheetdock.toml", settings)
    with pytest.raises(SettingsError, match=words) as raised:
        Workspace(dock.root).check("job", dock.file("id\n1\n"))
    assert "hunter2" not in str(raised.value)
