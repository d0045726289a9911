import datetime as dt
import json
from dataclasses import dataclass

import pytest

from etl_core.config.choices import Choices
from etl_core.config.facts import RunFacts
from etl_core.config.jobs import parse_job
from etl_core.errors import JobError
from etl_core.read import reader
from etl_core.read.formats import Limits
from etl_core.read.layout.file import open_file
from etl_core.tabular.display import as_text


@dataclass
class Outcome:
    """A file after its steps, before any rule or database."""

    reading: reader.Reading

    @property
    def rows(self):
        return list(self.reading.rows.values())[-1]

    def __getitem__(self, column):
        """The good rows' cells, as text."""
        return as_text(self.rows[column].filter(~self.rows.rejected)).to_pylist()

    @property
    def counts(self):
        return self.rows.read, int(self.rows.rejected.sum()), self.rows.skipped

    @property
    def errors(self):
        return [error.message for error in self.rows.errors.in_sheet_order()]

    @property
    def notices(self):
        return [notice.message for notice in self.rows.notices]

    @property
    def halts(self):
        return [(halt.type, halt.message) for halt in self.reading.halts]

    @property
    def branches(self):
        return [(branch.value, branch.taken, branch.reason) for branch in self.reading.branches]


def _job(columns, steps, before=(), sheets=None, **top):
    if columns != "infer":
        columns = {name: {"type": c} if isinstance(c, str) else c for name, c in columns.items()}
    tables = [*before, {"table": "t", "columns": columns, "steps": steps, "sheets": sheets}]
    return parse_job(json.dumps({**top, "tables": tables}), "job.yaml")


@pytest.fixture
def transformed(tmp_path):
    def run(content, columns, *steps, answers=None, **top):
        path = tmp_path / "file.csv"
        if isinstance(content, str):
            path.write_text(content)
        else:
            path = content
        job = _job(columns, steps, **top)
        choices = Choices(answers={f"extras.{k}": v for k, v in (answers or {}).items()})
        facts = RunFacts("run", "person", path.name, dt.datetime.now(dt.UTC), choices)
        return Outcome(reader.read(open_file(job, path, Limits(), facts), {}))

    return run


@pytest.fixture
def refusal():
    def refuse(columns, *steps):
        with pytest.raises(JobError) as caught:
            _job(columns, steps)
        return str(caught.value).removeprefix("job.yaml, line 1: ")

    return refuse
