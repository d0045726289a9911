"""Ends a sign-in everywhere. By itself, Streamlit only asks one browser to forget its cookie."""

import asyncio
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from etl_core.api.signed_out import SignIn
from etl_core.config.settings import locate
from pages.parts.server import cookie

_LOOK_SECONDS = 1


def end_sign_ins(app: ASGIApp) -> ASGIApp:
    """End a sign-in when its cookie is cleared or replaced, and refuse it from then on."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not (claims := cookie.claims_of(scope)):
            return await app(scope, receive, send)
        sign_in = SignIn.of(locate(), claims)
        if sign_in.has_ended():
            return await app(cookie.without_sign_in(scope), receive, send)
        if scope["type"] == "websocket":
            return await app(scope, lambda: _receive_until(sign_in.has_ended, receive), send)

        async def answer(message: Message) -> None:
            if cookie.replaces_sign_in(Headers(raw=list(message.get("headers", ())))):
                sign_in.end()
            await send(message)

        return await app(scope, receive, answer)

    return serve


async def _receive_until(has_ended: Callable[[], bool], receive: Receive) -> Message:
    """Wait for a tab's next message, and hang up once its sign-in has ended.

    A page cannot check this, since a button's callback runs before it and a fragment without it.
    """
    message = asyncio.ensure_future(receive())
    try:
        while True:
            await asyncio.wait([message], timeout=_LOOK_SECONDS)
            if has_ended():
                return {"type": "websocket.disconnect", "code": 1000}
            if message.done():
                return message.result()
    finally:
        message.cancel()
