"""A LangChain agent that searches for the same thing for ever."""

from itertools import count

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from breaker_client import Breaker, Stopped
from breaker_client.integrations.langchain import BreakerMiddleware


class StuckModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def search(query: str) -> list[str]:
    """Search the handbook."""
    return []


calls = ({"name": "search", "args": {"query": "refunds"}, "id": str(number)} for number in count())
model = StuckModel(messages=(AIMessage("", tool_calls=[call]) for call in calls))

breaker = Breaker(agent="researcher")
agent = create_agent(model, [search], middleware=[BreakerMiddleware(breaker)])

try:
    with breaker.run():
        agent.invoke({"messages": "What is the refund policy?"})
except Stopped as stop:
    print("Stopped:", stop.detail, stop.url)
