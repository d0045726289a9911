"""Downloads that have been built, and wait in memory for the browser to fetch them."""

import secrets
import threading
from dataclasses import dataclass

from etl_core.api.permissions import Permissions
from etl_core.errors import AccessDenied

_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Download:
    file_name: str
    content: bytes
    jobs: tuple[str, ...]
    """The jobs whose data it holds. With none, it is for owners."""


_waiting: dict[str, tuple[str, Download]] = {}


def hold(permissions: Permissions, download: Download) -> str:
    """Keep a download for this person for a few minutes, and return the token that fetches it."""
    _require_rights(permissions, download)
    token = secrets.token_urlsafe()
    _waiting[token] = (permissions.person.name, download)
    expiry = threading.Timer(_KEPT_SECONDS, _waiting.pop, [token])
    expiry.daemon = True
    expiry.start()
    return token


def collect(permissions: Permissions, token: str) -> Download:
    """Return a download to the person it was built for, by the rights that they have now."""
    name, download = _waiting.get(token, ("", None))
    if not (download and permissions.person.is_named(name)):
        raise AccessDenied(
            "This download has expired, or is not yours. Open Sheetdock, and download it there."
        )
    _require_rights(permissions, download)
    return download


def _require_rights(permissions: Permissions, download: Download) -> None:
    if not download.jobs:
        permissions.require_owner("download this file")
    for job in download.jobs:
        permissions.require_sight(job)
