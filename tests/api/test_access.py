import re

import pytest

from breaker.engine.commands import SYSTEM
from breaker.store.accounts import users
from tests.support.openapi import operations

SCOPES = ("read", "stop", "resume", "admin")
# By the design, not by the views: what is neither listed here nor a GET needs `admin`.
NEEDS = {
    "stop": ("pause", "kill", "acknowledge", "acknowledge_many", "deny_hold"),
    "resume": ("probe", "probe_many", "reauthorize", "reauthorize_many", "release", "approve_hold"),
    "admin": ("list_tokens", "get_token", "list_channels", "get_channel", "list_members", "get_member"),
}


def routes():
    for method, path, operation in operations():
        name = operation["operationId"]
        if path.startswith("/api/v1/") and "agents" not in operation["tags"] and name != "get_me":
            listed = next((scope for scope, names in NEEDS.items() if name in names), None)
            route = re.sub(r"{\w+}", "999", path.removeprefix("/api/v1/"))
            yield method, f"{route}?unknown=1", listed or ("read" if method == "GET" else "admin")


@pytest.mark.parametrize("scope", SCOPES)
def test_a_scope_opens_its_own_routes_and_no_other(api_as, scope):
    api = api_as("admin", scopes=[scope])
    for method, route, needed in routes():
        assert api.request(method, route).status in ((400, 404) if needed == scope else (403,)), route


def test_strangers_and_agents_get_in_nowhere(api, api_with, shop):
    agent = api_with(api.post("tokens", {"fleet": "shop"}).token)
    for method, route, _ in routes():
        assert api_with().request(method, route).expect(401).headers["WWW-Authenticate"] == "Bearer"
        api_with("bkp_wrong").request(method, route).expect(401)
        assert "agent API only" in agent.request(method, route).expect(403).detail


def test_a_token_never_has_more_than_its_owner_has_today(api_as, shop):
    ana = api_as("operator", "ana")
    trip = ana.pause()
    users.change(users.get("ana"), SYSTEM, role="oncall")

    assert ana.get("me").scopes == ["read", "stop"]
    refusal = ana.post(f"trips/{trip}/reauthorize", {"reason": "fixed"}).expect(403)
    assert refusal.detail == 'This needs the role operator, which has the scope "resume".'
    users.change(users.get("ana"), SYSTEM, active=False)
    ana.get("trips").expect(401)


@pytest.mark.parametrize(
    "content_type", ["application/json", "multipart/form-data; boundary=x", "text/plain"]
)
def test_a_session_changes_things_only_with_its_csrf_token(api_with, content_type):
    browser = api_with()
    browser.client.force_login(users.create("ana", "oncall", None, SYSTEM))
    browser.client.cookies["breaker_csrf"] = secret = "c" * 32
    body, proof = {"reason": "why"}, {"X-CSRFToken": secret}

    assert browser.post("kills", body, content_type=content_type).expect(403).code == "csrf_failed"
    browser.post("kills", body, headers=proof | {"Origin": "https://elsewhere.example"}).expect(403)
    assert browser.get("kills").results == []
    kill = browser.post("kills", body, content_type=content_type, headers=proof).expect(201)
    assert (kill.actor, kill.via, kill.reason) == ("ana", "session", "why")
    browser.post(f"kills/{kill.id}/release", body, headers=proof).expect(403)


def test_a_bad_token_is_not_rescued_by_a_session(api_with):
    browser = api_with("bkp_revoked")
    browser.client.force_login(users.create("ana", "admin", None, SYSTEM))
    browser.get("me").expect(401)
    browser.request("GET", "me", headers={"Authorization": "Basic cHJveHk6cHJveHk="}).expect(200)


def test_the_log_says_which_token_acted(api):
    [token] = api.column("id", "tokens")
    api.post("kills").expect(201)
    assert api.column("via", "audit", kind="killed") == [f"token:{token}"] == [api.get("me").via]
