"""The tuning, hand-offs and readiness pages, and the editor's backtest."""

from itertools import pairwise

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from breaker.store.models import DrillSchedule
from breaker.tuning.backtest import MOST_AT_ONCE
from breaker.tuning.handoffs import survey
from tests.support import policy
from tests.support.stored import StoredFleet

PAGES = ["/tuning/", "/handoffs/", "/readiness/"]
STEPS = "name: steps, signal: actions, per: run, limit: 500"
MARKUP = "<img src=x onerror=alert(1)>"


def handoffs(run, *agents, **fields):
    """Reports of one task as it passes from each agent to the next."""
    step = {"action": "handoff", "kind": "handoff", "run": run, **fields}
    return [{"agent": sender, "target": receiver, **step} for sender, receiver in pairwise(agents)]


TEAM = [
    *(
        one
        for n in range(30)
        for one in handoffs(f"t{n}", "triage", ("billing", "support")[n % 3 > 0], "triage")
    ),
    *handoffs("refund-7", "triage", "billing", "payments", outcome="rejected"),
    *handoffs("plan-1", *["planner", "reviewer"] * 5),
]


def runs(count):
    return [{"agent": f"a{n % 9}", "action": "work", "run": f"r{n}", "cost": 0.01} for n in range(count)] * 2


@pytest.mark.parametrize("path", [*PAGES, "/policy/", "/settings/channels/"])
def test_a_page_says_what_to_do_before_there_is_a_fleet(client_as, path):
    assert "breaker token create" in client_as("viewer").get(path).text


@pytest.mark.parametrize("path", PAGES)
def test_a_pages_queries_do_not_grow_with_the_fleet(client_as, path):
    fleet, client = StoredFleet(), client_as("admin")
    counts = []
    for size in (1, 1, 40):
        for n in range(size):
            fleet.report_all(handoffs(f"r{size}-{n}", *[f"a{n}", f"b{n}"] * 5))
            fleet.ask(agent=f"a{n}", action=f"tool{n}")
            fleet.row.drills.create(policy_version=1, passed=True, checks=[])
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_agents_names_stay_text(client_as):
    fleet, client = StoredFleet(), client_as("admin")
    fleet.report_all(handoffs(MARKUP, *[MARKUP, "b"] * 5))
    answers = [client.get(path) for path in ("/handoffs/", "/readiness/")]
    answers.append(client.post("/policy/backtest/", {"policy": policy(STEPS.replace("500", "1"))}))

    assert all("&lt;img" in answer.text and "<img src=x" not in answer.text for answer in answers)


def test_the_survey_counts_re_entries_as_the_signal_does(db):
    fleet = StoredFleet("name: again, signal: reentries, per: run, limit: 6")
    fleet.report_all(TEAM)

    found = survey(fleet.row)

    assert (found.pairs[0].agents, found.pairs[0].worst_run) == (("planner", "reviewer"), "plan-1")
    assert found.reentries.total() == 7 and "hand-off 7 times" in fleet.ask(run="plan-1").detail
    assert found.main_agents(2) == ["planner", "reviewer"]
    assert (found.depths["plan-1"], sum(pair.rejected for pair in found.pairs)) == (9, 2)


def test_a_draft_with_a_mistake_is_told_by_its_line(client_as):
    StoredFleet()
    answer = client_as("admin").post("/policy/backtest/", {"policy": policy("name: a, signal: spent")})
    assert "policy:2:" in answer.text


@pytest.mark.parametrize("wrong", [{"limit": "NaN"}, {"limit": "2.5"}, {"limit": ""}, {"rule": "gone"}])
def test_a_suggestion_that_does_not_fit_goes_back_to_tuning_with_the_reason(client_as, wrong):
    StoredFleet(STEPS, name="shop")
    answer = client_as("admin").get("/policy/limit/", {"rule": "steps", "limit": "3"} | wrong, follow=True)

    assert answer.redirect_chain == [("/tuning/?fleet=shop", 302)]
    assert [message.level_tag for message in answer.context["messages"]] == ["error"]


def test_a_schedule_is_set_and_ended(client_as):
    StoredFleet()
    client = client_as("admin")
    for hours, stored in (("24", [24]), ("5", [24]), ("", [])):
        client.post("/readiness/schedule/", {"every_hours": hours})
        assert [one.every_hours for one in DrillSchedule.objects.all()] == stored


def test_an_administrator_applies_a_suggested_limit(server, open_console):
    fleet = server.fleet()
    fleet.post("reports", runs(120)).expect(200)
    console = open_console(server, server.admin).go(f"/tuning/?fleet={fleet.name}")
    console.sees("120 runs")
    console.check()

    console.press("Set steps to 3…")
    console.sees("Nothing is saved yet")
    console.press("Save version 2")

    console.sees("Version 2 is in force")
    console.sees("Stop a run when it has more than 3 actions.")
    assert fleet.list("audit", kind="policy_changed")[0]["actor"] == server.admin.name


def test_a_ping_pong_pair_stands_out(server, open_console):
    fleet = server.fleet()
    fleet.post("reports", TEAM).expect(200)
    console = open_console(server, server.admin).go(f"/handoffs/?fleet={fleet.name}")
    console.check()

    assert console.page.locator(".ping-pong").count() == 2
    console.press("plan-1")
    console.page.wait_for_url("**/runs/**")


def test_a_drill_from_the_console_makes_its_item_ready(server, open_console):
    fleet = server.fleet(STEPS.replace("500", "5"), "name: s, signal: surge, limit: 3, window: 1h")
    fleet.report(action="refund").expect(200)
    console = open_console(server, server.admin).go(f"/readiness/?fleet={fleet.name}")
    console.sees("No drill has been run.")

    console.press(f"Drill {fleet.name}")

    console.sees("on the policy that is in force")
    console.page.locator("#drills summary").click()
    console.sees("It needs days of history.")
    console.check()


def test_the_editor_backtests_a_draft(server, open_console):
    fleet = server.fleet("name: small, signal: spend, limit: 1, window: action, effect: cap")
    fleet.post("reports", runs(2) * 2).expect(200)
    fleet.ask(cost=2).expect(403)
    console = open_console(server, server.admin).go(f"/policy/edit/?fleet={fleet.name}")

    console.page.fill("[name=policy]", policy(STEPS.replace("500", "2")))
    console.page.locator("[hx-post*=backtest]").click()

    console.sees("This draft would have tripped 2 times")
    console.sees("replayed just now")
    console.sees("1 ask that a cap refused")
    console.check()

    console.page.fill("[name=policy]", policy(STEPS))
    console.does_not_see("This draft would")


@pytest.mark.parametrize("screen", ["desktop"], indirect=True)
def test_a_backtest_that_is_answered_after_an_edit_is_not_shown(server, open_console):
    fleet, waiting = server.fleet(), []
    page = open_console(server, server.admin).go(f"/policy/edit/?fleet={fleet.name}").page
    page.route("**/backtest/**", lambda route: waiting.append(route))  # noqa: PLW0108 - it takes no built-in
    with page.expect_request("**/backtest/**"):
        page.locator("[hx-post*=backtest]").click()

    page.fill("[name=policy]", policy(STEPS))
    waiting[0].continue_()

    page.locator("[hx-post*=backtest]:enabled").wait_for()
    assert page.locator("#backtest").inner_text() == ""


@pytest.mark.parametrize("screen", ["phone"], indirect=True)
def test_a_busy_week_shows_its_progress_and_then_its_findings(postgres_server, open_console):
    fleet, thousands = postgres_server.fleet(STEPS), MOST_AT_ONCE // 1000 + 1
    for _ in range(thousands):
        fleet.post("reports", runs(500)).expect(200)
    console = open_console(postgres_server, postgres_server.admin).go(f"/policy/edit/?fleet={fleet.name}")
    console.page.set_default_timeout(300_000)  # a replay gives way to all else on a busy machine

    console.page.fill("[name=policy]", policy(STEPS.replace("500", "2")))
    with console.page.expect_response("**/backtest/**") as first:
        console.page.locator("[hx-post*=backtest]").click()

    assert "Replaying the last seven days: 0%" in first.value.text()
    console.page.get_by_text("This draft would have tripped 500 times").wait_for()
    console.go(f"/tuning/?fleet={fleet.name}").page.get_by_text(f"{thousands},000 actions since").wait_for()
    console.check()
