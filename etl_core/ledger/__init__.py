"""The record of every run. It has a connection of its own, so it outlives a rolled-back load."""

from etl_core.ledger import batches, processed, workflows
from etl_core.ledger.ledger import Ledger
from etl_core.ledger.run import Event, Run, new_id, version_of
from etl_core.ledger.schema import now

__all__ = [
    "Event",
    "Ledger",
    "Run",
    "batches",
    "new_id",
    "now",
    "processed",
    "version_of",
    "workflows",
]
