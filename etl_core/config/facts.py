"""What is known about a run before its file is read."""

import datetime as dt
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from etl_core.config.choices import Choices


@dataclass(frozen=True)
class RunFacts:
    run_id: str
    person: str
    file_name: str
    started_at: dt.datetime
    choices: Choices

    def placeholders(self, timezone: str) -> dict[str, Any]:
        wall_clock = self.started_at.astimezone(ZoneInfo(timezone)).replace(tzinfo=None)
        return {"run_id": self.run_id, "file_name": self.file_name, "loaded_at": wall_clock}
