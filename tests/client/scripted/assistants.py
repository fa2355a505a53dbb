"""One support assistant with a `refund` tool, built on each integration over the real OpenAI SDK.

Each builder gives `say(text)`, which adds a person's message to the conversation and awaits the answer.
"""

import json

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from breaker_client import Capped
from breaker_client.integrations import openai_agents, sdk
from breaker_client.integrations.langchain import BreakerCallback, BreakerMiddleware
from breaker_client.integrations.pydantic_ai import BreakerCapability

agents.set_tracing_disabled(True)


def _client(url):
    return openai.AsyncOpenAI(api_key="none", base_url=url, max_retries=0)


def _langchain(url, refund, middleware=(), callbacks=()):
    model = ChatOpenAI(model="scripted", api_key="none", base_url=url, max_retries=0)
    agent = create_agent(model, [refund], middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "chat"}, "callbacks": list(callbacks)}
    return lambda text: agent.ainvoke({"messages": text}, config)


def langchain_middleware(breaker, url, refund):
    return _langchain(url, refund, middleware=[BreakerMiddleware(breaker)])


def langchain_callback(breaker, url, refund):
    return _langchain(url, refund, callbacks=[BreakerCallback(breaker)])


def agents_sdk(breaker, url, refund):
    model = agents.OpenAIResponsesModel("scripted", _client(url))
    agent = agents.Agent("bot", model=model, tools=[agents.function_tool(refund)])
    openai_agents.guard(agent, breaker)
    items = []

    async def say(text):
        result = await agents.Runner.run(agent, [*items, {"role": "user", "content": text}])
        items[:] = result.to_input_list()

    return say


def pydantic(breaker, url, refund):
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=_client(url)))
    agent = pydantic_ai.Agent(model, tools=[refund], capabilities=[BreakerCapability(breaker)])
    messages = []

    async def say(text):
        messages[:] = (await agent.run(text, message_history=messages)).all_messages()

    return say


def plain_sdk(breaker, url, refund):
    client, guarded, messages = sdk.guard(_client(url), breaker), breaker.guard(refund), []
    tools = [{"type": "function", "function": {"name": "refund"}}]

    async def say(text):
        messages.append({"role": "user", "content": text})
        while True:
            answer = await client.chat.completions.create(model="scripted", messages=messages, tools=tools)
            messages.append(message := answer.choices[0].message)
            if not message.tool_calls:
                return
            for call in message.tool_calls:
                try:
                    result = await guarded(**json.loads(call.function.arguments))
                except Capped as capped:
                    result = capped.detail
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    return say
