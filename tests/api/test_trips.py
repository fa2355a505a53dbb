import pytest

FIXED = {"reason": "the cause is fixed"}


def test_a_trip_shows_what_fired_and_what_was_going_on(api, shop):
    flying = shop.ask(action="slow", args={"order": 17})
    shop.report({"cost": "0.1"}, {"error": "timeout"}, {"anomaly": "odd", "detail": "why"})
    trip = api.get(f"trips/{shop.report(outcome='error').stops[0].trip}").expect(200)

    assert (trip.fleet, trip.subject, trip.state) == ("shop", "agent:bot", "open")
    assert (trip.rule, trip.observed, trip.limit, trip.probe) == ("errors", "2", "1", None)
    assert ([one["id"] for one in trip.in_flight], trip.in_flight_count) == ([flying.id], 1)
    assert trip.recent[0] == trip.cause and trip.cause["outcome"] == "error"
    assert api.get("trips").results == [trip.json]
    assert set(trip.json) - set(api.get("trips", evidence="no").results[0]) == {
        "recent",
        "in_flight",
        "in_flight_count",
    }


def test_trips_are_filtered(api, shop, make_fleet):
    make_fleet(name="lab")
    overspent = shop.ask(cost=2).trip
    seen, probed, closed = (api.pause(f"run:{name}", "lab") for name in "abc")
    api.post(f"trips/{seen}/acknowledge").expect(200)
    api.post(f"trips/{probed}/probe", FIXED).expect(200)
    api.post(f"trips/{closed}/reauthorize", FIXED).expect(200)
    moment = api.get(f"trips/{probed}").at

    assert api.column("id", "trips", fleet="lab", state="Open, half-open") == [probed, seen]
    assert api.column("id", "trips?state=closed&state=half_open") == [closed, probed]
    assert (
        api.column("id", "trips", rule="Budget")
        == api.column("id", "trips", subject="agent:BOT")
        == [overspent]
    )
    assert api.column("id", "trips", acknowledged="true") == [seen]
    assert api.column("id", "trips", since=moment) == [closed, probed]
    assert api.column("id", "trips", until=moment) == [seen, overspent]


def test_pausing_what_is_open_changes_nothing(api, shop):
    trip = api.pause()
    assert api.post("trips", {"fleet": "shop", "subject": "agent:bot"}).expect(200).id == trip
    assert api.post("trips", {"subject": "agent:bot"}).expect(400).detail == "fleet is required."


def test_a_probe_takes_numbers_as_people_type_them(api, shop):
    trip = api.pause()
    probe = api.post(f"trips/{trip}/probe", {**FIXED, "actions": "2", "minutes": " 0.5"}).expect(200).probe
    assert (probe["actions"], probe["verdict"], probe["started_by"][0]["actor"]) == (2, None, "admin")
    assert api.column("data", "audit", kind="probe_started")[0]["minutes"] == "0.5"
    assert api.post(f"trips/{trip}/probe", FIXED).expect(409).code == "probe_running"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("actions", value) for value in (0, 1001, 1.5, True)),
        *(("minutes", value) for value in (0, 1e-12, 1441, "NaN")),
        *(("grant", value) for value in (-1, "1e400", [1], {"nothing": 1}, {"\ud800": 1})),
        *(("reason", value) for value in (None, "x" * 2001, {})),
    ],
    ids=range(16),
)
def test_a_bad_probe_is_refused_by_name(api, shop, field, value):
    trip = api.pause()
    assert api.post(f"trips/{trip}/probe", {**FIXED, field: value}).expect(400).field == field
    assert api.get(f"trips/{trip}").state == "open"


@pytest.mark.parametrize("grant", [b"999999999999.000000001", b'{" budget ": "$999,999,999,999.000000001"}'])
def test_a_grant_is_exact(api, shop, grant):
    route = f"trips/{shop.ask(cost='1.3').trip}/reauthorize"
    refusal = api.post(route, FIXED).expect(409)
    assert (refusal.needed, refusal.suggested) == ({"budget": "0.3"}, {"budget": "1"})
    trip = api.post(route, b'{"reason": "a big day", "false_alarm": "Yes", "grant": %s}' % grant).expect(200)
    assert (trip.state, trip.granted, trip.false_alarm) == (
        "closed",
        {"budget": "999999999999.000000001"},
        True,
    )


def test_a_request_that_waits_for_a_second_person_is_shown(api_as, make_fleet):
    agents = make_fleet("name: budget, signal: spend, limit: 1, approvals: 2")
    route = f"trips/{agents.ask(cost=2).trip}/reauthorize"
    [waiting] = api_as("operator", "ana").post(route, {**FIXED, "grant": 1.5}).expect(202).pending
    assert (waiting["verb"], waiting["grant"], waiting["by"]["actor"]) == ("reauthorize", "1.5", "ana")

    trip = api_as("operator", "ben").post(route, {**FIXED, "grant": "1.50"}).expect(200)
    assert ([one["actor"] for one in trip.closed_by], trip.pending) == (["ana", "ben"], [])


def test_a_stale_decision_points_at_the_newer_trip(api, shop):
    old = api.pause()
    api.post(f"trips/{old}/probe", FIXED).expect(200)
    new = api.pause()
    error = api.post(f"trips/{old}/reauthorize", FIXED).expect(409)
    assert (error.code, error.trip, api.get(f"trips/{new}").supersedes) == ("stale", new, old)


@pytest.mark.parametrize("key", [None, "k"])
def test_in_a_bulk_decision_each_trip_gets_its_own_answer(api, shop, make_fleet, key):
    make_fleet(name="lab")
    here, there, overspent = api.pause("run:a"), api.pause("run:a", "lab"), shop.ask(cost=2).trip
    ids = [here, "nothing", there, overspent, here]
    results = api.post("trips/reauthorize", {**FIXED, "ids": ids}, key=key).expect(200).results

    assert [(one["id"], one["status"]) for one in results] == list(
        zip(ids, [200, 404, 200, 409, 200], strict=True)
    )
    assert results[3]["needed"] == {"budget": "1"}
    assert api.column("id", "trips", state="open") == [overspent]


def test_a_bulk_decision_takes_a_thousand_trips_and_no_more(api, make_fleet):
    agents = make_fleet("name: none, signal: actions, per: run, limit: 0")
    ids = [stop.trip for stop in agents.report(*({"run": n} for n in range(1000))).stops]

    assert api.post("trips/probe", {**FIXED, "ids": [*ids, "more"]}).expect(413).field == "ids"
    results = api.post("trips/acknowledge", {"ids": ids}).expect(200).results
    assert [one["status"] for one in results] == [200] * 1000
    assert api.column("id", "trips", acknowledged=False) == []
