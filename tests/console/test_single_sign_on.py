"""OpenID Connect, between a real server and a provider on loopback."""

import uuid
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from breaker.engine.commands import SYSTEM
from breaker.engine.errors import Forbidden
from breaker.store.accounts import users
from tests.support import Server
from tests.support.identity import Provider

FAILED = "Single sign-on did not work"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Provider() as provider, Server(tmp_path_factory.mktemp("oidc"), **provider.variables) as server:
        server.cli("user", "create", "ana", "--role", "operator", "--email", "Ana@Example.com")
        yield provider, server


@pytest.fixture
def provider(running):
    provider = running[0]
    provider.claims = {"sub": "17", "email": "ana@example.COM", "email_verified": True}
    provider.is_down = False
    return provider


@pytest.fixture
def site(running):
    return running[1]


def visit(site, path="/accounts/sso/?next=/accounts/"):
    """The page on which a new browser ends."""
    with build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar())).open(site.url + path) as page:
        return page.read().decode()


def test_a_user_signs_in_through_the_provider_and_lands_where_they_were_going(site, provider, open_console):
    console = open_console(site).go("/audit/?kind=user_changed")
    console.check()

    console.press("Continue with Acme ID")

    console.sees("single sign on: linked")
    console.go("/accounts/").sees("ana@example.com")
    assert "ana from 127.0.0.1: signed in with single sign-on" in site.process.output


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"sub": "18", "email": "eve@example.com", "preferred_username": "ana"}, "No active user has"),
        ({"email_verified": False}, "did not send a verified email"),
        ({"email": None}, "did not send a verified email"),
        ({"sub": "18"}, "has signed in as somebody else before"),
        ({"aud": "another-client"}, FAILED),
        ({"iss": "http://127.0.0.1:1"}, FAILED),
        ({"exp": 1}, FAILED),
    ],
)
def test_anyone_else_is_turned_away_with_the_reason(site, provider, claims, why):
    assert "Sign out" in visit(site)
    provider.claims |= claims

    page = visit(site)

    assert why in page and "Sign out" not in page


def test_a_provider_that_is_down_leaves_the_password(site, provider):
    provider.is_down = True

    page = visit(site)

    assert FAILED in page and 'name="password"' in page
    assert "failed to sign in (single sign-on: HTTPError" in site.process.output


@pytest.mark.parametrize("path", [f"sso/callback/?code=1&state={uuid.UUID(int=1)}", "sso/?process=connect"])
def test_only_a_sign_in_that_began_here_is_completed(site, provider, path):
    assert FAILED in visit(site, f"/accounts/{path}")


def test_the_provider_is_told_the_public_address(site, provider):
    answer = site.request("GET", "/accounts/sso/", headers={"Host": "localhost:1"})

    assert f"127.0.0.1%3A{site.port}%2Faccounts%2Fsso%2Fcallback%2F" in answer.headers["Location"]


def test_a_reset_or_a_new_address_unpins_the_identity(db):
    ana = users.create("ana", "viewer", None, SYSTEM, "ana@example.com")
    users.identify("ana@example.com", "sso", "1")
    users.reset_sign_in(ana, SYSTEM)
    assert users.identify("ana@example.com", "sso", "2").user == ana
    users.change(ana, SYSTEM, email="ana@example.org")
    assert users.identify("ana@example.org", "sso", "3").user == ana

    users.change(ana, SYSTEM, active=False)
    with pytest.raises(Forbidden):
        users.identify("ana@example.org", "sso", "3")


def test_it_is_off_until_it_is_configured(client, db):
    assert client.get("/accounts/sso/").status_code == 404
    assert "Continue with" not in client.get("/accounts/login/").text


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({"BREAKER_OIDC_CLIENT_SECRET": ""}, "also needs BREAKER_OIDC_CLIENT_SECRET"),
        ({"BREAKER_OIDC_ISSUER": "http://id.invalid"}, "must look like https://"),
    ],
)
def test_a_mistake_in_the_variables_is_named(installation, provider, variables, why):
    installation.env |= provider.variables | variables

    assert why in installation.cli("user", "list", status=1).stderr
