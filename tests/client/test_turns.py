"""What only looks like a person's message must not hide a loop."""

import pytest

from breaker_client import RunStopped
from breaker_client.integrations import sdk
from tests.support.provider import Provider

LOOP = "name: loop, signal: repeats, limit: 4, per: run"
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {}}}]


def person(text):
    return {"role": "user", "content": text}


def grown(step, **fields):
    return [person("Find my order."), *(person(f"Not yet ({n}).") | fields for n in range(step))]


PROMPTS = {  # the messages at each step, and the tools that go with them
    "one prompt that is rewritten": (lambda step: [person(f"Step {step}. What next?")], TOOLS),
    "results as user messages": (grown, None),
    "another agent's messages": (lambda step: grown(step, name="reviewer"), TOOLS),
}


@pytest.fixture(params=["sdk", "langchain_callback"])
def work(request, server, connect):
    """Eight steps, each a model call and then the same tool call."""
    import openai
    from langchain_openai import ChatOpenAI

    from breaker_client.integrations.langchain import BreakerCallback

    breaker = connect(server.fleet(LOOP))
    look = breaker.guard("look")(lambda order: "Shipped.")

    def think(messages, **options):
        if request.param == "sdk":
            client = sdk.guard(openai.OpenAI(api_key="none", base_url=provider.url), breaker)
            client.chat.completions.create(model="scripted", messages=messages, **options)
        else:
            model = ChatOpenAI(model="scripted", api_key="none", base_url=provider.url)
            model.invoke(messages, {"callbacks": [BreakerCallback(breaker)]}, **options)

    def steps(messages_at, tools):
        with breaker.run():
            for step in range(8):
                think(messages_at(step), **({"tools": tools} if tools else {}))
                look(17)

    with Provider() as provider:
        yield steps


@pytest.mark.parametrize("prompt", PROMPTS)
def test_an_agents_own_messages_start_no_turn(work, prompt):
    with pytest.raises(RunStopped, match="loop"):
        work(*PROMPTS[prompt])


def test_a_named_persons_messages_do(work):
    work(lambda step: [person("Where is it?") | {"name": "ann"}] * (step + 1), TOOLS)
