"""Walks every route and page as someone with no role in the fleet "theirs"."""

import json
import re
import warnings

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.commands import SYSTEM, Actor
from breaker.gate import app as gate
from breaker.store import channels, decisions, fleets, kills, upstreams
from breaker.store.accounts import members, tokens, users
from breaker.store.models import AuditEntry, Drill, Role
from breaker.tuning import background
from tests.teams.routes import FOR_AGENTS, INSTALLATION, NAMED, NO_FLEET, SCOPED

RULES = (
    "name: budget, signal: spend, limit: 10",
    "name: errors, signal: errors, limit: 1",
    "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold",
)


def walk(resolver, prefix=""):
    for entry in resolver.url_patterns:
        pattern = prefix + re.sub(r"\(\?P(<\w+>)[^)]*\)|(?<=<)\w+:|[$^?]", r"\1", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from walk(entry, pattern)
        else:
            yield pattern.strip("/"), (pattern, entry.callback)


PATTERNS = dict(walk(get_resolver()))


def furnish(make_fleet, name):
    """A fleet with one of everything. Its names hold the fleet's, apart from "bot" and "first"."""
    agents, by = make_fleet(*RULES, name=name), Actor(f"{name}-lead", "session")
    fleet, user = fleets.get(name), users.create(by.name, "none", None, SYSTEM)
    members.set_role(fleet, user, "admin", by)
    for agent in ("bot", f"{name}-agent"):
        named = {"agent": agent, "run": "first", "labels": {"customer": f"{name}-customer"}}
        agents.report(**named, action=f"{name}-tool", cost=9, usage={"model": f"{name}-model", "input": 5})
        agents.report(**named, action="handoff", kind="handoff", target=f"{name}-helper")
        hold = agents.ask(**named, action="wire", args={"to": f"{name}-bank"}).hold
        agents.ask(**named, action=f"{name}-in-flight")
        agents.report({}, {}, **named, error=f"{name}-error")
    fleets.save(name, fleets.current_version(fleet).text + "\n# So that version 1 can be restored.", by)
    Drill.objects.create(fleet=fleet, actor=by.name, policy_version=1, passed=False, summary=name, checks=[])
    upstream, _ = upstreams.save(fleet, f"{name}-models", by, api="openai", url="http://127.0.0.1:1/v1")
    return {
        "name": name,
        "version": 1,
        "number": 1,
        "user": user.username,
        "user_id": user.id,
        "trip_id": decisions.pause(name, f"agent:{name}-paused", by).trip.id,
        "hold_id": hold,
        "kill_id": kills.engage(by, name, f"agent:{name}-killed")[0].id,
        "token_id": tokens.create_for_agents(fleet, by, name=f"{name}-token")[0].id,
        "channel_id": channels.create(fleet, "http://127.0.0.1:1/hook", by, name=f"{name}-channel")[0].id,
        "upstream": upstream.name,
        "upstream_id": upstream.id,
    }


class Visitor:
    """Uses the console with a session, and the API with a token if one is given."""

    def __init__(self, user, secret=None):
        self.client = Client()
        self.client.force_login(user)
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def send(self, method, route, things, query="", body=None):
        name, _, given = route.partition("?")
        path = "/" + re.sub(r"<(\w+)>", lambda found: str(things[found[1]]), PATTERNS[name][0])
        address = f"{path}?{'&'.join(filter(None, [given, query]))}"
        if method == "POST" and not is_api(route):
            response = self.client.post(address, body or {})
        else:
            data = json.dumps(body) if body else ""
            response = self.client.generic(method, address, data, "application/json", headers=self.headers)
        with warnings.catch_warnings(action="ignore"):  # an export is streamed asynchronously
            text = b"".join(response).decode()
        return response.status_code, re.sub(r'(csrfmiddlewaretoken" value=|CSRFToken": )"\w+"', "", text)


def is_api(route):
    return route.startswith(("api/", "metrics"))


def requests_to(routes):
    """Each route with each of its methods."""
    for route in routes:
        _, view = PATTERNS[route.partition("?")[0]]
        methods = view.cls().allowed_methods if is_api(route) else ["GET", "POST"]
        yield from ((route, method) for method in methods)


@pytest.fixture(autouse=True)
def standstill(monkeypatch):
    """So that two views of one page are equal."""
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    monkeypatch.setattr(timezone, "now", lambda: clock.to_datetime(now))
    monkeypatch.setattr(background, "follow", lambda key, job: background.Progress())  # no replay starts


@pytest.fixture
def ours(make_fleet):
    return furnish(make_fleet, "ours")


def member(role):
    user = users.create("ana", "none", None, SYSTEM)
    if role:
        members.set_role(fleets.get("ours"), user, role, SYSTEM)
    return user


@pytest.fixture(params=["admin", "viewer", "no role", "a token for one fleet"])
def outsider(request, ours):
    """With the routes that they walk. The token's owner is an administrator of the whole installation."""
    if request.param in Role.values or request.param == "no role":
        return Visitor(member(request.param if request.param in Role.values else None)), lambda route: True
    root = users.create("root", "admin", None, SYSTEM)
    _, secret = tokens.create_for_user(root, root.scopes, SYSTEM, fleet=fleets.get("ours"))
    return Visitor(root, secret), is_api


def test_every_route_is_listed():
    listed = {
        route.partition("?")[0] for route in (NAMED + SCOPED + INSTALLATION + NO_FLEET + FOR_AGENTS).split()
    }

    assert {*PATTERNS, *(path.strip("/") for path in gate.ROUTES)} == listed


def test_another_teams_fleet_shows_nowhere_and_cannot_be_touched(outsider, ours, make_fleet):
    visitor, walks = outsider
    named, scoped, installation = ([*filter(walks, kind.split())] for kind in (NAMED, SCOPED, INSTALLATION))
    before = {route: visitor.send("GET", route, ours)[1].splitlines() for route in scoped}
    theirs = furnish(make_fleet, "theirs")
    nothing = {key: 10**6 if isinstance(value, int) else "nobodys" for key, value in theirs.items()}
    entries = AuditEntry.objects.count()

    for route in scoped:  # in no list, count, export or metric
        assert visitor.send("GET", route, ours)[1].splitlines() == before[route], route
    for route, method in requests_to(named):  # and the same as what does not exist
        status, text = visitor.send(method, route, theirs)
        unknown = visitor.send(method, route, nothing)
        assert status in (404, 405) and status == unknown[0], (method, route)
        assert not is_api(route) or text.replace("theirs", "nobodys") == unknown[1], (method, route)
    for route, method in requests_to(scoped):
        status, _ = visitor.send(method, route, theirs, "fleet=theirs")
        assert status in ((400, 404) if is_api(route) else (404,)), (method, route)
    for route, method in requests_to(installation):
        assert visitor.send(method, route, theirs)[0] in (403, 405), (method, route)
    assert AuditEntry.objects.count() == entries


def test_the_walk_reaches_real_things(ours):
    """Or a wrong value in `furnish` would pass for a fleet that is well hidden."""
    visitor = Visitor(member("admin"))
    for route in (NAMED + SCOPED).split():
        expected = (302,) if route == "policy/new-starter" else (200, 403, 405)  # no older starter here
        assert visitor.send("GET", route, ours)[0] in expected, route


def test_a_kill_of_all_fleets_shows_nothing_of_their_work(ours, make_fleet):
    visitor = Visitor(member("admin"))
    furnish(make_fleet, "theirs")
    kill, _ = kills.engage(SYSTEM)

    assert kill.id in visitor.send("GET", "api/v1/kills", ours)[1]
    for route in [*SCOPED.split(), "api/v1/kills/<kill_id>", "kills/<kill_id>/release"]:
        assert "theirs" not in visitor.send("GET", route, ours | {"kill_id": kill.id})[1], route


def test_a_role_in_one_fleet_lends_nothing_to_a_viewer_of_another(ours, make_fleet):
    user, theirs = member("admin"), furnish(make_fleet, "theirs")
    members.set_role(fleets.get("theirs"), user, "viewer", SYSTEM)
    visitor, entries = Visitor(user), AuditEntry.objects.count()

    for route, method in requests_to(NAMED.split()):
        if method not in ("GET", "HEAD", "OPTIONS"):
            assert visitor.send(method, route, theirs)[0] in (403, 405), (method, route)
    for route in SCOPED.split():
        if not is_api(route):  # a form that may be sent answers 302, or 400 if it is empty
            status, _ = visitor.send("POST", route, theirs, "fleet=theirs", {"fleet": "theirs"})
            assert status in (200, 403, 405) or (status, route) == (400, "settings/tokens"), route
    for route, body in {
        "api/v1/trips": {"subject": "agent:new"},
        "api/v1/kills": {},
        "api/v1/tokens": {},
        "api/v1/channels": {"url": "http://127.0.0.1:1/"},
    }.items():
        assert visitor.send("POST", route, theirs, body=body | {"fleet": "theirs"})[0] == 403, route
    for route in ("api/v1/tokens", "api/v1/tokens/<token_id>", "settings/fleets/<name>"):
        assert "theirs-token" not in visitor.send("GET", route, theirs)[1], route
    assert AuditEntry.objects.count() == entries


def test_naming_their_things_in_a_body_changes_nothing(ours, make_fleet):
    visitor, theirs = Visitor(member("admin")), furnish(make_fleet, "theirs")
    trip, entries = theirs["trip_id"], AuditEntry.objects.count()
    stop = {"fleet": "theirs", "subject": "agent:new"}
    for route, body in {
        "api/v1/trips": stop,
        "api/v1/kills": stop,
        "api/v1/tokens": {"fleet": "theirs"},
        "api/v1/channels": {"fleet": "theirs", "url": "http://127.0.0.1:1/"},
        "kills": stop,
        "trips/pause": stop,
    }.items():
        assert visitor.send("POST", route, ours, body=body)[0] == 404, route
    for verb in ("acknowledge", "probe", "reauthorize"):
        decision = {"ids": [trip], "reason": "ours now"}
        assert "no such trip" in visitor.send("POST", f"api/v1/trips/{verb}", ours, body=decision)[1]
        form = decision | {"verb": verb, "actions": 1, "minutes": 1}
        assert "no such trip" in visitor.send("POST", "trips/group?rule=errors", ours, body=form)[1]
    assert visitor.send("POST", "settings/tokens", ours, body={"fleet": "theirs", "scopes": "read"})[0] == 400
    assert AuditEntry.objects.count() == entries

    _, answer = visitor.send("POST", "api/v1/kills", ours, body={"subject": "agent:theirs-agen"})
    assert json.loads(answer)["fleet"] == "ours" and "theirs-agent" not in answer


def test_agents_routes_take_no_persons_token_and_no_other_fleets_upstream(server, fleet):
    theirs = server.fleet("name: budget, signal: spend, limit: 1")
    upstream = {"api": "openai", "url": "http://127.0.0.1:1/v1"}
    server.admin.put(f"fleets/{theirs.name}/upstreams/models", upstream).expect(201)

    for route in [*FOR_AGENTS.split(), "proxy/models/models"]:
        method = gate.ROUTES[f"/{route}"][0][0] if f"/{route}" in gate.ROUTES else "GET"
        assert server.request(method, f"/{route}", token=server.admin.token).status in (401, 403), route
    server.request("GET", "/proxy/models/models", token=fleet.token).expect(404)
