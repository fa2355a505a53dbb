import json
from decimal import Decimal

import pytest

from breaker.engine.errors import Forbidden, Invalid
from breaker.engine.parsing import parse_ask, parse_report, parse_reports, parse_status, parse_strict
from breaker.engine.parsing.requests import ASK_FIELDS
from breaker.engine.state.actions import Call
from breaker.engine.state.content import Content

WORK = {"agent": "bot", "action": "work"}
NINE_THIRTY = 1_772_357_400_000_000


def ask(pinned=None, **fields):
    return parse_ask(json.dumps(WORK | fields).encode(), pinned)


def report(pinned=None, **fields):
    [item] = parse_reports(json.dumps(fields).encode(), pinned).items
    return item


def refusal(parse, *args, **fields):
    with pytest.raises(Invalid) as caught:
        parse(*args, **fields)
    return caught.value


def test_an_ask_with_every_field():
    parsed = ask(
        id="5f0c",
        agent=" Billing ",
        action="Refund",
        run="Ticket-812",
        kind="TOOL",
        target="Stripe",
        labels={" Customer": "Acme "},
        args={"order": 17},
        cost=0.3,
        tokens=1200,
        amounts={"Refund": "40.5"},
        attempt=2,
        context=0.4,
        ttl=1.5,
    )

    assert parsed.call == Call(
        agent="billing",
        action="refund",
        run="Ticket-812",
        target="Stripe",
        labels={"customer": "Acme"},
        args=Content.of({"order": 17}),
        attempt=2,
        context=Decimal("0.4"),
    )
    figures = parsed.figures
    assert (figures.cost, figures.tokens, figures.amounts) == (Decimal("0.3"), 1200, {"refund": 40.5})
    assert (parsed.id, parsed.ttl_seconds) == ("5f0c", 1.5)


@pytest.mark.parametrize("absent", [None, "", "  "])
def test_null_and_blank_mean_absent(absent):
    names = sorted(ASK_FIELDS - {"agent", "action", "args"})
    assert ask(**dict.fromkeys(names, absent)) == ask()
    assert ask(labels={"team": absent}, amounts={"rows": absent}) == ask()
    names += ["at", "outcome", "error", "anomaly", "detail"]
    assert report(**WORK, **dict.fromkeys(names, absent)) == report(**WORK)


def test_blank_text_is_content_but_null_is_not():
    assert report(**WORK, args="").call.args == report(id="p", result="").result == Content.of("")
    assert report(**WORK, args=None, result=None) == report(**WORK)


@pytest.mark.parametrize(
    ("messy", "clean"),
    [
        ({"cost": " 0.30 "}, {"cost": 0.3}),
        ({"cost": "$1,200.50"}, {"cost": 1200.5}),
        ({"cost": "3e-7"}, {"cost": "0.0000003"}),
        ({"cost": 0.1 + 0.2}, {"cost": "0.3"}),
        ({"tokens": "1200"}, {"tokens": 1200}),
        ({"tokens": 1200.0}, {"tokens": 1200}),
        ({"context": "40%"}, {"context": 0.4}),
        ({"attempt": 0}, {}),
        ({"ttl": "300.0"}, {}),
        ({"id": 7, "run": 812}, {"id": "7", "run": "812"}),
        ({"labels": {"tier": 2, "paid": True}}, {"labels": {"tier": "2", "paid": "true"}}),
        ({"labels": [], "usage": {}}, {}),
        ({"kind": "Hand-off", "target": "Billing"}, {"kind": "handoff", "target": "billing"}),
    ],
)
def test_other_spellings_give_the_same_ask(messy, clean):
    assert ask(**messy) == ask(**clean)


def test_minus_zero_is_stored_as_zero():
    assert not ask(cost=-0.0).figures.cost.is_signed()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("cost", bad) for bad in (-5, "-1e-12", "NaN", float("nan"), float("inf"), "1e400", 10**12 + 1)],
        *[("cost", bad) for bad in (True, [1], {}, "1,5", "0,300", "١٢", "1 2", "$")],
        *[("tokens", bad) for bad in ("many", 1.5, -1, False, 10**13)],
        *[("agent", bad) for bad in ("", None, "a\x00b", "a\nb", "\ud83d", ["a"], True)],
        *[("action", bad) for bad in (" ", "x" * 201)],
        *[("kind", bad) for bad in ("other", "anomaly", 1)],
        *[("ttl", bad) for bad in (0, 86_401, "5m")],
        *[("context", bad) for bad in (40, "101%", -0.1)],
        *[
            ("labels", bad)
            for bad in ("a=b", {"": "x"}, {"a\x1b": "x"}, dict.fromkeys("abcdefghijklmnopq", "x"))
        ],
        ("amounts", 5),
        ("attempt", 1.5),
        ("id", {}),
        ("at", "2026-03-01T09:30:00Z"),
        ("cots", None),
    ],
)
def test_a_bad_value_is_refused_by_name(field, value):
    error = refusal(ask, **{field: value})
    assert error.field == field
    assert field in error.detail


@pytest.mark.parametrize(
    ("fields", "blamed"),
    [
        ({"amounts": {"Refund": -1}}, "amounts.refund"),
        ({"amounts": {"refund": 1, "Refund ": 900}}, "amounts.refund"),
        ({"labels": {"a:b": "c"}}, "labels.a:b"),
        ({"labels": {"team": ["a"]}}, "labels.team"),
    ],
)
def test_a_bad_entry_is_refused_by_its_key(fields, blamed):
    assert refusal(ask, **fields).field == blamed


def test_values_at_the_limits_pass():
    labels = dict.fromkeys("abcdefghijklmnop", "x")
    parsed = ask(action="x" * 200, cost=10**12, ttl=86_400, context=1, labels=labels)
    assert (parsed.figures.cost, parsed.call.labels) == (10**12, labels)


def test_a_mistyped_field_gets_a_suggestion():
    assert refusal(ask, cots=1).detail == 'An ask has no field "cots". Did you mean "cost"?'


def test_an_error_repeats_little_and_nothing_unprintable():
    error = refusal(ask, **{"\ud83d\x1b" + "x" * 10_000: 1})
    assert error.detail.isprintable() and error.field.isprintable()
    assert len(error.detail) < 200


def test_a_pinned_token_speaks_for_its_agent_alone():
    assert ask("bot", agent=None) == ask("bot", agent="BOT") == ask()
    assert report("bot", action="work").call.agent == "bot"
    for speak in (
        lambda: ask("bot", agent="other"),
        lambda: report("bot", id="p", agent="other"),
        lambda: report("bot", agent="other", anomaly="odd"),
        lambda: parse_status(b"agent=other", "bot"),
    ):
        with pytest.raises(Forbidden):
            speak()


def test_a_report_settles_tells_or_both():
    assert report(id="p", agent="bot", run="r", ttl=5).call is None
    assert (report(**WORK).id, report(**WORK).call) == (None, Call(**WORK))
    assert (report(id="p", **WORK).id, report(id="p", **WORK).call) == ("p", Call(**WORK))
    assert refusal(report, agent="bot", cost=1).field == "action"
    assert refusal(report, cost=1).field == "agent"


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({}, "ok"),
        ({"error": "timeout"}, "error"),
        ({"error": {"code": 500}}, "error"),
        ({"error": False}, "ok"),
        ({"error": {}}, "ok"),
        ({"error": "no", "outcome": "Rejected"}, "rejected"),
    ],
)
def test_the_outcome_follows_the_error_unless_it_is_given(fields, outcome):
    assert report(id="p", **fields).outcome == outcome


def test_an_anomaly():
    parsed = report(id="a1", agent="bot", run="r", anomaly="Off-Topic", detail="payroll", at=1_772_357_400)
    assert parsed.call == Call(agent="bot", run="r", kind="anomaly", anomaly="off-topic")
    assert (parsed.id, parsed.at, parsed.result) == ("anomaly:a1", NINE_THIRTY, Content.of("payroll"))


def test_nothing_is_dropped_from_an_anomaly_or_mistaken_for_one():
    assert refusal(report, agent="bot", anomaly="odd", cost=3).field == "cost"
    assert refusal(report, anomaly="odd").field == "agent"
    assert refusal(report, **WORK, detail="odd").field == "detail"


@pytest.mark.parametrize(
    "at",
    [
        "2026-03-01T09:30:00Z",
        "2026-03-01t09:30:00z",
        "2026-03-01T10:30:00+01:00",
        "2026-03-01 09:30",
        "2026-03-01 09:30:00 UTC",
        "2026-03-01T09:30:00.000000400Z",
        1_772_357_400,
        "1772357400.0",
        1_772_357_400_000,
        1_772_357_400_000_000_000,
    ],
)
def test_times_in_the_usual_forms(at):
    assert report(**WORK, at=at).at == NINE_THIRTY


@pytest.mark.parametrize(
    "at",
    ["1999-12-31T23:59:59Z", "01/02/2026", "2026-02-30", "9999-12-31T23:59:59-12:00", 0, -1, 1e300, True],
)
def test_a_time_that_cannot_be_meant_is_refused(at):
    assert refusal(report, **WORK, at=at).field == "at"


def test_a_bad_report_fails_its_list_with_its_index():
    error = refusal(parse_reports, json.dumps([WORK, WORK | {"cost": -1}]).encode())
    assert (error.body()["index"], error.field) == (1, "cost")
    assert refusal(parse_reports, b"[[]]").body()["index"] == 0


def test_only_exported_reports_may_describe_themselves():
    assert refusal(parse_report, WORK | {"grade": "G0"}).field == "grade"
    assert parse_report(WORK | {"grade": "G0"}, exported=True) == parse_report(WORK)


def test_a_status_query():
    query = parse_status(b"agent=Bot&run=r+1&action=Work&target=caf%C3%A9&labels.Team=Ops&version=v&wait=2.5")
    assert query.call == Call(**WORK, run="r 1", target="café", labels={"team": "Ops"})
    assert (query.version, query.wait_seconds, query.strict) == ("v", 2.5, False)
    assert parse_status(b"") == parse_status(b"agent=&run=&wait=&version=&labels.team=&")
    assert parse_status(b"wait=3600").wait_seconds == 60


@pytest.mark.parametrize(
    ("query", "field"),
    [
        (b"agnet=bot", "agnet"),
        (b"agent=a&agent=b", "agent"),
        (b"agent=%ff", "agent"),
        (b"wait=-1", "wait"),
        (b"strict=maybe", "strict"),
        (b"a&" * 100, None),
    ],
)
def test_a_bad_status_query(query, field):
    assert refusal(parse_status, query).field == field


def test_strict():
    assert all(map(parse_strict, (b"strict=1", b"strict=True", b"strict", b"other=1&strict=yes")))
    assert not any(map(parse_strict, (b"", b"strict=0", b"strict=false", b"other=1")))
