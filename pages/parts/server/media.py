"""Answers under `/media`, in place of Streamlit, which gives a file to whoever has its address."""

import mimetypes
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from etl_core import AccessDenied, SheetdockError, Workspace
from etl_core.api import handover
from etl_core.config.settings import locate, read_settings
from pages.parts.server.cookie import claims_of
from pages.parts.server.returning import address
from pages.parts.sign_in import person_behind

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def download_address(token: str) -> str:
    return address(f"media/{token}")


def serve_downloads(app: ASGIApp) -> ASGIApp:
    """Give a download only to the person who asked for it, if they may still see it."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(download_address("")):
            return await app(scope, receive, send)
        response = await run_in_threadpool(_answer, scope)
        return await response(scope, receive, send)

    return serve


def _answer(scope: Scope) -> Response:
    try:
        settings = read_settings(locate()).access
        if not (person := person_behind(Headers(scope=scope), claims_of(scope), settings)):
            raise AccessDenied("Sign-in is needed. Open Sheetdock, and download the file there.")
        token = scope["path"].removeprefix(download_address(""))
        download = handover.collect(Workspace(locate(), person).permissions, token)
    except AccessDenied as error:
        return PlainTextResponse(str(error), 403, _PRIVATE)
    except SheetdockError as error:
        return PlainTextResponse(str(error), 503, _PRIVATE)
    disposition = f"attachment; filename*=utf-8''{quote(download.file_name, safe='')}"
    return Response(
        download.content,
        headers={**_PRIVATE, "Content-Disposition": disposition},
        media_type=mimetypes.guess_type(download.file_name)[0] or "application/octet-stream",
    )
