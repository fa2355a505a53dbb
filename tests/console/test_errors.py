import pytest
from django.test import Client

from breaker.store.audit import background_check
from tests.support import Server, eventually
from tests.support.console import Console
from tests.support.services import Postgres


def post_login(**headers):
    return Client(enforce_csrf_checks=True).post("/accounts/login/", headers=headers)


def test_an_unknown_host_is_told_what_to_set(client):
    response = client.get("/", headers={"Host": "breaker.example.com", "X-Forwarded-Proto": "https"})

    assert response.status_code == 400
    assert "BREAKER_URL=https://breaker.example.com" in response.text


@pytest.mark.parametrize("host", ["<script>", "a;touch b", "[", ""])
def test_a_host_that_is_no_name_is_never_offered_as_a_setting(client, host):
    response = client.get("/", headers={"Host": host})

    assert response.status_code == 400
    assert "BREAKER_URL=" not in response.text and "<script>" not in response.text


def test_a_proxy_that_rewrites_the_host_is_explained_at_the_first_form(db):
    response = post_login(origin="https://breaker.example.com", sec_fetch_site="same-origin")

    assert response.status_code == 403
    assert "BREAKER_URL=https://breaker.example.com" in response.text


def test_another_sites_form_does_not_get_its_address_recommended(db):
    response = post_login(origin="https://other.example", sec_fetch_site="cross-site")

    assert "came from another address" in response.text and "BREAKER_URL=" not in response.text


def test_cookies_that_need_https_are_explained(db, settings):
    settings.CSRF_COOKIE_SECURE = True

    assert "does not use HTTPS" in post_login(host="testserver", origin="http://testserver").text


def test_a_fault_gives_away_nothing_and_names_the_other_kill_switch(client_as, monkeypatch):
    client = client_as("viewer")
    client.raise_request_exception = False
    monkeypatch.setattr(background_check, "state", lambda: {}["a secret"])

    response = client.get("/audit/")

    assert response.status_code == 500
    assert "breaker kill" in response.text and "a secret" not in response.text


def test_while_the_database_is_away_pages_say_so_and_nobody_is_signed_out(tmp_path, page):
    with Postgres() as postgres, Server(tmp_path, BREAKER_DATABASE_URL=postgres.create_database()) as server:
        console = Console(page.context, server)
        console.sign_in(server.operator)
        postgres.stop()

        for path in ("/", "/no/such/page/", "/accounts/login/"):
            assert console.page.goto(server.url + path).status == 503, path
            console.sees("Breaker cannot reach its database")
        console.check(status=503)

        postgres.start()
        eventually(server.is_healthy)
        console.go("/accounts/").sees("Sign out")
