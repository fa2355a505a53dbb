"""A plain LangGraph graph whose edge back to the start is always taken."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from breaker_client import Breaker, Stopped
from breaker_client.integrations.langchain import BreakerCallback

model = FakeListChatModel(responses=["A first draft."])


@tool
def publish(text: str) -> dict:
    """Publish a text."""
    return {"error": "the text is too short"}


def write(state: MessagesState) -> dict:
    draft = model.invoke(state["messages"])
    publish.invoke({"text": draft.text})
    return {"messages": [draft]}


graph = (
    StateGraph(MessagesState).add_node(write).add_edge(START, "write").add_edge("write", "write").compile()
)

breaker = Breaker(agent="writer")
try:
    with breaker.run():
        graph.invoke({"messages": "Write the release notes."}, {"callbacks": [BreakerCallback(breaker)]})
except Stopped as stop:
    print("Stopped:", stop.detail, stop.url)
