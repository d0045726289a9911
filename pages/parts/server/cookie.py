"""Reads the cookie in which Streamlit keeps an OpenID Connect sign-in."""

import json
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import Scope
from streamlit.auth_util import get_cookie_with_chunks
from streamlit.web.server.server_util import get_cookie_secret
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME


def claims_of(scope: Scope) -> dict[str, Any]:
    """Return the claims that a request carries. Empty if its cookie is missing or not valid."""
    cookies = HTTPConnection(scope).cookies

    def verified(name: str) -> bytes | None:
        value = cookies.get(name)
        return decode_signed_value(get_cookie_secret(), name, value) if value else None

    claims: dict[str, Any] = json.loads(get_cookie_with_chunks(verified, USER_COOKIE_NAME) or "{}")
    return claims


def without_sign_in(scope: Scope) -> Scope:
    """Return the same request, as someone who is signed out would send it."""
    cookies = ";".join(Headers(scope=scope).getlist("cookie")).split(";")
    others = ";".join(cookie for cookie in cookies if not _is_sign_in(cookie))
    headers = [(name, value) for name, value in scope["headers"] if name != b"cookie"]
    return {**scope, "headers": [*headers, (b"cookie", others.encode("latin-1"))]}


def replaces_sign_in(response: Headers) -> bool:
    """Whether a response clears the cookie, or sets a new one."""
    return any(map(_is_sign_in, response.getlist("set-cookie")))


def _is_sign_in(cookie: str) -> bool:
    return cookie.partition("=")[0].strip() == USER_COOKIE_NAME
