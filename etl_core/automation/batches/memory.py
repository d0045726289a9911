"""Which files a batch passes over, because an earlier run has them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from etl_core.automation.batches.inbox import Inbox
from etl_core.ledger import Ledger, Run, now, processed
from etl_core.ledger.batches import BatchFile
from etl_core.ledger.processed import Taken


@dataclass(frozen=True)
class _Earlier:
    taken: Taken
    run: Run
    turned_down: str | None
    """What a person did to the run, where that means that the file is not wanted."""


@dataclass
class Memory:
    """Use it under the lock of its `name`."""

    ledger: Ledger
    inbox: Inbox
    name: str
    _runs: dict[str, list[str]] = field(default_factory=dict)
    """By place."""

    def sort_out(self, items: Sequence[BatchFile]) -> list[BatchFile]:
        """Marks the files to pass over, and notes that the others are being taken."""
        in_batch = {item.run_id for item in items}
        recalled = [t for t in processed.recall(self.ledger, self.name) if t.run_id not in in_batch]
        earlier, spent = self._standing(recalled)
        for taken in recalled:
            self._runs.setdefault(taken.place, []).append(taken.run_id)
        judged = [self._judge(item, earlier.get(processed.key(item.path), [])) for item in items]
        processed.revise(self.ledger, self.name, spent, [i for i in judged if not i.passed])
        return judged

    def forget(self, item: BatchFile) -> None:
        """Once a file has left the folder, another under its name is new, even an equal one."""
        earlier = self._runs.get(processed.key(item.path), [])
        processed.revise(self.ledger, self.name, [item.run_id, *earlier])

    def _standing(self, recalled: list[Taken]) -> tuple[dict[str, list[_Earlier]], list[str]]:
        """By place, the runs that still count, newest first; and the ids of the others."""
        standing: dict[str, list[_Earlier]] = {}
        spent = [taken.run_id for taken in recalled if not taken.run]
        followed = [self._follow(taken, taken.run) for taken in recalled if taken.run]
        for before in sorted(followed, key=lambda before: before.run.started_at, reverse=True):
            newer = standing.setdefault(before.taken.place, [])
            void = before.run.status in ("halted", "failed", "undone") and not before.turned_down
            if void or any(other.run.is_loaded for other in newer):
                spent.append(before.taken.run_id)
            elif before.run.status != "ready":
                newer.append(before)
        return standing, spent

    def _follow(self, taken: Taken, run: Run) -> _Earlier:
        """A plan that went stale lives on in the run that was made in its place."""
        while run.status == "halted" and run.fingerprint:
            if not (following := self.ledger.report(run).details.next_run):
                break
            run = self.ledger.get(following)
        turned_down: str | None = None
        if run.status == "undone" or (run.status == "halted" and run.fingerprint):
            last = self.ledger.events([run.id])[run.id][-1]
            if last.action in ("declined", "withdrawn"):
                turned_down = last.action
            elif last.action == "undone" and last.comment:
                turned_down = "replaced by another file"
        return _Earlier(taken, run, turned_down)

    def _judge(self, item: BatchFile, earlier: list[_Earlier]) -> BatchFile:
        for before in earlier:
            reason = self._reason(before)
            if reason and self.inbox.holds(item, before.taken.stamp, before.run.file_hash):
                due = before.run.is_loaded and self.inbox.fate_after(before.run)
                return replace(item, passed=reason, file_hash=before.run.file_hash if due else None)
        return replace(item, file_hash=None)

    def _reason(self, before: _Earlier) -> str | None:
        run, files, short = before.run, self.inbox.files, before.run.id[:8]
        if before.turned_down:
            return f"Run {short} of this file was {before.turned_down}, and it is unchanged since."
        if run.status == "awaiting_approval":
            return f"It is awaiting approval as run {short}."
        if run.status == "running":
            return f"Run {short} is still at work on it."
        loaded = run.finished_at or run.started_at
        if files.afterwards == "skip_processed":
            days = files.remember_days
            if days and (now() - loaded) / dt.timedelta(days=1) > days:
                return None
        elif files.afterwards is None:
            return None
        rows = " Rows were left out then." if run.total("rejected") else ""
        return f"Run {short} loaded it on {loaded:%Y-%m-%d}, and it is unchanged since.{rows}"
