"""Usage: agents_to_watch.py AGENT [INSTRUMENTATION...]. capture.py runs it."""

import sys
from importlib import import_module

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

QUESTION = {"role": "user", "content": "Find kettles."}
PACKAGES = {"openllmetry": "opentelemetry.instrumentation", "openinference": "openinference.instrumentation"}
CLASSES = {"openai": "OpenAI", "anthropic": "Anthropic", "langchain": "LangChain"}


def search(query: str) -> str:
    """Search the shop."""
    return "The shop is closed."


def anthropic():
    from anthropic import Anthropic

    for rounds in range(3):
        messages = [QUESTION, *[{"role": "assistant", "content": "Looking."}, QUESTION] * rounds]
        Anthropic().messages.create(model="claude-sonnet-4-5", max_tokens=100, messages=messages)


def openai():
    from openai import OpenAI

    for rounds in range(3):
        messages = [QUESTION, *[{"role": "assistant", "content": "Looking."}, QUESTION] * rounds]
        OpenAI().chat.completions.create(model="gpt-4o", messages=messages)


def langchain():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    create_agent(ChatOpenAI(model="gpt-4o"), [search]).invoke({"messages": [QUESTION]})


def pydantic_ai():
    from pydantic_ai import Agent

    Agent.instrument_all()
    Agent("openai-chat:gpt-4o", name="shop", tools=[search]).run_sync(QUESTION["content"])


def instrument(name):
    maker, library = name.split("_")
    module = import_module(f"{PACKAGES[maker]}.{library}")
    spelling = "Langchain" if name == "openllmetry_langchain" else CLASSES[library]
    getattr(module, f"{spelling}Instrumentor")().instrument()


if __name__ == "__main__":
    provider = TracerProvider(resource=Resource({"service.name": "shop"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    for watcher in sys.argv[2:]:
        instrument(watcher)
    {one.__name__: one for one in (anthropic, openai, langchain, pydantic_ai)}[sys.argv[1]]()
    provider.shutdown()
