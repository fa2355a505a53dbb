"""Real clients, given only a base URL and a key. Each runs a tool, answers, and is stopped by a refusal."""

import subprocess
from pathlib import Path

import anthropic
import openai
import pytest
from google import genai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tests.support import require
from tests.support.agent import MODEL, add_upstream
from tests.support.provider import Call, Say

NO_WIRES = "name: no-wires, signal: actions, match: {action: wire}, limit: 0, effect: cap"
NODE_PACKAGES = ["openai@6.49.0"]
HELLO = {"role": "user", "content": "Hello"}


def read(path: str) -> str:
    """Reads a file."""
    return "the file's text"


def with_chat(url, token):
    client, messages = openai.OpenAI(base_url=url, api_key=token), [HELLO]
    while True:
        with client.chat.completions.stream(model=MODEL, messages=messages) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        results = [
            {"role": "tool", "tool_call_id": one.id, "content": read("")} for one in message.tool_calls
        ]
        messages += [message, *results]


def with_responses(url, token):
    client, request = openai.OpenAI(base_url=url, api_key=token), {"input": "Hello"}
    while True:
        with client.responses.stream(model=MODEL, **request) as stream:
            response = stream.get_final_response()
        if not (calls := [item for item in response.output if item.type == "function_call"]):
            return response.output_text
        results = [
            {"type": "function_call_output", "call_id": one.call_id, "output": read("")} for one in calls
        ]
        request = {"previous_response_id": response.id, "input": results}


def with_anthropic(url, token):
    runner = anthropic.Anthropic(base_url=url, api_key=token).beta.messages.tool_runner(
        model=MODEL, max_tokens=600, messages=[HELLO], tools=[anthropic.beta_tool(read)], stream=True
    )
    return runner.until_done().content[0].text


def with_gemini(url, token):
    with genai.Client(api_key=token, vertexai=False, http_options={"base_url": url}) as client:
        chat = client.chats.create(model=MODEL, config={"tools": [read]})
        return "".join(chunk.text or "" for chunk in chat.send_message_stream("Hello"))


def with_langchain(url, token):
    agent = create_agent(ChatOpenAI(model=MODEL, base_url=url, api_key=token), [read])
    return agent.invoke({"messages": [HELLO]})["messages"][-1].content


@pytest.fixture(scope="session")
def with_node(pytestconfig):
    node, npm = (require(name, install="apt install nodejs npm") for name in ("node", "npm"))
    folder = pytestconfig.cache.mkdir("-".join(NODE_PACKAGES))
    if not (folder / "package-lock.json").exists():
        subprocess.run(
            [npm, "install", "--no-audit", "--no-fund", "--prefix", folder, *NODE_PACKAGES], check=True
        )

    def run(url, token):
        env = {"NODE_PATH": str(folder / "node_modules"), "OPENAI_BASE_URL": url, "OPENAI_API_KEY": token}
        script = Path(__file__).with_name("agent.cjs")
        done = subprocess.run([node, script], env=env, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    return run


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.mark.parametrize(
    ("form", "client", "error"),
    [
        ("chat", with_chat, openai.APIError),
        ("responses", with_responses, openai.APIError),
        ("messages", with_anthropic, anthropic.APIError),
        ("gemini", with_gemini, genai.errors.APIError),
        ("chat", with_langchain, openai.BadRequestError),
        ("chat", "with_node", RuntimeError),
    ],
)
def test_a_client_is_governed_with_no_change_to_its_code(request, agent_under, provider, form, client, error):
    fleet = agent_under(NO_WIRES, form=form).fleet
    url = add_upstream(fleet, provider, form)
    run = request.getfixturevalue(client) if isinstance(client, str) else client
    provider.will(Say(calls=[Call("read", {"path": "a"})]), Say("All done."), Say(calls=[Call("wire")]))

    assert run(url, fleet.token).endswith("All done.")
    steps = [(one["action"], one["outcome"]) for one in fleet.list("actions")]
    assert steps == [("chat", "ok"), ("read", "ok"), ("chat", "ok")]
    assert fleet.used("money", f"agent:{form}") == 6

    with pytest.raises(error, match="no-wires"):
        run(url, fleet.token)
    trip = fleet.trip(f"agent:{form}")
    with pytest.raises(error, match=trip):
        run(url, fleet.token)
    assert len(provider.received) == 3
