"""Finds out who the visitor is, and offers to sign in and out."""

from collections.abc import Mapping
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from etl_core import Person, SettingsError
from etl_core.api import sign_in
from etl_core.config.settings import AccessSettings
from pages.parts.text import plain


def visitor(settings: AccessSettings) -> Person | None:
    """None for someone who has yet to sign in."""
    return person_behind(st.context.headers, st.user, settings)


def person_behind(
    headers: Mapping[str, str], claims: Mapping[str, Any], settings: AccessSettings
) -> Person | None:
    """Identify the sender of a request, whether for a page or for a download."""
    match sign_in.method(settings, bool(_auth())):
        case "proxy":
            return sign_in.from_proxy(headers, settings)
        case "oidc":
            return sign_in.from_claims(claims, settings) if claims.get("is_logged_in") else None
    return sign_in.at_this_machine(st.get_option("server.address"), headers)


def offer_sign_in() -> None:
    st.title("Sign in to Sheetdock", anchor=False)
    st.caption("Load spreadsheets into your team's database, and see every problem first.")
    auth = _auth()
    if "client_id" in auth:
        st.button("Sign in", on_click=st.login, type="primary")
    for name in (name for name in auth if isinstance(auth[name], Mapping)):
        if "client_id" in auth[name]:
            st.button(
                f"Sign in with {plain(name)}", on_click=st.login, args=(name,), type="primary"
            )


def offer_sign_out() -> None:
    if st.user.get("is_logged_in"):
        st.button("Sign out", on_click=st.logout, type="tertiary", icon=":material/logout:")
        _redraw_on_reconnecting()


@st.fragment(run_every=24 * 3600)
def _redraw_on_reconnecting() -> None:
    """Clear a tab that has been signed out elsewhere.

    The server hangs up on such a tab, and only a page with a timed fragment is drawn anew then.
    """


def _auth() -> Mapping[str, Any]:
    try:
        auth: Mapping[str, Any] = st.secrets.get("auth", {})
    except StreamlitSecretNotFoundError as error:
        if error.__cause__:  # damaged, which must not turn sign-in off
            raise SettingsError(".streamlit/secrets.toml cannot be read as TOML.") from None
        return {}
    return auth
