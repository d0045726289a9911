"""Who is at the other end of a request. Each way gives a person or raises `AccessDenied`."""

import hmac
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from etl_core.api.access import Person
from etl_core.config.settings import FILE, AccessSettings, expand
from etl_core.errors import AccessDenied, SettingsError

REMEDY = "Set it up as docs/deployment.md describes, or use Sheetdock at 127.0.0.1."
_PROXY_HEADERS = ("x-forwarded-", "forwarded", "x-real-ip", "via", "cf-connecting-ip")


def method(settings: AccessSettings, has_auth_secrets: bool) -> str | None:
    """The way in which people sign in. Raises `SettingsError` where it is half set up."""
    if settings.sign_in == "oidc" and not has_auth_secrets:
        raise SettingsError(
            f'{FILE} has sign_in = "oidc", but .streamlit/secrets.toml has no [auth] section.'
        )
    if settings.sign_in == "proxy":
        _proxy_secret(settings)
    return settings.sign_in or ("oidc" if has_auth_secrets else None)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def at_this_machine(listening_on: str | None, headers: Mapping[str, str]) -> Person:
    """With no sign-in. A proxy, or a foreign name for loopback, is not this machine."""
    sent = _folded(headers)
    # With no address a server listens everywhere, but with no request there is no server.
    exposed = bool(listening_on or sent) and not is_loopback(listening_on)
    named = [_host(sent[name]) for name in ("host", "origin") if name in sent]
    relayed = any(name.startswith(_PROXY_HEADERS) for name in sent)
    if exposed or relayed or not all(map(is_loopback, named)):
        raise AccessDenied(f"To serve other machines, sign-in is needed. {REMEDY}")
    return Person.at_this_machine()


def from_claims(claims: Mapping[str, Any], settings: AccessSettings) -> Person:
    """From an OpenID Connect identity token."""
    address = claims.get("email")
    if not isinstance(address, str) or not address.strip():
        raise AccessDenied("Your sign-in has no email address, which Sheetdock knows people by.")
    if str(claims.get("email_verified", True)).lower() != "true":
        raise AccessDenied(
            f"Your sign-in provider has not verified {address}. Verify it, then sign in again."
        )
    groups = claims.get(settings.groups_claim) or ()
    listed = groups if isinstance(groups, list | tuple) else [groups]
    return Person(address.strip(), tuple(map(str, listed)))


def from_proxy(headers: Mapping[str, str], settings: AccessSettings) -> Person:
    sent = _folded(headers)
    secret = sent.get(settings.secret_header.lower(), "")
    address = sent.get(settings.user_header.lower(), "").strip()
    trusted = hmac.compare_digest(secret.encode(), _proxy_secret(settings).encode())
    if not trusted or not address or "," in address:
        raise AccessDenied(
            "Sign-in is needed. Open Sheetdock at your organisation's address for it."
        )
    groups = sent.get((settings.groups_header or "").lower(), "").split(",")
    return Person(address, tuple(filter(None, map(str.strip, groups))))


def _proxy_secret(settings: AccessSettings) -> str:
    if not (secret := expand(settings.proxy_secret or "", "proxy_secret").strip()):
        raise SettingsError(f"{FILE}: proxy_secret is empty, so anyone could name a person.")
    return secret


def _folded(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _host(value: str) -> str | None:
    try:
        return urlsplit(value if "//" in value else f"//{value}").hostname
    except ValueError:
        return None
