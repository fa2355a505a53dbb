"""Turns and refused calls, with the instrumentation that comes with Pydantic AI."""

from decimal import Decimal

import pytest

from tests.client.helpers import history, run
from tests.otlp.helpers import CHAT, export, send, span
from tests.support.provider import Call, Provider, Say

LOOKING = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look"}


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def tracing(fleet):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    headers = {"Authorization": f"Bearer {fleet.token}"}
    tracing = TracerProvider()
    exporter = OTLPSpanExporter(f"{fleet.server.url}/v1/traces", headers=headers, timeout=60)
    tracing.add_span_processor(BatchSpanProcessor(exporter))
    yield tracing
    tracing.shutdown()


@pytest.fixture
def chat(provider, tracing):
    """Holds one conversation with a Pydantic AI agent, and exports its spans."""
    import openai
    from pydantic_ai import Agent, InstrumentationSettings
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def look(order: int) -> str:
        return "Shipped."

    async def converse(texts):
        client = openai.AsyncOpenAI(api_key="none", base_url=provider.url, max_retries=0)
        model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(openai_client=client))
        watcher = Instrumentation(InstrumentationSettings(tracer_provider=tracing))
        agent, messages = Agent(model, name="shop", tools=[look], capabilities=[watcher]), []
        try:
            for text in texts:
                messages = (await agent.run(text, message_history=messages)).all_messages()
        finally:
            assert tracing.force_flush(60_000)

    return lambda *texts: run(converse(texts))


def looking(times):
    return [*(Say("", [Call("look", {"order": 17})]) for _ in range(times)), Say("It has shipped.")]


def test_one_call_in_each_turn_is_no_loop_but_the_same_calls_in_one_turn_are(fleet, provider, chat):
    provider.will(*(say for _ in range(6) for say in looking(1)))
    chat(*["Where is it?"] * 6)
    assert (len(set(history(fleet, None, "run"))), fleet.list("trips")) == (1, [])

    provider.will(*looking(6))
    chat("Where is it?")
    assert [trip["rule"] for trip in fleet.list("trips")] == ["loop"]


def test_a_span_that_is_a_trace_by_itself_has_only_the_turn_that_it_names(fleet):
    talk = LOOKING | {"gen_ai.conversation.id": "talk-1"}
    send(fleet, export(span(1, talk), span(2, talk | {"breaker.turn": 7}))).expect(200)

    assert history(fleet, None, "turn") == [(None,), ("7",)]


def test_a_call_that_the_provider_refuses_is_free(fleet, provider, chat):
    provider.will(Say(status=429))
    with pytest.raises(Exception, match="429"):
        chat("Hello.")

    assert history(fleet, None, "outcome", "cost") == [("error", "0")]


@pytest.mark.parametrize(
    ("message", "kind", "cost"),
    [
        ("Error code: 529 - {'type': 'error'}", "OverloadedError", "0"),
        ("Slow down.", "429", "0"),
        ("", "openai.RateLimitError", "0"),
        ("Request timed out after 500 s.", "APITimeoutError", "0.01"),
    ],
)
def test_a_failure_is_free_only_if_it_was_a_refusal(fleet, message, kind, cost):
    failed = {key: CHAT[key] for key in ("gen_ai.operation.name", "gen_ai.request.model")}
    send(fleet, export(span(1, failed | {"error.type": kind}, status={"code": 2, "message": message})))

    assert [Decimal(one["cost"]) for one in history(fleet)] == [Decimal(cost)]
