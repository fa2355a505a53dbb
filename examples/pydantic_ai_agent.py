"""A Pydantic AI agent that keeps calling a tool which reports a soft error."""

from pydantic_ai import Agent, ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from breaker_client import Breaker, Stopped
from breaker_client.integrations.pydantic_ai import BreakerCapability

model = FunctionModel(lambda messages, info: ModelResponse([ToolCallPart("book", {"flight": "BA117"})]))

breaker = Breaker(agent="travel")
agent = Agent(model, capabilities=[BreakerCapability(breaker)])


@agent.tool_plain
def book(flight: str) -> dict:
    return {"error": f"{flight} is full"}


try:
    with breaker.run():
        agent.run_sync("Get me to New York.")
except Stopped as stop:
    print("Stopped:", stop.detail, stop.url)
