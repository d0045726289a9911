"""The memory of processed files: which run took which file.

A file is noted before its run starts, and only the run says whether it was loaded. So a batch
that is killed at any moment leaves the memory true.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from etl_core.ledger.batches import BatchFile
from etl_core.ledger.ledger import Ledger, to_run
from etl_core.ledger.run import Run
from etl_core.ledger.schema import Id, Long, metadata, runs

processed = sa.Table(
    "processed_files",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("memory", sa.String(64), nullable=False, index=True),
    sa.Column("place", sa.String(64), nullable=False),
    sa.Column("stamp", Long, nullable=False),
)
_FORGET = processed.delete().where(processed.c.run_id == sa.bindparam("forgotten"))


@dataclass(frozen=True)
class Taken:
    run_id: str
    place: str
    stamp: str
    run: Run | None


def key(text: str) -> str:
    """Of one length and case, whatever a path or a name holds."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def recall(ledger: Ledger, memory: str) -> list[Taken]:
    query = sa.select(processed, *(runs.c[name] for name in Run.model_fields))
    query = query.outerjoin(runs, runs.c.id == processed.c.run_id)
    rows = ledger.rows(query.where(processed.c.memory == key(memory)))
    return [Taken(r.run_id, r.place, r.stamp, r.id and to_run(r._asdict())) for r in rows]


def revise(
    ledger: Ledger, memory: str, forget: Sequence[str] = (), note: Sequence[BatchFile] = ()
) -> None:
    """`forget` holds the ids of runs."""
    gone = [{"forgotten": run_id} for run_id in (*forget, *(item.run_id for item in note))]
    new = [
        {"run_id": item.run_id, "memory": key(memory), "place": key(item.path), "stamp": item.stamp}
        for item in note
    ]
    if gone:
        with ledger.transaction(writing=True) as database:
            database.connection.execute(_FORGET, gone)
            if new:
                database.connection.execute(processed.insert(), new)
