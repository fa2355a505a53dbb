import pytest


def test_a_rate_waits_for_enough_actions_and_forgets_old_ones(fleet_with):
    fleet = fleet_with("name: r, signal: error_rate, limit: 50%, window: 5m, min_actions: 3")
    for _ in range(2):
        fleet.act(outcome="error")
    fleet.wait(minutes=6)

    assert [len(fleet.act(outcome="error").stops) for _ in range(3)] == [0, 0, 1]


def test_a_rule_chooses_which_outcomes_are_errors(fleet_with):
    fleet = fleet_with("name: r, signal: errors, outcomes: [empty], limit: 0")

    assert [len(fleet.act(outcome=outcome).stops) for outcome in ("error", "empty")] == [0, 1]


def test_a_cap_on_errors_refuses_until_they_leave_the_window(fleet_with):
    fleet = fleet_with("name: r, signal: errors, limit: 0, window: 1m, effect: cap")
    fleet.act(outcome="error")
    fleet.wait(seconds=fleet.ask().retry_after_seconds)

    assert (fleet.verdict(), fleet.logged("tripped")) == ("allowed", [])


def test_an_action_without_the_field_is_not_counted(fleet_with):
    fleet = fleet_with("name: r, signal: actions, per: labels.customer, limit: 0")

    assert fleet.verdict(labels={"team": "a"}) == "allowed"
    assert fleet.ask(labels={"Customer": "acme"}).subject == "labels.customer:acme"


@pytest.mark.parametrize(
    ("filters", "fields", "counted"),
    [
        ("match: {action: 'HTTP_*', kind: tool}", {"action": "http_get"}, True),
        ("match: {action: 'http_*', kind: model}", {"action": "http_get"}, False),
        ("match: {target: '*'}", {}, False),
        ("unless: {target: '*.example.com'}", {}, True),
        ("unless: {target: '*.example.com'}", {"target": "api.example.com"}, False),
        ("unless: {target: '*.example.com'}", {"target": "api.example.com.evil.test"}, True),
        ("match: {labels.tier: [free, trial]}", {"labels": {"tier": "Trial"}}, True),
        ("match: {grade: G3}", {"action": "wire_money"}, True),
        ("match: {grade: G0}", {"kind": "model"}, True),
        ("match: {grade: G2}", {}, True),
        ("match: {hours: '13:00-14:00'}", {}, True),
        ("match: {hours: '22:00-13:00'}", {}, False),
        ("match: {hours: '22:00-13:01', days: [tue]}", {}, True),
        ("match: {days: [sat, sun]}", {}, False),
    ],
)
def test_filters(fleet_with, filters, fields, counted):
    top = {"timezone": "Europe/Berlin", "grades": "{G0: ['wire_*'], G3: ['wire_*']}"}
    fleet = fleet_with(f"name: r, signal: actions, limit: 0, {filters}", **top)  # Tuesday, 13:00 there

    assert (fleet.verdict(**fields) == "open") is counted


def test_retries_are_declared_or_repeat_a_failed_call(fleet_with):
    fleet = fleet_with("name: r, signal: retries, limit: 99")
    fleet.act(args={"order": 1}, outcome="error", run="a")
    fleet.act(args={"order": 2})
    fleet.act(outcome="error")
    fleet.act()
    assert fleet.used("r") == 0

    fleet.act(args={"order": 1}, run="b")
    fleet.act(args={"order": 1})
    fleet.act(attempt=2)

    assert fleet.used("r") == 2


def test_a_streak_goes_on_across_runs_and_other_actions(fleet_with):
    fleet = fleet_with("name: r, signal: retry_streak, limit: 2, window: 10m")
    for run in "abc":
        fleet.act(args=17, error=f"declined, request 3f2b8c1e-0000-4000-8000-00000000000{run}", run=run)
        fleet.act(action="think", kind="model")

    assert fleet.ask(args=17, run="d").rule == "r"
    fleet.reauthorize()
    assert fleet.verdict(args=17) == "allowed"


@pytest.mark.parametrize("ending", [{"outcome": "ok"}, {"error": "another"}])
def test_success_or_a_different_error_ends_a_streak(fleet_with, ending):
    fleet = fleet_with("name: r, signal: retry_streak, limit: 2")
    for _ in range(2):
        fleet.act(args=17, error="declined")
    fleet.act(args=17, **ending)

    assert [fleet.act(args=17, error="another").stops for _ in range(2)] == [[], []]


def test_anomalies_count_by_name_and_are_no_actions(fleet_with):
    rules = (
        "name: r, signal: anomalies, match: {anomaly: 'pii*'}, limit: 1",
        "name: n, signal: actions, limit: 0",
    )
    fleet = fleet_with(*rules)
    names = ("pii-leak", "off-topic", "PII-request")

    assert [len(fleet.post({"agent": "bot", "anomaly": name}).stops) for name in names] == [0, 0, 1]
    assert fleet.trip().rule == "r"


def test_an_anomaly_under_an_actions_id_counts_once_and_settles_nothing(fleet_with):
    fleet = fleet_with("name: r, signal: anomalies, limit: 9")
    permit = fleet.ask()
    anomaly = {"id": permit.id, "agent": "bot", "anomaly": "odd"}
    fleet.post(anomaly, anomaly)

    assert (fleet.used("r"), fleet.rows.actions[permit.id].state) == (1, "open")


def test_reentries_are_edges_that_the_same_run_took_before(fleet_with):
    fleet = fleet_with("name: r, signal: reentries, per: fleet, limit: 99")
    for run, source, target in ["1ab", "1ba", "1ac", "2ab", "1ab", "1ba"]:
        fleet.act(source, kind="handoff", target=target, run=run)

    assert fleet.used("r", "fleet") == 2


def test_duration_runs_from_the_first_action_or_the_last_resume(fleet_with):
    fleet = fleet_with("name: r, signal: duration, per: run, limit: 10m")
    fleet.act(run="r")
    fleet.wait(minutes=11)
    assert (fleet.verdict(run="r"), fleet.verdict(run="new")) == ("open", "allowed")

    fleet.reauthorize(fleet.trip("run:r"))
    fleet.wait(minutes=9)

    assert fleet.verdict(run="r") == "allowed"


def test_context_is_read_off_each_ask(fleet_with):
    fleet = fleet_with("name: r, signal: context, limit: 90%, effect: cap")

    assert [fleet.verdict(context=share) for share in (0.9, 0.95, None, 0.2)] == [
        "allowed",
        "capped",
        "allowed",
        "allowed",
    ]


def test_a_target_counts_once_while_it_is_in_the_window(fleet_with):
    fleet = fleet_with("name: r, signal: targets, limit: 9, window: 1h")
    for target in "aba":
        fleet.act(target=target)
        fleet.wait(minutes=25)

    assert fleet.used("r") == 2
    fleet.wait(minutes=15)
    assert fleet.used("r") == 1


def test_new_targets_are_silent_for_a_day_and_forgotten_after_thirty(fleet_with):
    fleet = fleet_with("name: r, signal: new_targets, limit: 0, window: 1h")
    fleet.act(target="known")
    fleet.wait(days=2)
    assert [fleet.verdict(target=target) for target in ("known", "strange")] == ["allowed", "open"]

    fleet.reauthorize()
    assert fleet.verdict(target="known") == "allowed"
    fleet.wait(days=31)
    assert fleet.verdict(target="known") == "open"


@pytest.mark.parametrize("of", ["actions", "spend"])
def test_a_surge_is_measured_against_the_busiest_earlier_window(fleet_with, of):
    fleet = fleet_with(f"name: r, signal: surge, of: {of}, limit: 3, window: 10m")
    for count in (1, 10, 4):  # ten times the first, but on the first day
        for _ in range(count):
            fleet.act(cost=1)
        fleet.wait(hours=9)

    for _ in range(30):
        fleet.act(cost=1)
        fleet.wait(seconds=15)

    assert fleet.ask(cost=1).rule == "r"


def test_a_surge_forgets_after_a_week(fleet_with):
    fleet = fleet_with("name: r, signal: surge, limit: 2, window: 10m")
    for _ in range(50):
        fleet.act()
    for _ in range(8):
        fleet.wait(days=1)
        fleet.act()

    assert [fleet.verdict() for _ in range(2)] == ["allowed", "open"]


def test_new_runs_are_no_escape(fleet_with):
    fleet = fleet_with(
        "name: e, signal: errors, per: run, limit: 0", "name: r, signal: tripped_runs, limit: 2"
    )
    for run in "aab":
        fleet.act(run=run, outcome="error")
        fleet.reauthorize(fleet.trip(f"run:{run}"))
    assert fleet.trip() is None

    fleet.act(run="c", outcome="error")

    assert fleet.ask(run="d").rule == "r"


def test_a_warning_rule_logs_once_an_episode(fleet_with):
    fleet = fleet_with("name: r, signal: actions, limit: 1, window: 1m", mode="observe")
    for _ in range(2):
        assert {fleet.verdict() for _ in range(5)} == {"allowed"}
        fleet.wait(minutes=2)

    assert (len(fleet.logged("would_trip")), fleet.trip()) == (2, None)


def test_an_ask_is_warned_from_four_fifths_of_any_limit(fleet_with):
    fleet = fleet_with("name: e, signal: errors, limit: 5", "name: b, signal: spend, limit: 10")
    for _ in range(3):
        fleet.act(outcome="error", cost=2)
    assert fleet.ask(cost=1).warnings == []

    fleet.act(outcome="error")

    assert {(near.rule, near.used, near.limit) for near in fleet.ask(cost=2).warnings} == {
        ("e", 4, 5),
        ("b", 8, 10),
    }


def test_a_first_attempt_without_args_ends_the_streak_by_succeeding(fleet_with):
    fleet = fleet_with("name: s, signal: retry_streak, limit: 2, window: 10m")
    for attempt in (1, 2, 3):
        fleet.act(attempt=attempt, error="busy")
    fleet.act()
    for attempt in (1, 2, 3):
        fleet.act(attempt=attempt, error="busy")
    fleet.act(action="other")
    fleet.act(error="busy")
    assert fleet.verdict(attempt=2) == "open"


def test_cancelled_actions_do_not_dilute_a_rate(fleet_with):
    fleet = fleet_with("name: r, signal: error_rate, limit: 50%, window: 5m, min_actions: 2")
    for outcome in ["cancelled"] * 5 + ["error", "error"]:
        fleet.act(outcome=outcome)

    assert fleet.trip().observed == 1


def test_a_rate_may_count_cancelled_actions_as_failed(fleet_with):
    fleet = fleet_with("name: r, signal: error_rate, limit: 60%, outcomes: cancelled")
    for outcome in ("cancelled", "ok"):
        fleet.act(outcome=outcome)

    assert fleet.used("r") == 0.5


@pytest.mark.parametrize(
    ("conditions", "hours"),
    [
        ("match: {hours: '09:00-17:30'}", 4.5),  # from 13:00 on a Tuesday
        ("match: {hours: ['12:00-24:00', '00:00-02:00']}", 13),
        ("match: {days: mon-thu}", 59),
        ("unless: {hours: '09:00-12:00', days: mon}", 5 * 24 + 20),
        ("match: {days: tue}, unless: {hours: '15:00-16:00'}", 2),
        ("match: {days: mon-sun}", None),
        ("unless: {hours: '15:00-16:00', action: other}", None),
    ],
)
def test_a_cap_on_hours_says_when_they_end(fleet_with, conditions, hours):
    rule = f"name: r, signal: actions, limit: 0, effect: cap, {conditions}"
    fleet = fleet_with(rule, timezone="Europe/Berlin")

    assert fleet.ask().retry_after_seconds == (hours and hours * 3600)
    fleet.wait(hours=hours or 24)
    assert fleet.verdict() == ("allowed" if hours else "capped")


def test_a_cap_on_hours_ends_by_the_wall_clock_when_the_clocks_change(fleet_with):
    rule = "name: r, signal: actions, limit: 0, effect: cap, match: {hours: '22:00-06:00'}"
    fleet = fleet_with(rule, timezone="Europe/Berlin")
    fleet.wait(days=25, hours=10)  # 23:00 before the short night

    assert fleet.ask().retry_after_seconds == 6 * 3600


def test_observing_shows_the_asks_that_leave_a_required_quantity_out(fleet_with):
    fleet = fleet_with("name: r, signal: spend, limit: 5, required: true", mode="observe")
    for _ in range(2):
        assert {fleet.verdict(**figures) for figures in ({}, {"cost": 1}, {})} == {"allowed"}
        fleet.wait(hours=2)

    details = [event.data["detail"] for event in fleet.logged("would_trip")]
    assert details == ['Rule "r" requires cost in every ask, and work left it out.'] * 2


@pytest.mark.parametrize(("effect", "more"), [("trip", ["runs"]), ("warn", [])])
def test_observing_counts_the_runs_that_would_have_tripped(fleet_with, effect, more):
    steps = f"name: steps, signal: actions, per: run, limit: 1, effect: {effect}"
    fleet = fleet_with(steps, "name: runs, signal: tripped_runs, limit: 1", mode="observe")
    for run in "aaabbb":
        fleet.act(run=run)

    assert [event.data["rule"] for event in fleet.logged("would_trip")] == ["steps", "steps", *more]
