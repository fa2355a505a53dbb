import uuid
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from breaker_client.integrations.langchain import BreakerCallback, BreakerMiddleware
from tests.client.scripted import USAGE

__all__ = ["BreakerCallback", "BreakerMiddleware", "Command", "InMemorySaver", "interrupt"]


class Model(BaseChatModel):
    script: Any
    log: Any
    model_name: str = "scripted"

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.log.append("model")
        turn = self.script.pop(0)
        if isinstance(turn, Exception):
            raise turn
        text, names = (turn, []) if isinstance(turn, str) else ("", turn)
        counts = {"input_tokens": USAGE["input"], "output_tokens": USAGE["output"], "total_tokens": 0}
        message = AIMessage(
            text,
            tool_calls=[{"name": name, "args": {}, "id": uuid.uuid4().hex} for name in names],
            usage_metadata={**counts, "input_token_details": {"cache_read": USAGE["cached"]}},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


def tools_of(functions, log):
    def make(name, function):
        def call():
            log.append(name)
            return function()

        async def acall():
            return await call()

        awaited = getattr(function, "awaited", False)
        return StructuredTool.from_function(call, acall if awaited else None, name=name, description=name)

    return [make(name, function) for name, function in functions.items()]


def retries():
    return [ModelRetryMiddleware(initial_delay=0), ToolRetryMiddleware(initial_delay=0)]


def summaries(log):
    return SummarizationMiddleware(
        Model(script=["so far"], log=log), trigger=("messages", 2), keep=("messages", 1)
    )


def agent(script, log, middleware, checkpointer=None, **tools):
    model = Model(script=list(script), log=log)
    return create_agent(model, tools_of(tools, log), middleware=middleware, checkpointer=checkpointer)


def graph(script, log, **tools):
    """The same loop as a plain graph, whose tool node feeds every error back to the model."""
    model = Model(script=list(script), log=log)
    builder = StateGraph(MessagesState)
    builder.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools_of(tools, log), handle_tool_errors=True))
    builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge(
        "tools", "think"
    )
    return builder.compile()


def team(first, **others):
    builder = StateGraph(MessagesState).add_node("first", first).add_edge(START, "first")
    for name, member in others.items():
        builder.add_node(name, member)
    return builder.compile()
