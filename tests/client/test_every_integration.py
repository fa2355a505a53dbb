"""What every integration does alike, with the real frameworks and SDK against a scripted provider."""

import importlib
from decimal import Decimal

import pytest

from breaker_client import Denied, RunStopped
from tests.client.helpers import history, in_background, run, waiting_hold
from tests.client.scripted import PRICES
from tests.support.provider import Call, Provider, Say

AMOUNTS = "{refund: {amounts: {refund: amount}}}"
BIG_REFUND = "name: big-refund, signal: amounts.refund, limit: 500, window: action"
BUDGET = "name: budget, signal: spend, limit: 5"


def refunding(*amounts):
    return [*(Say("", [Call("refund", {"order": 17, "amount": amount})]) for amount in amounts), Say("Done.")]


class Chat:
    def __init__(self, integration, provider):
        self.integration, self.provider, self.refunded = integration, provider, []

    def __call__(self, breaker, *texts):
        async def refund(order: int, amount: int) -> str:
            """Pay an order back."""
            self.refunded.append(amount)
            return "The refund is on its way."

        async def main():
            say = build(breaker, self.provider.url, refund)
            async with breaker.run("chat"):
                for text in texts or ["Refund my order."]:
                    await say(text)

        build = getattr(importlib.import_module("tests.client.scripted.assistants"), self.integration)
        run(main())

    @property
    def last_request(self):
        return self.provider.received[-1].raw.decode()


@pytest.fixture(params=["langchain_middleware", "langchain_callback", "agents_sdk", "pydantic", "plain_sdk"])
def chat(request):
    with Provider() as provider:
        yield Chat(request.param, provider)


def test_the_policy_reads_an_amount_from_the_arguments(server, connect, chat):
    fleet = server.fleet(BIG_REFUND, tools=AMOUNTS)
    chat.provider.will(*refunding(20, 9000))
    with pytest.raises(RunStopped, match="big-refund"):
        chat(connect(fleet))

    assert chat.refunded == [20]


def test_one_call_in_each_turn_is_no_loop_but_the_same_calls_in_one_turn_are(server, connect, chat):
    fleet = server.fleet("name: loop, signal: repeats, limit: 3, per: run")
    chat.provider.will(*(say for _ in range(6) for say in refunding(20)))
    chat(connect(fleet), *["Again, please."] * 6)
    assert (len(chat.refunded), fleet.list("trips")) == (6, [])

    chat.provider.will(*refunding(*[30] * 8))
    with pytest.raises(RunStopped, match="loop"):
        chat(connect(fleet))


@pytest.mark.parametrize("tell_model", [True, False])
def test_a_warning_reaches_the_model_on_request(server, connect, chat, tell_model):
    fleet = server.fleet("name: few-refunds, signal: actions, match: {action: refund}, limit: 1")
    chat.provider.will(*refunding(20))
    chat(connect(fleet, tell_model=tell_model))

    assert [b"few-refunds" in request.raw for request in chat.provider.received] == [False, tell_model]


def test_an_approved_call_goes_ahead_by_itself(server, connect, operator, chat):
    fleet = server.fleet(f"{BIG_REFUND}, effect: hold", tools=AMOUNTS)
    chat.provider.will(*refunding(9000))
    chatting = in_background(chat, connect(fleet))
    hold = waiting_hold(fleet, chatting)
    assert (hold["args"], chat.refunded) == ({"order": 17, "amount": 9000}, [])
    operator.approve(hold["id"]).expect(200)

    chatting.result(60)
    assert chat.refunded == [9000]


def test_the_model_is_told_why_a_call_was_denied(server, connect, operator, chat):
    fleet = server.fleet(f"{BIG_REFUND}, effect: hold", tools=AMOUNTS)
    chat.provider.will(*refunding(9000))
    chatting = in_background(chat, connect(fleet))
    operator.deny(waiting_hold(fleet, chatting)["id"], "the order was never paid").expect(200)

    if chat.integration == "langchain_callback":  # A callback can only raise.
        with pytest.raises(Denied, match="never paid"):
            chatting.result(60)
    else:
        chatting.result(60)
        assert "the order was never paid" in chat.last_request
    assert chat.refunded == []


def test_an_answer_is_priced_from_its_usage_and_a_providers_429_is_free(server, connect, chat):
    fleet = server.fleet(BUDGET, prices=PRICES)
    breaker = connect(fleet)
    chat.provider.will(Say(input=1000, output=100), Say(status=429))
    with pytest.raises(Exception, match="429"):
        chat(breaker, "Hello.", "Are you there?")

    assert history(fleet, breaker, "outcome") == [("ok",), ("error",)]
    assert fleet.used("budget") == Decimal("0.012")
