"""The sign-ins that have ended. Each is a file, so every server of a workspace knows of it."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_KEPT_SECONDS = 60 * 24 * 3600
"""Well beyond the 30 days after which a cookie expires by itself."""


@dataclass(frozen=True)
class SignIn:
    marker: Path

    @classmethod
    def of(cls, root: Path, claims: Mapping[str, Any]) -> Self:
        """Identify a sign-in by its claims, whose `nonce` tells it from the person's others."""
        digest = hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest()
        return cls(root / "data" / "signed_out" / digest)

    def has_ended(self) -> bool:
        return self.marker.exists()

    def end(self) -> None:
        self.marker.parent.mkdir(parents=True, exist_ok=True)
        self.marker.touch()
        for marker in self.marker.parent.iterdir():
            with suppress(OSError):  # another server may be tidying too
                if marker.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    marker.unlink()
