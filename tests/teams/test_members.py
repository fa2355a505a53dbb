"""What a role in one fleet allows."""

import pytest

from breaker.engine.commands import SYSTEM, Actor
from breaker.store import audit, fleets
from breaker.store.accounts import members, tokens, users
from breaker.store.accounts.access import Access
from breaker.store.models import Delivery

PAIR = "name: errors, signal: errors, limit: 0, approvals: 2"
WHY = {"reason": "fixed"}


@pytest.fixture
def agents(make_fleet):
    return {name: make_fleet(PAIR, name=name) for name in ("red", "green", "blue")}


@pytest.fixture
def person(agents, api_with):
    """Makes someone with roles in single fleets, and a client with all their scopes."""

    def person(name, everywhere="none", **roles):
        user = users.create(name, everywhere, None, SYSTEM)
        for fleet, role in roles.items():
            members.set_role(fleets.get(fleet), user, role, SYSTEM)
        return api_with(tokens.create_for_user(user, Access(user).scopes_anywhere, SYSTEM)[1])

    return person


def test_a_fleets_administrator_manages_its_members(person):
    lead, ben = person("lead", red="admin"), person("ben", green="operator")

    lead.put("fleets/red/members/Ben", {"role": "viewer"}).expect(201)
    ben.post("trips", {"fleet": "red", "subject": "agent:bot"}).expect(403)
    lead.put("fleets/red/members/ben", {"role": " OnCall"}).expect(200)
    ben.pause(fleet="red")
    ben.put("fleets/red/members/ben", {"role": "admin"}).expect(403)
    assert lead.column("role", "fleets/red/members") == ["oncall", "admin"]
    assert lead.put("fleets/red/members/ben", {"role": "boss"}).expect(400).field == "role"
    lead.put("fleets/red/members/nobody", {"role": "viewer"}).expect(404)

    lead.request("DELETE", "fleets/red/members/ben").expect(204)
    assert ben.column("name", "fleets") == ["green"]
    assert lead.column("kind", "audit", actor="lead") == ["member_removed", *["member_changed"] * 2]


def test_fleets_and_upstreams_belong_to_the_installations_roles(person):
    lead = person("lead", red="admin")

    lead.put("fleets/red", {"policy": "rules: []"}).expect(200)
    lead.post("tokens", {"fleet": "red"}).expect(201)
    lead.put("fleets/new", {}).expect(404)
    lead.put("fleets/red/upstreams/models", {"api": "openai", "url": "http://127.0.0.1:1"}).expect(403)


def test_the_higher_of_two_roles_counts(person):
    ana, ben = person("ana", "viewer", red="oncall"), person("ben", "oncall", red="viewer")

    ana.pause("agent:one", "red")
    ana.post("trips", {"fleet": "green", "subject": "agent:one"}).expect(403)
    ben.pause("agent:two", "red")


def test_a_kill_with_no_fleet_covers_those_that_the_person_may_stop(person, agents):
    ana = person("ana", red="oncall", green="operator", blue="viewer")

    assert ana.post("kills").expect(201).kills.keys() == {"red", "green"}
    assert sorted(ana.column("fleet", "kills")) == ["green", "red"]
    ana.post("kills").expect(200)


def test_a_kill_of_all_fleets_shows_to_everyone_and_only_the_installation_releases_it(person, api):
    lead, kill = person("lead", red="admin"), api.post("kills").id

    assert lead.column("id", "kills") == [kill]
    lead.post(f"kills/{kill}/release", WHY).expect(403)
    api.post(f"kills/{kill}/release", WHY).expect(200)


@pytest.mark.parametrize("route", ["kills", "trips"])
def test_a_stop_of_a_name_that_was_never_seen_is_made_with_a_warning(api, agents, route):
    agents["red"].report(agent="billing")

    mistyped = api.post(route, {"fleet": "red", "subject": "agent:biling"}).expect(201)

    assert ['Did you mean "agent:billing"?' in warning for warning in mistyped.warnings] == [True]
    assert api.post(route, {"fleet": "red", "subject": "agent:billing"}).expect(201).warnings == []


@pytest.mark.parametrize("loss", ["removed", "demoted", "deactivated and back", "token revoked"])
def test_an_approval_counts_only_while_its_giver_may_give_it(person, agents, loss):
    ana, ben, cy = (person(name, red="operator") for name in ("ana", "ben", "cy"))
    agents["red"].report(error="declined")
    route = f"trips/{ana.column('id', 'trips')[0]}/reauthorize"
    ana.post(route, WHY).expect(202)
    red, user = fleets.get("red"), users.get("ana")

    match loss:
        case "removed":
            members.remove(red, user, SYSTEM)
        case "demoted":
            members.set_role(red, user, "oncall", SYSTEM)
        case "deactivated and back":
            users.change(user, SYSTEM, active=False)
            users.change(user, SYSTEM, active=True)
        case "token revoked":
            tokens.revoke(user.tokens.get(), SYSTEM)

    ben.post(route, WHY).expect(202)
    assert [one["actor"] for one in cy.post(route, WHY).expect(200).closed_by] == ["ben", "cy"]


def test_removing_someone_lists_the_agent_tokens_that_they_made(person, client):
    ben = person("ben", red="admin", green="admin")
    for fleet in ("red", "green"):
        ben.post("tokens", {"fleet": fleet, "name": f"{fleet} worker"}).expect(201)
    client.force_login(users.create("root", "admin", None, SYSTEM))
    user = users.get("ben")

    left_one = client.post(f"/settings/fleets/red/members/{user.id}/remove/", follow=True)
    left_all = client.post(f"/settings/people/{user.id}/", {"role": "none"}, follow=True)

    [_, first], [_, second] = (map(str, page.context["messages"]) for page in (left_one, left_all))
    assert "red worker" in first and "green worker" not in first
    assert "red worker" in second and "green worker" in second


def test_a_teams_channel_hears_nothing_of_other_teams_or_of_people(person, api):
    lead, channel = person("lead", red="admin"), {"fleet": "red", "url": "http://127.0.0.1:1/"}
    lead.post("channels", channel | {"events": ["signed_in"]}).expect(403)
    lead.post("channels", channel | {"events": ["killed", "token_created"]}).expect(201)

    api.post("kills", {"fleet": "green"}).expect(201)
    tokens.create_for_user(users.get("admin"), ["read"], SYSTEM)
    audit.record("signed_in", Actor("admin"))
    assert not Delivery.objects.exists()

    api.post("kills").expect(201)
    assert [delivery.kind for delivery in Delivery.objects.all()] == ["killed"]
