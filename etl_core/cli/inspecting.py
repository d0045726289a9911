"""`inspect` and `verify`."""

from typing import Annotated

import typer

from etl_core.cli import terminal
from etl_core.cli.app import Answers, AsJson, File, Folder, app, open_workspace


@app.command()
def inspect(
    file: File,
    sheet: Annotated[str | None, typer.Option(help="By default, the first visible sheet.")] = None,
    rows: Annotated[int, typer.Option(min=1, help="How many rows to show.")] = 20,
    answers: Answers = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Show a file's cells as they are read, before any job applies."""
    from etl_core import Choices
    from etl_core.api.inspecting import inspect_file

    choices = Choices.answering([*(answers or ()), *([f"sheet={sheet}"] if sheet else ())])
    contents = inspect_file(file, rows, choices, workspace)
    if as_json:
        terminal.print_json(contents)
    elif contents["errors"]:
        terminal.say(contents["errors"][0]["message"], "bold red")
    else:
        if contents["sheets"]:
            terminal.say(f"Sheet {contents['sheet']}, of: {', '.join(contents['sheets'])}", "bold")
        cells = (
            [address, cell["kind"], str(cell["value"])]
            for address, cell in contents["cells"].items()
        )
        terminal.table(["cell", "kind", "value"], cells)
    raise typer.Exit(1 if contents["errors"] else 0)


@app.command()
def verify(workspace: Folder = None, as_json: AsJson = False) -> None:
    """Hold every job against its live tables, and print the SQL that would mend each mismatch."""
    from etl_core import Problems

    verdicts = open_workspace(workspace).verify()
    statements = list(dict.fromkeys(line for verdict in verdicts for line in verdict.statements))
    status = 2 if any(v.broken for v in verdicts) else 0 if all(v.fits for v in verdicts) else 1
    if as_json:
        jobs = [
            {"name": v.name, "fits": v.fits, "broken": v.broken, "notices": v.notices}
            for v in verdicts
        ]
        errors = Problems.of(problem for verdict in verdicts for problem in verdict.mismatches)
        terminal.print_json(
            {
                "status": "halted" if status else "succeeded",
                "jobs": jobs,
                "errors": errors.to_json(),
                "sql": statements,
            }
        )
        raise typer.Exit(status)
    for verdict in verdicts:
        word = "fits" if verdict.fits else "is broken" if verdict.broken else "does not fit"
        terminal.say(f"{verdict.name} {word}", "green" if verdict.fits else "bold red")
        # The statements are printed once, below, ready to run.
        faults = [problem.cause or problem.message for problem in verdict.mismatches]
        for line in (*(verdict.broken or "").splitlines(), *faults, *verdict.notices):
            terminal.say(f"  {line}")
    if statements:
        terminal.say("\n-- These statements would mend it:", "bold")
        terminal.say("\n".join(statements))
    if not verdicts:
        terminal.say("This workspace has no jobs yet.")
    raise typer.Exit(status)
