"""Calls of the plain SDKs whose cost is not in an ordinary answer."""

import base64
import json
import re
import struct
import zlib
from decimal import Decimal
from pathlib import Path

import pytest

from breaker_client import Stopped
from breaker_client.integrations import _jobs, _routes
from breaker_client.integrations.sdk import guard
from tests.client.helpers import history, run
from tests.client.scripted import COST, PRICES
from tests.client.scripted.provider import CHAT, RESPONSES, WORDS, message_events
from tests.support.provider import Provider, Say

BUDGET = "name: budget, signal: spend, limit: 5"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def fleet(server):
    return server.fleet(BUDGET, prices=PRICES)


@pytest.fixture
def make(provider, breaker):
    def client(name, **options):
        import anthropic
        import openai

        kind = getattr(anthropic if "Anthropic" in name else openai, name)
        return guard(kind(api_key="none", base_url=provider.url, max_retries=0, **options), breaker)

    return client


def completion(usage, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": "{"}}
    return Say(body={"object": "chat.completion", "model": "scripted", "choices": [choice], "usage": usage})


def job(kind, status, usage=None, **more):
    body = {"id": "job_1", "object": kind, "model": "scripted", "status": status, "usage": usage}
    return Say(body={**body, "output": [], **more})


def aws_frame(event):
    headers = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def test_a_cost_that_the_seller_states_reaches_the_server(fleet, breaker, provider, make):
    fleet.set_policy(BUDGET)  # The policy's own prices would win.
    provider.will(completion({**CHAT, "cost": 0.75}))
    make("OpenAI").chat.completions.create(model="scripted", messages=HELLO)

    assert breaker.flush(60) and fleet.used("budget") == Decimal("0.75")


def test_a_parse_that_is_cut_off_is_charged_its_usage(fleet, breaker, provider, make):
    import openai
    import pydantic

    provider.will(completion(CHAT, "length"))
    with pytest.raises(openai.LengthFinishReasonError):
        make("OpenAI").chat.completions.parse(
            model="scripted", messages=HELLO, response_format=pydantic.create_model("Order", number=int)
        )

    assert history(fleet, breaker, "outcome") == [("error",)]
    assert fleet.used("budget") == COST


@pytest.mark.parametrize("elsewhere", [False, True], ids=["same process", "another process"])
def test_a_background_response_is_booked_once_when_it_is_fetched(fleet, breaker, provider, make, elsewhere):
    client = make("OpenAI")
    provider.will(job("response", "queued"))
    client.responses.create(model="scripted", input="Hello", background=True, metadata={"team": "red"})
    metadata = provider.received[0].json["metadata"]
    if elsewhere:
        _jobs._running.clear()
    provider.will(job("response", "in_progress"), job("response", "completed", RESPONSES, metadata=metadata))
    for _ in range(3):
        client.responses.retrieve("job_1")

    assert metadata["team"] == "red"
    assert history(fleet, breaker, "action", "outcome") == [("chat", "ok")]
    assert fleet.used("budget") == COST


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_threads_run_is_booked_once_with_its_continuations(fleet, breaker, provider, make):
    runs = make("OpenAI").beta.threads.runs
    provider.will(
        job("thread.run", "queued"), job("thread.run", "queued"), job("thread.run", "completed", CHAT)
    )
    runs.create("thread_1", assistant_id="asst_1")
    runs.submit_tool_outputs("job_1", thread_id="thread_1", tool_outputs=[])
    runs.retrieve("job_1", thread_id="thread_1")

    assert sorted(history(fleet, breaker, "action")) == [
        ("threads.runs",),
        ("threads.runs.submit_tool_outputs",),
    ]
    assert fleet.used("budget") == COST


@pytest.mark.parametrize("kind", ["AnthropicBedrock", "AsyncAnthropicBedrock"])
def test_a_bedrock_stream_is_charged_its_usage(fleet, breaker, provider, make, kind):
    async def read(stream):
        return [event async for event in await stream]

    frames = b"".join(map(aws_frame, message_events({})))
    provider.will(Say(body=frames, headers={"Content-Type": "application/vnd.amazon.eventstream"}))
    client = make(kind, aws_region="us-east-1")
    stream = client.messages.create(model="scripted", messages=HELLO, max_tokens=500, stream=True)
    events = run(read(stream)) if "Async" in kind else list(stream)

    assert sum(WORDS[0] in str(event) for event in events) == len(WORDS)
    assert history(fleet, breaker, "outcome") == [("ok",)]
    assert fleet.used("budget") == COST


SPENDING = {
    "thread": ("OpenAI", lambda sdk: sdk.beta.threads.create_and_run(assistant_id="asst_1")),
    "batch": ("Anthropic", lambda sdk: sdk.messages.batches.create(requests=[])),
    "session": ("Anthropic", lambda sdk: sdk.beta.sessions.create(agent="agent_1", environment_id="env_1")),
    "upload": ("OpenAI", lambda sdk: sdk.audio.transcriptions.create(model="scripted", file=b"sound")),
    "unknown route": ("OpenAI", lambda sdk: sdk.post("/holograms", body={}, cast_to=object)),
    "realtime": ("OpenAI", lambda sdk: sdk.realtime.connect(model="scripted").enter()),
    "async realtime": ("AsyncOpenAI", lambda sdk: run(sdk.realtime.connect(model="scripted").enter())),
    "responses socket": ("OpenAI", lambda sdk: sdk.responses.connect().enter()),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", SPENDING)
def test_a_stopped_agent_cannot_spend_by_another_method(fleet, provider, make, method):
    kind, call = SPENDING[method]
    fleet.trip()
    with pytest.raises(Stopped):
        call(make(kind))

    assert provider.received == []


def test_a_stopped_agent_can_still_cancel_its_work(fleet, provider, make):
    fleet.trip()
    provider.will(job("response", "cancelled"))

    assert make("OpenAI").responses.cancel("job_1").status == "cancelled"


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_every_route_that_the_sdk_posts_to_has_been_sorted(name):
    """A newer SDK fails this until its routes are listed. Meanwhile they count as spending."""
    sources = (Path(__import__(name).__file__).parent / "resources").rglob("*.py")
    pattern = re.compile(r'self\._post\(\s*(?:path_template\(\s*)?f?"([^"]+)"')
    urls = {url for source in sources for url in pattern.findall(source.read_text())}
    routes = {_routes.route_of(re.sub(r"{\w+}", "id_1", url)) for url in urls}

    assert len(routes) > 20
    assert {
        route for route in routes if _routes.action_name(route, {}) and not _routes.listed_name(route)
    } == set()
