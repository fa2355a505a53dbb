"""Records what real instrumentations export, as the files in ../exports. README.md says how to run it.

Each scenario is an agent that calls `search` twice with the same arguments, and then answers. It runs in a
process of its own, against a fake model on loopback that also receives its spans.
"""

import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

HERE = Path(__file__).parent
SEARCHES = 2
ARGUMENTS = {"query": "kettles"}
# Each is the agent, then the instrumentations that watch it.
SCENARIOS = (
    "anthropic",
    "anthropic+openllmetry_anthropic",
    "anthropic+openinference_anthropic",
    "openai+openllmetry_openai",
    "openai+openinference_openai",
    "langchain+openllmetry_langchain",
    "langchain+openllmetry_langchain+openllmetry_openai",
    "langchain+openinference_langchain",
    "langchain+openinference_langchain+openinference_openai",
    "pydantic_ai",
    "pydantic_ai+openllmetry_openai",
    "pydantic_ai+openinference_openai",
    "vercel+OpenTelemetry",
    "vercel+LegacyOpenTelemetry",
)


def completion(searching):
    function = {"name": "search", "arguments": json.dumps(ARGUMENTS)}
    call = {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
    message = {"role": "assistant", **({"tool_calls": [call]} if searching else {"content": "None found."})}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if searching else "stop"}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 400}},
    }


def message(searching):
    call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "search", "input": ARGUMENTS}
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [call if searching else {"type": "text", "text": "None found."}],
        "stop_reason": "tool_use" if searching else "end_turn",
        "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 100},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, answer = self._body(), {}
        if self.path == "/v1/traces":
            self.server.exports.append(body)
        else:
            rounds = sum(one["role"] == "assistant" for one in json.loads(body)["messages"])
            answer = (completion if "completions" in self.path else message)(rounds < SEARCHES)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def _body(self):
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)


def capture(server, scenario):
    url = f"http://127.0.0.1:{server.server_port}"
    environment = {
        "PATH": os.environ["PATH"],
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "made-up",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "made-up",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_BSP_SCHEDULE_DELAY": "600000",  # so that there is one export, at the end
        "TRACELOOP_TELEMETRY": "false",
    }
    agent, *watchers = scenario.split("+")
    is_node = agent == "vercel"
    command = (
        ["node", HERE / "agent.mjs"] if is_node else [sys.executable, HERE / "agents_to_watch.py", agent]
    )
    server.exports = []
    subprocess.run([*command, *watchers], env=environment, check=True)
    [export] = server.exports
    name = f"{scenario}.{'json' if is_node else 'pb'}.gz"
    (HERE.parent / "exports" / name).write_bytes(gzip.compress(export, mtime=0))


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        threading.Thread(target=fake.serve_forever, daemon=True).start()
        for one in sys.argv[1:] or SCENARIOS:
            capture(fake, one)
