"""`runs`."""

import json
import sys
from typing import Annotated, Any

import typer

from etl_core.cli import terminal
from etl_core.cli.app import AsJson, Folder, app, open_workspace
from etl_core.cli.reports import show
from etl_core.errors import UsageError

_SHOWN = 50
_COLUMNS = ("run_id", "started_at", "job", "person", "file_name", "status", "read", "rejected")


@app.command()
def runs(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="One run to show in full.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print the audit record as CSV.")] = False,
    job: Annotated[str | None, typer.Option(help="Only this job's runs.")] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """List past runs, or show one."""
    if csv and as_json:
        raise UsageError("Choose either --csv or --json.")
    history = open_workspace(workspace).history
    limit = None if csv or as_json else _SHOWN
    listed = [history.run(run)] if run else history.runs([job] if job else None, limit=limit)
    records = history.audit(listed)
    if csv:
        sys.stdout.buffer.write(history.audit_csv(listed).removeprefix("\ufeff".encode()))
    elif run and as_json:
        terminal.print_json(records[0] | history.report(run).to_json())
    elif as_json:
        terminal.print_json({"runs": records})
    elif run:
        show(history.report(run))
        _audit(records[0])
    elif records:
        rows = (
            record | {"run_id": record["run_id"][:8], "started_at": _minute(record["started_at"])}
            for record in records
        )
        terminal.table(
            ["run", "started (UTC)", "job", "person", "file", *_COLUMNS[5:]],
            ([row[c] for c in _COLUMNS] for row in rows),
        )
    else:
        terminal.say("No runs yet. Start one with: sheetdock check JOB FILE")


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _audit(record: dict[str, Any]) -> None:
    terminal.say(f"Job {record['job']}, file {record['file_name']} (SHA-256 {record['file_hash']})")
    if record["choices"]:
        terminal.say(f"Choices: {json.dumps(record['choices'], ensure_ascii=False)}")
    events = ([_minute(e["at"]), e["person"], e["action"], e["comment"]] for e in record["events"])
    terminal.table(["when (UTC)", "who", "what", "comment"], events)
