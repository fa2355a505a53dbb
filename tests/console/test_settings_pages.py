import re
from contextlib import closing, suppress

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from breaker.engine.commands import SYSTEM
from breaker.engine.errors import Conflict
from breaker.store import fleets
from breaker.store.accounts import tokens, users
from breaker.store.models import AuditEntry, Token, User
from tests.support import concurrently, policy


@pytest.fixture
def admin(client_as):
    fleets.save("shop", policy("name: steps, signal: actions, limit: 5"), SYSTEM)
    return client_as("admin")


@pytest.mark.parametrize(
    ("path", "form", "says"),
    [
        ("", {"fleet": " Shop"}, "already a fleet"),
        ("", {"fleet": "a/b"}, "up to 64 letters"),
        ("fleets/shop/", {"agent": "a\x07b"}, "control characters"),
        ("tokens/", {"name": "ci"}, "Choose at least one"),
        ("people/", {"username": "ADMIN", "role": "viewer"}, "already a user"),
        ("people/", {"username": "system", "role": "viewer"}, "Breaker itself"),
        ("people/", {"username": "a b", "role": "viewer"}, "Enter a valid username"),
        ("people/", {"username": "bo", "role": "king"}, "valid choice"),
        ("people/", {"username": "bo", "role": "viewer", "email": "ANA@example.com"}, "ana already has"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(admin, path, form, says):
    users.create("ana", "viewer", None, SYSTEM, "ana@example.com")
    entries = AuditEntry.objects.count()

    response = admin.post(f"/settings/{path}", form)

    assert (response.status_code, says in response.text) == (400, True)
    assert AuditEntry.objects.count() == entries


@pytest.mark.parametrize(
    "form", [{"role": "operator", "active": "on"}, {"role": "admin", "initial-active": "True"}]
)
def test_the_last_administrator_stays_one(admin, form):
    path = f"/settings/people/{users.get('admin').id}/"
    users.change(users.create("gone", "admin", None, SYSTEM), SYSTEM, active=False)
    assert "the only administrator" in admin.post(path, form).text

    users.create("bo", "admin", None, SYSTEM)

    assert admin.post(path, form, follow=True).status_code == 200
    assert users.count_with("admin") == 1


def test_administrators_who_step_down_together_leave_one(transactional_db):
    def step_down(user):
        with closing(connection), suppress(Conflict):
            users.change(user, SYSTEM, role="viewer")

    concurrently(step_down, [users.create(f"admin{number}", "admin", None, SYSTEM) for number in range(6)])

    assert users.count_with("admin") == 1


def test_a_page_left_open_does_not_give_back_what_was_since_taken_away(admin):
    bo = users.create("bo", "operator", None, SYSTEM)
    path = f"/settings/people/{bo.id}/"
    shown = dict(re.findall(r'name="(initial-\w+)" value="(\w*)"', admin.get(path).text))
    users.change(bo, SYSTEM, role="viewer", active=False)

    admin.post(path, shown | {"role": "operator", "active": "on", "email": "bo@example.com"})

    bo.refresh_from_db()
    assert (bo.role, bo.is_active, bo.email) == ("viewer", False, "bo@example.com")


def test_a_change_of_role_is_logged_with_who_made_it(admin):
    bo = users.create("bo", "viewer", None, SYSTEM)

    admin.post(f"/settings/people/{bo.id}/", {"role": "oncall", "active": "on"})

    entry = AuditEntry.objects.latest("number")
    assert (entry.actor, entry.data) == ("admin", {"user": "bo", "changes": {"role": "oncall"}})


@pytest.mark.parametrize("verb", ["reset", "remove-totp"])
def test_an_administrators_session_cannot_reset_its_own_account(admin, verb):
    assert admin.post(f"/settings/people/{users.get('admin').id}/{verb}/").status_code == 403


def test_a_token_gets_the_scopes_that_were_named_and_none_beyond_the_role(admin, client_as):
    admin.post("/settings/tokens/", {"name": "deploy", "scopes": ["admin", "stop"]})
    refused = client_as("oncall").post("/settings/tokens/", {"name": "bot", "scopes": ["resume"]})

    assert refused.status_code == 400
    assert [token.scopes for token in Token.objects.all()] == [["stop", "admin"]]


def test_a_secret_is_in_one_answer_and_nowhere_in_the_database(admin):
    response = admin.post("/settings/fleets/shop/")

    assert tokens.find(response.context["secret"]) and "no-store" in response["Cache-Control"]
    assert response.context["secret"] not in "".join(connection.connection.iterdump())
    assert response.context["secret"] not in admin.get("/settings/fleets/shop/").text


def test_people_see_and_revoke_only_their_own_tokens(admin, client_as):
    viewer = client_as("viewer")
    own, other = (
        tokens.create_for_user(users.get(name), ["read"], SYSTEM)[0] for name in ("viewer", "admin")
    )
    agents, _ = tokens.create_for_agents(fleets.get("shop"), SYSTEM)
    shown = viewer.get("/settings/tokens/").text + viewer.get("/settings/fleets/shop/").text

    for token in (own, other, agents):
        viewer.post(f"/settings/tokens/{token.id}/revoke/")
        token.refresh_from_db()
        assert (token.hint in shown) == bool(token.revoked_at) == (token is own)


def test_queries_do_not_grow_with_what_is_listed(admin):
    me = users.get("admin")
    paths = ["/policy/?fleet=shop", "/policy/edit/", "/policy/versions/1/", "/audit/", "/accounts/"]
    paths += [f"/settings/{page}" for page in ("", "fleets/shop/", "tokens/", "people/", f"people/{me.id}/")]

    def grow():
        number = User.objects.count()
        users.create(f"user{number}", "operator", None, SYSTEM)
        for name in ("shop", f"fleet{number}"):
            text = policy(*(f"name: r{limit}, signal: actions, limit: {limit}" for limit in range(number)))
            tokens.create_for_agents(fleets.save(name, text, SYSTEM).fleet, SYSTEM)
        tokens.create_for_user(me, ["read"], SYSTEM)

    def count(path):
        admin.get(path)  # fills the cache of policies
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(path).status_code == 200
        return len(queries)

    grow()
    few = {path: count(path) for path in paths}
    for _ in range(6):
        grow()

    assert {path: count(path) for path in paths} == few
    assert max(few.values()) <= 14, few
