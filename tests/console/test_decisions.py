"""Who may stop and resume, and what becomes of what they type."""

import pytest

from breaker.engine.commands import Actor
from breaker.store import decisions, kills
from breaker.store.models import AuditEntry, Kill, Role, TripRow
from tests.support.stored import StoredFleet

LEAST_ROLE = {
    "acknowledge": "oncall",
    "probe": "operator",
    "reauthorize": "operator",
    "approve:1": "operator",
}
FORM = {"reason": "fixed", "actions": "3", "minutes": "15"}
GROUP = "/trips/group/?fleet=main&rule=failing"


@pytest.fixture
def fleet(db):
    return StoredFleet("name: failing, signal: errors, limit: 0", "name: budget, signal: spend, limit: 5")


def trip(fleet, agent="bot"):
    return fleet.report(agent, error="boom").stops[0].trip


def state(trip_id):
    return TripRow.objects.get(id=trip_id).state


@pytest.mark.parametrize("role", Role.values)
@pytest.mark.parametrize("in_group", [False, True])
def test_each_verb_needs_its_role(client_as, fleet, role, in_group):
    client = client_as(role)
    for verb, least in LEAST_ROLE.items():
        trip_id = trip(fleet, verb)
        entries = AuditEntry.objects.count()
        response = client.post(
            GROUP if in_group else f"/trips/{trip_id}/", FORM | {"verb": verb, "ids": trip_id}
        )

        allowed = Role.values.index(role) >= Role.values.index(least)
        assert (response.status_code != 403) == allowed, verb
        assert (AuditEntry.objects.count() > entries) == (allowed and verb != "approve:1"), verb


def test_a_viewer_is_offered_nothing_that_acts(client_as, fleet):
    for path in ("/", f"/trips/{trip(fleet)}/", GROUP, "/kills/", "/agents/detail/?name=bot"):
        assert "<button" not in client_as("viewer").get(path).text, path


def test_a_link_never_acts(client_as, fleet):
    trip_id = trip(fleet)
    kill, _ = kills.engage(Actor("ana"), "main", "agent:other")
    client, entries = client_as("admin"), AuditEntry.objects.count()

    for path in (
        f"/trips/{trip_id}/",
        "/trips/group/",
        "/trips/pause/",
        "/kills/",
        f"/kills/{kill.id}/release/",
    ):
        query = FORM | {"verb": "reauthorize", "ids": trip_id, "fleet": "main", "subject": "fleet"}
        assert client.get(path, query).status_code == 200
    assert AuditEntry.objects.count() == entries


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"reason": " \r\n"}, "Give a reason"),
        ({"reason": "x" * 2001}, "at most 2000 characters"),
        ({"verb": "probe", "actions": "0"}, "greater than or equal to 1"),
        ({"verb": "probe", "minutes": "NaN"}, "Enter a number"),
        ({f"grant-{b'budget'.hex()}": "-1"}, "must not be negative"),
        ({f"grant-{b'budget'.hex()}": "1,5"}, "must be a number"),
        ({"verb": ""}, "Choose whether"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(client_as, fleet, fields, error):
    trip_id = trip(fleet)
    response = client_as("operator").post(f"/trips/{trip_id}/", FORM | {"verb": "reauthorize"} | fields)

    assert response.status_code == 400 and error in response.text
    assert state(trip_id) == "open"


def test_the_size_of_a_probe_does_not_hold_up_other_verbs(client_as, fleet):
    trip_id = trip(fleet)
    client_as("operator").post(
        f"/trips/{trip_id}/", {"verb": "reauthorize", "reason": "fixed", "actions": "x"}
    )

    assert state(trip_id) == "closed"


def test_a_decision_on_a_resumed_trip_gives_the_reason_back(client_as, fleet):
    trip_id, client = trip(fleet), client_as("operator")
    client.post(f"/trips/{trip_id}/", FORM | {"verb": "reauthorize"})
    response = client.post(f"/trips/{trip_id}/", FORM | {"verb": "probe", "reason": "my long analysis"})

    assert response.status_code == 409
    assert "already re-authorized" in response.text and "my long analysis" in response.text


def test_an_approval_is_of_the_terms_that_were_seen(client_as, db):
    fleet = StoredFleet("name: budget, signal: spend, limit: 5, approvals: 2")
    trip_id = fleet.ask(cost=6).trip
    path, first, second = f"/trips/{trip_id}/", client_as("operator"), client_as("admin")

    def ask_for(grant):
        first.post(path, FORM | {"verb": "reauthorize", f"grant-{b'budget'.hex()}": grant})
        return f"approve:{TripRow.objects.get(id=trip_id).trip.pending[0].signature.at}"

    seen, changed = ask_for("1"), ask_for("1,000")
    assert "has lapsed, changed" in second.post(path, FORM | {"verb": seen}).text
    first.post(path, FORM | {"verb": changed})
    assert state(trip_id) == "open"

    second.post(path, FORM | {"verb": ask_for("2")})
    assert TripRow.objects.get(id=trip_id).trip.granted == {"budget": 2}


def test_a_grant_for_one_action_says_what_it_admits(client_as, db):
    fleet = StoredFleet("name: big, signal: spend, limit: 5, window: action")

    page = client_as("operator").get(f"/trips/{fleet.ask(cost=6, args='to acme').trip}/").text

    assert "to acme" in page and "admits only the call that was refused" in page


def test_a_group_decision_leaves_later_trips_alone(client_as, fleet):
    client, seen = client_as("operator"), [trip(fleet, "a"), trip(fleet, "b")]
    ids = client.get(GROUP).context["form"]["ids"].value()
    later = trip(fleet, "c")
    client.post(f"/trips/{seen[0]}/", FORM | {"verb": "reauthorize"})
    trip(fleet, "a")
    response = client.post(GROUP, FORM | {"verb": "reauthorize", "ids": ids}, follow=True)

    assert [state(one) for one in (*seen, later)] == ["closed", "closed", "open"]
    assert "Re-authorized 1 trip." in response.text and "Left 1 trip unchanged" in response.text


def test_a_group_of_budgets_takes_one_grant(client_as, fleet):
    ids = " ".join(fleet.ask(agent, cost=6).trip for agent in "ab")
    client, path = client_as("operator"), "/trips/group/?fleet=main&rule=budget"

    refused = client.post(path, FORM | {"verb": "reauthorize", "ids": ids})
    assert refused.status_code == 409 and "at least $1.00" in refused.text
    client.post(path, FORM | {"verb": "reauthorize", "ids": ids, "grant": "2"})
    assert [row.trip.granted for row in TripRow.objects.all()] == [{"budget": 2}] * 2


@pytest.mark.parametrize(
    ("kind", "name", "subject"),
    [
        ("agent", " Billing ", "agent:billing"),
        ("agent", "agent:billing", "agent:billing"),
        ("run", "Ticket:7", "run:Ticket:7"),
        ("labels", "Customer:acme", "labels.customer:acme"),
        ("labels", "labels.customer:acme", "labels.customer:acme"),
        ("fleet", "", "fleet"),
    ],
)
def test_a_kill_takes_names_as_people_type_them(client_as, fleet, kind, name, subject):
    client_as("oncall").post("/kills/", {"fleet": "main", "kind": kind, "name": name})

    assert Kill.objects.get().subject == subject


def test_a_kill_with_no_name_kills_nothing(client_as, fleet):
    response = client_as("oncall").post("/kills/", {"fleet": "main", "kind": "agent", "name": ""})

    assert response.status_code == 400 and "must not be empty" in response.text
    assert not Kill.objects.exists()


def test_a_kill_is_never_refused_for_its_reason(client_as, fleet):
    client_as("oncall").post("/kills/", {"fleet": "", "reason": "\x00" + "x" * 5000})

    assert fleet.ask().reason == "killed"


def test_a_kill_from_an_ended_session_says_that_it_did_nothing(client, fleet):
    response = client.post("/kills/", {"fleet": ""}, headers={"Referer": "/runs/"}, follow=True)

    assert "nothing was changed" in response.text and 'name="next" value="/runs/"' in response.text
    assert not Kill.objects.exists()


def test_a_mistyped_name_is_stopped_with_a_warning(client_as, fleet):
    fleet.report("billing")
    for path in ("/kills/", "/trips/pause/"):
        for name, warned in (("biling", True), ("billing", False)):
            form = {"fleet": "main", "kind": "agent", "name": name}
            assert ("Did you mean" in client_as("oncall").post(path, form, follow=True).text) == warned


def test_a_release_needs_a_reason_and_names_what_stays_stopped(client_as, fleet):
    kill, _ = kills.engage(Actor("ana"), "main")
    kills.engage(Actor("monitor"))
    decisions.pause("main", "agent:bot", Actor("ana"))
    response = client_as("operator").post(f"/kills/{kill.id}/release/", {"reason": " "})

    assert response.status_code == 400 and Kill.objects.engaged().count() == 2
    assert "monitor’s kill of all fleets stays engaged" in response.text
    assert "1 tripped breaker stays open" in response.text
