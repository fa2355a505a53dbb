"""The signals and options that keep a stop small: `match.error`, `parallel`, shares of runs and streaks."""

import msgspec
import pytest

from breaker.engine.parsing import PolicyError, parse_policy, starter_text
from tests.support import policy

BAD = "name: bad, signal: actions, per: run, match: {action: bad}, limit: 0"
SHARE = "name: runs, signal: tripped_runs, limit: 25%, window: 1h, min_actions: 8"


@pytest.fixture
def starter(fleet_with):
    fleet = fleet_with("name: none, signal: actions, limit: 0")
    fleet.policy = parse_policy(starter_text())
    return fleet


def test_only_errors_that_match_are_counted(fleet_with):
    fleet = fleet_with('name: limited, signal: errors, match: {error: "*429*"}, limit: 1')
    fleet.act(error="HTTP 500")
    fleet.act(error="HTTP 429:\nslow down")
    fleet.report(result="429 rows")
    assert (fleet.used("limited"), fleet.trip()) == (1, None)

    fleet.act(error={"status": 429})

    assert fleet.trip().rule == "limited"


def test_errors_can_be_left_out(fleet_with):
    fleet = fleet_with('name: rate, signal: error_rate, unless: {error: "*NOT FOUND*"}, limit: 90%')
    for error in ("file not found", "denied", None, None):
        fleet.act(error=error)
    assert fleet.used("rate") == 0.25


def test_a_cap_on_an_error_refuses_asks_until_it_passes(fleet_with):
    rule = 'name: limited, signal: errors, per: target, match: {error: "*429*"}'
    fleet = fleet_with(f"{rule}, limit: 0, window: 30s, effect: cap")
    fleet.act(target="a", error="429")
    assert [fleet.verdict(target=target) for target in "ab"] == ["capped", "allowed"]

    fleet.wait(seconds=31)

    assert fleet.verdict(target="a") == "allowed"


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ('signal: actions, match: {error: "*429*"}, limit: 1', "known only at the report"),
        ('signal: spend, unless: {error: "*429*"}, limit: 1', "known only at the report"),
        ("signal: tripped_runs, limit: 3, min_actions: 5", "needs a limit that is a share"),
        ("signal: tripped_runs, limit: 25%, effect: hold", "judged once the action has happened"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(rule, said):
    with pytest.raises(PolicyError, match=said):
        parse_policy(policy(f"name: r, {rule}"))


@pytest.mark.parametrize(("option", "counted"), [("", 6), (", parallel: once", 2)])
def test_parallel_failures_are_one_only_if_the_rule_says_so(fleet_with, option, counted):
    fleet = fleet_with(f"name: errors, signal: errors, limit: 99{option}")
    for _ in range(2):
        for permit in [fleet.ask() for _ in range(3)]:
            fleet.settle(permit, error="no")
    assert fleet.used("errors") == counted


def test_one_parallel_batch_that_fails_is_no_loop_but_one_after_another_is(starter):
    def batch(number):
        reads = [{"run": "r", "action": "read", "target": "disk", "args": [number, n]} for n in range(25)]
        for permit in [starter.ask(**read) for read in reads]:
            starter.settle(permit, error="No such file")

    batch(0)
    assert starter.verdict(run="r", target="disk") == "allowed"

    for number in range(1, 7):
        batch(number)
    assert starter.trip("run:r").rule == "loop"


def test_an_outage_caps_its_provider_and_heals_by_itself(starter):
    call = {"kind": "model", "action": "chat", "args": "hello"}
    for permit in [starter.ask(target="first", run=f"r{n}", **call) for n in range(25)]:
        starter.settle(permit, error="503: overloaded", cost=0)
    assert [starter.verdict(target=target, **call) for target in ("first", "second")] == ["capped", "allowed"]

    starter.wait(seconds=50)

    assert starter.verdict(target="first", **call) == "allowed"
    assert not starter.logged("tripped")


@pytest.mark.parametrize(("healthy", "stops"), [(4, False), (5, True), (8, True), (9, False)])
def test_a_share_of_runs_is_judged_once_there_are_enough(fleet_with, healthy, stops):
    fleet = fleet_with(BAD, SHARE)
    for number in [*range(healthy)] * 2:
        fleet.ask(run=f"good-{number}")
        fleet.wait(minutes=2)
    for run in "abc":
        fleet.ask(run=run, action="bad")
    assert (fleet.trip() is not None) == stops


def test_runs_leave_the_share_with_the_window(fleet_with):
    fleet = fleet_with(BAD, SHARE)
    for number in range(100):
        fleet.report(run=f"good-{number}")
    fleet.wait(minutes=62)

    for run in "abcdefgh":
        fleet.ask(run=run, action="bad")

    assert "had 8 of 8 runs trip" in fleet.trip().detail


@pytest.mark.parametrize("limit", ["2", "25%, min_actions: 3"])
@pytest.mark.parametrize("false_alarm", [True, False])
def test_a_false_alarm_no_longer_counts_as_a_tripped_run(fleet_with, limit, false_alarm):
    fleet = fleet_with(BAD, f"name: runs, signal: tripped_runs, window: 1h, limit: {limit}")
    for run in "ab":
        fleet.ask(run=run, action="bad")
        fleet.reauthorize(fleet.trip(f"run:{run}"), false_alarm=false_alarm)
    fleet.ask(run="good")

    fleet.ask(run="c", action="bad")

    assert (fleet.trip() is None) == false_alarm


def test_a_false_alarm_does_not_undo_the_same_runs_real_trip(fleet_with):
    fleet = fleet_with(BAD, "name: runs, signal: tripped_runs, limit: 9, window: 1h")
    for false_alarm in (False, True):
        fleet.ask(run="a", action="bad")
        fleet.reauthorize(fleet.trip("run:a"), false_alarm=false_alarm)
    assert fleet.used("runs") == 1


def test_runs_that_fail_together_are_one_failure_of_a_streak(fleet_with):
    fleet = fleet_with("name: streak, signal: failure_streak, limit: 9")
    for permit in [fleet.ask(run=run, args="export") for run in "abcde"]:
        fleet.settle(permit, error="denied")
    fleet.act(run="f", args="export", error="denied")
    assert fleet.used("streak") == 2

    fleet.act(run="g", args="export")

    assert fleet.used("streak") == 0


def test_a_runs_state_does_not_grow_with_its_length(starter):
    sizes = []
    for number in range(1, 1201):
        kind, error = ("model", "tool")[number % 2], None if number % 7 else f"fault {number}"
        said = {"args": {"row": number}, "result": f"row {number} " * 30, "error": error}
        starter.report(action=f"t{number % 40}", kind=kind, run="r", turn=str(number // 9), **said)
        starter.now += 2_000_000
        if number % 400 == 0:
            sizes.append(len(msgspec.json.encode(starter.rows.subjects["run:r"])))

    assert not starter.logged("tripped")
    assert sizes[-1] < min(sizes[0] * 1.05, 12_000)
