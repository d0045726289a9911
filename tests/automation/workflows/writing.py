"""Short ways to write a workflow and to read its log."""

import json


def heading(marks, title, settings):
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    return f"{marks} {title}\n```yaml metadata\n{lines}```\n"


def section(title, **settings):
    return heading("#", title, settings)


def item(title="t", **settings):
    return heading("##", title, settings)


def block(name, sql):
    return f"```sql\n-- {name}\n{sql}\n```\n"


def scripts(*sql, **settings):
    return section("SCRIPTS") + item(script_sql=list(sql), **settings)


def run(dock, *parts, given=None):
    dock.write("workflows/w.md", "".join(parts))
    return dock.workspace().workflows.run("w", given)


def succeed(dock, *parts, given=None):
    report = run(dock, *parts, given=given)
    assert report.status == "succeeded", report.verdict
    return report


def failure(dock, *parts, given=None):
    """The message of the step that failed."""
    report = run(dock, *parts, given=given)
    assert (report.status, report.exit_status) == ("failed", 1), report.log
    return next(entry.message for entry in report.log if entry.status == "failed")


def steps(report):
    return [(entry.item, entry.step, entry.status) for entry in report.log]
