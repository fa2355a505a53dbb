"""`breaker-mcp` as a program: bad lines, its exit status, signals, and a server or a Breaker that is gone."""

import json
import signal
import subprocess
import sys

import pytest

from tests.client.helpers import environment, history
from tests.support import free_port

# It answers each request with the line that it got, and its environment's token.
ECHO = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    if request.get("params", {}).get("name") == "crash":
        sys.exit(7)
    result = {"content": [{"type": "text", "text": line}], "token": os.environ.get("BREAKER_TOKEN")}
    if request.get("params", {}).get("name") == "confirm":
        result = {"resultType": "input_required"}
    print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result}), flush=True)
"""


def call(name, call_id=1, **arguments):
    params = {"name": name, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": call_id, "method": "tools/call", "params": params})


@pytest.fixture
def start():
    started = []

    def start(fleet, *options, **variables):
        command = ["breaker-mcp", "--name", "echo", *options, "--", sys.executable, "-c", ECHO]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        started.append(subprocess.Popen(command, env=environment(fleet) | variables, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def send(process, line):
    print(line, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def test_lines_pass_unchanged_and_the_server_never_sees_the_token(start, server):
    fleet = server.fleet(
        "name: refunds, signal: amounts.refund, limit: 99", tools='{"*": {amounts: {refund: n}}}'
    )
    process = start(fleet, "--agent", "till", "--run", "monday")

    for line in (call("pay", "seven", n=1.10, to="Zoë"), '{"id": 2,  "method": "tools/list"}'):
        answer = send(process, f"{line}\r")
        assert answer["id"] == json.loads(line)["id"]
        assert answer["result"] == {"content": [{"type": "text", "text": f"{line}\n"}], "token": None}
    send(process, call("confirm", n=50))
    process.stdin.close()

    assert process.wait(60) == 0
    assert history(fleet, None, "agent", "run", "target", "outcome") == [
        ("till", "monday", "echo", "ok"),
        ("till", "monday", "echo", "cancelled"),
    ]
    assert str(fleet.used("refunds", "agent:till")) == "1.1"


def test_a_line_that_could_hide_a_call_never_reaches_the_server(start, fleet):
    process = start(fleet)
    lines = {
        "{not json": "not valid JSON",
        f"[{call('pay')}]": "not in a batch",
        call("pay").replace('"method"', '"Method"'): "lower case",
        call("pay").replace('"name"', '"name": "read", "name"'): "a key twice",
        call("pay", None): "needs an id",
        call(" "): "the tool's name",
        call("pay", text="x" * 2**25): "32 MiB",
    }

    for line, why in lines.items():
        assert why in json.dumps(send(process, line))
    assert "result" in send(process, call("pay"))
    assert len(history(fleet)) == 1


def test_a_server_that_exits_fails_its_open_call_and_gives_its_status(start, fleet):
    process = start(fleet)

    assert "has exited" in send(process, call("crash"))["error"]["message"]
    assert process.wait(60) == 7
    assert history(fleet, None, "outcome") == [("error",)]


def test_without_breaker_a_call_is_refused_and_a_signal_is_passed_on(start, fleet):
    process = start(fleet, "--patience", "0.2", BREAKER_URL=f"http://127.0.0.1:{free_port()}")

    assert send(process, call("pay"))["result"]["isError"]
    assert "content" in send(process, '{"id": 2, "method": "tools/list"}')["result"]
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("arguments", "token", "status", "why"),
    [
        ([], "any", 125, "name the server's command"),
        (["true"], "", 125, "BREAKER_TOKEN"),
        (["no-such-server"], "any", 127, "no-such-server"),
    ],
)
def test_a_mistake_in_the_set_up_is_named(fleet, arguments, token, status, why):
    env = environment(fleet) | {"BREAKER_TOKEN": token}
    done = subprocess.run(["breaker-mcp", *arguments], env=env, input="", text=True, capture_output=True)

    assert (done.returncode, done.stdout) == (status, "") and why in done.stderr
