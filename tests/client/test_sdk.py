import asyncio
import gc
import inspect
from decimal import Decimal

import pytest

from breaker_client import Stopped
from breaker_client.integrations.sdk import guard
from tests.client.helpers import history, is_kill, run
from tests.client.scripted import COST, PRICES
from tests.client.scripted.provider import WORDS, Provider
from tests.support import eventually

MESSAGES = [{"role": "user", "content": "private " * 500}]
REQUESTS = {
    "chat": lambda client, **more: client.chat.completions.create(
        model="scripted", messages=MESSAGES, **more
    ),
    "responses": lambda client, **more: client.responses.create(model="scripted", input=MESSAGES, **more),
    "messages": lambda client, **more: client.messages.create(
        model="scripted", messages=MESSAGES, max_tokens=500, **more
    ),
}
every_api = pytest.mark.parametrize("api", REQUESTS)
both_ways = pytest.mark.parametrize("way", ["", "Async"], ids=["sync", "async"])


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def fleet(server):
    return server.fleet("name: budget, signal: spend, limit: 5", prices=PRICES)


@pytest.fixture
def make(provider, breaker):
    def client(api, way=""):
        import anthropic
        import openai

        kind = getattr(anthropic, f"{way}Anthropic") if api == "messages" else getattr(openai, f"{way}OpenAI")
        return guard(kind(api_key="none", base_url=provider.url, max_retries=0), breaker)

    return client


async def settled(value):
    return await value if inspect.isawaitable(value) else value


async def read(stream, until=lambda event: False):
    events = []
    while event := await anext(stream, None) if hasattr(stream, "__anext__") else next(stream, None):
        events.append(event)
        if until(event):
            break
    return events


@every_api
@both_ways
def test_plain_and_streamed_calls_are_charged_their_real_usage(fleet, breaker, make, api, way):
    async def main():
        client = make(api, way)
        await settled(REQUESTS[api](client))
        events = await read(await settled(REQUESTS[api](client, stream=True)))
        await settled(client.close())
        return events

    events = run(main())

    assert sum(WORDS[0] in str(event) for event in events) == len(WORDS)
    assert api != "chat" or all(event.choices for event in events)
    assert history(fleet, breaker, "kind", "target", "outcome") == [("model", "scripted", "ok")] * 2
    assert fleet.used("budget") == 2 * COST
    assert "private" not in str(history(fleet))


@every_api
@both_ways
def test_an_aborted_stream_is_still_charged(fleet, breaker, provider, make, api, way):
    async def main():
        stream = await settled(REQUESTS[api](make(api, way), stream=True))
        await read(stream, until=lambda event: "word" in str(event))
        await settled(stream.close())

    provider.stalls = True
    run(main())

    assert history(fleet, breaker, "outcome") == [("cancelled",)]
    # The input is 1,000 tokens, and only Anthropic has said by now that most were cached.
    floor = Decimal("0.0046") if api == "messages" else Decimal("0.01")
    assert floor < fleet.used("budget") < floor + Decimal("0.001")


def test_sampling_one_prompt_many_times_is_not_a_loop(server, connect, make):
    fleet = server.fleet()
    client = guard(make("chat"), connect(fleet))
    for _ in range(20):
        REQUESTS["chat"](client)

    assert fleet.list("trips") == []


def test_a_stream_that_is_dropped_unread_is_charged(fleet, breaker, make):
    REQUESTS["chat"](make("chat"), stream=True)
    gc.collect()

    assert history(fleet, breaker, "outcome") == [("cancelled",)]
    assert fleet.used("budget") > Decimal("0.01")


def test_helpers_copies_and_raw_responses_are_counted_once(fleet, breaker, make):
    openai, anthropic = guard(make("chat"), breaker), make("messages")
    request = {"model": "scripted", "messages": MESSAGES}

    REQUESTS["chat"](openai.with_options(timeout=60))
    assert openai.chat.completions.with_raw_response.create(**request).parse().usage
    with openai.chat.completions.with_streaming_response.create(**request) as response:
        assert response.json()["usage"]
    assert list(REQUESTS["chat"](openai, stream=True, stream_options={"include_usage": True}))[-1].usage
    with anthropic.messages.stream(max_tokens=500, **request) as stream:
        assert stream.get_final_text() == "".join(WORDS)
    anthropic.messages.count_tokens(**request)

    assert history(fleet, breaker, "outcome") == [("ok",)] * 5
    assert fleet.used("budget") == 5 * COST


@every_api
@both_ways
def test_a_stop_sends_nothing_despite_the_sdks_retries(fleet, provider, make, api, way):
    async def main():
        await settled(REQUESTS[api](make(api, way).with_options(max_retries=3)))

    fleet.trip()
    with pytest.raises(Stopped):
        run(main())

    assert provider.requests == []


@every_api
def test_a_request_that_the_provider_refuses_is_a_free_error(fleet, breaker, provider, make, api):
    provider.status = 500
    with pytest.raises(Exception, match="500"):
        REQUESTS[api](make(api))

    assert history(fleet, breaker, "outcome") == [("error",)]
    assert fleet.used("budget") == 0


def test_a_kill_cancels_a_request_in_flight(fleet, breaker, operator, provider, make):
    def kill():
        eventually(lambda: provider.requests)
        operator.kill(fleet)

    async def main():
        await asyncio.gather(REQUESTS["chat"](make("chat", "Async")), asyncio.to_thread(kill))

    provider.stalls = True
    with pytest.raises(Stopped, check=is_kill):
        run(main())

    assert history(fleet, breaker, "outcome") == [("cancelled",)]
    assert fleet.used("budget") > 0
