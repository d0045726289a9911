"""`init`."""

from etl_core.cli import terminal
from etl_core.cli.app import AsJson, Folder, app


@app.command()
def init(workspace: Folder = None, as_json: AsJson = False) -> None:
    """Make a workspace with sample jobs, their tables and files to try."""
    from etl_core import samples
    from etl_core.workspace import locate

    root = locate(workspace)
    created = samples.create(root)
    if as_json:
        terminal.print_json({"workspace": str(root.resolve()), "created": created})
    elif created:
        terminal.say(f"Made a sample workspace in {root}. Open it with: sheetdock serve")
    else:
        terminal.say(f"{root} is a workspace already. Nothing was changed.")
