"""Every signal says what happened in one plain sentence."""

import pytest

from breaker.engine.sentences import reworded
from breaker.engine.signals import SIGNALS

PAGE = "The refund policy allows returns within thirty days of delivery, if the goods are unused. " * 3


def reports(count, **fields):
    return lambda fleet: [fleet.report("billing", "search", **fields) for _ in range(count)]


def each(field, *values, **fields):
    return lambda fleet: [fleet.report("billing", "search", **{field: one}, **fields) for one in values]


def with_waits(*steps, **wait):
    def play(fleet):
        for step in steps:
            step(fleet)
            fleet.wait(**wait)

    return play


def asks_after(spent, **fields):
    return lambda fleet: (fleet.report("billing", cost=spent), fleet.ask("billing", "refund", **fields))


STORIES = [
    ("spend, limit: 200, window: day", reports(1, cost=203), "billing has spent $203 of today's $200"),
    (
        "spend, limit: 200, window: month, per: fleet",
        asks_after("198.501", cost=5),
        "The fleet has spent $198.51 of this month's $200 and asked for $5 more",
    ),
    (
        "spend, limit: 5, window: 5m, per: labels.customer",
        reports(1, cost="5.2", labels={"customer": "acme"}),
        "Customer acme has spent $5.20 of the $5 allowed in 5 minutes",
    ),
    (
        "spend, limit: 5, window: action",
        asks_after(0, cost=6),
        "billing asked to spend $6 on one call of refund, over the limit of $5",
    ),
    (
        "tokens, limit: 1000, per: run",
        reports(1, tokens=1200, run="7"),
        "Run 7 has used 1,200 of the 1,000 tokens allowed",
    ),
    (
        "amounts.emails, limit: 10, window: day",
        reports(1, amounts={"emails": 12}),
        "billing has used 12 of today's 10 emails",
    ),
    (
        "amounts.refund, limit: 500, window: action",
        reports(1, amounts={"refund": 600}),
        "billing used 600 in refund on one call of search, over the limit of 500",
    ),
    ("actions, limit: 2, window: 1m", reports(3), "billing tried 3 actions in 1 minute, over the limit of 2"),
    (
        "actions, limit: 1, match: {action: 's*'}",
        reports(2),
        "billing tried 2 actions such as search, over the limit of 1",
    ),
    ("actions, limit: 0", reports(1), "billing tried a call of search, and none is allowed"),
    (
        "duration, limit: 1h, per: run",
        with_waits(reports(1, run="7"), reports(1, run="7"), hours=2),
        "Run 7 has been working for 2 hours, over the limit of 1 hour",
    ),
    (
        "context, limit: 90%",
        reports(1, context=0.95),
        "billing filled 95% of the model's context window, over the limit of 90%",
    ),
    (
        "errors, limit: 1, window: 5m, per: target",
        reports(2, error="502", target="openai"),
        "On calls to openai, the fleet had 2 actions fail in 5 minutes, over the limit of 1",
    ),
    (
        "error_rate, limit: 40%, min_actions: 2",
        each("error", None, "502"),
        "billing had 1 of 2 actions fail (50%), over the limit of 40%",
    ),
    (
        "retries, limit: 1, window: 1h",
        reports(2, attempt=2),
        "billing retried 2 times in 1 hour, most recently search, over the limit of 1",
    ),
    (
        "retry_streak, limit: 2",
        reports(4, args="q", error="no"),
        "billing retried search 3 times in a row, over the limit of 2",
    ),
    (
        "failure_streak, limit: 2",
        each("run", "1", "2", "3", args="q", error="no such table"),
        (
            "billing had search fail in the same way 3 times running, with nothing else achieved,"
            " over the limit of 2"
        ),
    ),
    (
        "repeats, limit: 4",
        reports(6, args="q", error="no such index"),
        "billing called search with the same arguments 6 times and got the same error",
    ),
    (
        "repeats, limit: 4",
        reports(6, args="q", outcome="empty"),
        "billing called search with the same arguments 6 times and got nothing",
    ),
    (
        "repeats, limit: 4, per: run",
        reports(4, args="q", result=PAGE, run="7"),
        "In run 7, billing called search with the same arguments 4 times and got the same result",
    ),
    (
        "repeats, limit: 4",
        each("args", "ant", "bee", "cat", "dog", "eel", "fox", "gnu", error="no such index"),
        "billing called search 7 times and got the same error each time",
    ),
    (
        "reentries, limit: 1, per: run",
        reports(3, kind="handoff", target="writer", run="7"),
        "Run 7 repeated a hand-off 2 times, most recently from billing to writer, over the limit of 1",
    ),
    (
        "tripped_runs, limit: 1, window: 1h",
        each("run", "1", "2", target="trap"),
        "billing had 2 of its runs trip in 1 hour, over the limit of 1",
    ),
    (
        "anomalies, limit: 1",
        reports(2, anomaly="off-topic"),
        'billing had 2 anomalies reported, the last "off-topic", over the limit of 1',
    ),
    (
        "targets, limit: 1, window: 1h",
        each("target", "a", "b"),
        "billing tried to reach 2 different targets in 1 hour, over the limit of 1",
    ),
    (
        "new_targets, limit: 0",
        with_waits(each("target", "a"), each("target", "b"), days=2),
        "billing tried to reach 1 new target, the last b, and none is allowed",
    ),
    (
        "surge, limit: 2, window: 5m",
        with_waits(reports(1), reports(3), days=2),
        (
            "billing did 3 times as much in 5 minutes as at its busiest in the past week,"
            " over the limit of 2 times"
        ),
    ),
]


@pytest.mark.parametrize(("rule", "story", "told"), STORIES, ids=[story[0] for story in STORIES])
def test_a_trip_its_log_entry_and_its_refusal_say_what_happened(fleet_with, rule, story, told):
    trap = "name: trap, signal: actions, per: run, match: {target: trap}, limit: 0"
    fleet = fleet_with(f"name: r, signal: {rule}", trap)
    story(fleet)

    [trip] = [trip for trip in fleet.rows.trips.values() if trip and trip.rule == "r"]
    refusal = fleet.ask("billing", run="7", target="openai", labels={"customer": "acme"})
    assert trip.detail == trip.sentence == f'{told} (rule "r").'
    assert fleet.logged("tripped")[-1].data["detail"] == trip.detail
    assert refusal.detail == f'{told} (rule "r"); stop until a person re-authorizes it.'


def test_every_signal_has_a_story():
    assert {rule.split(",")[0].split(".")[0] for rule, *_ in STORIES} == {
        name.split(".")[0] for name in SIGNALS
    }


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            'Rule "budget" on agent:bot saw $10.51 of spend in one day, above its limit of $10.00.',
            'bot had $10.51 of spend in one day, over the limit of $10.00 (rule "budget").',
        ),
        (
            (
                'Rule "loop" on run:7 saw a loop score of 4.25 (in the last 6 steps, search failed in the'
                " same way on the same call 5 times), above its limit of 4."
            ),
            (
                "Run 7 kept repeating itself: in the last 6 steps, search failed in the same way on the same"
                ' call 5 times (rule "loop").'
            ),
        ),
        ("ana paused agent:bot.", "ana paused agent:bot."),
    ],
)
def test_what_the_first_release_stored_is_reworded(stored, shown):
    assert reworded(stored) == shown
