from datetime import timedelta

import pytest
from django.utils import timezone

from breaker.engine.commands import Reauthorize
from breaker.jobs.health import expect_jobs
from breaker.store import channels, decisions, fleets
from breaker.store.models import AuditEntry, JobRun
from breaker.tuning.readiness import checklist
from tests.support.stored import ANA, StoredFleet

pytestmark = pytest.mark.django_db

GRADES = "{G3: [wire], G0: [search]}"
FOUR_FAMILIES = (
    "name: e, signal: errors, limit: 5",
    "name: v, signal: actions, limit: 500",
    "name: l, signal: retries, limit: 5",
    "name: a, signal: anomalies, match: {anomaly: leak}, limit: 5",
)


def item(fleet, words):
    return next(one for one in checklist(fleet.row) if words in one.title)


def test_observe_mode_is_not_ready():
    assert item(StoredFleet(), "enforced").state == "ready"
    assert item(StoredFleet(*FOUR_FAMILIES, mode="observe"), "enforced").state == "failing"


def test_the_starter_watches_a_tool_once_one_has_been_seen():
    fleet = StoredFleet()
    assert item(fleet, "families").state == "unknown"
    fleet.ask()
    assert item(fleet, "families").state == "ready"


@pytest.mark.parametrize(
    "excuse",
    ["effect: warn", "match: {kind: model}", "per: labels.customer", "match: {hours: '00:00-23:59'}"],
)
def test_a_rule_that_cannot_stop_an_action_does_not_watch_it(excuse):
    fleet = StoredFleet(*FOUR_FAMILIES, f"name: s, signal: spend, limit: 5, {excuse}", grades=GRADES)
    fleet.report_all([{"action": "refund"}] + [{"action": "search"}] * 100)

    found = item(fleet, "families")

    assert (found.state, found.finding) == ("failing", "No rule on spend can stop refund.")


def test_each_snippet_mends_its_item():
    fleet = StoredFleet("name: w, signal: actions, limit: 5, effect: warn", grades=GRADES)
    fleet.ask(action="wire")
    for words in ("families", "two approvals"):
        found = item(fleet, words)
        assert found.state == "failing"
        rules = "".join(f"  {line}\n" for line in found.snippet.splitlines())
        fleets.save(fleet.name, fleets.current_version(fleet.row).text + rules, ANA)
        assert item(fleet, words).state == "ready"


def test_g3_needs_both_a_cap_and_a_second_person():
    fleet = StoredFleet("name: c, signal: actions, match: {grade: G3}, limit: 5, effect: cap", grades=GRADES)
    fleet.ask(action="wire")
    assert item(fleet, "two approvals").finding == "One person alone can resume wire."

    fleet = StoredFleet("name: e, signal: errors, limit: 5, approvals: 2", grades=GRADES)
    assert item(fleet, "two approvals").finding == "No rule caps wire."

    hold = "name: h, signal: actions, match: {grade: G3}, limit: 0, effect: hold, approvals: 2"
    assert item(StoredFleet(hold, grades=GRADES), "two approvals").state == "ready"


def test_agents_that_do_not_ask_are_named():
    fleet = StoredFleet()
    fleet.ask(agent="polite")
    assert item(fleet, "ask before").state == "ready"
    fleet.report_all([{"agent": "hasty"}])
    assert item(fleet, "ask before").finding.startswith("hasty reported work without asking")


def test_more_than_one_false_alarm_in_five_is_too_many():
    fleet = StoredFleet("name: jumpy, signal: actions, limit: 0")
    states = []
    for false_alarm in (False, False, False, False, True, True):
        decisions.decide(Reauthorize(trip=fleet.ask().trip, by=ANA, reason="r", false_alarm=false_alarm))
        states.append(item(fleet, "False alarms").state)

    assert states == ["ready"] * 5 + ["failing"]
    assert "jumpy" in item(fleet, "False alarms").fix


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({}, "ready"),
        ({"passed": False}, "failing"),
        ({"policy_version": 0}, "failing"),
        ({"at": timezone.now() - timedelta(days=31)}, "failing"),
    ],
)
def test_a_drill_must_be_recent_and_of_this_policy(change, state):
    fleet = StoredFleet()
    assert item(fleet, "drill").state == "failing"
    fleet.row.drills.create(**{"policy_version": 1, "passed": True, "checks": []} | change)
    assert item(fleet, "drill").state == state


def test_a_changed_audit_entry_shows():
    fleet = StoredFleet()
    assert item(fleet, "audit").state == "ready"
    AuditEntry.objects.update(actor="somebody else")
    assert "entry 1 was changed" in item(fleet, "audit").finding


def test_a_fleet_needs_a_channel():
    fleet = StoredFleet()
    assert item(fleet, "reaches a person").state == "failing"
    channels.create(fleet.row, "http://127.0.0.1:9/never-called", ANA)
    assert item(fleet, "reaches a person").state == "ready"


def test_a_stalled_job_shows():
    fleet = StoredFleet()
    expect_jobs()
    assert item(fleet, "jobs").state == "ready"
    JobRun.objects.filter(name="expiry").update(succeeded_at=timezone.now() - timedelta(hours=1))
    assert item(fleet, "jobs").finding == "Stalled: expiry."
