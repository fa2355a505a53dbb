"""What LangChain's real provider integrations cost."""

from decimal import Decimal

import pytest

from tests.client.helpers import history
from tests.client.scripted import PRICES
from tests.support.provider import Provider, Say

BUDGET = "name: budget, signal: spend, limit: 5"
ANSWER_COST = Decimal("0.012")


@pytest.fixture
def provider():
    with Provider(Say("word " * 80, input=1000, output=100)) as running:
        yield running


@pytest.fixture
def fleet(server):
    return server.fleet(BUDGET, prices=PRICES)


@pytest.fixture
def chat_openai(provider):
    from langchain_openai import ChatOpenAI

    return lambda **options: ChatOpenAI(model="scripted", api_key="none", base_url=provider.url, **options)


@pytest.fixture(params=["middleware", "callback"])
def answer(request, breaker):
    """Has a guarded agent answer once, and waits for the report."""
    from langchain.agents import create_agent

    from breaker_client.integrations.langchain import BreakerCallback, BreakerMiddleware

    def invoke(model, stream_mode="values"):
        middleware = [BreakerMiddleware(breaker)] if request.param == "middleware" else []
        config = {} if middleware else {"callbacks": [BreakerCallback(breaker)]}
        agent = create_agent(model, middleware=middleware)
        list(agent.stream({"messages": "word " * 800}, config, stream_mode=stream_mode))
        assert breaker.flush(60)

    invoke.by = request.param
    return invoke


def test_an_answer_from_langchains_cache_is_free(fleet, provider, chat_openai, answer):
    from langchain_core.caches import InMemoryCache

    model = chat_openai(cache=InMemoryCache())
    answer(model)
    answer(model)

    assert (len(provider.received), len(history(fleet))) == (1, 2)
    assert fleet.used("budget") == ANSWER_COST


def test_a_stream_from_a_base_url_is_not_booked_at_its_reservation(fleet, chat_openai, answer):
    answer(chat_openai(), "messages")

    # A callback cannot ask for the usage, so it counts the characters: one token more each way.
    assert fleet.used("budget") == ANSWER_COST + (Decimal("0.00003") if answer.by == "callback" else 0)


def test_a_cost_that_a_gateway_states_wins(fleet, provider, chat_openai, answer):
    fleet.set_policy(BUDGET)  # The policy's own prices would win.
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "cost": 0.75}
    provider.will(
        Say(body={"choices": [{"message": {"role": "assistant", "content": "Hi."}}], "usage": usage})
    )
    answer(chat_openai())

    assert fleet.used("budget") == Decimal("0.75")


def test_anthropics_cache_writes_for_an_hour_cost_twice_the_input(fleet, provider, answer):
    from langchain_anthropic import ChatAnthropic

    written = {"ephemeral_1h_input_tokens": 100_000, "ephemeral_5m_input_tokens": 0}
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
    message = {"type": "message", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": "Hi."}]}
    provider.will(Say(body={**message, "usage": {**usage, "cache_creation": written}}))
    answer(ChatAnthropic(model="claude-sonnet-4-5", api_key="none", base_url=provider.url, max_tokens=500))

    assert fleet.used("budget") == Decimal("0.6")
