"""What Now, trips, agents and runs show, and what that costs."""

from datetime import timedelta
from decimal import Decimal
from urllib.parse import quote

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.store import decisions, fleets, kills
from breaker.store.models import Drill, JobRun, TripRow
from dashboard.queries import groups
from dashboard.templatetags.console import quantity
from tests.support import policy
from tests.support.stored import StoredFleet

ANA = Actor("ana")


@pytest.fixture
def fleet(db):
    return StoredFleet(
        "name: failing, signal: errors, limit: 0",
        "name: failing-run, signal: errors, per: run, limit: 0",
        "name: own-budget, signal: spend, limit: 10",
        "name: daily, signal: spend, per: fleet, limit: 2000, window: day",
    )


@pytest.fixture
def get(client_as):
    client = client_as("operator")
    return lambda path, **query: client.get(path, query or None)


def test_no_page_makes_more_queries_as_the_fleet_grows(get, fleet):
    def grow(numbers):
        for number in numbers:
            fleet.report(f"near-{number}", cost=9, run="long", kind="handoff", target="next")
            fleet.ask(f"bot-{number}")
            fleet.report(f"bot-{number}", error="boom", run=f"run-{number}", target=f"api-{number // 2}")
            kills.engage(ANA, "main", f"agent:killed-{number}")
            kills.release(kills.engage(ANA, "main")[0].id, ANA, "safe")

    def queries(path):
        assert get(path).status_code == 200
        with CaptureQueriesContext(connection) as made:
            get(path)
        return len(made)

    grow(range(2))
    get("/agents/", fleet="main")  # choosing it saves a query from then on
    paths = [
        *("/", "/status/", "/trips/", "/trips/pause/", "/kills/", "/holds/"),
        *("/agents/", "/runs/", "/agents/?kind=target"),
        *("/agents/detail/?name=bot-0", "/runs/detail/?name=long", "/subjects/detail/?name=target:next"),
        f"/trips/{TripRow.objects.get(subject='agent:bot-0').id}/",
        f"/kills/{kills.engage(ANA, 'main', 'run:x')[0].id}/release/",
        "/trips/group/?fleet=main&rule=failing&target=api-0",
    ]
    small = {path: queries(path) for path in paths}
    grow(range(2, 60))
    StoredFleet("name: failing, signal: errors, limit: 0", name="second").report(error="boom")

    assert {path: queries(path) for path in paths} == small


def test_trips_are_grouped_by_rule_and_by_a_target_that_several_share(fleet):
    for number, target in enumerate(["openai"] * 3 + ["stripe", "crm", None]):
        fleet.report(f"bot-{number}", error="boom", run=f"run-{number}", target=target)
    decisions.pause("main", "fleet", ANA)

    found = groups.current(TripRow.objects.all())
    assert [(group.key.rule, group.key.target, group.size, group.noun) for group in found] == [
        ("", "", 1, "fleet"),
        ("failing", "", 3, "agents"),
        ("failing", "openai", 3, "agents"),
        ("failing-run", "", 3, "runs"),
        ("failing-run", "openai", 3, "runs"),
    ]
    assert all(groups.find(group.key).members == group.members for group in found)


def test_now_shows_meters_near_their_limits_and_spend_against_the_budget(get, fleet, monkeypatch):
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)  # or midnight could pass
    for agent, cost in (("calm", 7), ("close", "8.50"), ("over", 11)):
        fleet.report(agent, cost=cost)
    shown = get("/").context

    assert [(meter.subject, meter.used) for _, meter in shown["near"]] == [("agent:close", Decimal("8.5"))]
    assert [(one.today, one.budget) for one in shown["spending"]] == [(Decimal("26.5"), 2000)]
    assert sum(value for _, value in shown["activity"].spend) == Decimal("26.5")
    assert [one.state for one in shown["live_agents"]] == ["active", "active", "open"]


def test_now_warns_of_holes_in_the_safety_net(get, db):
    fleet = fleets.save("main", policy("name: a, signal: errors, limit: 0", mode="observe"), ANA).fleet
    Drill.objects.create(fleet=fleet, policy_version=1, passed=False, checks=[])
    JobRun.objects.create(name="expiry", succeeded_at=timezone.now() - timedelta(hours=1))

    assert [warning.text.split(".")[0] for warning in get("/").context["warnings"]] == [
        "Background jobs have stalled: expiry",
        "The latest drill of main failed",
        "Nobody is told when a breaker trips in main",
        "Rules only observe in main: they stop nothing",
    ]


def test_a_drill_shows_nowhere(get, fleet):
    fleets.save("drill-1", None, ANA, throwaway=True)
    trip = decisions.pause("drill-1", "fleet", ANA).trip
    kills.engage(ANA, "drill-1")

    for path in ("/", "/trips/", "/kills/", "/agents/"):
        assert "drill-1" not in get(path).text and "(1)" not in get(path).text
    assert get(f"/trips/{trip.id}/").status_code == 404


def test_a_trip_names_what_else_blocks_it_and_its_earlier_trips(get, client_as, fleet):
    first = fleet.report(error="boom").stops[0].trip
    client_as("operator").post(f"/trips/{first}/", {"verb": "reauthorize", "reason": "fixed"})
    fleet.report(error="boom", run="7", target="stripe")
    for subject in ("target:stripe", "agent:unrelated"):
        kills.engage(ANA, None, subject)
    evidence = get(f"/trips/{fleet.ask().trip}/").context["evidence"]

    assert [row.subject for row in evidence.blockers] == ["run:7"]
    assert [kill.subject for kill in evidence.kills] == ["target:stripe"]
    assert [row.id for row in evidence.earlier] == [first]


def test_the_banner_counts_the_permits_that_each_kill_covers(get, fleet):
    fleet.ask("a", labels={"customer": "acme"})
    fleet.ask("b")
    StoredFleet("name: a, signal: errors, limit: 0", name="second").ask("a")
    for scope in ((None, "fleet"), ("main", "fleet"), ("main", "labels.customer:acme"), (None, "agent:a")):
        kills.engage(ANA, *scope)

    assert [count for _, count in get("/status/").context["frame"].kills_in_flight] == [2, 1, 2, 3]


def test_an_agent_of_a_stopped_fleet_is_not_shown_as_running(get, fleet):
    fleet.report()
    decisions.pause("main", "fleet", ANA)
    assert get("/agents/").context["listed"][0].state == "open"
    kills.engage(ANA)
    assert get("/agents/").context["listed"][0].state == "killed"


def test_pages_of_a_list_miss_nothing(get, fleet):
    fleet.post(*({"agent": f"bot-{number}", "action": "work"} for number in range(60)))
    pages = [get("/agents/", page=number).context["page"] for number in (1, 2)]

    assert len({row.name for page in pages for row in page.rows}) == 60
    assert [(page.previous, page.next) for page in pages] == [(None, 2), (1, None)]


@pytest.mark.parametrize(("words", "found"), [("Agent", 1), ("gen", 1), ("agent:bot", 1), ("t", 2), ("x", 0)])
def test_a_search_looks_at_the_name_and_not_at_its_kind(get, fleet, words, found):
    for agent in ("bot", "sales-agent"):
        fleet.report(agent)

    assert len(get("/agents/", q=words).context["page"].rows) == found


def test_a_trips_evidence_does_not_pass_for_work_that_is_still_in_flight(get, fleet):
    fleet.ask()
    page = get(f"/trips/{fleet.report(error='boom').stops[0].trip}/").text

    assert "Was in flight</span>" in page and "In flight</span>" not in page


def test_the_chosen_fleet_is_remembered_and_an_unknown_one_is_not_guessed(get, fleet):
    StoredFleet("name: a, signal: errors, limit: 0", name="second")
    fleets.save("empty", None, ANA)
    fleet.report()
    assert get("/agents/").context["fleet"].name == "main"
    get("/agents/", fleet="second")

    assert get("/runs/").context["fleet"].name == "second"
    assert get("/runs/", fleet="third").status_code == 404


@pytest.mark.parametrize(
    "value", ["", "\x00", "-1", "9" * 5000, "²", "%_\\", "<b>"], ids=lambda text: repr(text[:5])
)
def test_odd_parameters_break_nothing(client_as, fleet, value):
    client = client_as("admin")
    names = ("q", "page", "name", "kind", "show", "rule", "target", "subject", "limit", "version", "trip")
    paths = ["trips", "trips/group", "agents", "runs", "agents/detail", "subjects/detail", "audit"]
    paths += ["policy", "policy/edit", "policy/limit", "settings/people", f"settings/fleets/{quote(value)}"]
    paths += ["policy/rules/add", "policy/rules/change", "policy/rules/remove"]
    for path in paths:
        for fleet_name in ("main", value):
            response = client.get(
                f"/{path}/", dict.fromkeys(names, value) | {"fleet": fleet_name}, follow=True
            )
            assert response.status_code in (200, 400, 404) and "<b>" not in response.text, path


def test_a_live_update_does_not_swallow_a_message(client_as, fleet):
    client = client_as("oncall")
    client.post("/trips/pause/", {"fleet": "main", "subject": "fleet"})
    client.get("/", headers={"HX-Request": "true"})

    assert "Paused the whole fleet" in client.get("/").text


@pytest.mark.parametrize(
    ("value", "shown"),
    [("0", "$0.00"), ("1234.567", "$1,234.57"), ("0.004217", "$0.0043"), ("1e-9", "$0.000000001")],
)
def test_a_small_cost_is_never_shown_as_nothing(value, shown):
    assert quantity(Decimal(value), "money") == shown
