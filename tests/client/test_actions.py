import asyncio
import contextlib
import functools
import inspect
import threading
from decimal import Decimal

import pydantic
import pytest

from breaker_client import Breaker, BreakerError, Rejected, TimedOut
from tests.client.helpers import forever, history, run
from tests.support import concurrently

BUDGET = "name: budget, signal: spend, limit: 1"


def test_a_guarded_call_is_asked_for_and_reported(fleet, breaker):
    @breaker.guard(target="stripe", cost="0.30")
    def refund(order, note="none"):
        return {"refunded": order}

    with breaker.run("ticket-812", labels={"Customer": "acme"}):
        assert refund(17) == {"refunded": 17}

    [action] = history(fleet, breaker)
    assert (action["action"], action["run"], action["target"]) == ("refund", "ticket-812", "stripe")
    assert (action["labels"], action["outcome"]) == ({"customer": "acme"}, "ok")
    assert Decimal(action["cost"]) == Decimal("0.30")
    assert action["args"]["preview"] == '{"note":"none","order":17}'


def test_every_kind_of_function_keeps_its_kind_and_is_reported_when_it_ends(fleet, breaker):
    @breaker.guard
    async def fetch(page: int):
        return []

    @breaker.guard("read")
    def lines():
        yield "a"
        raise OSError("gone")

    @breaker.guard()
    async def tokens():
        yield "a"

    async def use():
        return await fetch(1), [token async for token in tokens()]

    assert run(use()) == ([], ["a"])
    with pytest.raises(OSError, match="gone"):
        list(lines())

    assert inspect.iscoroutinefunction(fetch) and list(inspect.signature(fetch).parameters) == ["page"]
    expected = [("fetch", "empty"), ("tokens", "ok"), ("read", "error")]
    assert history(fleet, breaker, "action", "outcome") == expected


def test_a_plain_function_that_returns_a_coroutine_is_reported_when_that_ends(fleet, breaker):
    async def fetch(page):
        raise OSError("gone")

    with pytest.raises(OSError, match="gone"):
        run(breaker.guard(name="fetch")(lambda: fetch(1))())
    with pytest.raises(OSError, match="gone"):
        run(breaker.guard(functools.partial(fetch, 1))())

    assert history(fleet, breaker, "action", "outcome") == [("fetch", "error")] * 2


def test_a_guarded_async_generator_still_takes_values_and_exceptions(breaker):
    @breaker.guard
    async def echo():
        with contextlib.suppress(KeyError):
            yield (yield "ready")
        yield "recovered"

    async def use():
        async with contextlib.aclosing(echo()) as items:
            return await anext(items), await items.asend("hello"), await items.athrow(KeyError())

    assert run(use()) == ("ready", "hello", "recovered")


def test_a_suspended_generator_does_not_lend_its_run_to_later_work(breaker):
    def by_block():
        with breaker.action("read"):
            yield

    @breaker.guard(run="other")
    def by_guard():
        yield

    with contextlib.closing(by_block()) as one, contextlib.closing(by_guard()) as other:
        with breaker.run("first"):
            next(one)
        next(other)

        assert breaker.run_id is None


def test_an_id_of_none_is_no_id(fleet, breaker):
    with breaker.action("work", id=None):
        pass

    assert history(fleet, breaker, "outcome") == [("ok",)]


def test_a_decorator_that_supplies_an_argument_can_be_guarded(breaker):
    def query(connection, sql):
        return [connection, sql]

    connected = functools.wraps(query)(lambda sql: query("db", sql))

    assert breaker.guard(connected)("select") == ["db", "select"]


def test_a_soft_error_is_reported_and_still_returned(fleet, breaker):
    assert breaker.guard("book")(lambda: {"error": "full"})() == {"error": "full"}

    [action] = history(fleet, breaker)
    assert (action["outcome"], action["error"]["preview"]) == ("error", "full")


def test_huge_and_strange_content_and_names_do_not_break_the_call(fleet, breaker):
    echo = breaker.guard("\x00Tool\n" + "x" * 500)(lambda value: value)
    cycle = []
    cycle.append(cycle)
    values = ["x" * 10_000_000, cycle, float("inf"), "\ud800", threading.Lock(), 10**400]

    assert all(echo(value) is value for value in values)
    assert history(fleet, breaker, "outcome") == [("ok",)] * len(values)
    assert breaker.dropped_reports == 0


def test_digests_only_sends_no_content(fleet, connect):
    breaker = connect(fleet, digests_only=True)
    breaker.guard("look")(lambda name: {"error": f"no {name}"})("Lovelace")
    breaker.anomaly("odd", "Lovelace")

    actions = history(fleet, breaker)
    assert actions[0]["args"]["$digest"]
    assert "Lovelace" not in str(actions)


def test_real_usage_replaces_the_estimate(server, connect):
    fleet = server.fleet(BUDGET, prices="{tiny: {input: 1, output: 2}}")
    breaker = connect(fleet)
    with breaker.action("chat", kind="model", cost="0.5") as action:
        action.usage = {"model": "tiny", "input": 1000, "output": 500}

    assert breaker.flush(60)
    assert fleet.used("budget") == Decimal("0.002")


def test_a_providers_usage_object_is_priced_by_the_model_that_was_asked_for(server, connect):
    fleet = server.fleet(BUDGET, prices="{tiny: {input: 1, output: 2}}")
    breaker = connect(fleet)
    usage = pydantic.create_model("Usage", prompt_tokens=(int, 1000), completion_tokens=(int, 500))
    with breaker.action("chat", kind="model", target="tiny", cost="0.5") as action:
        action.usage = usage()

    assert breaker.flush(60)
    assert fleet.used("budget") == Decimal("0.002")


def test_estimates_can_come_from_the_arguments(server, connect):
    fleet = server.fleet("name: refunds, signal: amounts.refund, limit: 500")
    breaker = connect(fleet)
    breaker.guard("refund", estimate=lambda call: {"amounts": {"refund": call["sum"]}})(lambda sum: None)(40)  # noqa: A006

    assert breaker.flush(60)
    assert fleet.used("refunds") == 40


def test_a_warning_reaches_the_action_the_run_and_the_callback(server, connect):
    heard = []
    breaker = connect(server.fleet(BUDGET), on_warning=heard.append)
    with breaker.run() as task:
        with breaker.action("work", cost="0.5"):
            assert not task.warnings
        with breaker.action("work", cost="0.4") as action:
            [near] = action.warnings

    assert (near.rule, near.subject, near.limit) == ("budget", "agent:bot", 1)
    assert task.warnings == heard == [near]


def test_a_rejected_handoff_explains_itself_and_stays_in_the_run(fleet, breaker):
    refunds = breaker.for_agent("Refunds")
    with breaker.run("task"), pytest.raises(Rejected, match="no order"):  # noqa: PT012, SIM117
        with breaker.handoff("Refunds", {"ticket": 1}) as handoff, refunds.run():
            refunds.guard("check")(lambda: None)()
            handoff.reject("no order number")

    handed, checked = sorted(history(fleet, breaker), key=lambda action: action["agent"])
    assert (handed["kind"], handed["target"], handed["outcome"]) == ("handoff", "refunds", "rejected")
    assert handed["error"]["preview"] == "no order number"
    assert (checked["agent"], checked["run"]) == ("refunds", "task")


def test_anomalies_trip_the_agent(fleet, breaker):
    for _ in range(3):
        breaker.anomaly("off-topic", "asked for the payroll table")

    assert breaker.flush(60)
    assert fleet.ask().rule == "flagged"


def test_a_timeout_ends_the_wait_and_counts_as_an_error(fleet, breaker):
    release = threading.Event()
    with pytest.raises(TimedOut):
        run(breaker.guard(timeout=0.01)(forever)())
    with pytest.raises(TimedOut):
        breaker.guard(timeout=0.01)(release.wait)()
    with pytest.raises(TimedOut), breaker.action("block", timeout=0.01):
        release.wait(0.02)
    release.set()

    assert breaker.guard(timeout=60)(lambda: 7)() == 7
    assert history(fleet, breaker, "outcome") == [("error",)] * 3 + [("ok",)]


def test_a_timeout_reaches_an_async_generator_and_can_come_from_the_arguments(breaker):
    @breaker.guard(timeout=0.01)
    async def tokens():
        yield await forever()

    def wait_for_release():
        assert release.wait(60)

    release = threading.Event()
    with pytest.raises(TimedOut):
        run(anext(tokens()))
    with pytest.raises(TimedOut):
        breaker.guard(estimate=lambda call: {"timeout": 0.01})(wait_for_release)()
    release.set()


def test_a_timeout_does_not_hide_an_exit(breaker):
    async def main():
        with pytest.raises(SystemExit):  # noqa: PT012
            async with breaker.action("work", timeout=0):
                with contextlib.suppress(asyncio.CancelledError):
                    await forever()
                raise SystemExit

    run(main())


def test_threads_share_one_breaker_and_keep_their_own_runs(fleet, breaker):
    def work(number):
        with breaker.run(number), breaker.action(f"step-{number}"):
            pass

    concurrently(work, range(40))

    assert sorted(history(fleet, breaker, "run", "action")) == sorted(
        (str(n), f"step-{n}") for n in range(40)
    )


def test_a_malformed_ask_names_the_field_and_nothing_runs(breaker):
    with pytest.raises(BreakerError, match="cost"), breaker.action("work", cost=-5):
        pytest.fail("It ran")
    with pytest.raises(TypeError, match="cots"):
        breaker.action("work", cots=5)


def test_mistakes_in_the_callers_code_are_errors_where_they_are_made(breaker):
    with pytest.raises(TypeError, match="cots"):
        breaker.guard(cots=5)
    with pytest.raises(TypeError, match="classmethod"):
        breaker.guard(classmethod(print))
    with pytest.raises(AttributeError, match="cots"):
        breaker.action("work").cots = 5
    with breaker.run() as task, pytest.raises(RuntimeError, match="once"), task:
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"token": " "}, "BREAKER_TOKEN"),
        ({"url": "localhost:8000"}, "http://"),
        ({"token": "a\nb"}, "token"),
        ({"patience": None}, "patience"),
    ],
)
def test_bad_settings_are_named(nowhere, settings, message):
    with pytest.raises(BreakerError, match=message):
        Breaker("bot", **{"url": nowhere, "token": "t", **settings})


def test_settings_are_read_as_people_paste_them(fleet, monkeypatch):
    monkeypatch.setenv("BREAKER_URL", f" {fleet.server.url}/api/v1/\r\n")
    monkeypatch.setenv("BREAKER_TOKEN", f"{fleet.token}\n")
    breaker = Breaker(" Billing ", patience=float("inf"))
    breaker.guard("work")(lambda: None)()

    assert history(fleet, breaker, "agent") == [("billing",)]
    assert fleet.token not in repr(breaker)
