"""Looking into a file, which needs no job and no workspace."""

from pathlib import Path
from typing import Any

from etl_core.config.choices import Choices
from etl_core.config.settings import locate, read_settings
from etl_core.errors import UnreadableFile
from etl_core.read.formats import open_book
from etl_core.read.formats.inspection import inspect
from etl_core.results.problems import Problem, Problems


def inspect_file(
    file: Path, rows: int, choices: Choices, workspace: Path | None = None
) -> dict[str, Any]:
    """Describe a file's sheets and first rows, or its `errors`. A workspace's limits apply."""
    choices.verify()
    limits = read_settings(locate(workspace)).limits
    try:
        book = open_book(file, limits, choices.answer("encoding"), quotes=choices.answer("quotes"))
        notices = Problems.of(Problem("file_remark", text, file.name) for text in book.notices)
        return {
            **inspect(book, choices.answer("sheet"), rows),
            "errors": [],
            "notices": notices.to_json(),
        }
    except UnreadableFile as error:
        message = str(error)
    except OSError as error:
        message = f"The file cannot be opened: {error.strerror}."
    return {
        "status": "halted",
        "errors": Problems.of([Problem("unreadable_file", message, file.name)]).to_json(),
    }
