import pytest

from etl_core import AccessDenied, Person, SettingsError
from etl_core.api import sign_in
from etl_core.config.settings import AccessSettings

HERE = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}
PROXY = AccessSettings(sign_in="proxy", proxy_secret="s3cret", groups_header="X-Groups")


@pytest.mark.parametrize("headers", [HERE, {"Host": "[::1]:8501"}, {"host": "127.0.0.1"}])
def test_without_sign_in_the_person_at_this_machine_is_the_owner(headers):
    assert sign_in.at_this_machine("127.0.0.1", headers).local


@pytest.mark.parametrize(
    ("address", "more"),
    [
        ("0.0.0.0", {}),
        (None, {}),
        ("127.0.0.1", {"Host": "sheets.example.com"}),
        ("127.0.0.1", {"Host": "localhost.example.com"}),
        ("127.0.0.1", {"Origin": "https://sheets.example.com"}),
        ("127.0.0.1", {"X-Forwarded-For": "192.0.2.7"}),
        ("127.0.0.1", {"Forwarded": "for=192.0.2.7"}),
    ],
)
def test_without_sign_in_nobody_else_is_served(address, more):
    with pytest.raises(AccessDenied, match="sign-in is needed"):
        sign_in.at_this_machine(address, HERE | more)


@pytest.mark.parametrize(("groups", "expected"), [(["a", "b"], ("a", "b")), ("ab", ("ab",))])
def test_claims_give_an_address_and_groups(groups, expected):
    claims = {"email": "ann@example.com", "groups": groups}
    assert sign_in.from_claims(claims, AccessSettings()) == Person("ann@example.com", expected)


@pytest.mark.parametrize(
    "more", [{"email_verified": False}, {"email_verified": "false"}, {"email": None}]
)
def test_an_unverified_or_missing_address_is_refused(more):
    with pytest.raises(AccessDenied):
        sign_in.from_claims({"email": "ann@example.com", **more}, AccessSettings())


def test_a_proxy_names_a_person_only_with_its_secret():
    headers = {"x-forwarded-email": "ann@example.com", "X-Groups": "a, b"}
    person = sign_in.from_proxy(headers | {"X-Sheetdock-Secret": "s3cret"}, PROXY)
    assert person == Person("ann@example.com", ("a", "b"))
    for wrong in (headers, headers | {"X-Sheetdock-Secret": "é"}, {"X-Sheetdock-Secret": "s3cret"}):
        with pytest.raises(AccessDenied):
            sign_in.from_proxy(wrong, PROXY)


def test_an_empty_secret_is_no_secret(monkeypatch):
    monkeypatch.setenv("SECRET", "")
    with pytest.raises(SettingsError, match="proxy_secret is empty"):
        sign_in.method(AccessSettings(sign_in="proxy", proxy_secret="${SECRET}"), False)
