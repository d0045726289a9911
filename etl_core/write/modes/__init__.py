"""Write modes. Each says which rows are inserted, updated and deleted; the rest is shared."""

from typing import Annotated, get_args

from pydantic import Field

from etl_core.write.modes.append import Append
from etl_core.write.modes.delete_insert import DeleteInsert
from etl_core.write.modes.diff_query import Action, DiffQuery
from etl_core.write.modes.insert_only import InsertOnly
from etl_core.write.modes.mode import Mode
from etl_core.write.modes.replace import Replace
from etl_core.write.modes.scd2 import Scd2
from etl_core.write.modes.upsert import Upsert

__all__ = ["MODES", "Action", "AnyMode", "DiffQuery", "Mode", "name_of"]

AnyMode = Annotated[
    Append | Replace | InsertOnly | Upsert | DeleteInsert | Scd2, Field(discriminator="mode")
]


def name_of(mode: type[Mode]) -> str:
    return str(get_args(mode.model_fields["mode"].annotation)[0])


MODES: dict[str, type[Mode]] = {name_of(mode): mode for mode in get_args(get_args(AnyMode)[0])}
# `merge` stands for a database's first merge strategy. Every database has every mode, so they
# share one: it needs no unique index, and takes a key, a merge_key or both.
MODES["merge"] = DeleteInsert
