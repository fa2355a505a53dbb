"""A stand-in for a model provider, on loopback, so that the demo's coding agent needs no API key."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from breaker.demo.steps import SONNET

TESTS = ("bash", {"command": "pytest tests/test_checkout.py"})
PLAN = (
    ("read_file", {"path": "shop/checkout.py"}),
    ("edit_file", {"path": "shop/checkout.py", "old": "round(total)", "new": "round(total, 2)"}),
    TESTS,
)


def serve() -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="scripted-model", daemon=True).start()
    return server


def complete(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Follows the plan, and then runs the tests again for as long as they fail."""
    results = [message["content"] for message in messages if message["role"] == "tool"]
    message: dict[str, Any] = {"role": "assistant", "content": "The tests pass."}
    if len(results) < len(PLAN) or results[-1].startswith("Exit code"):
        name, arguments = PLAN[min(len(results), len(PLAN) - 1)]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "model": SONNET,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 4_000 + 900 * len(results), "completion_tokens": 120},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(complete(request["messages"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
