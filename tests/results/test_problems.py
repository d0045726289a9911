"""Problems are records: a page or a program never needs to search their messages."""

import pytest

from etl_core import JobError

COLUMNS = {"id": "integer", "region": {"type": "text", "allowed": ["North", "South"]}}


def test_codes_and_suggestions_survive_the_ledger(dock):
    dock.job(COLUMNS, create=True)
    plan = dock.check('id,region\nx,North\n2,"No""rth"\n3,Zzz\n4,South\n')
    for report in (plan, dock.workspace().history.report(plan.run_id)):
        assert [(e.place, e.code, e.suggestions) for e in report.errors] == [
            ("A2", "wrong_type", ()),
            ("B3", "broken_rule", ("North",)),
            ("B4", "broken_rule", ()),
        ]
        assert report.errors[0].explanation == 'found "x", expected a whole number.'


def test_a_missing_column_suggests_a_header(dock):
    dock.job(COLUMNS, create=True)
    (error,) = dock.check("id,regoin\n1,North\n").to_json()["errors"]
    assert (error["code"], error["suggestions"]) == ("missing_column", ["regoin"])


def test_a_group_s_cause_can_stand_alone(dock):
    dock.sql("create table t(id int primary key, region text)", "insert into t(id) values (1), (2)")
    dock.job(COLUMNS)
    (group,) = dock.check("id,region\n1,North\n2,North\n3,North\n").errors.groups()
    assert (group.count, group.cause) == (2, "the table t already has a row with this value")


def test_advice_for_the_command_line_is_kept_apart(dock):
    dock.job({"day": "date"}, create=True)
    (error,) = dock.workspace().history.report(dock.check("day\n03/04/2024\n").run_id).errors
    assert "--set" in error.message
    assert error.explanation == '"03/04/2024" could be 3 April 2024 or 4 March 2024.'


def test_an_error_in_a_job_has_its_lines(dock):
    dock.write("jobs/job.yaml", "titel: x\ntables:\n  - table: t\n    columns: {a: {type: txt}}\n")
    with pytest.raises(JobError) as raised:
        dock.workspace().job("job")
    assert sorted(raised.value.lines) == [1, 4]
