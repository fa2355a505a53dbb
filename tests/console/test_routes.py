"""Every route of the console asks for a login, a role and a CSRF token. A new route must be listed here."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from breaker.engine.commands import SYSTEM
from breaker.store import fleets
from breaker.store.accounts import tokens, users
from breaker.store.models import AuditEntry, Role

ROLES = Role.values
PUBLIC = {
    "account_login",
    "account_logout",
    "account_inactive",
    "account_reset_password_from_key",
    "mfa_authenticate",
    "sso",
    "openid_connect_callback",
}
# The least role for a GET and for a POST.
LEAST = {
    ("viewer", "viewer"): """
        console:now console:status console:trips console:agents console:agent console:runs console:run
        console:holds console:spend console:spend_runs
        console:subject console:handoffs console:tuning console:tuning_readings console:readiness
        console:policy console:policy_version console:audit console:audit_csv console:audit_jsonl
        console:tokens console:account mfa_index account_change_password account_reauthenticate
        mfa_reauthenticate mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes
        mfa_generate_recovery_codes""",
    ("viewer", "oncall"): "console:kills console:trip console:group console:hold",
    ("viewer", "admin"): """
        console:settings console:fleet console:token_revoke console:channels console:upstreams
        console:upstream""",
    ("oncall", "oncall"): "console:pause console:drill",
    ("operator", "operator"): "console:release",
    ("admin", "admin"): """
        console:policy_edit console:policy_check console:policy_backtest console:policy_limit
        console:policy_restore console:policy_new_starter console:rule_add console:rule_change
        console:rule_remove
        console:drill_schedule console:people console:person console:person_reset console:person_remove_totp
        console:members console:member_remove console:channel_test console:channel_delete
        console:upstream_edit console:upstream_delete""",
}
GUARDED = {name: roles for roles, names in LEAST.items() for name in names.split()}


def walk(resolver, namespace=""):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from walk(entry, f"{entry.namespace}:" if entry.namespace else namespace)
        elif not entry.callback.__module__.startswith(("breaker.api", "drf_spectacular")):
            yield f"{namespace}{entry.name}", list(entry.pattern.regex.groupindex)


ROUTES = dict(walk(get_resolver()))


@pytest.fixture
def address(db):
    """Of someone else's token and account. Other things do not exist, which must not matter."""
    token, _ = tokens.create_for_agents(fleets.save("shop", None, SYSTEM).fleet, SYSTEM)
    known = {
        "name": "shop",
        "token_id": token.id,
        "user_id": users.create("other", "viewer", None, SYSTEM).id,
    }
    return lambda name: reverse(name, kwargs={key: known.get(key, 9) for key in ROUTES[name]})


def test_every_route_is_listed():
    assert ROUTES.keys() == PUBLIC | GUARDED.keys()


def test_strangers_are_sent_to_sign_in(client, address):
    for name in GUARDED:
        for send in (client.get, client.post):
            response = send(address(name))
            assert (response.status_code, response.get("Location", "")[:16]) == (302, "/accounts/login/"), (
                name
            )


def test_a_deactivated_user_is_a_stranger(client_as, address):
    client = client_as("operator")
    users.change(users.get("operator"), SYSTEM, active=False)

    for name in GUARDED:
        assert client.get(address(name)).get("Location", "").startswith("/accounts/login/"), name


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_refused_exactly_what_is_above_it(client_as, address, role):
    client = client_as(role)
    for name, least in GUARDED.items():
        for send, needed in zip((client.get, client.post), least, strict=True):
            entries = AuditEntry.objects.count()
            response = send(address(name), {"verb": "acknowledge"})
            refused = response.status_code == 403 and "This needs the role" in response.text
            assert refused == (ROLES.index(role) < ROLES.index(needed)), (name, send)
            if refused or send == client.get:
                assert AuditEntry.objects.count() == entries, name


def test_no_route_takes_a_post_without_its_csrf_token(address):
    client = Client(enforce_csrf_checks=True)
    client.force_login(users.create("root", "admin", None, SYSTEM))

    for name in ROUTES:
        response = client.post(address(name))
        assert response.status_code == 403 and "That form has expired" in response.text, name


def test_every_answer_has_the_strict_content_policy(client_as, address):
    client = client_as("admin")
    for path in [*map(address, GUARDED), "/no/such/page/"]:
        policy = client.get(path)["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy, path
        assert not re.search(r"unsafe|\*|http", policy), path


@pytest.mark.parametrize(
    "path", ["signup/", "email/", "password/reset/", "password/set/", "3rdparty/signup/"]
)
def test_there_is_no_way_in_without_an_administrator(client, db, path):
    assert client.get(f"/accounts/{path}").status_code == 404
