import sys

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press, running, serving, upload
from tests.servers import free_port

PEOPLE = [
    '{"sub": "ann", "email": "ann@example.com"}',
    '{"sub": "bob", "email": "bob@example.com", "groups": ["controllers"]}',
    '{"sub": "eve", "email": "ann@example.com", "email_verified": false}',
]


@pytest.fixture
def provider():
    port = free_port()
    people = [word for claims in PEOPLE for word in ("--user-claims", claims)]
    with running(
        [sys.executable, "-m", "oidc_provider_mock", "-p", str(port), *people], port
    ) as url:
        yield url


def test_people_sign_in_by_openid_connect_and_one_approves_another(dock, provider, new_tab):
    access = {"load": ["ann@example.com"], "approve": ["group:controllers"]}
    dock.job({"id": "integer"}, {"access": access}, create=True)
    port = free_port()
    dock.write(
        ".streamlit/secrets.toml",
        f"""[auth]
        redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
        cookie_secret = "{"k" * 40}"
        client_id = "sheetdock"
        client_secret = "secret"
        server_metadata_url = "{provider}/.well-known/openid-configuration"
        """,
    )

    def sign_in(name, page=""):
        tab = new_tab()
        # The mock's own page asks for a style sheet from the web.
        tab.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        tab.goto(f"{address}/{page}")
        press(tab, "Sign in")
        tab.locator(f"button[value={name}]").click()
        return tab

    with serving(dock, port) as address:
        eve = sign_in("eve", "approvals")
        expect(eve.get_by_text("has not verified")).to_be_visible()
        press(eve, "Sign out")
        ann = sign_in("ann")
        upload(ann, dock.file("id\n7\n"))
        press(ann, "Send for approval")
        expect(ann.get_by_text("until another person approves").first).to_be_visible()
        expect(ann.get_by_role("link", name="Workflows")).to_have_count(0)
        bob = sign_in("bob")
        bob.get_by_role("link", name="Approvals").click()
        press(bob, "Approve: Load 1 row into t")
        expect(bob.get_by_text("Loaded 1 row into t.")).to_be_visible()
    assert dock.rows() == [(7,)]
    assert dock.workspace().history.runs()[0].approved_by == "bob@example.com"


def test_a_proxy_signs_people_in_with_its_secret(dock, new_tab):
    dock.settings('[access]\nsign_in = "proxy"\nproxy_secret = "s3cret"')
    person = {"X-Forwarded-Email": "ann@example.com"}
    with serving(dock) as address:
        tab = new_tab(extra_http_headers=person | {"X-Sheetdock-Secret": "s3cret"})
        tab.goto(f"{address}/workflows")  # the server's first request, which skips app.py
        expect(tab.get_by_text("Only an owner may use the Workflows page.")).to_be_visible()
        expect(tab.get_by_text("Signed in as ann")).to_be_visible()
        tab = new_tab(extra_http_headers=person)
        tab.goto(address)
        expect(tab.get_by_text("Sign-in is needed.")).to_be_visible()


def test_without_sign_in_a_request_through_a_proxy_is_refused(served, new_tab):
    tab = new_tab(extra_http_headers={"X-Forwarded-For": "192.0.2.7"})
    tab.goto(f"{served.address}/approvals")
    expect(tab.get_by_text("sign-in is needed")).to_be_visible()
