"""A job's `files` block: which files a batch takes, and what becomes of them."""

from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from etl_core.model import Model, Name, Regex


class TableNaming(Model):
    regex: Regex | None = None
    """Its first group, or else its match, replaces the * in a table's name."""
    javascript: str | None = None
    """A script over `name`, whose last value replaces the *."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.regex is None) == (self.javascript is None):
            raise ValueError("table_name takes either regex or javascript")
        return self


class Files(Model):
    source: Name = Field(alias="from")
    """A wildcard path, from the workspace, or a URL such as s3://bucket/*.csv."""
    include: tuple[str, ...] = ()
    """Names or patterns; if given, only these are taken."""
    exclude: tuple[str, ...] = ()
    order: Literal["ascending", "descending", "oldest", "newest", "largest", "smallest"] = (
        "ascending"
    )
    delete: StrictBool = False
    """Delete a file after a clean load."""
    delete_on_error: StrictBool = False
    """Delete a file that has faults of its own, once its copy is kept."""
    skip_processed: StrictBool = False
    """Pass over files that were loaded before and are unchanged since."""
    remember_days: float | None = Field(None, gt=0)
    """How long skip_processed remembers."""
    processed_list: Name | None = None
    """A name, for jobs that share one memory."""
    move_to: Name | None = None
    """The folder that a file goes to after a clean load."""
    table_name: TableNaming | None = None
