"""Brings a person back from signing in to the address that they asked for."""

import re
from urllib.parse import parse_qs, quote, unquote, urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.url_util import make_url_path

_COOKIE = "sheetdock_return_"
"""The sign-in's `state` follows, so that each tab returns to its own address."""
_SECONDS = 3600
_LONGEST = 1000


def address(path: str) -> str:
    """Put the app's base path before a path."""
    return make_url_path(st.get_option("server.baseUrlPath"), path)


def page_address(url: str) -> str:
    """Return the path and query of one of the app's pages, and the first page for all else."""
    page = rf"(?:https?://[^/?#]+)?({re.escape(address(''))}[a-z]*(?:\?[!-~]*)?)"
    match = re.fullmatch(page, url)
    return match[1] if match and len(url) <= _LONGEST else address("")


def return_after_sign_in(app: ASGIApp) -> ASGIApp:
    """Remember the page on which Sign in was pressed, and go there after the provider."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        steps = {address("auth/login"): _remember, address("oauth2callback"): _go_back}
        if scope["type"] != "http" or not (step := steps.get(scope["path"])):
            return await app(scope, receive, send)

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 302:
                step(Request(scope), MutableHeaders(scope=message))
            await send(message)

        return await app(scope, receive, answer)

    return serve


def _remember(request: Request, response: MutableHeaders) -> None:
    for state in parse_qs(urlsplit(response["location"]).query).get("state", ()):
        _set_cookie(response, state, page_address(request.headers.get("referer", "")), _SECONDS)


def _go_back(request: Request, response: MutableHeaders) -> None:
    state = request.query_params.get("state", "")
    if asked := request.cookies.get(_COOKIE + state):
        response["location"] = page_address(unquote(asked))
        _set_cookie(response, state, "", 0)


def _set_cookie(response: MutableHeaders, state: str, value: str, seconds: int) -> None:
    response.append(
        "set-cookie",
        f"{_COOKIE}{quote(state, safe='')}={quote(value, safe='')}; Max-Age={seconds}; "
        f"Path={address('oauth2callback')}; HttpOnly; SameSite=lax",
    )
